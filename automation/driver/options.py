"""What a caller may ask of one pass."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

APPROVE_ANNOTATION = "stackwright.dev/approve"

Checkpoint = Mapping[str, Any]
"""A stack's state in Pulumi's export format, with its secrets encrypted."""


class Stage(enum.StrEnum):
    EFFECT = "effect"
    UNLOCKED = "unlocked"
    ADOPTED = "adopted"
    ENGINE_STARTED = "engine started"
    STEP_STARTED = "step started"
    STEP_DONE = "step done"


@dataclass(frozen=True, kw_only=True)
class Progress:
    """`text` is one line for a person; the steps of a run also name their resource."""

    stage: Stage
    text: str
    type: str | None = None
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    fingerprint: str | None = None
    """From the last pass, if it succeeded. Without one, state is not trusted and is refreshed."""
    refresh: bool = False
    """Look for drift even if the fingerprint matches."""
    approvals: frozenset[str] = frozenset()
    """Digests that release a held plan, beside the one in the root's annotation."""
    hold_deletion: bool = False
    checkpoint: Checkpoint | None = None
    """Restored when the backend has no state for the stack."""
    background: bool = False
    """Lets every other run have a free worker first."""
    before_engine: Callable[[], None] = lambda: None
    """Called before the pass starts any process. It may raise to put the pass off."""
    before_write: Callable[[], None] = lambda: None
    """Called before the engine may change anything. A stored fingerprint must be dropped by then."""
    on_progress: Callable[[Progress], None] = lambda _: None
