"""Whether to keep, renew or replace a lease."""

from dataclasses import dataclass
from datetime import datetime

from stacks.secret_sync.access import Folder
from stacks.secret_sync.effects import CreateLease, RenewLease
from stacks.secret_sync.lease import Lease
from stacks.secret_sync.record import SyncRecord


@dataclass(frozen=True, kw_only=True)
class LeaseWish:
    host: str
    folder: Folder
    name: str


@dataclass(frozen=True, kw_only=True)
class LeaseSteps:
    usable: Lease | None
    """A lease of the wished source that has not expired, even if it is about to be replaced."""
    renewals: tuple[RenewLease, ...] = ()
    creation: CreateLease | None = None
    next_step_at: datetime | None = None


def leases_in_use(record: SyncRecord, target_version: str | None) -> list[Lease]:
    """A superseded lease is kept alive until the target has its successor, which may have to wait for the engine."""
    return [lease for lease in record.leases if lease == record.current or lease.is_held_by(target_version)]


def lease_steps(wish: LeaseWish, record: SyncRecord, target_version: str | None, now: datetime) -> LeaseSteps:
    in_use = leases_in_use(record, target_version)
    renewals = tuple(RenewLease(lease.id) for lease in in_use if lease.needs_renewal(now) and _is_from(lease, wish))
    lease = record.current
    if lease is None:
        reason = "the last one is gone" if target_version else ""
    elif not _is_from(lease, wish):
        reason = f"lease {lease.id} is of another source"
    elif now >= lease.ends:
        reason = f"lease {lease.id} has expired"
    elif lease.replacement_due and now >= lease.replacement_due:
        creation = CreateLease(wish.name, f"lease {lease.id} is near its maximum TTL")
        return LeaseSteps(usable=lease, renewals=renewals, creation=creation)
    else:
        next_step_at = min(lease.renewal_due, lease.replacement_due or lease.renewal_due)
        return LeaseSteps(usable=lease, renewals=renewals, next_step_at=next_step_at)
    return LeaseSteps(usable=None, renewals=renewals, creation=CreateLease(wish.name, reason))


def _is_from(lease: Lease, wish: LeaseWish) -> bool:
    return (lease.access.host, lease.name) == (wish.host, wish.name) and lease.folder.is_same(wish.folder)
