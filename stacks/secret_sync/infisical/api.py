"""The calls that we make, as one identity."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from stacks.errors import Remedy, StackwrightError
from stacks.secret_sync.access import Folder, folder_path
from stacks.secret_sync.infisical import replies
from stacks.secret_sync.infisical.errors import InfisicalError
from stacks.secret_sync.infisical.replies import NewLease, Project, ReplyT, ServerLease, read_reply
from stacks.secret_sync.infisical.sessions import Session
from stacks.secret_sync.infisical.transport import Call
from stacks.secret_sync.spec import Scope, StaticSource
from stacks.secret_sync.templates import Value

_LEASES = "/v1/dynamic-secrets/leases"


class Infisical:
    def __init__(self, session: Session) -> None:
        self._session = session

    def with_slug(self, folder: Folder) -> Folder:
        """Lease calls take a project's slug, never its id."""
        if not folder.project_id:
            return folder
        project = self._project(f"/v1/workspace/{_segment(folder.project_id)}", folder.project_id)
        return folder.model_copy(update={"project_slug": project.slug})

    def create_lease(self, folder: Folder, name: str, ttl: str) -> NewLease:
        body = {"dynamicSecretName": name, **self._location(folder)} | ({"ttl": ttl} if ttl else {})
        return self._ask(NewLease, Call(purpose=f"create a lease of {name}", method="POST", path=_LEASES, body=body))

    def get_lease(self, folder: Folder, lease_id: str) -> ServerLease | None:
        query = self._location(folder)
        return self._lease(Call(purpose=f"check lease {lease_id}", path=f"{_LEASES}/{_segment(lease_id)}", query=query))

    def renew_lease(self, folder: Folder, lease_id: str, seconds: int) -> ServerLease | None:
        """Adds to the present expiry, not to the present time."""
        path, body = f"{_LEASES}/{_segment(lease_id)}/renew", {**self._location(folder), "ttl": f"{seconds}s"}
        return self._lease(Call(purpose=f"renew lease {lease_id}", method="POST", path=path, body=body))

    def revoke_lease(self, folder: Folder, lease_id: str) -> None:
        # Forcing would drop the server's record even where the credential survives.
        path, body = f"{_LEASES}/{_segment(lease_id)}", {**self._location(folder), "isForced": False}
        lease = self._lease(Call(purpose=f"revoke lease {lease_id}", method="DELETE", path=path, body=body))
        if lease and lease.revocation_failed:
            message = f"Could not revoke lease {lease_id}: Infisical's provider failed to delete the credential"
            raise StackwrightError(message, code="RevocationFailed")

    def list_leases(self, folder: Folder, name: str) -> Sequence[ServerLease]:
        path = f"/v1/dynamic-secrets/{_segment(name)}/leases"
        call = Call(purpose=f"list the leases of {name}", path=path, query=self._location(folder))
        return self._ask(replies.Leases, call).leases

    def read_values(self, source: StaticSource) -> list[Value]:
        """Every value, with the one that wins a key ahead of those that it hides. Imports come last."""
        own: list[Value] = []
        imported: list[Value] = []
        for scope in source.scopes:
            reply = self._read_v3(scope) if source.api_version == 3 else self._read_v4(scope)
            # In a recursive read InfisicalSecret takes the last duplicate, and its successor the first.
            secrets = reversed(reply.secrets) if source.api_version == 3 else reply.secrets
            own += [_value(secret, scope.folder.path) for secret in secrets]
            imported += [_value(secret, entry.secret_path) for entry in reply.imports for secret in entry.secrets]
        return own + imported

    def _read_v3(self, scope: Scope) -> replies.Secrets:
        folder = scope.folder
        project = {"workspaceId": folder.project_id} if folder.project_id else {"workspaceSlug": folder.project_slug}
        query = {**project, **_secrets_query(folder), "include_imports": "true"}
        if not scope.key:
            return self._list("/v3/secrets/raw", query, scope)
        path = f"/v3/secrets/raw/{_segment(scope.key)}"
        call = Call(purpose=f"read the secret {scope.key}", path=path, query={**query, "type": "shared"})
        return replies.Secrets(secrets=(self._ask(replies.OneSecret, call).secret,))

    def _read_v4(self, scope: Scope) -> replies.Secrets:
        slug = scope.folder.project_slug
        project_id = scope.folder.project_id or self._project(f"/v2/workspace/{_segment(slug)}", slug).id
        query = {"projectId": project_id, **_secrets_query(scope.folder), "includeImports": "true"}
        return self._list("/v4/secrets", query, scope)

    def _list(self, path: str, query: Mapping[str, str], scope: Scope) -> replies.Secrets:
        tags = {"tagSlugs": ",".join(scope.tags)} if scope.tags else {}
        call = Call(
            purpose=f"read the secrets in {scope.folder.environment} {scope.folder.path}",
            path=path,
            query={**query, "recursive": str(scope.recursive).lower(), **tags},
        )
        return self._ask(replies.Secrets, call, conditional=True)

    def _project(self, path: str, name: str) -> Project:
        project: Project | None = self._session.memory.projects.get(path)
        if project is None:
            call = Call(purpose=f"find the project {name}", path=path)
            body = self._session.send(call).body
            project = self._session.memory.projects[path] = read_reply(Project, body.get("workspace", body), call)
        return project

    def _location(self, folder: Folder) -> dict[str, str]:
        slug = self.with_slug(folder).project_slug
        return {"projectSlug": slug, "environmentSlug": folder.environment, "path": folder.path}

    def _lease(self, call: Call) -> ServerLease | None:
        try:
            return self._ask(replies.OneLease, call).lease
        except InfisicalError as error:
            if error.lease_gone:
                return None
            raise

    def _ask(self, model: type[ReplyT], call: Call, *, conditional: bool = False) -> ReplyT:
        try:
            body: Any = self._session.read_if_changed(call) if conditional else self._session.send(call).body
        except InfisicalError as error:
            if error.status == 404 and not error.lease_gone:
                # The project may have been renamed, or made anew under its old slug.
                self._session.memory.projects.clear()
            raise
        return read_reply(model, body, call)


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def _secrets_query(folder: Folder) -> dict[str, str]:
    return {"environment": folder.environment, "secretPath": folder.path, "expandSecretReferences": "true"}


def _value(secret: replies.Secret, default_path: str) -> Value:
    if secret.secret_value_hidden:
        message = f"Infisical hides the value of {secret.secret_key}. Let the identity read secret values."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="ValueHidden")
    return Value(key=secret.secret_key, path=folder_path(secret.secret_path or default_path), text=secret.secret_value)
