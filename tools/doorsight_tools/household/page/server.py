"""Where the page listens, and the server that serves it."""

import ipaddress
import secrets
import socket
import ssl
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import flask
import msgspec
from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter
from flask.typing import ResponseReturnValue
from werkzeug.middleware.proxy_fix import ProxyFix

from doorsight.errors import DoorsightError
from doorsight_tools.gallery.enrolment.folder import SimilarNameError
from doorsight_tools.household.home import StaleError
from doorsight_tools.household.page import access
from doorsight_tools.household.page.api import doors, gallery, people, visits
from doorsight_tools.household.page.password import Password
from doorsight_tools.household.page.state import Page

STATIC = Path(str(files(__package__) / "static"))
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or faces would outlive `forget` in the browser's cache
}
PORT_WITH_LOGIN, THREADS, LONGEST_REQUEST, LONGEST_HEADERS = 8443, 24, 1_000_000, 65536


@dataclass(frozen=True)
class Listening:
    address: str = "127.0.0.1"
    port: int = 0
    password: Password | None = None
    tls: BuiltinSSLAdapter | None = None
    behind_proxy: bool = False

    @classmethod
    def checked(
        cls,
        listen: str,
        port: int | None,
        password_file: Path | None,
        cert: Path | None,
        key: Path | None,
        behind_proxy: bool,
    ) -> "Listening":
        try:
            given = urlsplit(f"//[{listen}]" if listen.count(":") > 1 and "[" not in listen else f"//{listen}")
            address = ipaddress.ip_address((given.hostname or "").replace("localhost", "127.0.0.1"))
            port = given.port or port
        except ValueError as error:
            raise DoorsightError("--listen takes an IP address, such as 0.0.0.0 or 0.0.0.0:8443") from error
        if not password_file and (behind_proxy or not address.is_loopback):
            remedy = "make one with `doorsight password FILE`, and give --password-file FILE"
            raise DoorsightError(f"a page that other machines can reach needs a password; {remedy}")
        if not (cert or behind_proxy) and (password_file or key):
            raise DoorsightError("a password and faces need TLS; give --cert and --key, or --behind-proxy")
        password = Password(password_file) if password_file else None
        default_port = PORT_WITH_LOGIN if password else 0
        return cls(str(address), default_port if port is None else port, password, _tls(cert, key), behind_proxy)


def _tls(cert: Path | None, key: Path | None) -> BuiltinSSLAdapter | None:
    try:
        return BuiltinSSLAdapter(str(cert), str(key or cert)) if cert else None
    except OSError as error:
        cause = "they are not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error.strerror
        raise DoorsightError(f"cannot use {cert} and {key or 'its key'}: {cause}; check --cert and --key") from error


class _Server(wsgi.Server):
    def error_log(self, msg: str = "", level: int = 20, traceback: bool = False) -> None:
        if traceback:  # the rest is phones that dropped a connection, or did not trust the certificate
            super().error_log(msg, level, traceback)


def open_server(page: Page, where: Listening) -> tuple[wsgi.Server, str]:
    """The server, listening, and the page's address."""
    prefix = "" if where.password else f"/{secrets.token_urlsafe(16)}"
    server = _Server((where.address, where.port), _app(page, where, prefix), THREADS, request_queue_size=64)
    server.ssl_adapter, server.max_request_header_size, server.shutdown_timeout = where.tls, LONGEST_HEADERS, 1
    try:
        server.prepare()
    except OSError as error:
        cause = "the port is taken" if "in use" in str(error) else "the address is not this machine's, or not allowed"
        raise DoorsightError(f"cannot listen on {where.address}: {cause}; check --listen and --port") from error
    address = ipaddress.ip_address(where.address)
    host = socket.gethostname() if address.is_unspecified else f"[{address}]" if address.version == 6 else address
    return server, f"http{'s' if where.tls else ''}://{host}:{server.bind_addr[1]}{prefix}/"


def _app(page: Page, where: Listening, prefix: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=LONGEST_REQUEST, ADDRESS=where.address)
    if where.behind_proxy:
        app.wsgi_app = ProxyFix(app.wsgi_app)  # type: ignore[method-assign]
    if where.password:
        access.require_login(app, where.password)
    else:
        access.keep_to_loopback(app)
    app.register_blueprint(_routes(page), url_prefix=prefix)

    @app.get("/healthz")
    def health() -> ResponseReturnValue:
        return flask.Response("ok", mimetype="text/plain")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        if flask.request.method == "POST":
            page.look_again()
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(404)
    def point_to_the_page(error: Exception) -> ResponseReturnValue:
        return flask.Response("Open the whole address that `doorsight review` printed.", 404, mimetype="text/plain")

    @app.errorhandler(DoorsightError)
    @app.errorhandler(msgspec.DecodeError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, Any], int]:
        if isinstance(error, OSError):
            return {
                "error": f"{error.filename or 'a system call failed'}: {error.strerror}; check the folder and the disk"
            }, 400
        if isinstance(error, SimilarNameError):
            return {"error": str(error), "similar": error.known}, 409
        return {"error": str(error)}, 409 if isinstance(error, StaleError) else 400

    return app


def _routes(page: Page) -> flask.Blueprint:
    routes = flask.Blueprint("page", __name__)

    @routes.get("/")
    def home() -> ResponseReturnValue:
        return flask.Response((files(__package__) / "page.html").read_bytes(), mimetype="text/html")

    @routes.get("/static/<name>")
    def asset(name: str) -> ResponseReturnValue:
        return flask.send_from_directory(STATIC, name, mimetype=MEDIA_TYPES.get(Path(name).suffix))

    for module in (gallery, visits, people, doors):
        module.add_routes(routes, page)
    return routes
