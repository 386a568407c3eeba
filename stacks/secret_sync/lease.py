"""One lease, and the arithmetic of its life. Its times are the server's."""

import json
import zlib
from datetime import datetime, timedelta
from typing import Any

from pydantic import AwareDatetime, SecretStr, field_serializer

from stacks.errors import Problem
from stacks.manifests.models import Model
from stacks.secret_sync.access import Access, Folder
from stacks.secret_sync.durations import SHORTEST_TTL, parse_ttl

# A lease is replaced once this share of its maximum TTL has passed, which leaves the rest for an overlap.
REPLACE_AT_SHARE = 0.6
LEAST_RENEWAL_LEAD = timedelta(seconds=30)


class LeaseWarning(Problem):
    """Something that happened to a lease, as opposed to something amiss in the manifest."""


class Lease(Model):
    id: str
    version: int = 1
    revision: str
    """What the target's version annotation says while it holds this lease."""
    access: Access
    folder: Folder
    name: str
    dynamic_secret_id: str = ""
    ttl: str = ""
    default_ttl: str = ""
    max_ttl: str = ""
    created_at: AwareDatetime
    expires_at: AwareDatetime
    refused_at_expiry: AwareDatetime | None = None
    """The expiry that the server refused to extend."""
    clock_lead_seconds: float = 0
    """How far our clock was ahead of the server's when the lease was made."""
    data: dict[str, SecretStr] | None = None
    """The credential. Only the lease in use keeps it."""

    @field_serializer("data", when_used="json")
    def _reveal(self, data: dict[str, SecretStr] | None) -> dict[str, str] | None:
        return None if data is None else {key: value.get_secret_value() for key, value in data.items()}

    def changed(self, **fields: Any) -> "Lease":
        return self.model_copy(update=fields)

    @property
    def ends(self) -> datetime:
        return self._on_our_clock(self.expires_at)

    @property
    def renewal_due(self) -> datetime:
        """With 20 to 30% of one TTL left. The id picks the share, so that leases made together drift apart."""
        share = (20 + zlib.crc32(self.id.encode()) % 11) / 100
        return self.ends - max(self._term * share, LEAST_RENEWAL_LEAD)

    @property
    def extension(self) -> timedelta | None:
        """What a renewal may add. The server refuses to go past the maximum TTL, rather than stopping at it."""
        cap = parse_ttl(self.max_ttl)
        room = self.created_at + cap - self.expires_at if cap else self._term
        seconds = timedelta(seconds=int(min(self._term, room).total_seconds()))
        return seconds if seconds >= SHORTEST_TTL and self.refused_at_expiry != self.expires_at else None

    @property
    def replacement_due(self) -> datetime | None:
        cap = parse_ttl(self.max_ttl)
        times = [self._on_our_clock(self.created_at + cap * REPLACE_AT_SHARE)] if cap else []
        if self.extension is None:
            times.append(self.renewal_due)
        return min(times, default=None)

    def needs_renewal(self, now: datetime) -> bool:
        return self.renewal_due <= now < self.ends and self.extension is not None

    def is_held_by(self, version: str | None) -> bool:
        """Whether a target with this version annotation holds the lease."""
        return version is not None and version.startswith(f"{self.id}-")

    @property
    def _term(self) -> timedelta:
        return max(parse_ttl(self.ttl or self.default_ttl) or SHORTEST_TTL, SHORTEST_TTL)

    def _on_our_clock(self, moment: datetime) -> datetime:
        return moment + timedelta(seconds=self.clock_lead_seconds)


def lease_data(data: Any) -> dict[str, SecretStr]:
    """A provider's reply as strings, with JSON for whatever is not one."""
    fields = data if isinstance(data, dict) else {"data": data}
    return {
        key: SecretStr(value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), sort_keys=True))
        for key, value in fields.items()
    }
