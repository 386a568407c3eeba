"""A small HTTP server on loopback."""

import json
import logging
import selectors
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from ssl import SSLContext, SSLSocket
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sandbox.core import caller
from sandbox.core.errors import CallerGoneError

LOOPBACK = "127.0.0.1"

_STOP_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    method: str
    path: str
    """As sent, with its percent escapes."""
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """With lower-case names."""
    body: bytes = field(default=b"", repr=False)

    def json(self) -> Any:
        return json.loads(self.body) if self.body else {}

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


@dataclass(frozen=True)
class Response:
    body: Any = None
    """Bytes are sent as they are, None as no body, and anything else as JSON."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


Handler = Callable[[Request], Response]


class WebServer(socketserver.ThreadingTCPServer):
    """Listens once it is made, and answers once it is started."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, port: int = 0, tls: SSLContext | None = None) -> None:
        super().__init__((LOOPBACK, port), _Connection)
        self.port: int = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.port}"
        self.handler: Handler | None = None
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def start(self, handler: Handler) -> None:
        self.handler = handler
        threading.Thread(target=self.serve_forever, args=[_STOP_POLL_SECONDS], daemon=True).start()

    def stop(self) -> None:
        if self.handler:
            self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        _log.debug("A connection broke", exc_info=True)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: WebServer

    def _serve(self) -> None:
        assert self.server.handler
        try:
            with caller.serving(self._client_is_waiting):
                response = self.server.handler(self._read_request())
        except CallerGoneError:
            self.close_connection = True
            return
        except Exception as error:
            _log.exception("Could not answer %s %s", self.command, urlsplit(self.path).path)
            response = Response({"message": f"The sandbox failed: {error!r}"}, 500)
        self._send(response)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def _read_request(self) -> Request:
        target = urlsplit(self.path)
        return Request(
            method=self.command,
            path=target.path,
            query=dict(parse_qsl(target.query, keep_blank_values=True)),
            headers={name.lower(): value for name, value in self.headers.items()},
            body=self.rfile.read(int(self.headers.get("Content-Length") or 0)),
        )

    def _send(self, response: Response) -> None:
        body, headers = response.body, dict(response.headers)
        if body is None:
            body = b""
        elif not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json;charset=utf-8")
        self.send_response(response.status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _client_is_waiting(self) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            if not selector.select(0):
                return True
        try:
            # A TLS socket cannot peek, and a client that waits for its answer sends nothing.
            return not isinstance(self.connection, SSLSocket) and bool(self.connection.recv(1, socket.MSG_PEEK))
        except OSError:
            return False

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """Says nothing: a request line may hold a credential."""
