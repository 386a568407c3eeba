"""A work queue that holds each key once, and gives it to one thread at a time."""

import heapq
import itertools
import threading
import time

from automation.runtime.keys import Key
from automation.runtime.metrics import Metrics

_SPARE_TIMERS = 64


class WorkQueue:
    """A key that is added while it is being worked on is handed out again afterwards."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._changed = threading.Condition()
        # Dictionaries keep their order, and the values are the times of arrival.
        self._urgent: dict[Key, float] = {}
        self._routine: dict[Key, float] = {}
        self._active: set[Key] = set()
        self._again: set[Key] = set()
        self._due: dict[Key, float] = {}
        self._timers: list[tuple[float, int, Key]] = []
        self._damping: dict[Key, float] = {}
        self._tiebreak = itertools.count()
        self._closed = False

    def add(self, key: Key, *, routine: bool = False) -> None:
        """Routine keys, such as those of the first listing, wait for all others."""
        with self._changed:
            self._add(key, routine)

    def add_after(self, key: Key, seconds: float) -> None:
        """The earliest time wins. Handing a key out cancels its timer, since each pass sets its own."""
        with self._changed:
            due = time.monotonic() + seconds
            if due >= self._due.get(key, float("inf")):
                return
            self._due[key] = due
            heapq.heappush(self._timers, (due, next(self._tiebreak), key))
            if len(self._timers) > 2 * len(self._due) + _SPARE_TIMERS:
                self._timers = sorted(timer for timer in self._timers if self._due.get(timer[2]) == timer[0])
            if self._timers[0][0] == due:
                self._changed.notify()

    def nudge(self, key: Key) -> None:
        """Adds a key because of some other object, after the key's damping time if it has one."""
        with self._changed:
            if seconds := self._damping.get(key):
                self.add_after(key, seconds)
            else:
                self._add(key, routine=False)

    def damp(self, key: Key, seconds: float) -> None:
        """Keeps a busy neighbour from starting one costly pass after another."""
        with self._changed:
            if seconds:
                self._damping[key] = seconds
            else:
                self._damping.pop(key, None)

    def get(self) -> Key | None:
        """Blocks until a key is ready. None means that the queue is closed."""
        with self._changed:
            while not self._closed:
                until_next_timer = self._fire_timers()
                if ready := self._urgent or self._routine:
                    return self._take(ready)
                self._changed.wait(until_next_timer)
            return None

    def done(self, key: Key) -> None:
        with self._changed:
            self._active.discard(key)
            if key in self._again:
                self._again.discard(key)
                self._add(key, routine=False)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def idle(self) -> bool:
        """Whether nothing is ready or being worked on. Timers do not count."""
        with self._changed:
            return not (self._urgent or self._routine or self._active)

    def _add(self, key: Key, routine: bool) -> None:
        if key in self._active:
            self._again.add(key)
        elif key in self._routine:
            if not routine:
                self._urgent[key] = self._routine.pop(key)
        elif key not in self._urgent:
            (self._routine if routine else self._urgent)[key] = time.monotonic()
            self._metrics.queued(key.system)
            self._changed.notify()

    def _take(self, ready: dict[Key, float]) -> Key:
        key = next(iter(ready))
        self._metrics.dequeued(key.system, time.monotonic() - ready.pop(key))
        self._active.add(key)
        self._due.pop(key, None)
        # This thread may have been the one that waited for the earliest timer.
        self._changed.notify()
        return key

    def _fire_timers(self) -> float | None:
        while self._timers:
            due, _, key = self._timers[0]
            is_current = self._due.get(key) == due
            if is_current and (remaining := due - time.monotonic()) > 0:
                return min(remaining, threading.TIMEOUT_MAX)
            heapq.heappop(self._timers)
            if is_current:
                del self._due[key]
                self._add(key, routine=False)
        return None
