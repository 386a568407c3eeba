"""Reads the cluster and the server. It changes neither."""

import secrets
from dataclasses import replace
from datetime import timedelta

from pydantic import SecretStr, ValidationError

from stacks.errors import Problem, Remedy, StackwrightError
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document, ObjectRef
from stacks.secret_sync import live_targets
from stacks.secret_sync.access import Access, Folder
from stacks.secret_sync.infisical.api import Infisical
from stacks.secret_sync.infisical.sessions import Sessions
from stacks.secret_sync.kinds import STACK_ANNOTATION
from stacks.secret_sync.lease import Lease, LeaseWarning
from stacks.secret_sync.models import NamespacedName
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.record import Records, SyncRecord
from stacks.secret_sync.spec import LeaseSource, StaticSource, Sync
from stacks.secret_sync.workloads import reloading_workloads, uses
from stacks.system import Context, Door, Mode

_CLOCK_SLACK = timedelta(seconds=5)


def observe(context: Context, sync: Sync, sessions: Sessions) -> Observed:
    cluster = context.require_cluster()
    root = _live_root(context)
    stored = Records.of(context).read()
    record = stored or SyncRecord(key=SecretStr(secrets.token_hex(32)))
    refs = [target.ref for target in sync.targets]
    if context.deleting and record.target:
        refs.append(ObjectRef("", "Secret", record.target.namespace, record.target.name))
    # The controller watches what its lookup reads, so a refused target is tried again once it is changed.
    source = context.lookup if context.door is Door.CONTROLLER else cluster
    targets = {ref: live for ref in dict.fromkeys(refs) if (live := live_targets.read_target(source, ref))}
    if stored is None and root and (inherited := _lease_in_status(sync, root, targets)):
        record = record.with_lease(inherited)
    seen = Observed(
        cluster=cluster.identifier(),
        applying=context.mode is Mode.APPLY,
        deleting=context.deleting,
        by_controller=context.door is Door.CONTROLLER,
        root_uid=root.get("metadata", "uid") if root else None,
        stored=stored,
        record=_following_the_spec(record, sync),
        targets=targets,
    )
    if context.deleting:
        return replace(seen, owned_targets=live_targets.owned_targets(cluster, sync))

    for target in sync.targets:
        if target.ref in targets:
            live_targets.require_writable(sync, target, targets[target.ref], root)
    seen = _with_workloads(context, sync, seen)
    assert sync.access
    if isinstance(sync.source, StaticSource):
        return replace(seen, values=Infisical(sessions.open(context, sync.access)).read_values(sync.source))
    assert sync.source
    return _with_servers_answers(context, sync.access, sync.source, sessions, seen)


def _live_root(context: Context) -> Document | None:
    """A file's own UID and status may be those of another cluster."""
    root = context.root
    if context.door is Door.CONTROLLER:
        return root
    return context.require_cluster().get(root.api_version, root.kind, root.name, root.namespace)


def _lease_in_status(sync: Sync, root: Document, targets: dict[ObjectRef, Document]) -> Lease | None:
    """The lease that Infisical's operator made, or ours if the record was lost. Only the target has its data."""
    status = root.get("status", "lease")
    if not status or not isinstance(sync.source, LeaseSource) or sync.access is None:
        return None
    try:
        lease = Lease(
            id=status.get("id"),
            version=status.get("version", 1),
            revision="",
            access=sync.access,
            folder=sync.source.folder,
            name=sync.source.name,
            dynamic_secret_id=root.get("status", "dynamicSecretId", default=""),
            max_ttl=root.get("status", "maxTTL", default=""),
            created_at=status.get("creationTimestamp"),
            expires_at=status.get("expiresAt"),
        )
    except ValidationError:
        return None
    [target] = sync.targets
    live = targets.get(target.ref)
    version = live_targets.version_of(live)
    # The operator ignores templates, whereas a target that we rendered no longer holds the lease's own keys.
    if live is None or not lease.is_held_by(version) or (target.template and STACK_ANNOTATION in live.annotations):
        return lease
    try:
        data = {key: SecretStr(value.decode()) for key, value in live_targets.content_of(live).items()}
    except UnicodeDecodeError:
        return lease
    return lease.changed(revision=version, data=data or None)


