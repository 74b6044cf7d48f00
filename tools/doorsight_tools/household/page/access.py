"""Who may use the page: whoever has its secret address on loopback, or whoever has logged in."""

import hashlib
import secrets
from datetime import timedelta
from importlib.resources import files
from urllib.parse import urlsplit

import flask
from flask.typing import ResponseReturnValue

from doorsight_tools.household.page.password import WINDOW_S, Password, TooManyTriesError

SESSION_DAYS, LOGIN_BYTES = 30, 10_000
OPEN_ENDPOINTS = {"health", "login", "page.asset"}
TOKEN_HEADER = "X-CSRF-Token"


def keep_to_loopback(app: flask.Flask) -> None:
    """The secret keeps this computer's other users out, and these checks keep out the browser's other sites."""

    @app.before_request
    def refuse_other_sites() -> None:
        request = flask.request
        own_host = urlsplit(f"//{request.host}").hostname in ("localhost", app.config["ADDRESS"])
        own_origin = request.origin == request.host_url[:-1] or (not request.origin and request.method != "POST")
        if not (own_host and own_origin):
            flask.abort(403)


def require_login(app: flask.Flask, password: Password) -> None:
    # Logins outlive a restart, and end when the password changes.
    app.secret_key = hashlib.sha256(f"session {password.hash}".encode()).digest()
    app.config.update(
        SESSION_COOKIE_NAME="doorsight",
        SESSION_COOKIE_SECURE=True,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=SESSION_DAYS),
    )
    form = (files(__package__) / "login.html").read_text("utf-8")

    def show_form(problem: str = "") -> str:
        flask.session.setdefault("token", secrets.token_urlsafe(32))
        return flask.render_template_string(form, problem=problem, token=csrf_token())

    @app.before_request
    def refuse_strangers() -> ResponseReturnValue | None:
        request = flask.request
        if request.endpoint in OPEN_ENDPOINTS:
            return None
        if not flask.session.get("in"):
            return show_form() if request.endpoint == "page.home" else ({"error": "log in again"}, 401)
        if request.method == "POST" and not _is_own(request.headers.get(TOKEN_HEADER, "")):
            return {"error": "that request did not come from the page; reload it"}, 403
        return None

    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        request = flask.request
        request.max_content_length = LOGIN_BYTES
        if request.method == "GET":
            return flask.redirect("./", 303)
        if not _is_own(request.form.get("token", "")):
            return show_form("The form had expired, or this browser keeps no cookie without HTTPS. Try again."), 403
        try:
            if not password.matches(request.form.get("password", ""), request.remote_addr or ""):
                return show_form("That is not the password."), 401
        except TooManyTriesError as error:
            return show_form(str(error)), 429, {"Retry-After": str(WINDOW_S)}
        flask.session.update({"in": True, "token": secrets.token_urlsafe(32)})
        flask.session.permanent = True
        return flask.redirect("./", 303)

    @app.post("/api/logout")
    def logout() -> ResponseReturnValue:
        flask.session.clear()
        return {}


def csrf_token() -> str | None:
    """None where there is no login."""
    return flask.session.get("token")


def _is_own(token: str) -> bool:
    return bool(own := csrf_token()) and secrets.compare_digest(token.encode(), str(own).encode())
