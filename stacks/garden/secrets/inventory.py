"""The key Secrets that exist."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from components.garden.names import NAMESPACE
from stacks.manifests.document import Document
from stacks.manifests.lookup import Lookup

MANAGER_LABELS = {"managed-by": "secrets-manager", "manager-identity": "gardener-operator"}
DONOR_LABEL = "secrets-manager-use-data-for-name"
CHECKSUM_LABEL = "checksum-of-config"
START_LABEL = "last-rotation-initiation-time"
ISSUED_LABEL = "issued-at-time"
EXPIRY_LABEL = "valid-until-time"

_RENEW_AFTER_SHARE = 0.8
_RENEW_BEFORE_EXPIRY = timedelta(days=10)
_NEVER = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class StoredSecret:
    name: str
    labels: Mapping[str, str]
    data: Mapping[str, bytes] = field(repr=False)

    @classmethod
    def of(cls, secret: Document) -> "StoredSecret":
        data = {key: base64.b64decode(value) for key, value in secret.get("data", default={}).items()}
        return cls(secret.name, secret.labels, data)

    @property
    def purpose(self) -> str:
        return self.labels.get("name", "")

    @property
    def rotation_start(self) -> datetime | None:
        return self._time(START_LABEL)

    @property
    def issued_at(self) -> datetime:
        return self._time(ISSUED_LABEL) or _NEVER

    @property
    def valid_until(self) -> datetime | None:
        return self._time(EXPIRY_LABEL)

    @property
    def renew_at(self) -> datetime | None:
        if self.valid_until is None:
            return None
        worn = self.issued_at + (self.valid_until - self.issued_at) * _RENEW_AFTER_SHARE
        return min(worn, self.valid_until - _RENEW_BEFORE_EXPIRY).replace(microsecond=0)

    def is_due(self, now: datetime) -> bool:
        return self.renew_at is not None and self.renew_at <= now

    def _time(self, label: str) -> datetime | None:
        seconds = self.labels.get(label, "")
        return datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() else None


@dataclass(frozen=True)
class Inventory:
    secrets: Mapping[str, StoredSecret] = field(default_factory=dict)
    donors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The user's Secrets that give their data to a key that does not exist yet, by purpose."""

    @classmethod
    def of(cls, secrets: Sequence[Document]) -> "Inventory":
        donors: dict[str, list[str]] = {}
        for secret in secrets:
            if purpose := secret.labels.get(DONOR_LABEL):
                donors.setdefault(purpose, []).append(secret.name)
        managed = [secret for secret in secrets if MANAGER_LABELS.items() <= secret.labels.items()]
        return cls({secret.name: StoredSecret.of(secret) for secret in managed}, donors)

    @classmethod
    def read(cls, cluster: Lookup) -> "Inventory":
        return cls.of(cluster.list("v1", "Secret", NAMESPACE, MANAGER_LABELS))

    def versions(self, purpose: str) -> list[StoredSecret]:
        """The newest first."""
        found = [secret for secret in self.secrets.values() if secret.purpose == purpose]
        return sorted(found, key=lambda s: (s.rotation_start or _NEVER, s.issued_at, s.name), reverse=True)

    @property
    def newest_time(self) -> datetime | None:
        return max((max(s.issued_at, s.rotation_start or _NEVER) for s in self.secrets.values()), default=None)