def _following_the_spec(record: SyncRecord, sync: Sync) -> SyncRecord:
    """A lease stays on its host for life, but takes up the login and the TTL that the spec now gives."""
    if not isinstance(sync.source, LeaseSource) or sync.access is None:
        return record
    for lease in record.leases:
        if lease.access.host == sync.access.host and lease.folder.is_same(sync.source.folder):
            record = record.with_change(lease.id, access=sync.access, ttl=sync.source.ttl)
    [target] = sync.targets
    return record.model_copy(update={"target": NamespacedName(name=target.ref.name, namespace=target.ref.namespace)})


def _with_workloads(context: Context, sync: Sync, seen: Observed) -> Observed:
    refs = [target.ref for target in sync.targets if target.rolls_workloads]
    try:
        workloads = [
            workload
            for namespace in sorted({ref.namespace for ref in refs})
            for workload in reloading_workloads(context.require_cluster(), namespace)
            if any(uses(workload, ref) for ref in refs)
        ]
    except ClusterError as error:
        if error.status != 403:
            raise
        message = f"no workload is restarted, since they may not be listed: {error}"
        context.warn(Problem(subject=str(sync.root), message=message))
        return replace(seen, workloads_error=message)
    return replace(seen, workloads=workloads)


def _with_servers_answers(
    context: Context, access: Access, source: LeaseSource, sessions: Sessions, seen: Observed
) -> Observed:
    assert seen.record
    record = seen.record
    try:
        server = Infisical(sessions.open(context, access))
        folder = server.with_slug(source.folder)
        lease = record.current
        if lease and lease.access.host == access.host and lease.folder.is_same(folder):
            record = _checked(server, record, lease.changed(access=access, folder=folder, ttl=source.ttl))
        if record.asked_at:
            _warn_of_lost_leases(context, server, folder, source.name, record)
    except StackwrightError as error:
        # The record may be enough to repair the target.
        return replace(seen, trouble=error)
    return replace(seen, record=record, folder=folder)


def _checked(server: Infisical, record: SyncRecord, lease: Lease) -> SyncRecord:
    answer = server.get_lease(lease.folder, lease.id)
    if answer is None:
        return record.without(lease.id)
    lease = lease.changed(version=answer.version, created_at=answer.created_at, expires_at=answer.expire_at)
    if secret := answer.dynamic_secret:
        lease = lease.changed(
            name=secret.name, dynamic_secret_id=secret.id, default_ttl=secret.default_ttl, max_ttl=secret.max_ttl
        )
    # Someone has tried to revoke it, and the server keeps trying.
    if answer.revocation_failed:
        lease = lease.changed(data=None)
    return record.with_change(lease.id, **dict(lease))


def _warn_of_lost_leases(context: Context, server: Infisical, folder: Folder, name: str, record: SyncRecord) -> None:
    """Nothing marks a lease as ours, so one whose reply was lost can be named but not safely revoked."""
    assert record.asked_at
    try:
        since = record.asked_at - _CLOCK_SLACK
        recent = [lease for lease in server.list_leases(folder, name) if lease.created_at >= since]
    except StackwrightError as error:
        if error.remedy is Remedy.RETRY:
            raise
        found = "The leases may not be listed"
    else:
        unknown = [lease.id for lease in recent if record.lease(lease.id) is None]
        if not unknown:
            return
        found = f"It may be {' or '.join(unknown[:10])}"
    message = f"a lease of {name} was asked for at {record.asked_at:%Y-%m-%dT%H:%M:%SZ}, and the reply was lost"
    fix = f"{found}. Nobody has its credential, and it expires after one TTL."
    context.warn(LeaseWarning(subject=str(context.root.ref), message=message, fix=fix))
