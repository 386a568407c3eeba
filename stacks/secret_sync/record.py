"""What is remembered of one sync: its leases, which the server gives out only once, and its key."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import AwareDatetime, SecretStr, ValidationError, field_serializer

from stacks.errors import Remedy, StackwrightError
from stacks.kubernetes.cluster import ClusterError
from stacks.kubernetes.record import Record, RecordStore
from stacks.manifests.models import Model
from stacks.secret_sync.lease import Lease
from stacks.secret_sync.models import NamespacedName
from stacks.system import Context

FORMAT = 1
_WRITE_ATTEMPTS = 5


class SyncRecord(Model):
    key: SecretStr
    """Of the keyed hash in version annotations, which would otherwise let a reader guess at values."""
    leases: tuple[Lease, ...] = ()
    """Oldest first. All may still be alive."""
    target: NamespacedName | None = None
    asked_at: AwareDatetime | None = None
    """When a lease was asked for, until the answer is known."""

    @field_serializer("key", when_used="json")
    def _reveal(self, key: SecretStr) -> str:
        return key.get_secret_value()

    @property
    def current(self) -> Lease | None:
        return next((lease for lease in reversed(self.leases) if lease.data is not None), None)

    def lease(self, lease_id: str) -> Lease | None:
        return next((lease for lease in self.leases if lease.id == lease_id), None)

    def with_lease(self, lease: Lease) -> "SyncRecord":
        """Adds the lease as the one in use."""
        superseded = (each.changed(data=None) for each in self.leases if each.id != lease.id)
        return self.model_copy(update={"leases": (*superseded, lease), "asked_at": None})

    def with_change(self, lease_id: str, **fields: object) -> "SyncRecord":
        leases = tuple(lease.changed(**fields) if lease.id == lease_id else lease for lease in self.leases)
        return self.model_copy(update={"leases": leases})

    def without(self, lease_id: str) -> "SyncRecord":
        return self.model_copy(update={"leases": tuple(lease for lease in self.leases if lease.id != lease_id)})


@dataclass(frozen=True)
class Records:
    store: RecordStore

    @classmethod
    def of(cls, context: Context) -> "Records":
        cluster = context.require_cluster()
        return cls(RecordStore(cluster=cluster, stack=context.stack, namespace=context.root.namespace, version=FORMAT))

    def read(self) -> SyncRecord | None:
        return self._parse(self.store.read())

    def update(self, change: Callable[[SyncRecord], SyncRecord], *, start: SyncRecord | None = None) -> None:
        """Applies the change to the latest record or, if there is none, to `start`. A renewal may write at any time."""
        for attempts_left in reversed(range(_WRITE_ATTEMPTS)):
            stored = self.store.read()
            before = self._parse(stored) or start
            if before is None:
                return
            try:
                self.store.write(stored, change(before).model_dump(mode="json", by_alias=True, exclude_none=True))
            except ClusterError as error:
                if error.status != 409 or not attempts_left:
                    raise
            else:
                return

    def _parse(self, stored: Record) -> SyncRecord | None:
        if stored.secret is None:
            return None
        try:
            return SyncRecord.model_validate(stored.data)
        except ValidationError:
            message = f"The record {stored.secret.ref} is damaged. Delete it to start afresh."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="RecordUnreadable")
