"""JSON over HTTPS to one API server, with errors that are fit to show."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import httpx2
from lightkube import ConfigError

from stacks.kubernetes.cluster import ClusterError
from stacks.kubernetes.credentials import credentials_for
from stacks.kubernetes.kubeconfig import Access, kubeconfig_error

JSON = "application/json"

_ATTEMPTS = 4
_LONGEST_PAUSE_SECONDS = 5
_LONGEST_MESSAGE = 2000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_IMPERSONATION = {"as": "Impersonate-User", "as-uid": "Impersonate-Uid"}


class Stream:
    """The JSON lines of one long response. Another thread may end it with `close`."""

    def __init__(self, response: httpx2.Response, server: str) -> None:
        self._response = response
        self._server = server
        self._lock = threading.Lock()
        self._closed = False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        unfinished = b""
        try:
            # Split as bytes: `iter_lines` also breaks at the Unicode separators that JSON strings may hold.
            for chunk in self._response.iter_bytes():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield from (json.loads(line) for line in lines if line)
        except (httpx2.HTTPError, ValueError) as error:
            if not self._closed:
                raise _no_answer(self._server, error) from None
        finally:
            with self._lock:
                self._closed = True
                self._response.close()

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            if not self._closed:
                self._closed = True
                # Only a shutdown wakes a blocked reader. The plain socket's leaves the TLS state to that reader.
                connection = self._response.extensions["network_stream"].get_extra_info("socket")
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Transport:
    def __init__(self, access: Access, timeout_seconds: float) -> None:
        self.server = str(access.cluster.get("server", ""))
        self._timeout_seconds = timeout_seconds
        server_name = access.cluster.get("tls-server-name")
        self._extensions = {"sni_hostname": server_name} if server_name else {}
        tls, auth = credentials_for(access)

        def client(idle_connections: int) -> httpx2.Client:
            return httpx2.Client(
                base_url=self.server,
                verify=tls,
                auth=auth,
                headers=_identity_headers(access.user),
                proxy=access.cluster.get("proxy-url"),
                trust_env=httpx2.URL(self.server).host not in _LOOPBACK,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=idle_connections),
            )

        if not self.server.startswith(("https://", "http://")):
            raise kubeconfig_error("the kubeconfig's cluster has no `server` that starts with https://")
        try:
            # A pool looks through all its connections at each request, so the many watches have their own.
            self._calls, self._watches = client(idle_connections=16), client(idle_connections=0)
        except (httpx2.InvalidURL, ImportError, ValueError):
            raise kubeconfig_error("the kubeconfig's `server` or `proxy-url` cannot be used") from None

    def call(
        self,
        method: str,
        path: str,
        *,
        body: Any = None,
        params: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
    ) -> dict[str, Any]:
        request = self._calls.build_request(
            method,
            path,
            params=params,
            content=None if body is None else json.dumps(body, default=dict).encode(),
            headers={"Accept": accept, "Content-Type": content_type},
            timeout=self._timeout_seconds,
            extensions=self._extensions,
        )
        response = self._send(self._calls, request, stream=False)
        if not response.is_success:
            raise self._refusal(response, body)
        try:
            return dict(response.json()) if response.content else {}
        except (TypeError, ValueError):
            return {"text": response.text}

    def stream(self, path: str, *, params: Mapping[str, str], accept: str, silence_seconds: float) -> Stream:
        timeout = httpx2.Timeout(self._timeout_seconds, read=silence_seconds)
        request = self._watches.build_request(
            "GET", path, params=params, headers={"Accept": accept}, timeout=timeout, extensions=self._extensions
        )
        response = self._send(self._watches, request, stream=True)
        if not response.is_success:
            raise self._refusal(response, None)
        return Stream(response, self.server)

    def close(self) -> None:
        self._calls.close()
        self._watches.close()

    def _send(self, client: httpx2.Client, request: httpx2.Request, *, stream: bool) -> httpx2.Response:
        attempts_left = _ATTEMPTS
        while True:
            attempts_left -= 1
            try:
                response = client.send(request, stream=stream)
                if not response.is_success:
                    response.read()
            except httpx2.HTTPError as error:
                dropped = isinstance(error, httpx2.RemoteProtocolError | httpx2.ReadError | httpx2.WriteError)
                if dropped and request.method == "GET" and attempts_left:
                    continue
                raise _no_answer(self.server, error) from None
            except ConfigError as error:
                raise kubeconfig_error(str(error)) from None
            if response.status_code != httpx2.codes.TOO_MANY_REQUESTS or not attempts_left:
                return response
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(int(asked) if asked.isdigit() else 1, _LONGEST_PAUSE_SECONDS))

    def _refusal(self, response: httpx2.Response, body: Any) -> ClusterError:
        request, code = response.request, response.status_code
        try:
            status = dict(response.json())
        except (TypeError, ValueError):
            status = {}
        reason = str(status.get("reason") or response.reason_phrase.replace(" ", "") or "ClusterError")
        message = str(status.get("message") or f"HTTP {code} for {request.method} {request.url.path}")
        if body is not None and "/secrets/" in f"{request.url.path}/":
            message = _without_secret_data(message, status, code, request.url.path, body)
        if code == httpx2.codes.UNAUTHORIZED:
            message = f"The Kubernetes API server at {self.server} does not accept the kubeconfig's credentials."
        return ClusterError(message[:_LONGEST_MESSAGE], status=code, reason=reason)


def _identity_headers(user: Mapping[str, Any]) -> list[tuple[str, str]]:
    headers = [("User-Agent", "stackwright")]
    headers += [(header, user[key]) for key, header in _IMPERSONATION.items() if key in user]
    return headers + [("Impersonate-Group", group) for group in user.get("as-groups", ())]


def _no_answer(server: str, error: Exception) -> ClusterError:
    # A local protocol error quotes the offending header, which may be the token.
    cause = "" if isinstance(error, httpx2.LocalProtocolError) else str(error)
    message = f"The Kubernetes API server at {server} did not answer: {cause or type(error).__name__}"
    return ClusterError(message, status=0, reason="ClusterUnreachable")


def _without_secret_data(message: str, status: Mapping[str, Any], code: int, path: str, body: Any) -> str:
    """Validation and decoding errors quote what was sent, so of those only the fields and reasons are kept."""
    if code in (403, 404, 409):
        for value in sorted(_secret_values(body), key=len, reverse=True):
            message = message.replace(value, "[secret]")
        return message
    details = status.get("details") or {}
    causes = [f"{cause.get('field')} ({cause.get('reason')})" for cause in details.get("causes") or ()]
    subject = f"Secret {details['name']}" if details.get("name") else f"the Secret at {path}"
    return f"The API server refused {subject}: {', '.join(causes) or status.get('reason') or f'HTTP {code}'}"


def _secret_values(body: Any) -> list[str]:
    if isinstance(body, Mapping):
        values = [value for key in ("data", "stringData") for value in (body.get(key) or {}).values()]
    else:
        values = [operation.get("value") for operation in body]
    return [value for value in values if isinstance(value, str) and value]
