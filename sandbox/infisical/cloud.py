"""Infisical's HTTP API: its routes, its authentication and its error format."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from sandbox.core.cloud import Cloud, Manifest, World
from sandbox.core.errors import CloudError
from sandbox.core.store import Record
from sandbox.core.web import Request, Response
from sandbox.infisical import demo
from sandbox.infisical.auth import Logins
from sandbox.infisical.basics import ValidationError, bad_request, not_found
from sandbox.infisical.controls import Console
from sandbox.infisical.leases import ExpiringStore, Leases
from sandbox.infisical.projects import Json, Projects

RETRY_AFTER_SECONDS = 7

_LOGIN = re.compile(r"POST /api/v1/auth/((?:universal|kubernetes|ldap|aws|azure|gcp)-auth)/login")
_ROUTES = {
    "CreateLease": r"POST /api/v1/dynamic-secrets/leases()",
    "RenewLease": r"POST /api/v1/dynamic-secrets/leases/([^/]+)/renew",
    "RevokeLease": r"DELETE /api/v1/dynamic-secrets/leases/([^/]+)",
    "GetLease": r"GET /api/v1/dynamic-secrets/leases/([^/]+)",
    "ListLeases": r"GET /api/v1/dynamic-secrets/([^/]+)/leases",
    "GetProject": r"GET /api/v1/workspace/([^/]+)",
    "GetProjectBySlug": r"GET /api/v2/workspace/([^/]+)",
    "ListSecrets": r"GET /api/(?:v3/secrets/raw|v4/secrets)()",
    "GetSecret": r"GET /api/(?:v3/secrets/raw|v4/secrets)/([^/]+)",
}
_ERRORS = {
    "BadRequest": (400, "Failed to create lease due to plan restriction. Upgrade plan to create dynamic secret."),
    "UnauthorizedError": (401, "Invalid credentials"),
    "TokenError": (403, "Your token has expired. Please re-authenticate."),
    "PermissionDenied": (403, "You are not allowed to perform this action"),
    "RateLimitExceeded": (429, f"Rate limit exceeded. Please try again in {RETRY_AFTER_SECONDS} seconds"),
    "InternalServerError": (500, "Something went wrong"),
    "DatabaseError": (500, "Something went wrong"),
    "GatewayTimeoutError": (504, "The provider did not answer in time"),
}


class InfisicalCloud(Cloud):
    name = "infisical"

    def __init__(self, world: World, url: str) -> None:
        super().__init__(world, url)
        self.store = ExpiringStore(world.database, self.name, self.clock)
        self._logins = Logins(self.store, world)
        self._console = Console(self.store, self.clock)

    def environment(self) -> Mapping[str, str]:
        return {"STACKWRIGHT_SECRET_SYNC_HOST_API": f"{self.url}/api"}

    def install_demo(self) -> Sequence[Manifest]:
        return demo.install(self._console, self._logins)

    def controls(self) -> Mapping[str, Callable[..., Any]]:
        console, logins = self._console, self._logins
        functions: list[Callable[..., Any]] = [
            logins.add_identity,
            logins.revoke_tokens,
            console.add_project,
            console.set_secrets,
            console.set_imports,
            console.set_dynamic_secret,
            console.leases,
            console.revoke_lease,
        ]
        return {function.__name__: function for function in functions}

    def fault_error(self, code: str) -> CloudError:
        for name, (status, message) in _ERRORS.items():
            if code in (name, str(status)):
                return CloudError(name, message, status)
        return super().fault_error(code)

    def handle(self, request: Request) -> Response:
        line = f"{request.method} {request.path}"
        try:
            if line == "GET /api/status":
                with self.call("", "Status"):
                    return Response({"message": "Ok"})
            if login := _LOGIN.fullmatch(line):
                return Response(self._log_in(login[1], _body(request)))
            for action, pattern in _ROUTES.items():
                if match := re.fullmatch(pattern, line):
                    return self._serve(request, action, unquote(match[1]))
            raise not_found(f"Route {request.method}:{request.path} not found")
        except CloudError as error:
            return _refusal(error)

    def _log_in(self, route: str, body: Json) -> Json:
        identity = self._logins.identity_named_in(body)
        is_wrong = False
        try:
            with self.call(_account(identity), "Login", identity.id if identity else ""):
                is_wrong = True
                accepted = self._logins.check_login(route, body)
                is_wrong = False
                return self._logins.issue_token(accepted)
        finally:
            # The refusal has rolled its transaction back, and yet it must count.
            if identity and is_wrong and route == "universal-auth":
                self._logins.count_refusal(identity)

    def _serve(self, request: Request, action: str, subject: str) -> Response:
        authorization = request.headers.get("authorization", "")
        identity = self._logins.bearer(authorization)
        with self.call(_account(identity), action, subject, write=request.method != "GET") as call:
            self._logins.check_token(authorization)
            assert identity
            if action in identity.private["denied"]:
                raise self.fault_error("PermissionDenied")
            reply = self._answer(request, action, subject, identity)
            if action == "CreateLease":
                call.id = reply["lease"]["id"]
        if request.path != "/api/v3/secrets/raw":
            return Response(reply)
        etag = {"ETag": f'"{hashlib.sha256(json.dumps(reply).encode()).hexdigest()[:32]}"'}
        is_unchanged = request.headers.get("if-none-match") == etag["ETag"]
        return Response(None, 304, etag) if is_unchanged else Response(reply, 200, etag)

    def _answer(self, request: Request, action: str, subject: str, identity: Record) -> Json:
        projects = Projects(self.store, _account(identity))
        leases = Leases(self.store, _account(identity), self.clock.now())
        if action in ("ListSecrets", "GetSecret"):
            version, hidden = request.path.split("/")[2], "ReadValue" in identity.private["denied"]
            reading = projects.reading(version, request.query, hide_values=hidden)
            return projects.get_secret(reading, subject) if subject else projects.list_secrets(reading)
        answers: dict[str, Callable[[], Json]] = {
            "CreateLease": lambda: leases.create(_body(request)),
            "RenewLease": lambda: leases.renew(_body(request), subject),
            "RevokeLease": lambda: leases.revoke(_body(request), subject),
            "GetLease": lambda: leases.get(request.query, subject),
            "ListLeases": lambda: leases.list_of(request.query, subject),
            "GetProject": lambda: {"workspace": projects.describe(projects.find("id", subject))},
            "GetProjectBySlug": lambda: projects.describe(projects.find("slug", subject)),
        }
        return answers[action]()


def _account(identity: Record | None) -> str:
    return str(identity.private["account"]) if identity else ""


def _body(request: Request) -> Json:
    try:
        body = request.json()
    except ValueError:
        raise bad_request("Body is not valid JSON") from None
    if not isinstance(body, dict):
        raise ValidationError("body", "Expected object")
    return body


def _refusal(error: CloudError) -> Response:
    message: Any = error.message
    if isinstance(error, ValidationError):
        message = [{"code": "custom", "path": [error.field], "message": error.message}]
    body = {"reqId": f"req-{secrets.token_hex(7)}", "statusCode": error.status, "error": error.code, "message": message}
    return Response(body, error.status, {"Retry-After": str(RETRY_AFTER_SECONDS)} if error.status == 429 else {})
