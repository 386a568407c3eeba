"""How far a cluster has come, in the terms that the upgrade order is decided in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from components.topology.args import Role, Slot
from stacks.manifests.document import Document
from stacks.topology.api import DEFER_UPGRADE, HOLD_UPGRADE_SEQUENCE
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.upgrade.plan import UpgradePlan, Versions, oldest
from stacks.topology.versions import Version


@dataclass(frozen=True, kw_only=True)
class ControlPlaneState:
    version: str
    provisioning: bool = False
    upgrading: bool = False
    scaling: bool = False


@dataclass(frozen=True, kw_only=True)
class WorkerState:
    version: str
    upgrading: bool = False
    """Some of its machines do not run `version` yet."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    target: str
    in_steps: bool = False
    """The rules of v1beta2 apply."""
    control_plane: ControlPlaneState | None = None
    workers: Mapping[Slot, WorkerState] = field(default_factory=dict)
    """Those that exist, wanted or not."""
    wanted: Sequence[Slot] = ()
    deferred: frozenset[Slot] = frozenset()
    first_workers: frozenset[Slot] = frozenset()
    concurrency: int = 1
    plan: UpgradePlan = field(default_factory=UpgradePlan)
    upgrade_blockers: Sequence[str] = ()
    """Annotations on the Cluster that keep an upgrade from starting."""

    @property
    def versions(self) -> Versions | None:
        if self.control_plane is None:
            return None
        current = self.control_plane.version
        oldest_worker = oldest((worker.version for worker in self.workers.values()), current)
        return Versions(target=self.target, control_plane=current, oldest_worker=oldest_worker)


def control_plane_state(live: Document, *, has_replicas: bool) -> ControlPlaneState:
    version = live.get("spec", "version", default="")
    running = [entry.get("version") for entry in live.get("status", "versions", default=[])]
    running = [text for text in running or [live.get("status", "version")] if text]
    return ControlPlaneState(
        version=version,
        provisioning=not running,
        upgrading=any(Version.parse(version).is_upgrade_from(Version.parse(text)) for text in running),
        scaling=has_replicas and _is_scaling(live),
    )


def _is_scaling(live: Document) -> bool:
    # A provider of the v1beta2 contract calls the updated replicas up to date.
    updated = live.get("status", "updatedReplicas", default=live.get("status", "upToDateReplicas"))
    counts = (live.get("status", "replicas"), updated, live.get("status", "readyReplicas"))
    wanted = live.get("spec", "replicas")
    if wanted is None:
        return False
    return any(count != wanted for count in counts) or live.get("status", "unavailableReplicas", default=0) > 0


def deferred_workers(blueprint: Blueprint) -> frozenset[Slot]:
    held_lists: set[Role] = set()
    deferred = set()
    for slot, worker in blueprint.workers.items():
        if HOLD_UPGRADE_SEQUENCE in worker.metadata.annotations:
            held_lists.add(slot.role)
        if slot.role in held_lists or DEFER_UPGRADE in worker.metadata.annotations:
            deferred.add(slot)
    return frozenset(deferred)
