"""What a pass does about a cluster that is wanted."""

from collections.abc import Iterator
from datetime import timedelta

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, ManagedClusterArgs, ObjectArgs, Slot
from stacks.manifests.document import group_of
from stacks.system import Decision
from stacks.topology.effects import CallHook, CreateCluster, Delete, Remember, TopologyEffect
from stacks.topology.explain import machines_of
from stacks.topology.hooks.names import Hook
from stacks.topology.hooks.payload import hook_cluster
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.live.applied import applied_manifest, applied_version
from stacks.topology.live.current import Keeper
from stacks.topology.observe import Observed, is_paused
from stacks.topology.patches.builtins import may_read_uid
from stacks.topology.trees import Manifest
from stacks.topology.upgrade.checks import checks_version, require_settled
from stacks.topology.upgrade.condition import Condition, deleting_reason, is_deferred, rollout_condition
from stacks.topology.upgrade.rollout import Move

PAUSED_REASON = "Paused"

_AT_ONCE = timedelta(seconds=1)
_NOW_AND_THEN = timedelta(minutes=1)


def condition_of(blueprint: Blueprint, observed: Observed) -> Condition:
    live = observed.current.cluster
    if live and live.get("metadata", "deletionTimestamp"):
        return Condition(deleting_reason(blueprint.api), (f"{live.ref} is being deleted, and will be made anew",))
    if _is_paused_by_others(observed):
        return Condition(PAUSED_REASON, ("Someone has paused the live Cluster, so nothing is written",))
    if is_paused(blueprint.source.manifest()):
        return Condition(PAUSED_REASON, ("The Cluster is paused, so nothing else is written",))
    return rollout_condition(blueprint.api, blueprint.topology.version, observed.rollout, observed.hooks)


def decide(blueprint: Blueprint, observed: Observed, poll: timedelta) -> Decision[ManagedClusterArgs]:
    snapshot, hooks = observed.snapshot, observed.hooks
    if observed.is_offline:
        note = "From files alone, as for a new cluster: server defaults and the order of an upgrade are not known."
        return Decision(args=_args(blueprint, observed), notes=[note])
    if checks_version(blueprint):
        require_settled(blueprint, observed.situation, snapshot.memory.progress.version)
    if snapshot.current.keeper is Keeper.UPSTREAM:
        note = "Cluster API manages this cluster. These are the changes that it would make; Stackwright makes none."
        return Decision(args=_args(blueprint, observed), notes=[note, *_held_notes(observed)])

    condition, identity = condition_of(blueprint, observed), {"cluster": str(snapshot.cluster_identifier)}
    if condition.reason == deleting_reason(blueprint.api):
        return Decision(args=None, pending=condition.lines, look_again=poll, identity=identity)
    if _is_paused_by_others(observed):
        return Decision(args=None, notes=condition.lines, look_again=_NOW_AND_THEN, identity=identity)
    if condition.reason == PAUSED_REASON:
        return Decision(args=_args(blueprint, observed), notes=condition.lines, identity=identity)

    args = None if Hook.BEFORE_CLUSTER_CREATE in hooks.blocking else _args(blueprint, observed)
    rests = is_deferred(observed.rollout, hooks)
    waits = [] if rests else [*condition.lines, *_owed_hooks(observed)]
    pending = [*waits, *_chores(observed)]
    return Decision(
        args=args,
        effects=list(_effects(blueprint, observed, writes=args is not None)),
        pending=pending,
        look_again=_look_again(observed, poll, is_pending=bool(pending)),
        drifted=args is not None and any(member.slot not in snapshot.current.objects for member in args.objects),
        identity=identity,
        notes=[*(condition.lines if rests else _held_notes(observed)), *_kept_notes(observed)],
    )


