"""What a Garden remembers between passes. Its status repeats part of this, and is read only to start a record."""

import enum
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import Field

from components.garden.names import NAMESPACE
from stacks.kubernetes.cluster import Cluster
from stacks.kubernetes.record import RecordStore
from stacks.manifests.models import OpenModel


class Credential(enum.StrEnum):
    """By their names in `status.credentials.rotation`."""

    CA = "certificateAuthorities"
    SERVICE_ACCOUNT_KEY = "serviceAccountKey"
    ENCRYPTION_KEY = "etcdEncryptionKey"
    OBSERVABILITY = "observability"


class Phase(enum.StrEnum):
    PREPARING = "Preparing"
    PREPARED = "Prepared"
    COMPLETING = "Completing"
    COMPLETED = "Completed"


class Checkpoint(enum.StrEnum):
    """The steps of a phase that are done. A step is repeated if a crash comes before its checkpoint."""

    PEER_CA_TRUSTED = "peer-ca-trusted"
    NEW_KEY_KNOWN = "new-key-known"
    REWRITTEN = "rewritten"
    SNAPSHOT_TAKEN = "snapshot-taken"
    LABELS_REMOVED = "labels-removed"
    TOKENS_REQUESTED = "tokens-requested"
    SEED_ACCESS_REQUESTED = "seed-access-requested"
    SEED_ACCESS_RENEWED = "seed-access-renewed"
    SEED_KUBECONFIG_REQUESTED = "seed-kubeconfig-requested"
    SEED_KUBECONFIG_RENEWED = "seed-kubeconfig-renewed"


class Rotation(OpenModel):
    phase: Phase | None = None
    last_initiation_time: datetime | None = None
    last_initiation_finished_time: datetime | None = None
    last_completion_triggered_time: datetime | None = None
    last_completion_time: datetime | None = None
    auto_complete_after_prepared: bool | None = None

    @property
    def under_way(self) -> bool:
        return self.phase not in (None, Phase.COMPLETED)

    @property
    def keeps_old(self) -> bool:
        return self.phase in (Phase.PREPARING, Phase.PREPARED)


class GardenRecord(OpenModel):
    stack: str
    garden: str
    rotations: dict[Credential, Rotation] = Field(default_factory=dict)
    checkpoints: dict[Checkpoint, datetime] = Field(default_factory=dict)
    encrypted_resources: tuple[str, ...] = ()
    """Beside those that always are. Every stored object of these is encrypted."""
    encrypting: tuple[str, ...] | None = None
    """The list that `encrypted_resources` is being changed to, once every API server can read both."""
    seed_authorizer: bool = False
    keys: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The Secrets that cannot be made again, by purpose, the current one first."""
    fixed: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    kubernetes_version: str | None = None
    file_operation: str | None = None
    live_operation: str | None = None
    """The annotations that have been acted on and may still be there."""

    def rotation(self, credential: Credential) -> Rotation:
        return self.rotations.get(credential) or Rotation()

    def phase(self, credential: Credential) -> Phase | None:
        return self.rotation(credential).phase

    def changed(self, **fields: Any) -> "GardenRecord":
        return self.model_copy(update=fields)

    def with_rotation(self, credential: Credential, **fields: Any) -> "GardenRecord":
        return self.changed(
            rotations={**self.rotations, credential: self.rotation(credential).model_copy(update=fields)}
        )

    def reached(self, checkpoint: Checkpoint, now: datetime) -> "GardenRecord":
        return self.changed(checkpoints={**self.checkpoints, checkpoint: now})

    def without(self, checkpoints: Iterable[Checkpoint]) -> "GardenRecord":
        dropped = set(checkpoints)
        return self.changed(checkpoints={key: time for key, time in self.checkpoints.items() if key not in dropped})

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def record_store(cluster: Cluster) -> RecordStore:
    """A cluster holds one Garden, so the record has one name, and the stack that creates it has the cluster."""
    return RecordStore(cluster=cluster, stack="garden", namespace=NAMESPACE)
