"""What the driver and its workers send each other. This module loads no Pulumi SDK."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from automation.driver.results import Failure, Step
from automation.driver.state import Entry
from stacks.stack_program import StackProgram


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    """Runs a program with no engine. It answers with the entry that each registration would leave in state."""

    entry_point: ClassVar[str] = "automation.driver.rehearsal:rehearse"

    stack: str
    program: StackProgram
    known: Mapping[str, Entry] = field(default_factory=dict, repr=False)
    search: bool = False
    """Ask the driver for each real resource that is not known."""


class Operation(enum.StrEnum):
    PREVIEW = "preview"
    UP = "up"
    DESTROY = "destroy"


@dataclass(frozen=True, kw_only=True)
class EngineRun:
    entry_point: ClassVar[str] = "automation.driver.engine:run_engine"

    operation: Operation
    stack: str
    program: StackProgram | None
    binary: Path
    folder: Path
    parallel: int
    refresh: bool = False
    ignore_protect: bool = False
    exclude: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class EngineReport:
    """Not yet redacted. `error_output` is what the command printed, and is None after a success."""

    steps: Sequence[Step] = ()
    condemned: frozenset[tuple[str, str | None]] = frozenset()
    """The URN and id of each deletion that only finishes an earlier replacement."""
    outputs: Mapping[str, Any] = field(default_factory=dict)
    failures: Sequence[Failure] = field(default=(), repr=False)
    error_output: str | None = field(default=None, repr=False)


Job = Rehearsal | EngineRun


class Message(enum.Enum):
    STARTED = enum.auto()
    PROGRESS = enum.auto()
    QUESTION = enum.auto()
    ANSWER = enum.auto()
    INTERRUPT = enum.auto()
    DONE = enum.auto()
    FAILED = enum.auto()
