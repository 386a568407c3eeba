"""What an administrator would do in Infisical's console. Each organization is an account."""

from collections.abc import Mapping, Sequence
from typing import Any

from sandbox.core.clock import Clock
from sandbox.core.store import Record, Store
from sandbox.infisical.basics import LEASE
from sandbox.infisical.leases import Leases
from sandbox.infisical.projects import Json, Projects

DATABASE_USER = {"DB_USERNAME": "user-{random}", "DB_PASSWORD": "password-{random}"}


class Console:
    """A project or folder that is named is made if it is missing."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    def add_project(self, account: str, project: str, project_id: str | None = None) -> str:
        return Projects(self._store, account).add(project, project_id).id

    def set_secrets(
        self,
        account: str,
        project: str,
        values: Mapping[str, str | None],
        environment: str = "dev",
        path: str = "/",
        tags: Sequence[str] = (),
    ) -> None:
        """None deletes a secret."""
        folder = self._folder(account, project, environment, path)
        stored = folder.private["secrets"]
        for key, value in values.items():
            version = stored.pop(key, {"version": 0})["version"] + 1
            if value is not None:
                stored[key] = {"value": value, "version": version, "tags": list(tags)}
        self._store.put(folder)

    def set_imports(
        self, account: str, project: str, sources: Sequence[Sequence[str]], environment: str = "dev", path: str = "/"
    ) -> None:
        """Each source is an environment and a path, in the order of the reply."""
        folder = self._folder(account, project, environment, path)
        folder.private["imports"] = sources
        self._store.put(folder)

    def set_dynamic_secret(
        self,
        account: str,
        project: str,
        name: str,
        environment: str = "dev",
        path: str = "/",
        default_ttl: str = "1h",
        max_ttl: str | None = "24h",
        data: Mapping[str, Any] = DATABASE_USER,
        stuck: bool = False,
    ) -> None:
        folder = self._folder(account, project, environment, path)
        leases = Leases(self._store, account, self._clock.now())
        leases.add_dynamic_secret(folder, name, default_ttl, max_ttl, data, stuck)

    def leases(self, account: str) -> list[Json]:
        """The live leases, oldest first, each with its credential under `data`."""
        return [{**lease.properties, "data": lease.private} for lease in self._store.list(account, LEASE)]

    def revoke_lease(self, account: str, lease_id: str) -> None:
        if lease := self._store.get(account, lease_id):
            self._store.delete(lease)

    def _folder(self, account: str, project: str, environment: str, path: str) -> Record:
        projects = Projects(self._store, account)
        return projects.add_folder(projects.add(project), environment, path)
