"""Which kinds an API server serves, and at which paths."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stacks.kubernetes.cluster import ClusterError
from stacks.kubernetes.transport import Transport
from stacks.manifests.document import group_of

_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")
_VERSIONS_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class ApiResource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    def path(self, namespace: str = "") -> str:
        scope = f"/namespaces/{namespace}" if self.namespaced and namespace else ""
        return f"{_root_path(self.api_version)}{scope}/{self.plural}"


class Discovery:
    """Remembers what it found and asks again at every miss, so that a new CRD is seen at once.

    Entries are only ever replaced whole, which is why threads need no lock.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._resources: dict[str, dict[str, ApiResource]] = {}
        self._groups: dict[str, tuple[float, Mapping[str, Collection[str]]]] = {}

    def resource(self, api_version: str, kind: str) -> ApiResource | None:
        return self._resources.get(api_version, {}).get(kind) or self._refresh(api_version).get(kind)

    def served_versions(self, group: str, kind: str) -> Sequence[str]:
        expiry, versions = self._groups.get(group, (0.0, {}))
        if time.monotonic() > expiry or not any(kind in kinds for kinds in versions.values()):
            versions = {version: self._refresh(version) for version in self._group_versions(group)}
            self._groups[group] = (time.monotonic() + _VERSIONS_SECONDS, versions)
        return [version for version, kinds in versions.items() if kind in kinds]

    def forget(self, resource: ApiResource) -> None:
        self._resources.pop(resource.api_version, None)
        self._groups.pop(group_of(resource.api_version), None)

    def _group_versions(self, group: str) -> list[str]:
        if not group:
            return ["v1"]
        described = self._get(f"/apis/{group}") if _API_VERSION.fullmatch(f"{group}/v1") else {}
        preferred = described.get("preferredVersion", {}).get("groupVersion")
        versions = [entry["groupVersion"] for entry in described.get("versions") or ()]
        return sorted(versions, key=lambda version: version != preferred)

    def _refresh(self, api_version: str) -> dict[str, ApiResource]:
        listed = self._get(_root_path(api_version)) if _API_VERSION.fullmatch(api_version) else {}
        resources = {
            entry["kind"]: ApiResource(
                api_version=api_version, kind=entry["kind"], plural=entry["name"], namespaced=entry["namespaced"]
            )
            for entry in listed.get("resources") or ()
            if "/" not in entry["name"]
        }
        if resources:
            self._resources[api_version] = resources
        else:
            self._resources.pop(api_version, None)
        return resources

    def _get(self, path: str) -> Mapping[str, Any]:
        try:
            return self._transport.call("GET", path)
        except ClusterError as error:
            if error.status == 404:
                return {}
            raise


def _root_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
