"""Lets the kill matrix strike the Kubernetes provider's writes, as the sandbox does a cloud's."""

import base64
import contextlib
import json
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from sandbox.core.faults import Effect

_FAILURE = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "InternalError", "code": 500}
_PASSED_HEADERS = ("Accept", "Content-Type", "User-Agent")


@dataclass
class Trap:
    scope: str
    remaining: int
    effect: Effect
    sprung: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def reached(self):
        return self.sprung.is_set()

    def release(self):
        self.released.set()


class ClusterProxy:
    """Stands before the sandbox's API server. Give the controller `KUBECONFIG=proxy.kubeconfig`.

    A scope is a text that the paths of one subject's writes contain, such as `/namespaces/NAME/`. `counts` picks the
    writes that matter, by method, path and user agent; by default those of the provider.
    """

    def __init__(self, sandbox, folder, counts=lambda _method, _path, agent: agent.startswith("pulumi")):
        config = json.loads(Path(sandbox.description.kubeconfig).read_text())
        cluster = config["clusters"][0]["cluster"]
        self.upstream = httpx.Client(
            base_url=cluster["server"],
            verify=ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()),
            headers={"Authorization": f"Bearer {config['users'][0]['user']['token']}"},
            limits=httpx.Limits(max_connections=None),
            timeout=None,
            trust_env=False,
        )
        self.counts = counts
        self._lock = threading.Lock()
        self._writes = []
        self._traps = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self._server.server_port}"}
        self.kubeconfig = folder / "proxied-kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))

    def count_writes(self, scope):
        return sum(scope in path for path in self._writes)

    def trap(self, scope, nth, effect):
        self._traps.append(Trap(scope, nth, effect))
        return self._traps[-1]

    def close(self):
        for trap in self._traps:
            trap.release()
        self._server.shutdown()
        self._server.server_close()

    def record_write(self, path):
        """The trap that this write springs, if any."""
        with self._lock:
            self._writes.append(path)
            armed = [trap for trap in self._traps if trap.scope in path and not trap.released.is_set()]
            for trap in armed:
                trap.remaining -= 1
            return next((trap for trap in armed if trap.remaining == 0), None)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """Callers are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_write = self.command != "GET" and "dryRun" not in self.path and b'"dryRun"' not in body
        counted = is_write and proxy.counts(self.command, self.path, self.headers.get("User-Agent", ""))
        trap = proxy.record_write(self.path) if counted else None
        headers = {name: self.headers[name] for name in _PASSED_HEADERS if name in self.headers}
        request = proxy.upstream.build_request(self.command, self.path, content=body, headers=headers)
        if trap is None:
            with contextlib.closing(proxy.upstream.send(request, stream=True)) as reply:
                self._reply(reply.status_code, reply.headers.get("Content-Type", ""), reply.iter_bytes())
            return
        if trap.effect is not Effect.BLOCK_BEFORE:
            proxy.upstream.send(request)
        trap.sprung.set()
        if trap.effect is Effect.ERROR_AFTER:
            self._reply(500, "application/json", [json.dumps({**_FAILURE, "message": "struck"}).encode()])
        else:
            trap.released.wait()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward  # noqa: N815

    def _reply(self, status, content_type, chunks):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
