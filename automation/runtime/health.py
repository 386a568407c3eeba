"""Serves `/healthz`, `/readyz` and `/metrics`."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest

from stacks.errors import Remedy, StackwrightError

Probe = Callable[[], str | None]
"""Says what is wrong, or None."""


@contextmanager
def serve_probes(address: str, registry: CollectorRegistry, *, healthy: Probe, ready: Probe) -> Iterator[int]:
    """Yields the port. An address without a host listens on all of them."""
    probes = {"/healthz": healthy, "/readyz": ready}
    host, _, port = address.rpartition(":")
    host = host.strip("[]")

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._reply(HTTPStatus.OK, generate_latest(registry))
            elif path not in probes:
                self._reply(HTTPStatus.NOT_FOUND, b"not found\n")
            elif trouble := probes[path]():
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, f"{trouble}\n".encode())
            else:
                self._reply(HTTPStatus.OK, b"ok\n")

        def log_message(self, *_: Any) -> None:
            """Probes would drown the log."""

        def _reply(self, status: HTTPStatus, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        is_ipv6 = ":" in host or (not host and socket.has_dualstack_ipv6())
        address_family = socket.AF_INET6 if is_ipv6 else socket.AF_INET

        def handle_error(self, *_: Any) -> None:
            """A client that hangs up must not put a traceback among the JSON lines."""

    try:
        server = Server((host, int(port)), Handler)
    except (OSError, OverflowError) as error:
        message = f"Cannot listen on {address}: {error}. Choose another --http-address."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="CannotListen") from None
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()
