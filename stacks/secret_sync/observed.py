"""What one pass has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from components.values import UNKNOWN, Unknown
from stacks.errors import StackwrightError
from stacks.manifests.document import Document, ObjectRef
from stacks.secret_sync.access import Folder
from stacks.secret_sync.record import SyncRecord
from stacks.secret_sync.templates import Value


@dataclass(frozen=True, kw_only=True)
class Observed:
    """The defaults are what an offline pass knows."""

    cluster: str | Unknown = UNKNOWN
    applying: bool = False
    deleting: bool = False
    by_controller: bool = False
    root_uid: str | None = None
    stored: SyncRecord | None = None
    record: SyncRecord | None = None
    """What is stored, corrected by the server's answers."""
    folder: Folder | None = None
    """The dynamic secret's folder, with the project's slug."""
    values: Sequence[Value] | None = None
    targets: Mapping[ObjectRef, Document] = field(default_factory=dict)
    owned_targets: Sequence[Document] = ()
    workloads: Sequence[Document] = ()
    workloads_error: str | None = None
    trouble: StackwrightError | None = None
    """Why the server could not be asked about the lease."""

    @property
    def offline(self) -> bool:
        return self.cluster is UNKNOWN
