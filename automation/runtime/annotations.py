"""The annotations that work on any root object, and the one in which the controller remembers its last pass."""

import enum
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from stacks.manifests.document import Document

SUSPEND = "stackwright.dev/suspend"
PREVIEW_ONLY = "stackwright.dev/preview-only"
RECONCILE_NOW = "stackwright.dev/reconcile-now"
LAST_PASS = "stackwright.dev/last-pass"


class Phase(enum.StrEnum):
    WORKING = "working"
    PENDING = "pending"
    SETTLED = "settled"
    HELD = "held"
    FAILED = "failed"


class HeldPlan(BaseModel):
    model_config = ConfigDict(frozen=True)

    digest: str
    steps: tuple[str, ...]


class LastPass(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    uid: str
    """A copy of the object, such as one restored from a backup, must not inherit the fingerprint."""
    stack: str
    phase: Phase
    generation: int = 0
    fingerprint: str | None = None
    reason: str | None = None
    """The error's code, in the phase `failed`."""
    held: HeldPlan | None = None
    request: str | None = None
    """The value of the reconcile-now annotation that was last served."""
    objects: dict[str, dict[str, str]] | None = None
    """The marks of the stack's Kubernetes objects, by `apiVersion kind` and then by `namespace/name`."""

    def encode(self) -> str:
        return self.model_dump_json(exclude_none=True)


def last_pass(root: Document) -> LastPass | None:
    """What is absent, damaged or in another format counts as no memory, which costs only a refresh."""
    try:
        remembered = LastPass.model_validate_json(root.annotations.get(LAST_PASS, ""))
    except ValidationError:
        return None
    return remembered if remembered.uid == root.get("metadata", "uid") else None


def is_set(root: Document, annotation: str) -> bool:
    """Both switches stop writes, so a value that is not plainly "off" counts as on."""
    return root.annotations.get(annotation, "false").lower() not in ("false", "no", "off", "0")


def describe_state(root: Document) -> str:
    """One word for a listing: a phase, `suspended`, `preview-only`, `deleting` or `new`."""
    remembered = last_pass(root)
    if is_set(root, SUSPEND):
        return "suspended"
    if is_set(root, PREVIEW_ONLY):
        return "preview-only"
    if remembered and remembered.phase in (Phase.HELD, Phase.FAILED):
        return remembered.phase.value
    if root.get("metadata", "deletionTimestamp"):
        return "deleting"
    return remembered.phase.value if remembered else "new"
