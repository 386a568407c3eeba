"""HTTP to one Infisical server."""

import contextlib
import json
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from stacks.errors import Remedy, StackwrightError
from stacks.secret_sync.infisical.errors import InfisicalError, refusal

MAX_REPLY_BYTES = 32 * 1024 * 1024

_READ_PAUSES_SECONDS = (0.2, 0.8)
_RETRIED_STATUSES = (500, 502, 503, 504)
_DEFAULT_RATE_WAIT = timedelta(seconds=60)
_LONGEST_RATE_WAIT = timedelta(minutes=15)


@dataclass(frozen=True, kw_only=True)
class Call:
    purpose: str
    """Completes "Could not …" in an error."""
    method: str = "GET"
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: Mapping[str, Any] | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: Sequence[str] = field(default=(), repr=False)
    """What the call carries that no error may quote."""

    @property
    def quota(self) -> str:
        """The server limits these three separately, so a flood of reads need not hold up a renewal."""
        if self.method != "GET":
            return "writes"
        return "secrets" if self.path.startswith(("/v3/secrets", "/v4/secrets")) else "reads"


@dataclass(frozen=True)
class Reply:
    """`body` is None when the server answers that nothing has changed."""

    body: Any = field(repr=False)
    etag: str | None = None


class Server:
    """One host under one set of trusted roots, shared by every object that uses both."""

    def __init__(self, host: str, ca: str | None, timeout_seconds: float) -> None:
        self.host = host
        self._timeout_seconds = timeout_seconds
        self._limited_until: dict[str, datetime] = {}
        self._client = httpx.Client(
            verify=_trusting(ca),
            timeout=timeout_seconds,
            # Identities share this client, so it must keep nothing between calls.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            headers={"User-Agent": "stackwright", "Accept": "application/json"},
        )

    def send(self, call: Call, clock: Callable[[], datetime]) -> Reply:
        """Repeats a read that failed in passing. A write is sent once."""
        for pause in _READ_PAUSES_SECONDS if call.method == "GET" else ():
            try:
                return self._attempt(call, clock)
            except InfisicalError as error:
                if error.status not in _RETRIED_STATUSES and error.code != "ConnectionLost":
                    raise
            time.sleep(pause)
        return self._attempt(call, clock)

    def _attempt(self, call: Call, clock: Callable[[], datetime]) -> Reply:
        what = f"Could not {call.purpose} at {self.host}"
        now = clock()
        wait = self._limited_until.get(call.quota, now) - now
        if wait > timedelta():
            message = f"{what}: waiting for the server's rate limit to pass"
            raise InfisicalError(message, status=429, code="RateLimited", sent=False, retry_after=wait)
        status, headers, body = self._exchange(call, what)
        if status == 304 and "If-None-Match" in call.headers:
            return Reply(None, call.headers["If-None-Match"])
        if status == 200 and isinstance(body, dict):
            return Reply(body, headers.get("ETag"))
        if status == 200:
            raise InfisicalError(f"{what}: the reply is not Infisical's JSON", status=0, code="UnexpectedReply")
        retry_after = _retry_after(headers) if status == 429 else None
        if retry_after:
            self._limited_until[call.quota] = now + retry_after
        raise refusal(what, status, body, call.secrets, retry_after)

    def _exchange(self, call: Call, what: str) -> tuple[int, httpx.Headers, Any]:
        try:
            url = self.host + call.path
            with self._client.stream(
                call.method, url, params=call.query, json=call.body, headers=call.headers
            ) as reply:
                return reply.status_code, reply.headers, self._read_json(reply, what)
        except (
            httpx.ConnectError,
            httpx.ConnectTimeout,
            httpx.PoolTimeout,
            httpx.ProxyError,
            httpx.InvalidURL,
        ) as error:
            raise InfisicalError(f"{what}: cannot connect: {error}", status=0, code="Unreachable", sent=False) from None
        except httpx.TimeoutException:
            message = f"{what}: no answer in {self._timeout_seconds:g} seconds"
            raise InfisicalError(message, status=0, code="Timeout") from None
        except httpx.HTTPError as error:
            # Its text may quote a header, and so the token.
            message = f"{what}: the connection broke ({type(error).__name__})"
            raise InfisicalError(message, status=0, code="ConnectionLost") from None

    def _read_json(self, reply: httpx.Response, what: str) -> Any:
        deadline = time.monotonic() + self._timeout_seconds
        content = bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise InfisicalError(f"{what}: the reply exceeds 32 MiB", status=0, code="UnexpectedReply")
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the reply trickles")
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(content)
        return None


def _trusting(ca: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not context.get_ca_certs():
        # Some Python builds find no system roots, and httpx brings its own.
        context = httpx.create_ssl_context()
        context.load_default_certs()
    try:
        if ca is not None:
            context.load_verify_locations(cadata=ca)
    except (ssl.SSLError, ValueError, TypeError):
        message = "The CA for Infisical holds no PEM certificate. Check the key that caRef or caCertificate names."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="InvalidCertificate") from None
    return context


def _retry_after(headers: httpx.Headers) -> timedelta:
    text = headers.get("Retry-After", "")
    if not (text.isascii() and text.isdigit()):
        return _DEFAULT_RATE_WAIT
    return timedelta(seconds=min(max(float(text), 1), _LONGEST_RATE_WAIT.total_seconds()))
