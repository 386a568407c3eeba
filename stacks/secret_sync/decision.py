"""Decides one pass of a sync. Pure."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from components.secret_sync.args import SecretSyncArgs
from stacks.secret_sync import effects
from stacks.secret_sync.lease import Lease
from stacks.secret_sync.lease_decision import LeaseWish, lease_steps
from stacks.secret_sync.live_targets import is_marked, version_of
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.spec import LeaseSource, StaticSource, Sync
from stacks.secret_sync.target_decision import TargetPlan, plan_target
from stacks.secret_sync.templates import Value
from stacks.secret_sync.workloads import runs_version, uses
from stacks.system import Decision, Effect

_SOONEST = timedelta(seconds=1)
# Only when a lease has vanished within the pass that made it.
_BETWEEN_LEASES = timedelta(seconds=30)


def decide(sync: Sync, seen: Observed, now: datetime, lease_check: timedelta) -> Decision[SecretSyncArgs]:
    if seen.deleting:
        return _deletion(sync, seen)
    if isinstance(sync.source, LeaseSource):
        return _dynamic(sync, sync.source, seen, now, lease_check)
    assert isinstance(sync.source, StaticSource)
    plans = [plan_target(sync, target, seen, seen.values) for target in sync.targets]
    return replace(_writing(seen, plans), effects=_saving(seen), look_again=sync.source.interval)


def _dynamic(
    sync: Sync, source: LeaseSource, seen: Observed, now: datetime, lease_check: timedelta
) -> Decision[SecretSyncArgs]:
    [target] = sync.targets
    if seen.record is None or sync.access is None:
        return _awaiting_lease(sync, seen, [effects.CreateLease(source.name)])
    wish = LeaseWish(host=sync.access.host, folder=seen.folder or source.folder, name=source.name)
    steps = lease_steps(wish, seen.record, version_of(seen.targets.get(target.ref)), now)
    lease = steps.usable

    # A missing target is restored from the record before anything is asked of a server that may fail.
    is_missing = target.ref not in seen.targets
    if lease and (seen.trouble or (is_missing and (steps.creation or steps.renewals))):
        plan = plan_target(sync, target, seen, _values(lease), lease.revision)
        if seen.stored and not plan.in_place:
            waiting = str(seen.trouble or f"lease {lease.id} is due for renewal or replacement")
            return replace(_writing(seen, [plan]), pending=[waiting], look_again=_SOONEST)
    if seen.trouble:
        raise seen.trouble

    work: list[Effect] = [*_saving(seen), *steps.renewals]
    if steps.creation:
        return _awaiting_lease(sync, seen, [*work, steps.creation])
    if seen.applying and seen.stored is None:
        # Renewals go by the record, so taking a lease over must not queue for the engine.
        return _awaiting_lease(sync, seen, work)
    assert lease
    return replace(
        _writing(seen, [plan_target(sync, target, seen, _values(lease), lease.revision)]),
        effects=work,
        look_again=max(min((steps.next_step_at or now) - now, lease_check), _SOONEST),
        notes=[] if seen.by_controller else [_expiry_note(lease)],
    )


def _awaiting_lease(sync: Sync, seen: Observed, work: Sequence[Effect]) -> Decision[SecretSyncArgs]:
    """A preview shows the values as unknown. An update must wait for them, or it would empty the target."""
    if not seen.applying:
        return replace(_writing(seen, [plan_target(sync, target, seen, None) for target in sync.targets]), effects=work)
    pending = ["there is no lease yet"]
    return Decision(args=None, effects=work, pending=pending, look_again=_BETWEEN_LEASES, identity=_identity(seen))


def _values(lease: Lease) -> list[Value]:
    data = lease.data or {}
    return [Value(key=key, path=lease.folder.path, text=value.get_secret_value()) for key, value in data.items()]


def _expiry_note(lease: Lease) -> str:
    return (
        f"Lease {lease.id} expires at {lease.expires_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}. "
        "Only the controller renews leases as time passes: without one, the credential stops working then."
    )


def _saving(seen: Observed) -> list[Effect]:
    if seen.record is None or seen.record == seen.stored:
        return []
    if seen.stored:
        return [effects.SaveRecord("update the sync's record")]
    inherited = seen.record.current
    return [effects.SaveRecord(f"take over lease {inherited.id}" if inherited else "start the sync's record")]


def _writing(seen: Observed, plans: Sequence[TargetPlan]) -> Decision[SecretSyncArgs]:
    afterwards: list[Effect] = [plan.tidying for plan in plans if plan.tidying]
    versions = {plan.target.ref: plan.version for plan in plans if plan.target.rolls_workloads}
    behind = tuple(
        workload
        for workload in seen.workloads
        if any(uses(workload, ref) and runs_version(workload, ref) != version for ref, version in versions.items())
    )
    if behind:
        afterwards.append(effects.RestartWorkloads(behind, versions))
    return Decision(
        args=SecretSyncArgs(cluster=seen.cluster, targets=tuple(plan.args for plan in plans)),
        final_effects=afterwards,
        drifted=not seen.offline and not all(plan.in_place for plan in plans),
        identity=_identity(seen),
    )


def _deletion(sync: Sync, seen: Observed) -> Decision[SecretSyncArgs]:
    leases = seen.record.leases if seen.record and sync.revoke_on_delete else ()
    ours = [
        live
        for live in seen.targets.values()
        if is_marked(live, sync.stack) or any(lease.is_held_by(version_of(live)) for lease in leases)
    ]
    owned = {live.ref for live in seen.owned_targets}
    afterwards: list[Effect] = []
    # State may name a target that is now someone else's. It is then forgotten, and ours are deleted one by one.
    has_foreign_target = len(ours) < len(seen.targets)
    if has_foreign_target:
        afterwards += [effects.DeleteTarget(live) for live in seen.owned_targets]
    if sync.revoke_on_delete:
        afterwards += [effects.EmptyTarget(live.ref) for live in ours if live.ref not in owned and live.get("data")]
    if seen.stored:
        afterwards.append(effects.DeleteRecord())
    return Decision(
        args=None,
        effects=[effects.RevokeLeases(tuple(lease.id for lease in leases))] if leases else [],
        final_effects=afterwards,
        keep_resources=has_foreign_target,
        identity=_identity(seen),
    )


def _identity(seen: Observed) -> dict[str, str]:
    return {"cluster": seen.cluster} if isinstance(seen.cluster, str) else {}
