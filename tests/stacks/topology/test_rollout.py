"""Each row changes one case, and is named for the branch that it takes."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.topology.args import CONTROL_PLANE_SLOT, Role, Slot
from stacks.errors import StackwrightError
from stacks.manifests.document import Document
from stacks.topology.hooks.ledger import HookLedger
from stacks.topology.hooks.names import Hook
from stacks.topology.memory import Reply
from stacks.topology.upgrade.plan import UpgradePlan, Versions, completed, direct_plan, plan_through
from stacks.topology.upgrade.rollout import Move, Phase, plan_rollout
from stacks.topology.upgrade.situation import ControlPlaneState, Situation, WorkerState, control_plane_state
from stacks.topology.versions import Version

NOW = datetime(2030, 1, 1, tzinfo=UTC)
OLD, NEW = "v1.30.0", "v1.31.0"
DEPLOYMENT, POOL = Slot(Role.DEPLOYMENT, "a"), Slot(Role.POOL, "a")
BEFORE, AFTER_PLANE, AFTER = Hook.BEFORE_CLUSTER_UPGRADE, Hook.AFTER_CONTROL_PLANE_UPGRADE, Hook.AFTER_CLUSTER_UPGRADE


def situation(version=OLD, *, workers=None, plan=None, **changes):
    flags = {name: changes.pop(name) for name in ("provisioning", "upgrading", "scaling") if name in changes}
    state = version and ControlPlaneState(version=version, **flags)
    made = Situation(**{"target": NEW, "control_plane": state, "workers": workers or {}, **changes})
    return replace(made, plan=plan or direct_plan(made.versions)) if state else made


def ledger(allowed=(), blocking=(), pending=(), version=NEW):
    until = NOW + timedelta(minutes=1)
    replies = {f"{hook} for {version}": Reply(allowed=hook in allowed, until=until) for hook in (*allowed, *blocking)}
    return HookLedger(now=NOW, handled={*allowed, *blocking}, replies=replies, pending=dict.fromkeys(pending, version))


def row(name, *values):
    return pytest.param(*values, id=name)


ROLLING = WorkerState(version=OLD, upgrading=True)


@pytest.mark.parametrize(
    ("seen", "phase", "version", "waits"),
    [
        row("a new one takes the target", situation(None), Phase.NEW, NEW, False),
        row("provisioning holds an upgrade", situation(provisioning=True), Phase.PROVISIONING, OLD, True),
        row("provisioning at the target", situation(NEW, provisioning=True), Phase.PROVISIONING, NEW, False),
        row("an earlier upgrade holds the next", situation(upgrading=True), Phase.UPGRADING, OLD, True),
        row("upgrading to the target", situation(NEW, upgrading=True), Phase.UPGRADING, NEW, False),
        row("at the target", situation(NEW), Phase.STEADY, NEW, False),
        row("scaling at the target goes unnoticed", situation(NEW, scaling=True), Phase.STEADY, NEW, False),
        row("scaling holds an upgrade", situation(scaling=True), Phase.SCALING, OLD, True),
        row("but not in v1beta2", situation(scaling=True, in_steps=True), Phase.STARTING_UPGRADE, NEW, False),
        row("a rolling deployment holds it", situation(workers={DEPLOYMENT: ROLLING}), Phase.STEADY, OLD, True),
        row("a rolling pool holds it", situation(workers={POOL: ROLLING}), Phase.STEADY, OLD, True),
        row("in v1beta2 too", situation(workers={POOL: ROLLING}, in_steps=True), Phase.STEADY, OLD, True),
        row("an annotation holds it", situation(upgrade_blockers=["before-upgrade"]), Phase.STEADY, OLD, True),
        row("all is stable", situation(), Phase.STARTING_UPGRADE, NEW, False),
    ],
)
def test_control_plane_version(seen, phase, version, waits):
    rollout = plan_rollout(seen, ledger())
    assert (rollout.phase, rollout.versions[CONTROL_PLANE_SLOT]) == (phase, version)
    assert rollout.control_plane_waits is waits is (CONTROL_PLANE_SLOT in rollout.held)


@pytest.mark.parametrize("in_steps", [False, True])
@pytest.mark.parametrize(
    ("current", "hooks", "version", "pending", "blocking"),
    [
        row("BeforeClusterUpgrade blocks", OLD, {"blocking": [BEFORE]}, OLD, set(), {BEFORE}),
        row("it agrees", OLD, {"allowed": [BEFORE, AFTER_PLANE]}, NEW, {AFTER_PLANE, AFTER}, set()),
        row("an After hook waits for its version", OLD, {"blocking": [AFTER_PLANE]}, NEW, {AFTER_PLANE}, set()),
        row("one that is not owed is not asked", NEW, {"blocking": [AFTER_PLANE]}, NEW, set(), set()),
        row(
            "AfterControlPlaneUpgrade blocks",
            NEW,
            {"blocking": [AFTER_PLANE], "pending": [AFTER_PLANE, AFTER]},
            NEW,
            {AFTER_PLANE, AFTER},
            {AFTER_PLANE},
        ),
        row("both agree", NEW, {"allowed": [AFTER_PLANE, AFTER], "pending": [AFTER_PLANE, AFTER]}, NEW, set(), set()),
        row("an upgrade that was called off", NEW, {"pending": [AFTER], "version": "v1.32.0"}, NEW, set(), set()),
    ],
)
def test_control_plane_hooks(in_steps, current, hooks, version, pending, blocking):
    book = ledger(**hooks)
    rollout = plan_rollout(situation(current, in_steps=in_steps), book)
    assert (rollout.versions[CONTROL_PLANE_SLOT], set(book.pending), set(book.blocking)) == (version, pending, blocking)


@pytest.mark.parametrize(
    ("reply", "hopeful", "starts"),
    [
        row("unasked", None, False, False),
        row("unasked, in a preview", None, True, True),
        row("an old consent", Reply(allowed=True, until=NOW), False, False),
        row("an old refusal", Reply(allowed=False, until=NOW), False, False),
        row("an old refusal, in a preview", Reply(allowed=False, until=NOW), True, False),
    ],
)
def test_a_hook_that_is_due_holds_the_upgrade(reply, hopeful, starts):
    replies = {f"{BEFORE} for {NEW}": reply} if reply else {}
    book = HookLedger(now=NOW, handled={BEFORE}, replies=replies, hopeful=hopeful)
    assert (plan_rollout(situation(), book).phase is Phase.STARTING_UPGRADE) is starts
    assert [call.hook for call in book.due] == [BEFORE]


BLOCKED = {"blocking": [AFTER_PLANE], "pending": [AFTER_PLANE]}


@pytest.mark.parametrize("slot", [DEPLOYMENT, POOL], ids=str)
@pytest.mark.parametrize(
    ("current", "changes", "hooks", "move"),
    [
        row("new, with a new cluster", None, {"version": None}, {}, Move.CREATE),
        row("new, under a stable control plane", None, {}, {}, Move.CREATE),
        row("new, while it provisions", None, {"provisioning": True}, {}, Move.CREATE),
        row("but not in v1beta2", None, {"provisioning": True, "in_steps": True}, {}, Move.WAIT_TO_BE_CREATED),
        row(
            "unless the first pass was cut short",
            None,
            {"provisioning": True, "in_steps": True, "first_workers": {DEPLOYMENT, POOL}},
            {},
            Move.CREATE,
        ),
        row("new, while it upgrades", None, {"upgrading": True}, {}, Move.WAIT_TO_BE_CREATED),
        row("new, while it starts to", None, {"version": OLD}, {}, Move.WAIT_TO_BE_CREATED),
        row("new, while a hook blocks", None, {}, BLOCKED, Move.WAIT_TO_BE_CREATED),
        row("at the target", NEW, {"deferred": {DEPLOYMENT, POOL}}, BLOCKED, Move.STAY),
        row("deferred", OLD, {"deferred": {DEPLOYMENT, POOL}}, {}, Move.DEFERRED),
        row("a hook blocks", OLD, {}, BLOCKED, Move.WAIT_TO_UPGRADE),
        row("another has the only slot", OLD, {"rolling": 1}, {}, Move.WAIT_TO_UPGRADE),
        row("there is a second slot", OLD, {"rolling": 1, "concurrency": 2}, {}, Move.UPGRADE),
        row("the control plane upgrades", OLD, {"upgrading": True}, {}, Move.WAIT_TO_UPGRADE),
        row("the control plane starts to", OLD, {"version": OLD}, {}, Move.WAIT_TO_UPGRADE),
        row("the control plane scales first", OLD, {"version": OLD, "scaling": True}, {}, Move.WAIT_TO_UPGRADE),
        row("the control plane waits", OLD, {"version": OLD}, {"blocking": [BEFORE]}, Move.WAIT_TO_UPGRADE),
        row("all is stable", OLD, {}, {}, Move.UPGRADE),
        row("in v1beta2 too", OLD, {"in_steps": True}, {}, Move.UPGRADE),
    ],
)
def test_worker_version(slot, current, changes, hooks, move):
    changes = {"version": NEW, **changes}
    workers = {slot: WorkerState(version=current)} if current else {}
    workers |= {Slot(slot.role, "other"): WorkerState(version=NEW, upgrading=True)} if changes.pop("rolling", 0) else {}
    rollout = plan_rollout(situation(workers=workers, wanted=[slot], **changes), ledger(**hooks))

    is_held = move in (Move.WAIT_TO_BE_CREATED, Move.WAIT_TO_UPGRADE, Move.DEFERRED)
    assert (rollout.moves[slot], slot in rollout.held) == (move, is_held)
    assert rollout.versions[slot] == (current if is_held and current else NEW)


def test_deployments_and_pools_have_an_allowance_each():
    slots = [Slot(role, name) for role in (Role.DEPLOYMENT, Role.POOL) for name in "ba"]
    seen = situation(NEW, workers=dict.fromkeys(slots, WorkerState(version=OLD)), wanted=slots)
    assert plan_rollout(seen, ledger()).making(Move.UPGRADE) == [slots[0], slots[2]]


@given(st.integers(1, 8), st.integers(0, 4), st.integers(1, 3), st.builds(Random, st.integers()))
def test_any_chained_upgrade_ends_and_keeps_the_version_skew(minors, count, concurrency, random):
    offered = [f"v1.{minor}.{patch}" for minor in range(30, 31 + minors) for patch in (0, 3)]
    target, slots = offered[-1], [Slot(Role.DEPLOYMENT, str(index)) for index in range(count)]
    state, workers = ControlPlaneState(version=OLD), dict.fromkeys(slots, WorkerState(version=OLD))
    for _ in range(300):
        seen = Situation(
            target=target, in_steps=True, control_plane=state, workers=workers, wanted=slots, concurrency=concurrency
        )
        if seen.versions.are_reached:
            return
        rollout = plan_rollout(replace(seen, plan=plan_through(offered, seen.versions)), ledger())
        minor = {slot: Version.parse(version).minor for slot, version in rollout.versions.items()}
        assert minor[CONTROL_PLANE_SLOT] - Version.parse(state.version).minor <= 1
        assert all(0 <= minor[CONTROL_PLANE_SLOT] - minor[slot] <= 3 for slot in slots)
        moving = rollout.phase in (Phase.STARTING_UPGRADE, Phase.UPGRADING)
        assert len(rollout.upgrading) <= (0 if moving else concurrency)

        state = ControlPlaneState(
            version=rollout.versions[CONTROL_PLANE_SLOT], upgrading=moving and random.random() < 0.5
        )
        workers = {
            slot: WorkerState(
                version=rollout.versions[slot], upgrading=slot in rollout.upgrading and random.random() < 0.5
            )
            for slot in slots
        }
    pytest.fail("the upgrade never ended")


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        (UpgradePlan(("v1.32.0",)), "from v1.30.0 to v1.32.0, which needs a step between"),
        (UpgradePlan(("v1.31.0",)), "does not take the control plane to v1.32.0"),
        (UpgradePlan(("v1.31.2", "v1.31.0", "v1.32.0")), "from v1.31.2 back to v1.31.0"),
        (UpgradePlan(("v1.31.0", "v1.32.0"), ("v1.31.5", "v1.32.0")), "where the control plane does not stop"),
    ],
)
def test_an_unsound_plan_is_refused(plan, reason):
    with pytest.raises(StackwrightError, match=reason):
        completed(plan, Versions(target="v1.32.0", control_plane=OLD, oldest_worker=OLD))


READY = {"version": OLD, "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3}


@pytest.mark.parametrize(
    ("version", "status", "flag"),
    [
        (OLD, READY, None),
        (OLD, READY | {"version": ""}, "provisioning"),
        (NEW, READY, "upgrading"),
        (OLD, READY | {"version": "1.30"}, None),
        (OLD, READY | {"version": NEW}, None),
        (NEW, READY | {"version": NEW, "versions": [{"version": NEW}, {"version": OLD}]}, "upgrading"),
        (OLD, READY | {"version": f"{OLD}-rc.1"}, "upgrading"),
        (f"{OLD}+k3s.10", READY | {"version": f"{OLD}+k3s.9"}, "upgrading"),
        (f"{OLD}+k3s.9", READY | {"version": f"{OLD}+k3s.10"}, None),
        (f"{OLD}+a", READY | {"version": f"{OLD}+b"}, "upgrading"),
        (OLD, READY | {"readyReplicas": 2}, "scaling"),
        (OLD, READY | {"updatedReplicas": None}, "scaling"),
        (OLD, READY | {"unavailableReplicas": 1}, "scaling"),
    ],
)
def test_control_plane_contract(version, status, flag):
    state = control_plane_state(
        Document({"spec": {"version": version, "replicas": 3}, "status": status}), has_replicas=True
    )
    assert state == ControlPlaneState(version=version, **({flag: True} if flag else {}))
