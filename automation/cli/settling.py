"""Makes passes over one stack until it is settled, held or out of time."""

import enum
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from automation.cli.output import describe_failure
from automation.driver.options import RunOptions
from automation.driver.results import Hold, Outcome, Result, Step
from stacks.errors import InputError, Remedy, StackwrightError

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 15.0


class Ending(enum.StrEnum):
    SETTLED = "settled"
    DESTROYED = "destroyed"
    HELD = "held"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    INTERRUPTED = "interrupted"
    NOT_STARTED = "not started"


@dataclass(kw_only=True)
class Account:
    """All that the passes over one stack did."""

    ending: Ending = Ending.NOT_STARTED
    steps: list[Step] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    adopted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pending: Sequence[str] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)
    hold: Hold | None = None
    error: str | None = None
    bad_input: bool = False

    @property
    def succeeded(self) -> bool:
        return self.ending in (Ending.SETTLED, Ending.DESTROYED)

    def add(self, result: Result) -> None:
        # A held result lists the steps that it did not take.
        self.steps += [] if result.outcome is Outcome.HELD else result.steps
        self.effects += result.effects
        self.adopted += result.adopted
        self.notes = list(dict.fromkeys([*self.notes, *result.plan.decision.notes]))
        self.warnings = list(dict.fromkeys([*self.warnings, *map(str, result.plan.context.warnings)]))
        self.pending = () if result.settled else result.plan.decision.pending
        self.outputs = self.outputs if result.outputs is None else result.outputs
        self.hold = result.hold if result.outcome is Outcome.HELD else None


@dataclass(frozen=True, kw_only=True)
class Settler:
    deadline: float
    pause: Callable[[float], bool]
    """Waits for some seconds, and says whether the command was interrupted."""
    clock: Callable[[], float] = time.monotonic

    def settle(
        self,
        one_pass: Callable[[RunOptions], Result],
        options: RunOptions,
        on_wait: Callable[[str], None],
    ) -> Account:
        """A pass that has begun runs to its end, whatever the deadline."""
        account = Account()
        seconds, backoff, reason = 0.0, _FIRST_PAUSE_SECONDS, ""
        while not self.pause(seconds):
            try:
                result = one_pass(options)
            except Exception as error:
                account.error, account.bad_input = describe_failure(error), isinstance(error, InputError)
                if not (isinstance(error, StackwrightError) and _passes_by_itself(error)):
                    return replace(account, ending=Ending.INTERRUPTED if self.pause(0) else Ending.FAILED)
                options = replace(options, fingerprint=None)
                waiting_for, shortest, longest = error.message, error.retry_after, None
            else:
                account.error = None
                account.add(result)
                if ending := _ending(result):
                    return replace(account, ending=ending)
                options = replace(options, fingerprint=result.fingerprint)
                waiting_for, shortest, longest = "; ".join(account.pending), None, result.plan.decision.look_again
            if (left := self.deadline - self.clock()) <= 0:
                return replace(account, ending=Ending.TIMED_OUT)
            # Errors keep backing off even where their text, with its request id, is new each time.
            if waiting_for != reason:
                on_wait(reason := waiting_for)
                backoff = backoff if account.error else _FIRST_PAUSE_SECONDS
            seconds = min(left, _between(shortest, backoff, longest))
            backoff = min(backoff * 1.5, _LONGEST_PAUSE_SECONDS)
        return replace(account, ending=Ending.INTERRUPTED)


def _ending(result: Result) -> Ending | None:
    if result.outcome is Outcome.HELD:
        return Ending.HELD
    if not result.settled:
        return None
    return Ending.DESTROYED if result.plan.context.deleting else Ending.SETTLED


def _between(shortest: timedelta | None, seconds: float, longest: timedelta | None) -> float:
    if longest is not None:
        seconds = min(seconds, max(longest.total_seconds(), _FIRST_PAUSE_SECONDS))
    return seconds if shortest is None else max(seconds, shortest.total_seconds())


def _passes_by_itself(error: StackwrightError) -> bool:
    """The controller retries far more. A person at a terminal is better served by hearing of it at once."""
    if isinstance(error, InputError) or error.remedy is Remedy.PERSON:
        return False
    return error.remedy is Remedy.WAIT or error.retry_after is not None
