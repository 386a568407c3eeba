"""Creates, renews and revokes leases, and keeps the record in step. It needs no engine and no valid spec."""

import contextlib
import threading
import time
from collections.abc import Sequence
from datetime import datetime
from weakref import WeakValueDictionary

from stacks.errors import StackwrightError
from stacks.manifests.document import ObjectRef
from stacks.secret_sync.access import Access, Folder
from stacks.secret_sync.infisical.api import Infisical
from stacks.secret_sync.infisical.errors import InfisicalError
from stacks.secret_sync.infisical.replies import NewLease
from stacks.secret_sync.infisical.sessions import Sessions
from stacks.secret_sync.lease import Lease, LeaseWarning, lease_data
from stacks.secret_sync.lease_decision import leases_in_use
from stacks.secret_sync.live_targets import read_target, version_of
from stacks.secret_sync.record import Records, SyncRecord
from stacks.secret_sync.spec import LeaseSource
from stacks.system import Context

_RECORDING_PAUSES_SECONDS = (0.5, 2)
# Less than this is the time that the call itself took.
_LEAST_CLOCK_LEAD_SECONDS = 5


class LeaseKeeper:
    def __init__(self, sessions: Sessions) -> None:
        self.sessions = sessions
        self._renewing: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def save(self, context: Context, stored: SyncRecord | None, corrected: SyncRecord) -> None:
        """Stores what a pass has observed, without undoing what a renewal or another door has written since."""

        def merge(latest: SyncRecord) -> SyncRecord:
            for lease in latest.leases:
                seen = corrected.lease(lease.id)
                if seen is None and stored and stored.lease(lease.id):
                    latest = latest.without(lease.id)
                elif seen:
                    newer = {"expires_at": max(seen.expires_at, lease.expires_at), "data": lease.data and seen.data}
                    fields = dict(seen) | newer | {"refused_at_expiry": lease.refused_at_expiry}
                    latest = latest.with_change(lease.id, **fields)
            return latest.model_copy(update={"target": corrected.target})

        Records.of(context).update(merge, start=corrected)

    def create(self, context: Context, access: Access, source: LeaseSource, folder: Folder, seen: SyncRecord) -> None:
        """Asks once. The question is recorded first, so that the next pass knows if the answer was lost."""
        records = Records.of(context)
        server = self._server(context, access)
        before = records.read() or seen
        if before.current and seen.lease(before.current.id) is None:
            return  # Another door has just made one.
        asked_at = context.clock()
        self._note_question(records, seen, before.asked_at or asked_at)
        try:
            answer = server.create_lease(folder, source.name, source.ttl)
        except StackwrightError as error:
            if not (isinstance(error, InfisicalError) and error.may_have_acted):
                self._note_question(records, seen, before.asked_at)
            raise
        lease = _new_lease(answer, access, source, folder, asked_at)
        try:
            self._record_new(records, seen, lease, context.clock())
        except StackwrightError:
            # Nobody would ever learn this credential.
            with contextlib.suppress(StackwrightError):
                server.revoke_lease(folder, lease.id)
            raise

    def renew(self, context: Context, lease_id: str) -> None:
        """Does nothing unless the latest record says that it is due, since a pass and the timer both call this."""
        records = Records.of(context)
        with self._turn(lease_id):
            record = records.read()
            lease = record.lease(lease_id) if record else None
            if lease is None or lease.extension is None or not lease.needs_renewal(context.clock()):
                return
            try:
                seconds = int(lease.extension.total_seconds())
                answer = self._server(context, lease.access).renew_lease(lease.folder, lease.id, seconds)
            except InfisicalError as error:
                if not error.over_max_ttl:
                    raise
                records.update(lambda latest: latest.with_change(lease_id, refused_at_expiry=lease.expires_at))
                return
            if answer is None:
                records.update(lambda latest: latest.without(lease_id))
            else:
                records.update(lambda latest: latest.with_change(lease_id, expires_at=answer.expire_at))

    def keep_alive(self, context: Context) -> SyncRecord | None:
        """Renews whatever is in use and due, the newest first, and returns the record as it then is."""
        records = Records.of(context)
        record = records.read()
        if record is None or not any(lease.needs_renewal(context.clock()) for lease in record.leases):
            return record
        version = None
        if record.target:
            target = ObjectRef("", "Secret", record.target.namespace, record.target.name)
            version = version_of(read_target(context.require_cluster(), target))
        for lease in reversed(leases_in_use(record, version)):
            self.renew(context, lease.id)
        return records.read()

    def revoke(self, context: Context, leases: Sequence[Lease]) -> None:
        """Tries them all. One that cannot be revoked holds up the deletion until it has expired."""
        failures = []
        for lease in leases:
            try:
                self._revoke(context, lease)
            except StackwrightError as error:
                failures.append(error)
        if failures:
            reasons = "; ".join(dict.fromkeys(str(error) for error in failures))
            message = f"The deletion waits until every lease is revoked or has expired. {reasons}"
            raise StackwrightError(message, code="RevocationFailed", retry_after=failures[0].retry_after)

    def _revoke(self, context: Context, lease: Lease) -> None:
        try:
            self._server(context, lease.access).revoke_lease(lease.folder, lease.id)
        except StackwrightError as error:
            if context.clock() < lease.ends:
                raise
            message = f"lease {lease.id} could not be revoked, and is let go now that it has expired: {error}"
            context.warn(LeaseWarning(subject=str(context.root.ref), message=message))
        Records.of(context).update(lambda latest: latest.without(lease.id))

    def _server(self, context: Context, access: Access) -> Infisical:
        return Infisical(self.sessions.open(context, access))

    def _turn(self, lease_id: str) -> threading.Semaphore:
        with self._lock:
            return self._renewing.setdefault(lease_id, threading.Semaphore())

    @staticmethod
    def _note_question(records: Records, start: SyncRecord, asked_at: datetime | None) -> None:
        records.update(lambda latest: latest.model_copy(update={"asked_at": asked_at}), start=start)

    @staticmethod
    def _record_new(records: Records, start: SyncRecord, lease: Lease, now: datetime) -> None:
        def add(latest: SyncRecord) -> SyncRecord:
            alive = tuple(each for each in latest.leases if each.ends > now)
            return latest.model_copy(update={"leases": alive}).with_lease(lease)

        for pause in _RECORDING_PAUSES_SECONDS:
            with contextlib.suppress(StackwrightError):
                return records.update(add, start=start)
            time.sleep(pause)
        return records.update(add, start=start)


def _new_lease(answer: NewLease, access: Access, source: LeaseSource, folder: Folder, asked_at: datetime) -> Lease:
    made, secret = answer.lease, answer.dynamic_secret
    lead = (asked_at - made.created_at).total_seconds()
    return Lease(
        id=made.id,
        version=made.version,
        revision=f"{made.id}-{made.version}",
        access=access,
        folder=folder,
        name=source.name,
        dynamic_secret_id=secret.id,
        ttl=source.ttl,
        default_ttl=secret.default_ttl,
        max_ttl=secret.max_ttl,
        created_at=made.created_at,
        expires_at=made.expire_at,
        clock_lead_seconds=lead if abs(lead) >= _LEAST_CLOCK_LEAD_SECONDS else 0,
        data=lease_data(answer.data),
    )
