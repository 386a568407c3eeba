"""The condition TopologyReconciled, with upstream's reasons for the Cluster's API version."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from components.topology.args import CONTROL_PLANE_SLOT, Slot
from stacks.topology.api import Api, WorkerKind
from stacks.topology.hooks.ledger import HookLedger
from stacks.topology.hooks.names import Hook
from stacks.topology.upgrade.rollout import Move, Phase, Rollout

CONDITION_TYPE = "TopologyReconciled"
SUCCEEDED = "ReconcileSucceeded"

_MOST_NAMES = 5
_MOVING = (Phase.UPGRADING, Phase.STARTING_UPGRADE)
_WHY_IT_WAITS = {
    Phase.PROVISIONING: " until it is provisioned",
    Phase.UPGRADING: " until its present upgrade ends",
    Phase.SCALING: " until it has scaled",
    Phase.WAITING_FOR_WORKERS: " until the workers catch up",
}


@dataclass(frozen=True)
class Condition:
    reason: str = SUCCEEDED
    lines: tuple[str, ...] = ()

    @property
    def is_true(self) -> bool:
        """All changes were written. Under v1beta1 that does not mean that the rollout has ended."""
        return self.reason == SUCCEEDED


def failed_reason(api: Api) -> str:
    return "TopologyReconcileFailed" if api is Api.V1BETA1 else "ReconcileFailed"


def deleting_reason(api: Api) -> str:
    return "Deleted" if api is Api.V1BETA1 else "Deleting"


def blocking_lines(hooks: HookLedger) -> list[str]:
    return [f"The hook {hook} blocks{f': {why}' if why else ''}" for hook, why in hooks.blocking.items()]


def rollout_condition(api: Api, target: str, rollout: Rollout, hooks: HookLedger) -> Condition:
    reason = _v1beta1_reason(rollout, hooks) if api is Api.V1BETA1 else _v1beta2_reason(rollout, hooks)
    if reason == SUCCEEDED:
        return Condition()
    return Condition(reason, (*blocking_lines(hooks), *_lines(target, rollout)) or ("The upgrade is finishing",))


def is_deferred(rollout: Rollout, hooks: HookLedger) -> bool:
    """Whether nothing will move until a person lifts a deferral."""
    is_busy = rollout.phase in (*_MOVING, Phase.PROVISIONING, Phase.SCALING) or rollout.upgrading or hooks.blocking
    return bool(rollout.making(Move.DEFERRED)) and not is_busy


def _v1beta1_reason(rollout: Rollout, hooks: HookLedger) -> str:
    if hooks.blocking:
        return "LifecycleHookBlocking"
    if rollout.control_plane_waits:
        return "ControlPlaneUpgradePending"
    for kind in WorkerKind:
        if _of(kind, rollout.making(Move.WAIT_TO_UPGRADE, Move.DEFERRED)):
            return f"{kind}sUpgradePending"
        if _of(kind, rollout.making(Move.WAIT_TO_BE_CREATED)):
            return f"{kind}sCreatePending"
    return SUCCEEDED


def _v1beta2_reason(rollout: Rollout, hooks: HookLedger) -> str:
    if rollout.phase is Phase.NEW:
        return "ClusterCreating" if hooks.blocking else SUCCEEDED
    is_moving = rollout.phase in _MOVING or bool(hooks.blocking)
    if not (is_moving or rollout.held or rollout.upgrading or Hook.AFTER_CLUSTER_UPGRADE in hooks.pending):
        return SUCCEEDED
    for kind in WorkerKind:
        others = _of(kind, [*rollout.upgrading, *rollout.making(Move.WAIT_TO_UPGRADE)])
        if _of(kind, rollout.making(Move.DEFERRED)) and not others and not is_moving:
            return f"{kind}sUpgradeDeferred"
    return "ClusterUpgrading"


def _lines(target: str, rollout: Rollout) -> Iterator[str]:
    if rollout.control_plane_waits:
        yield f"The control plane waits for {target}{_WHY_IT_WAITS.get(rollout.phase, '')}"
    elif rollout.phase in _MOVING:
        yield f"The control plane is upgrading to {rollout.versions[CONTROL_PLANE_SLOT]}"
    states = (
        ("Upgrading", rollout.upgrading),
        (f"Waiting for {target}", rollout.making(Move.WAIT_TO_UPGRADE)),
        (f"Kept from {target} by an annotation", rollout.making(Move.DEFERRED)),
        ("Waiting for a stable control plane to be created", rollout.making(Move.WAIT_TO_BE_CREATED)),
    )
    for state, slots in states:
        for kind in WorkerKind:
            if names := _of(kind, slots):
                more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
                yield f"{state}: {kind} {', '.join(names[:_MOST_NAMES])}{more}"


def _of(kind: WorkerKind, slots: Iterable[Slot]) -> list[str]:
    return sorted(slot.worker for slot in slots if slot.role is kind.role)
