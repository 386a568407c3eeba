"""Machine identities, their logins and their access tokens."""

import base64
import json
import secrets
from collections.abc import Mapping
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

from sandbox.core.cloud import World
from sandbox.core.errors import CloudError
from sandbox.core.kube import Kube
from sandbox.core.store import Record, Store
from sandbox.infisical.basics import DIRECTORY, IDENTITY, TOKEN, required

THIRTY_DAYS = 30 * 86400

_LOCKOUT_ATTEMPTS = 3
_LOCKOUT_WINDOW_SECONDS = 30
_LOCKOUT_SECONDS = 300


class Logins:
    def __init__(self, store: Store, world: World) -> None:
        self._store = store
        self._world = world

    def add_identity(
        self,
        account: str,
        identity_id: str,
        accepts: Mapping[str, Mapping[str, str]],
        token_ttl: int = THIRTY_DAYS,
        denied: tuple[str, ...] = (),
    ) -> None:
        """`accepts` gives what each login route expects. For universal auth the id is also the client id.

        `denied` lists actions that the identity may not take, and `ReadValue` hides values from it.
        """
        private = {"account": account, "accepts": accepts, "ttl": token_ttl, "denied": denied, "failures": []}
        self._store.put(Record(account=DIRECTORY, id=identity_id, type=IDENTITY, private=private, hidden=True))

    def identity_named_in(self, body: Mapping[str, Any]) -> Record | None:
        found = self._store.get(DIRECTORY, str(body.get("clientId") or body.get("identityId")))
        return found if found and found.type == IDENTITY else None

    def check_login(self, route: str, body: Mapping[str, Any]) -> Record:
        required(body, "clientId" if route == "universal-auth" else "identityId")
        identity = self.identity_named_in(body)
        if identity is None or route not in identity.private["accepts"]:
            raise _unauthorized("Invalid credentials")
        if self._seconds() < identity.private.get("locked_until", 0):
            raise _unauthorized("This identity auth method is temporarily locked, please try again later")
        presented = self._presented(route, body, identity.private["accepts"][route])
        if any(presented.get(name) != value for name, value in identity.private["accepts"][route].items()):
            raise _unauthorized("Invalid credentials")
        return identity

    def count_refusal(self, identity: Record) -> None:
        now = self._seconds()
        if now < identity.private.get("locked_until", 0):
            return
        earlier = identity.private["failures"]
        failures = [*earlier, now] if earlier and now - earlier[-1] <= _LOCKOUT_WINDOW_SECONDS else [now]
        identity.private["failures"] = failures
        if len(failures) >= _LOCKOUT_ATTEMPTS:
            identity.private |= {"failures": [], "locked_until": now + _LOCKOUT_SECONDS}
        self._store.put(identity)

    def issue_token(self, identity: Record) -> dict[str, Any]:
        token, ttl = f"token-{secrets.token_hex(16)}", identity.private["ttl"]
        expiry = (self._world.clock.now() + timedelta(seconds=ttl)).isoformat() if ttl else None
        private = {"identity": identity.id, "expiry": expiry}
        self._store.put(Record(account=DIRECTORY, id=token, type=TOKEN, private=private, hidden=True))
        return {"accessToken": token, "expiresIn": ttl, "accessTokenMaxTTL": ttl, "tokenType": "Bearer"}

    def bearer(self, authorization: str) -> Record | None:
        """The identity that a token was issued to, whether or not the token is still good."""
        token = self._token(authorization)
        return self._store.get(DIRECTORY, token.private["identity"]) if token else None

    def check_token(self, authorization: str) -> None:
        token = self._token(authorization)
        if token is None:
            raise CloudError("TokenError", "The provided access token is malformed", 403)
        if token.private.get("revoked"):
            raise _unauthorized("The access token has been revoked")
        expiry = token.private["expiry"]
        if expiry and datetime.fromisoformat(expiry) <= self._world.clock.now():
            raise CloudError("TokenError", "Your token has expired. Please re-authenticate.", 403)

    def revoke_tokens(self, identity_id: str) -> None:
        for token in self._store.list(DIRECTORY, TOKEN):
            if token.private["identity"] == identity_id:
                token.private["revoked"] = True
                self._store.put(token)

    def _token(self, authorization: str) -> Record | None:
        scheme, _, text = authorization.partition(" ")
        found = self._store.get(DIRECTORY, text) if scheme == "Bearer" else None
        return found if found and found.type == TOKEN else None

    def _presented(self, route: str, body: Mapping[str, Any], expected: Mapping[str, str]) -> Mapping[str, Any]:
        if route == "kubernetes-auth":
            return self._review(required(body, "jwt"), expected.get("audience"))
        if route == "aws-auth":
            return _signer(body)
        return {name: required(body, name) for name in expected}

    def _review(self, jwt: str, audience: str | None) -> Mapping[str, Any]:
        """Asks the sandbox's real API server who the token belongs to."""
        if self._world.kubeconfig is None:
            return {}
        spec = {"token": jwt, "audiences": [audience] if audience else []}
        with closing(Kube.from_kubeconfig(self._world.kubeconfig)) as kube:
            status = kube.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": spec})["status"]
        return {"username": status["user"]["username"], "audience": audience} if status.get("authenticated") else {}

    def _seconds(self) -> float:
        return self._world.clock.now().timestamp()


def _signer(body: Mapping[str, Any]) -> Mapping[str, Any]:
    """The access key that signed a GetCallerIdentity request. No STS is asked, so the signature is not verified."""
    try:
        request = base64.b64decode(required(body, "iamRequestBody"), validate=True).decode()
        headers = json.loads(base64.b64decode(required(body, "iamRequestHeaders"), validate=True))
        key, _, _, service, _ = headers["Authorization"].split("Credential=")[1].split(",")[0].split("/")
    except (ValueError, LookupError):
        return {}
    is_identity_call = service == "sts" and "Action=GetCallerIdentity" in request and "X-Amz-Date" in headers
    return {"accessKeyId": key} if is_identity_call and body.get("iamHttpRequestMethod") == "POST" else {}


def _unauthorized(message: str) -> CloudError:
    return CloudError("UnauthorizedError", message, 401)
