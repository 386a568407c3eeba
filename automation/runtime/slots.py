"""The engine workers, counted ahead of the driver so that no pass thread ever waits for one."""

import threading
import time
from collections.abc import Callable

from automation.driver.settings import DriverSettings
from automation.runtime.keys import Key


class EngineSlots:
    """A key that finds no slot joins a line, and is woken with one reserved for it.

    Drift checks wait behind changes and never take the last slot, so that a change starts at once. As in the driver,
    a run that has taken long moves to a patient slot and frees its own.
    """

    def __init__(self, settings: DriverSettings, wake: Callable[[Key], None]) -> None:
        self.capacity = settings.workers + settings.patient_workers
        self._settings = settings
        self._wake = wake
        self._lock = threading.Lock()
        self._held_since: dict[Key, float] = {}
        self._changes: dict[Key, None] = {}
        self._drift_checks: dict[Key, None] = {}
        self._closed = False

    def take(self, key: Key, *, background: bool = False) -> bool:
        with self._lock:
            if key in self._held_since:
                return True
            if not self._changes and self._has_room(background):
                self._hand_to(key)
                return True
            if not background:
                self._drift_checks.pop(key, None)
                self._changes[key] = None
            elif key not in self._changes:
                self._drift_checks[key] = None
            return False

    def give_back(self, key: Key) -> None:
        """Ends every pass, since a key may have been woken with a slot that it no longer needs."""
        with self._lock:
            self._held_since.pop(key, None)
        self.serve_line()

    def serve_line(self) -> None:
        """Also called on a timer, since time alone makes a run patient."""
        served = []
        with self._lock:
            while (line := self._changes or self._drift_checks) and self._has_room(background=not self._changes):
                served.append(next(iter(line)))
                self._hand_to(served[-1])
        for key in served:
            self._wake(key)

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def is_waiting(self, key: Key) -> bool:
        with self._lock:
            return key in self._changes or key in self._drift_checks

    @property
    def waiting(self) -> int:
        return len(self._changes) + len(self._drift_checks)

    def _has_room(self, background: bool) -> bool:
        settings = self._settings
        long_ago = time.monotonic() - settings.patience_seconds
        patient = min(sum(since < long_ago for since in self._held_since.values()), settings.patient_workers)
        limit = max(settings.workers - 1, 1) if background else settings.workers
        return not self._closed and len(self._held_since) - patient < limit

    def _hand_to(self, key: Key) -> None:
        self._held_since[key] = time.monotonic()
        self._changes.pop(key, None)
        self._drift_checks.pop(key, None)
