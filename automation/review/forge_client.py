"""HTTP to GitHub or GitLab: paging, rate limits, and errors that say what to do."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from stacks.errors import Remedy, StackwrightError

_MOST_ATTEMPTS = 6
_MOST_WAIT_SECONDS = 600
_MOST_PAGES = 500
# What GitHub asks for when a rate limit names no time.
_UNSTATED_LIMIT_SECONDS = 60


class ForgeError(StackwrightError):
    """The forge refused a request or, with status 0, did not answer."""

    def __init__(self, message: str, *, status: int, remedy: Remedy = Remedy.PERSON) -> None:
        super().__init__(message, remedy=remedy, code="CommentFailed")
        self.status = status
        self.may_have_posted = False


@dataclass(frozen=True, kw_only=True)
class ForgeClient:
    name: str
    http: httpx.Client
    hints: Mapping[int, str]
    """What to do about a status."""
    on_wait: Callable[[str], None] = lambda _: None
    sleep: Callable[[float], None] = time.sleep

    def call(self, method: str, url: str | httpx.URL, body: Any = None) -> httpx.Response:
        """Waits out rate limits, and repeats after a fault unless a repeat could post twice."""
        waited, attempt = 0.0, 0
        while True:
            attempt += 1
            try:
                response = self.http.request(method, url, json=body)
            except httpx.HTTPError as cause:
                host = self.http.base_url.host
                error, pause = (
                    ForgeError(f"{self.name} at {host} did not answer ({type(cause).__name__}).", status=0),
                    None,
                )
            else:
                if response.is_success:
                    return response
                pause = _rate_limit_pause(response)
                error = self._refusal(response, pause)
            if error.status == 0 or error.status >= 500:
                error.may_have_posted = method == "POST"
                pause = None if error.may_have_posted else 2.0 ** (attempt - 1)
            if pause is None or attempt == _MOST_ATTEMPTS or (waited := waited + pause) > _MOST_WAIT_SECONDS:
                raise error
            self.on_wait(f"{error} Trying again in {pause:.0f} s.")
            self.sleep(pause)

    def read(self, response: httpx.Response, shape: type[Any]) -> Any:
        try:
            data = response.json()
        except ValueError:
            data = None
        if not isinstance(data, shape):
            raise ForgeError(
                f"{self.http.base_url.host} does not answer like {self.name}. Check --api-url.", status=200
            )
        return data

    def pages(self, path: str) -> Iterator[Mapping[str, Any]]:
        url = self.http.build_request("GET", path, params={"per_page": 100}).url
        for _ in range(_MOST_PAGES):
            response = self.call("GET", url)
            yield from self.read(response, list)
            if link := response.links.get("next", {}).get("url"):
                # Only the query is taken, so that the token goes to no other host.
                url = url.copy_with(query=httpx.URL(link).query)
            elif page := response.headers.get("x-next-page"):
                url = url.copy_set_param("page", page)
            else:
                return
        raise ForgeError(f"{self.name} lists more than {_MOST_PAGES} pages of comments.", status=200)

    def _refusal(self, response: httpx.Response, pause: float | None) -> ForgeError:
        status = response.status_code
        if pause is not None:
            message = f"{self.name}'s rate limit is reached (HTTP {status}) and lifts in {pause:.0f} s."
            return ForgeError(message, status=status, remedy=Remedy.WAIT)
        reason = f": {said}" if (said := _reason(response)) else ""
        return ForgeError(
            f"{self.name} answered HTTP {status}{reason}. {self.hints.get(status, '')}".rstrip(), status=status
        )


def _rate_limit_pause(response: httpx.Response) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    for prefix in ("x-ratelimit", "ratelimit"):
        if headers.get(f"{prefix}-remaining") == "0" and headers.get(f"{prefix}-reset", "").isdecimal():
            return max(1.0, float(headers[f"{prefix}-reset"]) - time.time())
    if response.status_code == 429 or "rate limit" in _reason(response).lower():
        return _UNSTATED_LIMIT_SECONDS
    return None


def _reason(response: httpx.Response) -> str:
    try:
        data = response.json()
        details = [detail["message"] for detail in data.get("errors", ()) if "message" in detail]
        return "; ".join(map(str, [data.get("message") or data["error"], *details]))[:300].rstrip(".")
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
