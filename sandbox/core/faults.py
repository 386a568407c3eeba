"""Ways for a simulated call to go wrong."""

import enum
import itertools
import math
import threading
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from sandbox.core import caller
from sandbox.core.calls import Call
from sandbox.core.errors import SandboxError

# The end of a killed caller's connection takes a moment to be noticed.
_NOTICE_DEATH_SECONDS = 0.3


class Effect(enum.StrEnum):
    ERROR = "error"  # refuse the call and change nothing
    BLOCK_BEFORE = "block-before"  # hold the call ahead of its change, until released
    BLOCK_AFTER = "block-after"  # make the change and hold the reply, until released
    ERROR_AFTER = "error-after"  # make the change and answer with an error
    DELAY = "delay"  # make the change and hold the reply for some seconds


@dataclass(frozen=True, kw_only=True)
class Fault:
    """Strikes `times` matching calls, from the `nth` on. None matches everything, or never ends."""

    cloud: str
    effect: Effect
    account: str | None = None
    action: str | None = None
    """A shell-style pattern."""
    writes_only: bool = False
    nth: int = 1
    times: int | None = 1
    code: str = "InternalError"
    seconds: float = 0

    def matches(self, call: Call) -> bool:
        return (
            self.cloud == call.cloud
            and self.account in (None, call.account)
            and fnmatchcase(call.action, self.action or "*")
            and (call.write or not self.writes_only)
        )


@dataclass
class ArmedFault:
    fault: Fault
    seen: int = 0
    reached: list[Call] = field(default_factory=list)
    """The calls that have come to the fault's point."""
    holding: int = 0
    released: threading.Event = field(default_factory=threading.Event)


class Faults:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._armed: dict[int, ArmedFault] = {}
        self._ids = itertools.count(1)

    def arm(self, fault: Fault) -> int:
        with self._changed:
            fault_id = next(self._ids)
            self._armed[fault_id] = ArmedFault(fault)
            return fault_id

    def striking(self, call: Call) -> list[ArmedFault]:
        """Counts the call against each fault that matches it, and returns those whose turn it is."""
        struck = []
        with self._changed:
            for armed in self._armed.values():
                fault = armed.fault
                if armed.released.is_set() or not fault.matches(call):
                    continue
                armed.seen += 1
                if armed.seen >= fault.nth and (fault.times is None or armed.seen < fault.nth + fault.times):
                    struck.append(armed)
        return struck

    def reach(self, armed: ArmedFault, call: Call) -> None:
        with self._changed:
            armed.reached.append(call)
            self._changed.notify_all()

    def hold(self, armed: ArmedFault, call: Call) -> None:
        """Blocks until the fault is released or its delay is over. Raises if the caller leaves first."""
        with self._changed:
            armed.holding += 1
            self.reach(armed, call)
        try:
            self._wait_out(armed)
        finally:
            with self._changed:
                armed.holding -= 1
                self._changed.notify_all()

    def wait_until_reached(self, fault_id: int, seconds: float) -> list[Call]:
        with self._changed:
            armed = self._find(fault_id)
            self._changed.wait_for(lambda: armed.reached, seconds)
            return list(armed.reached)

    def release(self, fault_id: int) -> None:
        """Ends the fault, and returns once no call is held by it."""
        with self._changed:
            armed = self._find(fault_id)
            armed.released.set()
            self._changed.wait_for(lambda: not armed.holding)

    def clear(self, cloud: str | None = None, account: str | None = None) -> None:
        with self._changed:
            for fault_id, armed in list(self._armed.items()):
                if cloud in (None, armed.fault.cloud) and account in (None, armed.fault.account):
                    armed.released.set()
                    del self._armed[fault_id]

    def _find(self, fault_id: int) -> ArmedFault:
        if fault_id not in self._armed:
            raise SandboxError(f"There is no fault {fault_id}. It may have been cleared.")
        return self._armed[fault_id]

    @staticmethod
    def _wait_out(armed: ArmedFault) -> None:
        deadline = time.monotonic() + armed.fault.seconds if armed.fault.effect is Effect.DELAY else math.inf
        while time.monotonic() < deadline and not armed.released.wait(caller.POLL_SECONDS):
            caller.require_waiting()
        if armed.fault.effect is Effect.BLOCK_BEFORE:
            caller.pause(_NOTICE_DEATH_SECONDS)
