"""Projects, their folders and their static secrets, within one organization."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sandbox.core.store import Record, Store
from sandbox.infisical.basics import FOLDER, PROJECT, bad_request, not_found, required

Json = dict[str, Any]

_MOST_REFERENCE_DEPTH = 10
_CREATED = "2025-01-01T00:00:00.000Z"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a request for secrets asks, whichever version of the API it came through."""

    folder: Record
    recursive: bool
    imports: bool
    expand: bool
    tags: frozenset[str]
    hide_values: bool


class Projects:
    def __init__(self, store: Store, account: str) -> None:
        self._store = store
        self._account = account

    def add(self, slug: str, project_id: str | None = None) -> Record:
        for project in self._store.list(self._account, PROJECT):
            if project.properties["slug"] == slug:
                return project
        project_id = project_id or stable_id(self._account, slug)
        properties = {"id": project_id, "name": slug, "slug": slug, "orgId": stable_id(self._account)}
        return self._store.put(
            Record(account=self._account, id=project_id, type=PROJECT, properties=properties, hidden=True)
        )

    def add_folder(self, project: Record, environment: str, path: str) -> Record:
        path = clean_path(path)
        if path != "/":
            self.add_folder(project, environment, path.rpartition("/")[0])
        folder_id = stable_id(project.id, environment, path)
        properties = {"project": project.id, "environment": environment, "path": path}
        private: Json = {"secrets": {}, "imports": []}
        new = Record(
            account=self._account, id=folder_id, type=FOLDER, properties=properties, private=private, hidden=True
        )
        return self._store.get(self._account, folder_id) or self._store.put(new)

    def find(self, field: str, value: str) -> Record:
        for project in self._store.list(self._account, PROJECT):
            if project.properties[field] == value:
                return project
        raise not_found(f"Project with {'ID' if field == 'id' else field} '{value}' not found")

    def describe(self, project: Record) -> Json:
        slugs = dict.fromkeys(folder.properties["environment"] for folder in self._folders(project.id))
        environments = [{"id": stable_id(project.id, slug), "name": slug, "slug": slug} for slug in slugs]
        return {**project.properties, "environments": environments}

    def folder(self, project: Record, environment: str, path: str) -> Record:
        found = self._folder(project.id, environment, path)
        if found is None:
            raise not_found(f"Folder with path '{clean_path(path)}' in environment with slug '{environment}' not found")
        return found

    def reading(self, version: str, query: Mapping[str, str], *, hide_values: bool) -> Reading:
        if version == "v4":
            project = self.find("id", required(query, "projectId"))
        elif query.get("workspaceId"):
            project = self.find("id", query["workspaceId"])
        elif query.get("workspaceSlug"):
            project = self.find("slug", query["workspaceSlug"])
        else:
            raise bad_request("Missing workspace id or environment")
        default = "true" if version == "v4" else "false"
        return Reading(
            folder=self.folder(project, required(query, "environment"), query.get("secretPath", "/")),
            recursive=query.get("recursive") == "true",
            imports=query.get("includeImports" if version == "v4" else "include_imports", default) == "true",
            expand=query.get("expandSecretReferences", default) == "true",
            tags=frozenset(filter(None, query.get("tagSlugs", "").split(","))),
            hide_values=hide_values,
        )

    def list_secrets(self, reading: Reading) -> Json:
        top = reading.folder.properties
        below = [
            folder
            for folder in self._folders(top["project"])
            if folder.properties["environment"] == top["environment"]
            and f"{folder.properties['path']}/".startswith(f"{top['path'].rstrip('/')}/")
        ]
        folders = below if reading.recursive else [reading.folder]
        own = [
            secret | {"secretPath": folder.properties["path"]}
            for folder in folders
            for secret in self._secrets(folder, reading)
        ]
        if not reading.imports:
            return {"secrets": own}
        return {"secrets": own, "imports": [entry for folder in folders for entry in self._imports(folder, reading)]}

    def get_secret(self, reading: Reading, key: str) -> Json:
        listed = self.list_secrets(reading)
        imported = [secret for entry in listed.get("imports", ()) for secret in entry["secrets"]]
        for secret in (*listed["secrets"], *imported):
            if secret["secretKey"] == key:
                return {"secret": secret}
        raise not_found(f"Secret with name '{key}' not found")

    def _folders(self, project_id: str) -> Sequence[Record]:
        return [each for each in self._store.list(self._account, FOLDER) if each.properties["project"] == project_id]

    def _folder(self, project_id: str, environment: str, path: str) -> Record | None:
        return self._store.get(self._account, stable_id(project_id, environment, clean_path(path)))

    def _imports(self, folder: Record, reading: Reading) -> list[Json]:
        sources = (self._folder(folder.properties["project"], *where) for where in folder.private["imports"])
        return [
            {
                "secretPath": source.properties["path"],
                "environment": source.properties["environment"],
                "folderId": source.id,
                "secrets": self._secrets(source, reading),
            }
            for source in sources
            if source
        ]

    def _secrets(self, folder: Record, reading: Reading) -> list[Json]:
        described = []
        for key, stored in sorted(folder.private["secrets"].items()):
            if reading.tags and not reading.tags & set(stored["tags"]):
                continue
            value = self._expanded(folder, stored["value"]) if reading.expand else stored["value"]
            described.append(
                {
                    **dict.fromkeys(("id", "_id"), stable_id(folder.id, key)),
                    **dict.fromkeys(("createdAt", "updatedAt"), _CREATED),
                    "workspace": folder.properties["project"],
                    "environment": folder.properties["environment"],
                    "version": stored["version"],
                    "type": "shared",
                    "secretKey": key,
                    "secretValue": "<hidden-by-infisical>" if reading.hide_values else value,
                    "secretValueHidden": reading.hide_values,
                    "secretComment": "",
                }
            )
        return described

    def _expanded(self, folder: Record, value: str, depth: int = 0) -> str:
        """`${KEY}` is of the same folder, and `${environment.folder.KEY}` of another."""

        def resolve(match: re.Match[str]) -> str:
            *place, key = match[1].split(".")
            source = self._folder(folder.properties["project"], place[0], "/".join(place[1:])) if place else folder
            if source is None or key not in source.private["secrets"] or depth >= _MOST_REFERENCE_DEPTH:
                return match[0]
            return self._expanded(source, source.private["secrets"][key]["value"], depth + 1)

        return re.sub(r"\$\{([\w.-]+)\}", resolve, value)


def clean_path(path: str) -> str:
    return "/" + path.strip("/")


def stable_id(*parts: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "\0".join(parts)))
