"""Checks what every object has, whatever its kind: its type, its metadata and its top-level fields."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from stacks.errors import Problem
from stacks.manifests.document import Document, FieldPath, Kind, group_of
from stacks.manifests.spelling import mistyped, nearest

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAMESPACE = re.compile(rf"(?=.{{1,63}}$){_LABEL}")
_NAME = re.compile(rf"(?=.{{1,253}}$){_LABEL}(\.{_LABEL})*")
# These are right as they are, although Azure, for one, has a Namespace and a Service too.
_CORE_KINDS = (
    *("Binding", "ComponentStatus", "ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node", "Pod"),
    *("PersistentVolume", "PersistentVolumeClaim", "PodTemplate", "ReplicationController", "ResourceQuota"),
    *("Secret", "Service", "ServiceAccount", "Config", "Status"),
)
_COMMON_FIELDS = ("apiVersion", "kind", "metadata", "sops")
ROOT_FIELDS = (*_COMMON_FIELDS, "spec", "status")
SECRET_FIELDS = (*_COMMON_FIELDS, "type", "data", "stringData", "immutable")
_METADATA_FIELDS = (
    *("name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "uid"),
    *("resourceVersion", "generation", "managedFields", "selfLink", "clusterName"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)


class KnownKinds:
    """The kinds that the systems read. Several systems may read one kind, in different versions."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._kinds: dict[tuple[str, str], Kind] = {}
        self._versions: dict[tuple[str, str], list[str]] = {}
        for kind in kinds:
            self._kinds.setdefault((kind.group, kind.kind), kind)
            self._versions.setdefault((kind.group, kind.kind), []).extend(kind.versions)
        self._meant = cache(self._find_meant)

    def get(self, document: Document) -> Kind | None:
        return self._kinds.get((group_of(document.api_version), document.kind))

    def version_problem(self, document: Document) -> Problem | None:
        group, _, version = document.api_version.rpartition("/")
        versions = self._versions.get((group, document.kind))
        if not versions or version in versions or self._kinds[group, document.kind].any_version:
            return None
        meant = f"{group}/{nearest(version, versions) or versions[0]}".removeprefix("/")
        fix = f"Did you mean {meant!r}? The supported versions are {', '.join(dict.fromkeys(versions))}."
        return document.problem(("apiVersion",), f"version {version!r} is not supported", fix)

    def near_miss(self, document: Document) -> Problem | None:
        """For a kind that is not known: whether it is a typing mistake, rather than something unrelated."""
        meant = self._meant(group_of(document.api_version), document.kind)
        if meant is None:
            return None
        if meant.kind != document.kind:
            return document.problem(("kind",), "unknown kind", f"Did you mean {meant.kind!r}?")
        return document.problem(("apiVersion",), "unknown API group", f"Did you mean {meant.api_version!r}?")

    def _find_meant(self, group: str, kind: str) -> Kind | None:
        if not group and kind in _CORE_KINDS:
            return None
        if name := mistyped(kind, (name for known_group, name in self._kinds if known_group == group)):
            return self._kinds[group, name]
        groups = [known_group for known_group, name in self._kinds if name == kind]
        if groups and not group:
            return self._kinds[groups[0], kind]
        if meant_group := mistyped(group, groups):
            return self._kinds[meant_group, kind]
        return None


def metadata_problems(document: Document) -> Iterator[Problem]:
    metadata = document.get("metadata", default={})
    if not isinstance(metadata, Mapping):
        yield document.problem(("metadata",), "must be a mapping")
        return
    unknown = list(unknown_fields(document, _METADATA_FIELDS, at=("metadata",)))
    yield from unknown
    if not document.name and not unknown:
        yield document.problem(("metadata", "name"), "is required", "Give the object a fixed name.")
    for field, pattern, rule in (
        ("name", _NAME, "at most 253 lower-case letters, digits, - and ."),
        ("namespace", _NAMESPACE, "at most 63 lower-case letters, digits and -"),
    ):
        value = metadata.get(field)
        if value is not None and not isinstance(value, str):
            yield document.problem(("metadata", field), "must be a string", "Put it in quotes.")
        elif value and "${" in value:
            yield document.problem(("metadata", field), "holds a variable", "Give its value with --env-file.")
        elif value and not pattern.fullmatch(value):
            fix = f"Use {rule}, with a letter or digit at each end."
            yield document.problem(("metadata", field), f"is not a valid {field}", fix)
    for field in ("labels", "annotations"):
        yield from _string_map_problems(document, ("metadata", field))


def unknown_fields(document: Document, names: tuple[str, ...], at: FieldPath = ()) -> Iterator[Problem]:
    for key in document.get(*at, default={}):
        if key not in names:
            meant = nearest(key, names)
            fix = f"Did you mean {meant!r}?" if meant else "Remove it, or check its indentation."
            yield document.problem((*at, key), "unknown field", fix)


def _string_map_problems(document: Document, path: FieldPath) -> Iterator[Problem]:
    entries = document.get(*path, default={})
    if not isinstance(entries, Mapping):
        yield document.problem(path, "must be a mapping")
        return
    for key, value in entries.items():
        if value is not None and not isinstance(value, str):
            yield document.problem((*path, key), "must be a string", "Put it in quotes.")
