"""The explorer's server. It can spend a user's credit, so it answers its own page alone."""

import json
import secrets
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from markupsafe import Markup

from treemelt.core.errors import InputError, TreemeltError
from treemelt.reporting.explorer.views import MAX_CHARACTERS, Views

_MAX_BODY = 30 * MAX_CHARACTERS
_NOTICE = Markup('<p class="notice">{}</p>')


class _Superseded(Exception):
    """A newer request of the same kind has come."""


class ExplorerServer(ThreadingHTTPServer):
    def __init__(self, views: Views, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot listen on port {port}: {error}. Choose another --port."
            ) from error
        self.views, self.token = views, secrets.token_urlsafe()
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self._model_free = threading.Lock()
        self._latest: dict[str, object] = {}

    def answer(self, verb: str, fields: dict[str, Any]) -> Markup:
        self._latest[verb] = ticket = object()

        def still_wanted(share: float = 0) -> None:
            if self._latest[verb] is not ticket:
                raise _Superseded

        with self._model_free:
            try:
                still_wanted()
                return Markup(getattr(self.views, verb)(fields, still_wanted))
            except _Superseded:
                return _NOTICE.format("A newer request took the place of this one.")
            except TreemeltError as error:
                return _NOTICE.format(str(error))


class _Handler(BaseHTTPRequestHandler):
    server: ExplorerServer
    timeout = 30

    def _is_ours(self) -> bool:
        """Checking Host defeats DNS rebinding; Origin and Sec-Fetch-Site, other people's pages."""
        hosts = [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
        host = self.headers.get("Host")
        return (
            host in hosts
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        )

    def _send(self, html: str) -> None:
        body = html.encode()
        with suppress(ConnectionError):  # the page has moved on
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("X-Frame-Options", "DENY")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self) -> None:
        if not self._is_ours():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path != "/":
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(self.server.views.page(self.server.token))

    def do_POST(self) -> None:
        token = self.headers.get("X-Treemelt", "").encode()
        if not (self._is_ours() and secrets.compare_digest(token, self.server.token.encode())):
            return self.send_error(HTTPStatus.FORBIDDEN)
        if self.path not in ("/sample", "/compare"):
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 < length <= _MAX_BODY:
                return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            fields = dict(json.loads(self.rfile.read(length)))
        except (ValueError, TypeError, RecursionError):
            return self.send_error(HTTPStatus.BAD_REQUEST)
        self._send(self.server.answer(self.path[1:], fields))

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
