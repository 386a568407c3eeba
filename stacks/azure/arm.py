"""Direct calls to Azure Resource Manager."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import httpx

from stacks.azure.credentials import Credential
from stacks.azure.errors import UNKNOWN_CODE, ArmError, Refusal, refusal_in_reply
from stacks.azure.login import Login
from stacks.azure.settings import AzureSettings

Reply = Mapping[str, Any]

_TIMEOUT = httpx.Timeout(60, connect=10)
_DOING = {"GET": "read", "HEAD": "check", "POST": "call", "PUT": "write", "DELETE": "delete"}


class Connection:
    """The connections and tokens that every pass shares."""

    def __init__(self, settings: AzureSettings) -> None:
        self.endpoint = settings.resource_manager_endpoint
        self.http = httpx.Client(timeout=_TIMEOUT, headers={"User-Agent": "stackwright"})
        self.login = Login(self.http, settings)


@dataclass(frozen=True)
class Arm:
    """ARM as one credential sees it."""

    connection: Connection
    credential: Credential

    def get(self, path: str, api_version: str) -> Reply | None:
        """None if it does not exist."""
        try:
            # A few types say so with 204, or with an empty body.
            return self.call("GET", path, api_version) or None
        except ArmError as error:
            if error.refusal.status == 404 and error.code != "SubscriptionNotFound":
                return None
            raise

    def exists(self, path: str, api_version: str) -> bool:
        try:
            self.call("HEAD", path, api_version)
        except ArmError as error:
            if error.refusal.status == 404:
                return False
            raise
        return True

    def list(self, path: str, api_version: str, query: Mapping[str, str] | None = None) -> Iterator[Reply]:
        page = self._send("GET", path, self._url(path, {"api-version": api_version, **(query or {})}))
        yield from page.get("value") or ()
        while link := page.get("nextLink"):
            # Only the link's path and query are followed, so that the token goes nowhere else.
            following = httpx.URL(self.connection.endpoint).copy_with(raw_path=httpx.URL(link).raw_path)
            page = self._send("GET", path, following)
            yield from page.get("value") or ()

    def call(self, method: str, path: str, api_version: str, body: Any = None) -> Reply:
        return self._send(method, path, self._url(path, {"api-version": api_version}), body)

    def _url(self, path: str, query: Mapping[str, str]) -> httpx.URL:
        return httpx.URL(self.connection.endpoint + quote(path, safe="/@$()*,;=:"), params=query)

    def _send(self, method: str, path: str, url: httpx.URL, body: Any = None) -> Reply:
        doing, login = f"{_DOING[method]} {path}", self.connection.login
        headers = {"Authorization": f"Bearer {login.token(self.credential)}"}
        try:
            response = self.connection.http.request(method, url, json=body, headers=headers)
        except httpx.HTTPError as error:
            raise ArmError(doing, Refusal(0, UNKNOWN_CODE, f"{type(error).__name__}: {error}")) from None
        try:
            content = response.json()
        except ValueError:
            content = None
        if response.is_success:
            if response.content and content is None:
                raise ArmError(doing, Refusal(response.status_code, UNKNOWN_CODE, "the reply is not JSON"))
            return content if isinstance(content, Mapping) else {}
        if response.status_code == 401:
            login.forget(self.credential)
        wait = response.headers.get("Retry-After", "")
        retry_after = timedelta(seconds=int(wait)) if wait.isdecimal() else None
        raise ArmError(doing, refusal_in_reply(response.status_code, content), retry_after)
