"""What the driver returns and raises. All text in it is already redacted."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from stacks.errors import Remedy, StackwrightError
from stacks.manifests.document import ObjectRef
from stacks.system import AnyPlan

SECRET_TEXT = "[secret]"
UNKNOWN_TEXT = "[unknown]"


class Op(enum.StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"


@dataclass(frozen=True, kw_only=True)
class FieldChange:
    """None stands for an absent value; secret and unknown values are their placeholder texts."""

    path: str
    old: Any
    new: Any
    replaces: bool = False


@dataclass(frozen=True, kw_only=True)
class Step:
    """A change to one real resource. Components and providers have no steps."""

    op: Op
    urn: str
    type: str
    name: str
    id: str | None = None
    changes: Sequence[FieldChange] = ()
    precious: bool = False
    meaning: str | None = None

    @property
    def paths(self) -> list[str]:
        return [change.path for change in self.changes]

    @property
    def causes(self) -> list[FieldChange]:
        """The changes that force a replacement, or for which an update is held."""
        return [change for change in self.changes if change.replaces]

    @property
    def destructive(self) -> bool:
        return self.op in (Op.REPLACE, Op.DELETE)


@dataclass(frozen=True, kw_only=True)
class Resource:
    """A real resource as the program declares it, with wire-named inputs."""

    urn: str
    type: str
    name: str
    inputs: Mapping[str, Any]
    precious: bool = False
    secret_digests: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By path. They tell whether two renders of one driver differ in a secret, and are never shown."""


@dataclass(frozen=True, kw_only=True)
class Rendering:
    plan: AnyPlan = field(repr=False)
    stack: str
    resources: Sequence[Resource]


@dataclass(frozen=True, kw_only=True)
class Hold:
    """The destructive steps that wait for approval, and the digest that gives it."""

    steps: Sequence[Step]
    digest: str


@dataclass(frozen=True, kw_only=True)
class Preview:
    plan: AnyPlan = field(repr=False)
    stack: str
    steps: Sequence[Step] = ()
    effects: Sequence[str] = ()
    adopted: Sequence[str] = ()
    hold: Hold | None = None


class Outcome(enum.StrEnum):
    APPLIED = "applied"  # the engine ran an update
    UNCHANGED = "unchanged"  # a drift check found nothing to do
    SKIPPED = "skipped"  # no engine ran: the fingerprint matched, or the decision had no arguments
    HELD = "held"
    DESTROYED = "destroyed"


@dataclass(frozen=True, kw_only=True)
class Result:
    """One pass. `outputs` is None when no engine ran, and never holds a secret's value."""

    plan: AnyPlan = field(repr=False)
    stack: str
    outcome: Outcome
    steps: Sequence[Step] = ()
    effects: Sequence[str] = ()
    adopted: Sequence[str] = ()
    outputs: Mapping[str, Any] | None = None
    fingerprint: str | None = None
    hold: Hold | None = None

    @property
    def settled(self) -> bool:
        if self.outcome is Outcome.DESTROYED:
            return True
        return self.outcome is not Outcome.HELD and not self.plan.decision.pending


@dataclass(frozen=True, kw_only=True)
class StackSummary:
    """The fields that are None are unknown until the stack's program has run."""

    stack: str
    system: str | None
    environment: str | None
    root: ObjectRef | None
    resources: int
    last_change: datetime | None
    interrupted: bool


@dataclass(frozen=True, kw_only=True)
class Failure:
    """One error of the engine or of a provider. The resource is absent where the run as a whole failed."""

    message: str
    type: str | None = None
    name: str | None = None


class EngineError(StackwrightError):
    """A run failed. Systems read their cloud's error codes from `failures`."""

    def __init__(self, failures: Sequence[Failure], *, code: str = "EngineFailed") -> None:
        self.failures = tuple(failures)
        lines = (f"{f.name} ({f.type}): {f.message}" if f.name else f.message for f in failures)
        super().__init__("\n".join(lines), code=code)


@dataclass(frozen=True, kw_only=True)
class LockHolder:
    pid: int
    user: str
    host: str
    since: datetime
    location: str

    def __str__(self) -> str:
        return f"{self.user}@{self.host} (pid {self.pid}) since {self.since:%Y-%m-%d %H:%M:%S %Z}"


class StackLockedError(StackwrightError):
    """Another process, which may be alive, holds the stack's lock."""

    def __init__(self, stack: str, holders: Sequence[LockHolder]) -> None:
        self.holders = tuple(holders)
        names = ", ".join(map(str, holders)) or "another update"
        super().__init__(f"Stack {stack} is locked by {names}.", remedy=Remedy.WAIT, code="StackLocked")
