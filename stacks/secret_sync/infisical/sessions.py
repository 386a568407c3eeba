"""Logins, and what is remembered of each: its token, its projects and its last replies."""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from stacks.errors import InputError, Problem
from stacks.secret_sync.access import Access, Endpoint, Method
from stacks.secret_sync.checker import Checker
from stacks.secret_sync.infisical.cloud_identity import CloudIdentity
from stacks.secret_sync.infisical.credentials import read_key, service_account_token
from stacks.secret_sync.infisical.errors import InfisicalError
from stacks.secret_sync.infisical.replies import Token, read_reply
from stacks.secret_sync.infisical.transport import Call, Reply, Server
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.system import Context

# Three refusals, each within 30 seconds of the last, lock a client id out even for the right secret.
REFUSED_LOGIN_WAIT = timedelta(seconds=35)

_ROUTES = {
    Method.UNIVERSAL: "universal-auth",
    Method.KUBERNETES: "kubernetes-auth",
    Method.LDAP: "ldap-auth",
    Method.AWS_IAM: "aws-auth",
    Method.AZURE: "azure-auth",
    Method.GCP_ID_TOKEN: "gcp-auth",
    Method.GCP_IAM: "gcp-auth",
}
_PUBLIC_FIELDS = ("identityId", "iamHttpRequestMethod")
_SHARE_OF_TOKEN_LIFE = 0.8
_LONGEST_TOKEN_LIFE = timedelta(days=1)

ValueT = TypeVar("ValueT")


class Recent(Generic[ValueT]):
    """A thread-safe map that forgets the entries used longest ago."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[str, ValueT] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: object, make: Callable[[], ValueT]) -> ValueT:
        """`key` is JSON data. Only its hash is kept, since it may hold a credential."""
        digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        with self._lock:
            if digest not in self._entries:
                self._entries[digest] = make()
            self._entries.move_to_end(digest)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
            return self._entries[digest]


@dataclass(repr=False)
class Memory:
    """Shared by the objects that present the same credentials to the same server, and by no others."""

    token: str = ""
    good_until: datetime | None = None
    refusal: InfisicalError | None = None
    refused_until: datetime | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    projects: dict[str, Any] = field(default_factory=dict)
    replies: Recent[list[Reply]] = field(default_factory=lambda: Recent(2048))


@dataclass(frozen=True, kw_only=True, repr=False)
class Session:
    server: Server
    method: Method
    login_fields: Callable[[], Mapping[str, str]]
    memory: Memory
    clock: Callable[[], datetime]

    def send(self, call: Call) -> Reply:
        """A refused token means that the call did nothing, so even a write is sent again after a new login."""
        token = self.token()
        try:
            return self._send(call, token)
        except InfisicalError as error:
            if not error.token_refused:
                raise
        return self._send(call, self.token(refused=token))

    def read_if_changed(self, call: Call) -> Any:
        """Keeps the last reply beside its ETag, so that a damaged target can be repaired after a 304."""
        kept = self.memory.replies.get([call.path, call.query], list)
        last = next(iter(kept), None)
        reply = self.send(replace(call, headers={"If-None-Match": last.etag}) if last and last.etag else call)
        if last and reply.body is None:
            return last.body
        kept[:] = [reply] if reply.etag else []
        return reply.body

    def token(self, refused: str = "") -> str:
        memory = self.memory
        with memory.lock:
            now = self.clock()
            if memory.good_until and now < memory.good_until and memory.token != refused:
                return memory.token
            if memory.refusal and memory.refused_until and now < memory.refused_until:
                raise _login_failure(memory.refusal, memory.refused_until - now)
            memory.good_until = None
            try:
                token = self._log_in()
            except InfisicalError as error:
                if error.status in (401, 403):
                    memory.refusal, memory.refused_until = error, now + REFUSED_LOGIN_WAIT
                    raise _login_failure(error, REFUSED_LOGIN_WAIT) from None
                raise _login_failure(error, error.retry_after) from None
            life = min(timedelta(seconds=token.expires_in) or _LONGEST_TOKEN_LIFE, _LONGEST_TOKEN_LIFE)
            memory.token, memory.good_until = token.access_token, now + life * _SHARE_OF_TOKEN_LIFE
            return memory.token

    def _log_in(self) -> Token:
        fields = self.login_fields()
        call = Call(
            purpose=f"sign in with {self.method} auth",
            method="POST",
            path=f"/v1/auth/{_ROUTES[self.method]}/login",
            body=fields,
            secrets=[value for name, value in fields.items() if name not in _PUBLIC_FIELDS],
        )
        return read_reply(Token, self.server.send(call, self.clock).body, call)

    def _send(self, call: Call, token: str) -> Reply:
        headers = {**call.headers, "Authorization": f"Bearer {token}"}
        return self.server.send(replace(call, headers=headers, secrets=[token]), self.clock)


def _login_failure(cause: InfisicalError, wait: timedelta | None) -> InfisicalError:
    """Whatever became of the login, the call that needed it was not sent."""
    return InfisicalError(cause.message, status=cause.status, code="LoginFailed", sent=False, retry_after=wait)


class Sessions:
    """The only state that objects share. Host and CA are never global: they are part of each key."""

    def __init__(self, settings: SecretSyncSettings, cloud_identity: CloudIdentity | None = None) -> None:
        self._settings = settings
        self._cloud_identity = cloud_identity or CloudIdentity()
        self._servers: Recent[Server] = Recent(64)
        self._memories: Recent[Memory] = Recent(4096)

    def server(self, context: Context, endpoint: Endpoint) -> Server:
        return self._server(endpoint.host, read_key(context, endpoint.ca) if endpoint.ca else None)

    def open(self, context: Context, access: Access) -> Session:
        """Reads the credentials and the CA anew, so that rotated ones apply at once."""
        self._enforce_policy(context, access)
        login = access.login
        ca = read_key(context, access.ca) if access.ca else None
        stored = {"identityId": login.identity_id} if login.identity_id else {}
        stored |= {name: read_key(context, reference) for name, reference in login.secrets.items()}

        def login_fields() -> Mapping[str, str]:
            if login.method in (Method.UNIVERSAL, Method.LDAP):
                return stored
            if login.method is Method.KUBERNETES:
                return {**stored, "jwt": service_account_token(context, login)}
            return {**stored, **self._cloud_identity.prove(login, stored["identityId"])}

        key = [access.host, ca, stored, login.model_dump(mode="json", exclude={"secrets"})]
        return Session(
            server=self._server(access.host, ca),
            method=login.method,
            login_fields=login_fields,
            memory=self._memories.get(key, Memory),
            clock=context.clock,
        )

    def _server(self, host: str, ca: str | None) -> Server:
        return self._servers.get([host, ca], lambda: Server(host, ca, self._settings.timeout_seconds))

    def _enforce_policy(self, context: Context, access: Access) -> None:
        """Loading has checked the manifest, but a record can be edited by anyone who can write Secrets beside it."""
        policy = Checker.start(context, self._settings).policy
        refusals = [*policy.host(access.host), *policy.login(access.login)]
        if refusals:
            subject = str(context.root.ref)
            problems = [Problem(subject=subject, message=refusal.message, fix=refusal.fix) for refusal in refusals]
            raise InputError(problems, code="NotAllowed")
