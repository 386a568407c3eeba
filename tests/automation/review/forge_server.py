"""A loopback server with the comment API of GitHub or GitLab."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-for-tests"
LOGIN = "deploy-bot"

_PATHS = {
    "github": ("/api/repos/acme/fleet/issues/7/comments", "PATCH", r"/api/repos/acme/fleet/issues/comments/(\d+)"),
    "gitlab": (
        "/api/projects/acme%2Ffleet/merge_requests/7/notes",
        "PUT",
        r"/api/projects/acme%2Ffleet/merge_requests/7/notes/(\d+)",
    ),
}


@dataclass
class Fault:
    method: str
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)
    times: int = 1
    after_change: bool = False


class ForgeServer:
    def __init__(self, forge):
        self.forge = forge
        self.login = LOGIN
        self.longest_body = 65_536 if forge == "github" else 1_000_000
        self.comments = []
        self.requests = []
        self.faults = []
        self._http = HTTPServer(("127.0.0.1", 0), _Handler)
        self._http.forge = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/api"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def add(self, login, body):
        author = {"user": {"login": login}} if self.forge == "github" else {"author": {"username": login}}
        self.comments.append({"id": len(self.comments) + 1, "body": body, **author})

    @property
    def writes(self):
        return [method for method in self.requests if method != "GET"]

    def answer(self, method, target, authorization, body):
        self.requests.append(method)
        if authorization != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        fault = next((fault for fault in self.faults if fault.method == method and fault.times), None)
        if fault is None or fault.after_change:
            answer = self._serve(method, urlsplit(target), body)
        if fault is None:
            return answer
        fault.times -= 1
        return fault.status, {"message": fault.message}, fault.headers

    def _serve(self, method, url, body):
        collection, update_method, item = _PATHS[self.forge]
        if url.path == "/api/user":
            if self.login.endswith("[bot]"):
                return 403, {"message": "Resource not accessible by integration"}, {}
            return 200, {"login" if self.forge == "github" else "username": self.login}, {}
        if body and len(body["body"]) > self.longest_body:
            return 422, {"message": "Validation Failed", "errors": [{"message": "Body is too long"}]}, {}
        if (method, url.path) == ("GET", collection):
            return self._page(url.path, parse_qs(url.query))
        if (method, url.path) == ("POST", collection):
            self.add(self.login, body["body"])
            return 201, self.comments[-1], {}
        if method == update_method and (match := re.fullmatch(item, url.path)):
            self.comments[int(match[1]) - 1].update(body)
            return 200, {}, {}
        return 404, {"message": "Not Found"}, {}

    def _page(self, path, query):
        size, page = min(100, int(query.get("per_page", [20])[0])), int(query.get("page", [1])[0])
        headers = {}
        if page * size < len(self.comments):
            link = f'<{self.url.removesuffix("/api")}{path}?per_page={size}&page={page + 1}>; rel="next"'
            headers = {"Link": link} if self.forge == "github" else {"X-Next-Page": str(page + 1)}
        return 200, self.comments[(page - 1) * size : page * size], headers


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        length = int(self.headers.get("Content-Length") or 0)
        body = json.loads(self.rfile.read(length)) if length else None
        status, data, headers = self.server.forge.answer(self.command, self.path, self.headers["Authorization"], body)
        content = json.dumps(data).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = _handle  # noqa: N815 (the base class looks these names up)

    def log_message(self, *_):
        pass
