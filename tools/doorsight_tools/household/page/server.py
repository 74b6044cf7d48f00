"""Serves a review to one browser on this computer."""

import logging
import secrets
import socket
import threading
from collections import Counter
from importlib.resources import files
from typing import Any

import flask
import msgspec
from werkzeug.serving import BaseWSGIServer, make_server

from doorsight.errors import DoorsightError
from doorsight_tools.gallery.recorded.visits import LoadedVisit
from doorsight_tools.household.page.decisions import Decision
from doorsight_tools.household.page.session import Rebuilt, Review

LOOPBACK = "127.0.0.1"
ASSETS = {"page.html": "text/html", "page.js": "text/javascript", "page.css": "text/css", "theme.css": "text/css"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or faces would outlive `forget` in the browser's cache
}
MOST_REJUDGED_SHOWN = 60

Json = dict[str, Any]


class _Choice(msgspec.Struct):
    visits: list[str]
    name: str | None


def open_server(review: Review, port: int) -> tuple[BaseWSGIServer, str]:
    """The server, listening, and the page's address. A secret in it keeps this computer's other users out."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    secret = secrets.token_urlsafe(16)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise DoorsightError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from error
    with listener:
        port = listener.getsockname()[1]
        server = make_server(LOOPBACK, port, _app(review, secret, port), threaded=True, fd=listener.fileno())
    return server, f"http://{LOOPBACK}:{port}/{secret}/"


def _app(review: Review, secret: str, port: int) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    app.register_blueprint(_routes(review), url_prefix=f"/{secret}")

    @app.before_request
    def refuse_other_sites() -> None:
        request = flask.request
        own_host = request.headers.get("Host") in (f"{LOOPBACK}:{port}", f"localhost:{port}")
        own_origin = request.origin == f"http://{request.host}" or (not request.origin and request.method != "POST")
        if not (own_host and own_origin):
            flask.abort(403)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(404)
    def point_to_the_page(error: Exception) -> flask.Response:
        return flask.Response("Open the whole address that `doorsight review` printed.", 404, mimetype="text/plain")

    @app.errorhandler(DoorsightError)
    @app.errorhandler(msgspec.DecodeError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[Json, int]:
        if isinstance(error, OSError):
            return {"error": f"{error.filename}: {error.strerror}; check the folder and the disk"}, 400
        return {"error": str(error)}, 400

    return app


def _routes(review: Review) -> flask.Blueprint:
    routes, turn = flask.Blueprint("review", __name__), threading.Lock()

    @routes.get("/")
    @routes.get("/<name>")
    def asset(name: str = "page.html") -> flask.Response:
        if name not in ASSETS:
            flask.abort(404)
        return flask.Response((files(__package__) / name).read_bytes(), mimetype=ASSETS[name])

    @routes.get("/crops/<id>/<int:number>")
    def crop(id: str, number: int) -> flask.Response:
        try:
            return flask.Response(review.visits[id].record.crops[number].jpeg, mimetype="image/jpeg")
        except LookupError:
            flask.abort(404)

    @routes.get("/state")
    def state() -> Json:
        with turn:
            return _state(review, flask.request.args.get("groups", 10, int))

    @routes.post("/decide")
    def decide() -> Json:
        choice = msgspec.json.decode(flask.request.get_data(), type=_Choice)
        with turn:
            review.decide(choice.visits, choice.name)
            return _decision(review.history[-1])

    @routes.post("/undo")
    def undo() -> Json:
        with turn:
            return _decision(review.undo())

    @routes.post("/rebuild")
    def rebuild() -> Json:
        with turn:
            return _rebuilt(review.rebuild())

    return routes


def _state(review: Review, most_groups: int) -> Json:
    groups = review.groups()
    return {
        "people": review.names(),
        "gallery": str(review.output),
        "problems": review.problems[:3],
        "waiting": sum(map(len, groups.values())),
        "group_count": len(groups),
        "can_undo": bool(review.history),
        "groups": [
            {"number": number, "learnable": bool(group[0].views), "visits": [_visit(visit) for visit in group]}
            for number, group in list(groups.items())[:most_groups]
        ],
    }


def _visit(visit: LoadedVisit) -> Json:
    record = visit.record
    return {
        "id": visit.id,
        **{key: getattr(record, key) for key in ("door", "time", "verdict", "name", "reason")},
        "nearest": msgspec.to_builtins(record.nearest),
        "crops": [{"label": crop.label, "quality": crop.quality} for crop in record.crops],
    }


def _decision(decision: Decision) -> Json:
    return {"visits": [visit.id for visit in decision.visits], "name": decision.name}


def _rebuilt(rebuilt: Rebuilt) -> Json:
    tallies: dict[str | None, Counter[str]] = {}
    for each in sorted(rebuilt.visits, key=lambda each: (each.said is None, each.said)):
        tallies.setdefault(each.said, Counter()).update(
            visits=1,
            before=int(each.visit.record.name == each.said),
            now=int(each.now == each.said),
            wrong=int(each.now not in (each.said, None)),
        )
    telling = sorted(rebuilt.visits, key=lambda each: (each.now == each.said, each.now == each.visit.record.name))
    return {
        "people": rebuilt.people,
        "warnings": rebuilt.warnings,
        "tallies": [{"name": name, **tally} for name, tally in tallies.items()],
        "visits": [_visit(each.visit) | {"said": each.said, "now": each.now} for each in telling[:MOST_REJUDGED_SHOWN]],
    }
