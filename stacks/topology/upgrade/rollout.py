"""The order of an upgrade: the control plane, then the workers. The order of the checks is the policy."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from components.topology.args import CONTROL_PLANE_SLOT, Slot
from stacks.topology.hooks.ledger import HookCall, HookLedger
from stacks.topology.hooks.names import Hook
from stacks.topology.upgrade.situation import ControlPlaneState, Situation


class Phase(enum.Enum):
    """What the control plane is doing."""

    NEW = enum.auto()
    PROVISIONING = enum.auto()
    UPGRADING = enum.auto()
    SCALING = enum.auto()  # noticed only while it keeps an upgrade from starting
    STARTING_UPGRADE = enum.auto()
    WAITING_FOR_WORKERS = enum.auto()  # at a step that the workers must take too
    STEADY = enum.auto()


class Move(enum.Enum):
    """What a worker does in this pass."""

    CREATE = enum.auto()
    WAIT_TO_BE_CREATED = enum.auto()
    STAY = enum.auto()
    UPGRADE = enum.auto()
    WAIT_TO_UPGRADE = enum.auto()
    DEFERRED = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Rollout:
    phase: Phase
    control_plane_waits: bool
    """It lacks the target version, and takes no step towards it in this pass."""
    versions: Mapping[Slot, str]
    moves: Mapping[Slot, Move] = field(default_factory=dict)
    upgrading: frozenset[Slot] = frozenset()
    """The workers that are rolling to a version, or start to in this pass."""

    def making(self, *moves: Move) -> list[Slot]:
        return [slot for slot, move in self.moves.items() if move in moves]

    @property
    def held(self) -> frozenset[Slot]:
        """They get no write at all, so that an upgrade and other edits roll their machines once."""
        workers = self.making(Move.WAIT_TO_BE_CREATED, Move.WAIT_TO_UPGRADE, Move.DEFERRED)
        return frozenset([*workers, *([CONTROL_PLANE_SLOT] if self.control_plane_waits else [])])


def plan_rollout(situation: Situation, hooks: HookLedger) -> Rollout:
    state = situation.control_plane
    if state is None:
        phase, version = Phase.NEW, situation.target
    else:
        hooks.abandon_other_versions((state.version, *situation.plan.control_plane))
        phase = _phase(situation, state, hooks)
        version = situation.plan.control_plane[0] if phase is Phase.STARTING_UPGRADE else state.version
    waits = version != situation.target and phase is not Phase.STARTING_UPGRADE

    versions, moves = {CONTROL_PLANE_SLOT: version}, {}
    upgrading = {slot for slot, worker in situation.workers.items() if worker.upgrading}
    for slot in situation.wanted:
        busy = sum(other.role is slot.role for other in upgrading)
        moves[slot] = _move(situation, slot, hooks, phase, control_plane_waits=waits, busy=busy)
        if moves[slot] is Move.UPGRADE:
            upgrading.add(slot)
            versions[slot] = _next_worker_version(situation)
        else:
            versions[slot] = situation.workers[slot].version if slot in situation.workers else situation.target

    rollout = Rollout(
        phase=phase, control_plane_waits=waits, versions=versions, moves=moves, upgrading=frozenset(upgrading)
    )
    if phase is Phase.STEADY and not (rollout.held or upgrading or hooks.blocking):
        fields = {"kubernetesVersion": situation.target}
        hooks.discharge(HookCall(Hook.AFTER_CLUSTER_UPGRADE, situation.target, fields, can_block=situation.in_steps))
    return rollout


def _phase(situation: Situation, state: ControlPlaneState, hooks: HookLedger) -> Phase:
    if state.provisioning:
        return Phase.PROVISIONING
    if state.upgrading:
        return Phase.UPGRADING
    return (_phase_in_steps if situation.in_steps else _phase_in_one_step)(situation, state, hooks)


def _phase_in_one_step(situation: Situation, state: ControlPlaneState, hooks: HookLedger) -> Phase:
    target = situation.target
    if state.version == target:
        hooks.discharge(_after(Hook.AFTER_CONTROL_PLANE_UPGRADE, situation, target))
        return Phase.STEADY
    if state.scaling:
        return Phase.SCALING
    if _workers_are_upgrading(situation) or not _may_begin(situation, state, hooks):
        return Phase.STEADY
    hooks.expect(Hook.AFTER_CONTROL_PLANE_UPGRADE, target)
    return Phase.STARTING_UPGRADE


def _phase_in_steps(situation: Situation, state: ControlPlaneState, hooks: HookLedger) -> Phase:
    current, plan = state.version, situation.plan
    workers_version = situation.versions and situation.versions.oldest_worker
    if not hooks.discharge(_after(Hook.AFTER_CONTROL_PLANE_UPGRADE, situation, current)):
        return Phase.STEADY
    if not hooks.discharge(_before(Hook.BEFORE_WORKERS_UPGRADE, situation, workers_version or "", current)):
        return Phase.STEADY
    if plan.workers[:1] == (current,):
        return Phase.WAITING_FOR_WORKERS
    if _workers_are_upgrading(situation) or not hooks.discharge(_after(Hook.AFTER_WORKERS_UPGRADE, situation, current)):
        return Phase.STEADY
    if current == situation.target:
        return Phase.STEADY
    has_begun = hooks.pending.get(Hook.AFTER_CLUSTER_UPGRADE) == situation.target
    if not has_begun and not _may_begin(situation, state, hooks):
        return Phase.STEADY
    step = plan.control_plane[0]
    if not hooks.allows(_before(Hook.BEFORE_CONTROL_PLANE_UPGRADE, situation, current, step)):
        return Phase.STEADY
    hooks.expect(Hook.AFTER_CONTROL_PLANE_UPGRADE, step)
    if plan.workers[:1] == (step,):
        hooks.expect(Hook.BEFORE_WORKERS_UPGRADE, step)
        hooks.expect(Hook.AFTER_WORKERS_UPGRADE, step)
    return Phase.STARTING_UPGRADE


def _may_begin(situation: Situation, state: ControlPlaneState, hooks: HookLedger) -> bool:
    if situation.upgrade_blockers:
        return hooks.block(Hook.BEFORE_CLUSTER_UPGRADE, f"the Cluster has {', '.join(situation.upgrade_blockers)}")
    if not hooks.allows(_before(Hook.BEFORE_CLUSTER_UPGRADE, situation, state.version, situation.target)):
        return False
    hooks.expect(Hook.AFTER_CLUSTER_UPGRADE, situation.target)
    return True


def _move(
    situation: Situation, slot: Slot, hooks: HookLedger, phase: Phase, *, control_plane_waits: bool, busy: int
) -> Move:
    is_blocked = bool(hooks.blocking.keys() & {Hook.AFTER_CONTROL_PLANE_UPGRADE, Hook.BEFORE_WORKERS_UPGRADE})
    if phase is Phase.PROVISIONING:
        # A first pass that was cut short must be able to finish.
        is_calm = not situation.in_steps or slot in situation.first_workers
    else:
        is_calm = phase in (Phase.NEW, Phase.STEADY, Phase.WAITING_FOR_WORKERS)
    is_stable = is_calm and not control_plane_waits

    worker = situation.workers.get(slot)
    if worker is None:
        return Move.CREATE if is_stable and not is_blocked else Move.WAIT_TO_BE_CREATED
    if worker.version == situation.target:
        return Move.STAY
    if slot in situation.deferred:
        return Move.DEFERRED
    if is_blocked or busy >= situation.concurrency:
        return Move.WAIT_TO_UPGRADE
    if not (is_stable or phase is Phase.WAITING_FOR_WORKERS) or worker.version == _next_worker_version(situation):
        return Move.WAIT_TO_UPGRADE
    return Move.UPGRADE


def _next_worker_version(situation: Situation) -> str:
    return situation.plan.workers[0] if situation.plan.workers else situation.target


def _workers_are_upgrading(situation: Situation) -> bool:
    return any(worker.upgrading for worker in situation.workers.values())


def _before(hook: Hook, situation: Situation, start: str, end: str) -> HookCall:
    return HookCall(hook, end, {"fromKubernetesVersion": start, "toKubernetesVersion": end, **_steps(situation)})


def _after(hook: Hook, situation: Situation, version: str) -> HookCall:
    return HookCall(hook, version, {"kubernetesVersion": version, **_steps(situation)})


def _steps(situation: Situation) -> dict[str, Any]:
    plans = {"controlPlaneUpgrades": situation.plan.control_plane, "workersUpgrades": situation.plan.workers}
    return {key: [{"version": v} for v in steps] for key, steps in plans.items() if steps and situation.in_steps}
