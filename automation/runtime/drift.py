"""When one stack is due for a refresh: on a timer for the cloud, and at once when a managed object changes."""

import random
import time
from collections.abc import Iterable
from datetime import timedelta

from automation.runtime.dependencies import Dependencies
from automation.runtime.keys import Key
from automation.runtime.managed import ABSENT, Address, mark_of
from automation.runtime.retry import Backoff
from stacks.manifests.lookup import Lookup

# Another controller that undoes each repair must not keep an engine worker busy.
_PROMPT_REPAIRS = 5
_QUIET_SECONDS = 600
_BETWEEN_REPAIRS = Backoff(1, 300)


class Drift:
    """Times are on the monotonic clock."""

    def __init__(self, key: Key, cluster: Lookup, dependencies: Dependencies) -> None:
        self._key = key
        self._cluster = cluster
        self._dependencies = dependencies
        self._interval: timedelta | None = None
        self._check_at: float | None = None
        self._marks: dict[Address, str] | None = None
        self._unverified = False
        self._drifted = False
        self._repairs = 0
        self._repair_at = 0.0

    @property
    def check_is_due(self) -> bool:
        return self._check_at is not None and self._check_at <= time.monotonic()

    @property
    def repair_is_due(self) -> bool:
        return self._drifted and self._repair_at <= time.monotonic()

    def next_times(self) -> list[float]:
        moments = (self._check_at, self._repair_at if self._drifted else None)
        return [moment for moment in moments if moment is not None]

    def set_interval(self, interval: timedelta | None) -> None:
        """The first check is spread widely, so that a restart brings no wave of runs."""
        if interval != self._interval:
            self._interval = interval
            self._schedule(earliest=0.25)

    def dismiss(self) -> None:
        """No refresh may run now. The objects are compared with their marks again once one may."""
        self._schedule(earliest=0.75)
        self._drifted = False
        self.pause()

    def resume(self, marks: dict[Address, str]) -> None:
        """Takes up the marks that the object remembers, which are compared with the cluster once."""
        if marks != self._marks:
            self._marks = marks
            self._dependencies.manage(self._key, marks)
            self._unverified = True

    def look(self) -> None:
        """A watch event may be the echo of our own write, so only a read of the objects decides."""
        self._unverified |= self._dependencies.take_suspicion(self._key)
        if self._unverified:
            self._drifted |= any(self._read_mark(address) != mark for address, mark in (self._marks or {}).items())
            self._unverified = False

    def pause(self) -> None:
        """The engine is about to change the objects."""
        self._marks = None
        self._dependencies.manage(self._key, {})

    def refreshed(self) -> None:
        self._schedule(earliest=0.75)
        if self._drifted:
            now = time.monotonic()
            self._repairs = self._repairs + 1 if now - self._repair_at < _QUIET_SECONDS else 1
            excess = self._repairs - _PROMPT_REPAIRS
            self._repair_at = now + (_BETWEEN_REPAIRS.after(excess).total_seconds() if excess > 0 else 0)
            self._drifted = False

    def capture(self, addresses: Iterable[Address], *, refreshed: bool) -> dict[Address, str]:
        """The marks of the objects as the engine left them."""
        unknown: dict[Address, str | None] = dict.fromkeys(addresses)
        self._marks = None
        self._dependencies.manage(self._key, unknown)
        self._marks = {address: self._read_mark(address) for address in unknown}
        self._dependencies.manage(self._key, self._marks)
        self._drifted |= ABSENT in self._marks.values() and not refreshed
        return self._marks

    def _read_mark(self, address: Address) -> str:
        return mark_of(self._cluster.get(address.api_version, address.kind, address.name, address.namespace))

    def _schedule(self, earliest: float) -> None:
        seconds = self._interval.total_seconds() if self._interval else None
        self._check_at = time.monotonic() + seconds * random.uniform(earliest, 1.25) if seconds else None
