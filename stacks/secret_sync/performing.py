"""Carries out a decision's effects."""

from typing import Any

from components.secret_sync.args import SecretSyncArgs
from stacks.errors import StackwrightError
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.secret_sync import effects
from stacks.secret_sync.lease import LeaseWarning
from stacks.secret_sync.lease_keeper import LeaseKeeper
from stacks.secret_sync.live_targets import read_target, version_of
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.record import Records
from stacks.secret_sync.spec import LeaseSource, Sync
from stacks.secret_sync.workloads import roll, uses
from stacks.system import Context, Plan

REDEPLOY_FAILED = "RedeployFailed"


def perform(plan: Plan[Sync, Observed, SecretSyncArgs], effect: object, keeper: LeaseKeeper) -> None:
    context, sync, seen = plan.context, plan.spec, plan.observed
    cluster = context.require_cluster()
    assert seen.record
    match effect:
        case effects.SaveRecord():
            keeper.save(context, seen.stored, seen.record)
        case effects.CreateLease():
            assert sync.access
            assert isinstance(sync.source, LeaseSource)
            keeper.create(context, sync.access, sync.source, seen.folder or sync.source.folder, seen.record)
        case effects.RenewLease():
            _renew(plan, effect, keeper)
        case effects.RevokeLeases():
            keeper.revoke(context, seen.record.leases)
        case effects.TidyTarget():
            _tidy(cluster, effect)
        case effects.RestartWorkloads():
            _restart(cluster, effect)
        case effects.EmptyTarget():
            _empty(context, effect)
        case effects.DeleteTarget():
            cluster.delete(effect.live)
        case effects.DeleteRecord():
            Records.of(context).store.delete()
        case _:
            raise TypeError(f"{type(effect).__name__} is not an effect of a sync")


def _renew(plan: Plan[Sync, Observed, SecretSyncArgs], effect: effects.RenewLease, keeper: LeaseKeeper) -> None:
    try:
        keeper.renew(plan.context, effect.lease_id)
    except StackwrightError as error:
        current = plan.observed.record.current if plan.observed.record else None
        is_replaced = any(isinstance(other, effects.CreateLease) for other in plan.decision.effects)
        if current and current.id == effect.lease_id and not is_replaced:
            raise
        # This would only have lengthened the overlap, and must not keep the new credential from the target.
        plan.context.warn(LeaseWarning(subject=str(plan.spec.root), message=str(error)))


def _tidy(cluster: Cluster, effect: effects.TidyTarget) -> None:
    live = read_target(cluster, effect.target)
    if live is None:
        return
    patch: dict[str, Any] = {"metadata": {"resourceVersion": live.get("metadata", "resourceVersion")}}
    for section in ("data", "binaryData"):
        if leftovers := [key for key in effect.keys if key in live.get(section, default={})]:
            patch[section] = dict.fromkeys(leftovers)
    if effect.owner_uid:
        owners = live.get("metadata", "ownerReferences", default=[])
        patch["metadata"]["ownerReferences"] = [owner for owner in owners if owner["uid"] != effect.owner_uid]
    cluster.patch(live, patch)


def _restart(cluster: Cluster, effect: effects.RestartWorkloads) -> None:
    # A restart ahead of the write would pick up the old values, and no second one would follow.
    written = {
        ref: version
        for ref, version in effect.versions.items()
        if isinstance(version, str) and version_of(read_target(cluster, ref)) == version
    }
    failures = []
    for workload in effect.workloads:
        versions = {ref: version for ref, version in written.items() if uses(workload, ref)}
        try:
            if versions:
                roll(cluster, workload, versions)
        except ClusterError as error:
            if error.status != 404:
                failures.append(f"{workload.ref}: {error}")
    if failures:
        count = f"{len(failures)} of {len(effect.workloads)} workloads"
        message = f"The targets are up to date, but {count} could not be restarted. {'; '.join(failures)}"
        raise StackwrightError(message, code=REDEPLOY_FAILED)


def _empty(context: Context, effect: effects.EmptyTarget) -> None:
    cluster = context.require_cluster()
    live = read_target(cluster, effect.target)
    try:
        if live:
            cluster.patch(live, {"data": None})
    except ClusterError as error:
        if error.status != 422:
            raise
        message = f"{effect.target} keeps a revoked credential, since a Secret of its type cannot be empty"
        context.warn(LeaseWarning(subject=str(context.root.ref), message=message))
