"""The arguments of the ManagedCluster component. This module loads no Pulumi SDK."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from components.values import Unknown


class Role(enum.StrEnum):
    """In the order in which they are written."""

    CLUSTER = "cluster"
    INFRASTRUCTURE = "infrastructure"
    CONTROL_PLANE = "controlPlane"
    DEPLOYMENT = "machineDeployments"
    POOL = "machinePools"


class Piece(enum.StrEnum):
    """What the control plane or a worker has beside its own object."""

    BOOTSTRAP = "bootstrap"
    INFRASTRUCTURE = "infrastructure"
    HEALTH_CHECK = "healthCheck"


@dataclass(frozen=True)
class Slot:
    """An object's place in a cluster. It names the Pulumi resource, which so outlives the names of templates."""

    role: Role
    worker: str = ""
    piece: Piece | None = None

    def __str__(self) -> str:
        return "/".join(part for part in (self.role, self.worker, self.piece) if part)

    @property
    def holder(self) -> "Slot":
        return replace(self, piece=None)

    def with_piece(self, piece: Piece) -> "Slot":
        return replace(self, piece=piece)

    @property
    def is_referenced(self) -> bool:
        """Whether the holder refers to it for the making of machines."""
        return self.piece in (Piece.BOOTSTRAP, Piece.INFRASTRUCTURE)

    @property
    def rotates(self) -> bool:
        """Whether it is a template, which cannot change and so gives way to a new one."""
        return self.is_referenced and self.role is not Role.POOL


CLUSTER_SLOT = Slot(Role.CLUSTER)
INFRASTRUCTURE_SLOT = Slot(Role.INFRASTRUCTURE)
CONTROL_PLANE_SLOT = Slot(Role.CONTROL_PLANE)


@dataclass(frozen=True, kw_only=True)
class ObjectArgs:
    slot: Slot
    manifest: Mapping[str, Any]
    """An owner reference without a UID gets the Cluster's."""
    held: bool = False
    """It stays as it is, whatever the manifest says."""
    former_api_versions: tuple[str, ...] = ()
    """Other versions under which state may know it."""


@dataclass(frozen=True, kw_only=True)
class ManagedClusterArgs:
    name: str
    cluster_identifier: str | Unknown
    objects: tuple[ObjectArgs, ...]
    read_only: bool = False
    """For a preview of objects that another controller writes, which lack our annotations."""
