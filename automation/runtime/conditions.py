"""Status conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

_LONGEST_MESSAGE = 8000


def timestamp(moment: datetime) -> str:
    """Kubernetes' form of a time."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def shorten(text: str, length: int = _LONGEST_MESSAGE) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


@dataclass(frozen=True, kw_only=True)
class Condition:
    type: str
    status: bool | str
    """A text for states such as `Unknown` or `Progressing`."""
    reason: str
    message: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Further fields that the upstream schema has, such as `severity` or `observedGeneration`."""


def merge_conditions(
    existing: Sequence[Mapping[str, Any]], updates: Sequence[Condition], now: datetime
) -> list[Mapping[str, Any]]:
    """Keeps the order and the other types. A transition time moves only when the status does."""
    merged = {str(condition.get("type")): condition for condition in existing}
    for update in updates:
        before = merged.get(update.type, {})
        since = before.get("lastTransitionTime") if before.get("status") == str(update.status) else None
        merged[update.type] = {
            "type": update.type,
            "status": str(update.status),
            "reason": update.reason,
            "message": shorten(update.message),
            "lastTransitionTime": since or timestamp(now),
            **update.extra,
        }
    return list(merged.values())