def _args(blueprint: Blueprint, observed: Observed) -> ManagedClusterArgs:
    read_only = observed.current.keeper is Keeper.UPSTREAM
    manifests = {**observed.desired, **observed.held}
    members = [
        ObjectArgs(
            slot=slot,
            manifest=without_owners(manifest) if read_only else manifest,
            held=slot in observed.held,
            former_api_versions=_former_api_versions(observed, slot, manifest),
        )
        for slot, manifest in manifests.items()
        if manifest is not None
    ]
    identifier = observed.snapshot.cluster_identifier
    return ManagedClusterArgs(
        name=blueprint.source.name, cluster_identifier=identifier, objects=tuple(members), read_only=read_only
    )


def without_owners(manifest: Manifest) -> Manifest:
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "ownerReferences"}
    return manifest | {"metadata": metadata}


def _former_api_versions(observed: Observed, slot: Slot, manifest: Manifest) -> tuple[str, ...]:
    """A resource's type includes its API version. Without an alias, a move to another would delete the object."""
    current, api_version = observed.current, manifest["apiVersion"]
    versions = {version for version, kind in observed.progress.types if kind == manifest["kind"]}
    if live := current.objects.get(slot):
        versions.add(applied_version(live, current.manager))
    return tuple(sorted(v for v in versions if v != api_version and group_of(v) == group_of(api_version)))


def _effects(blueprint: Blueprint, observed: Observed, *, writes: bool) -> Iterator[TopologyEffect]:
    snapshot = observed.snapshot
    if observed.progress != snapshot.memory.progress:
        yield Remember(observed.progress)
    if snapshot.extensions:
        for call in observed.hooks.due:
            cluster = hook_cluster(blueprint.source, snapshot.current.cluster, observed.variables)
            yield CallHook(call, snapshot.extensions, cluster)
    if writes and snapshot.current.cluster is None and may_read_uid(blueprint):
        yield CreateCluster(observed.desired[CLUSTER_SLOT])
    for piece in observed.unused:
        yield Delete(piece, "which nothing uses any more")


def _is_paused_by_others(observed: Observed) -> bool:
    current = observed.current
    live = current.cluster
    return live is not None and is_paused(live.body) and not is_paused(applied_manifest(live, current.manager))


def _owed_hooks(observed: Observed) -> Iterator[str]:
    if owed := sorted(observed.hooks.pending.keys() - observed.hooks.blocking.keys()):
        yield f"Hooks still to be called: {', '.join(owed)}"


def _chores(observed: Observed) -> Iterator[str]:
    if _leaves_pieces_behind(observed):
        yield "Former templates are deleted once nothing uses them"
    for slot, live in observed.current.objects.items():
        if slot in observed.desired and live.get("metadata", "deletionTimestamp"):
            yield f"{live.ref} is being deleted, and will be made anew"


def _leaves_pieces_behind(observed: Observed) -> bool:
    current = observed.current
    return bool(observed.rotated & current.objects.keys() or current.workers.keys() - observed.desired.keys())


def _look_again(observed: Observed, poll: timedelta, *, is_pending: bool) -> timedelta | None:
    is_draining = any(worker.get("metadata", "deletionTimestamp") for worker in observed.current.workers.values())
    if _leaves_pieces_behind(observed) and not is_draining:
        return _AT_ONCE
    if is_pending:
        return observed.hooks.next_look(poll)
    return _NOW_AND_THEN if observed.still_used else None


def _held_notes(observed: Observed) -> Iterator[str]:
    rollout = observed.rollout
    waiting = [CONTROL_PLANE_SLOT] if rollout.control_plane_waits else []
    for slot in (*waiting, *rollout.making(Move.WAIT_TO_UPGRADE, Move.DEFERRED)):
        yield (
            f"Later, {machines_of(slot)} will roll to {observed.situation.target}. "
            "Their other changes wait for that, so that they roll once."
        )


def _kept_notes(observed: Observed) -> Iterator[str]:
    for template in observed.still_used:
        yield f"{template.ref} stays until no MachineSet uses it."
