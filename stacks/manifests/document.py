"""One Kubernetes object, with where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stacks.errors import Problem

FieldPath = tuple[str | int, ...]


def format_path(path: FieldPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(frozen=True, order=True)
class ObjectRef:
    """Names an object. API versions never count, and a cluster-scoped object has an empty namespace."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind that a system reads. The first version is the preferred one."""

    group: str
    kind: str
    versions: tuple[str, ...]
    namespaced: bool = True
    any_version: bool = False
    """Files may use versions that are not listed."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.versions[0]}".removeprefix("/")


@dataclass(frozen=True)
class Document:
    """An object as plain JSON data, which readers must not change. Objects from a cluster have no file."""

    body: Mapping[str, Any] = field(repr=False)
    file: str | None = None
    lines: Mapping[FieldPath, int] = field(default_factory=dict, repr=False, compare=False)

    @property
    def api_version(self) -> str:
        return str(self.body["apiVersion"])

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return str(self.get("metadata", "name", default=""))

    @property
    def namespace(self) -> str:
        return str(self.get("metadata", "namespace", default=""))

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(group_of(self.api_version), self.kind, self.namespace, self.name)

    @property
    def labels(self) -> Mapping[str, str]:
        return dict(self.get("metadata", "labels", default={}))

    @property
    def annotations(self) -> Mapping[str, str]:
        return dict(self.get("metadata", "annotations", default={}))

    def get(self, *path: str | int, default: Any = None) -> Any:
        """The value at a path, or the default where it is absent or null."""
        value: Any = self.body
        for part in path:
            if isinstance(part, int):
                value = value[part] if isinstance(value, list) and -len(value) <= part < len(value) else None
            else:
                value = value.get(part) if isinstance(value, Mapping) else None
        return default if value is None else value

    def line_of(self, path: FieldPath) -> int | None:
        """The line of a field or, when the field is absent, of the nearest one above it."""
        return next((self.lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.lines), None)

    def problem(self, path: FieldPath, message: str, fix: str | None = None) -> Problem:
        return Problem(
            message=message,
            subject=str(self.ref),
            field=format_path(path) or None,
            fix=fix,
            file=self.file,
            line=self.line_of(path),
        )
