"""What any of the three root kinds asks for, in one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from stacks.manifests.document import ObjectRef
from stacks.secret_sync.access import Access, Folder
from stacks.secret_sync.templates import TargetTemplate


@dataclass(frozen=True, kw_only=True)
class Target:
    ref: ObjectRef
    secret_type: str | None = None
    owned: bool = False
    template: TargetTemplate | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    rolls_workloads: bool = True


@dataclass(frozen=True, kw_only=True)
class LeaseSource:
    folder: Folder
    name: str
    ttl: str
    """As written. Empty selects the dynamic secret's default."""


@dataclass(frozen=True, kw_only=True)
class Scope:
    folder: Folder
    recursive: bool = False
    key: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StaticSource:
    scopes: tuple[Scope, ...]
    interval: timedelta
    api_version: int
    """InfisicalSecret reads through version 3 of the secrets API, and its successor through version 4."""


@dataclass(frozen=True, kw_only=True)
class Sync:
    """`access` is None offline when the files lack the InfisicalAuth, and `source` in deleting an invalid object."""

    root: ObjectRef
    stack: str
    access: Access | None = None
    source: LeaseSource | StaticSource | None = None
    targets: tuple[Target, ...] = ()
    revoke_on_delete: bool = False
