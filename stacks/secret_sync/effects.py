"""The work of a sync that its stack does not own."""

from collections.abc import Mapping
from dataclasses import dataclass

from components.values import Unknown
from stacks.manifests.document import Document, ObjectRef


@dataclass(frozen=True)
class SaveRecord:
    summary: str

    def describe(self) -> str:
        return self.summary


@dataclass(frozen=True)
class CreateLease:
    name: str
    reason: str = ""

    def describe(self) -> str:
        return f"create a lease of {self.name}" + (f", since {self.reason}" if self.reason else "")


@dataclass(frozen=True)
class RenewLease:
    lease_id: str

    def describe(self) -> str:
        return f"renew lease {self.lease_id}"


@dataclass(frozen=True)
class RevokeLeases:
    lease_ids: tuple[str, ...]

    def describe(self) -> str:
        return "revoke " + ", ".join(f"lease {lease_id}" for lease_id in self.lease_ids)


@dataclass(frozen=True, kw_only=True)
class TidyTarget:
    """Removes what others wrote, which an apply leaves in place."""

    target: ObjectRef
    keys: tuple[str, ...] = ()
    owner_uid: str | None = None

    def describe(self) -> str:
        leftovers = [*self.keys, *(["its owner reference"] if self.owner_uid else [])]
        return f"remove {', '.join(leftovers)} from {self.target}"


@dataclass(frozen=True)
class RestartWorkloads:
    workloads: tuple[Document, ...]
    versions: Mapping[ObjectRef, str | Unknown]

    def describe(self) -> str:
        return "restart " + ", ".join(str(workload.ref) for workload in self.workloads)


@dataclass(frozen=True)
class EmptyTarget:
    target: ObjectRef

    def describe(self) -> str:
        return f"empty {self.target}, whose credential no longer works"


@dataclass(frozen=True)
class DeleteTarget:
    live: Document

    def describe(self) -> str:
        return f"delete {self.live.ref}"


@dataclass(frozen=True)
class DeleteRecord:
    def describe(self) -> str:
        return "delete the sync's record"
