"""How many engines may run at once."""

import contextlib
import itertools
import threading
from collections.abc import Iterator


class Slots:
    """First come, first served, except that background work goes last.

    A run that takes long is mostly waiting on a cloud. It moves to one of the `patient` slots and frees its own.
    """

    def __init__(self, count: int, *, patient: int, patience_seconds: float) -> None:
        self._count = count
        self._patient = patient
        self._patience = patience_seconds
        self._changed = threading.Condition()
        self._tickets = itertools.count()
        self._waiting: set[tuple[bool, int]] = set()
        self._running: set[tuple[bool, int]] = set()
        self._long_running: set[tuple[bool, int]] = set()

    @contextlib.contextmanager
    def hold(self, *, background: bool = False) -> Iterator[None]:
        ticket = (background, next(self._tickets))
        timer = threading.Timer(self._patience, self._mark_long, [ticket])
        timer.daemon = True
        try:
            with self._changed:
                self._waiting.add(ticket)
                self._changed.wait_for(lambda: self._has_room() and ticket == min(self._waiting))
                self._waiting.remove(ticket)
                self._running.add(ticket)
                self._changed.notify_all()
            timer.start()
            yield
        finally:
            timer.cancel()
            with self._changed:
                for tickets in (self._waiting, self._running, self._long_running):
                    tickets.discard(ticket)
                self._changed.notify_all()

    def _has_room(self) -> bool:
        return len(self._running) - min(len(self._long_running), self._patient) < self._count

    def _mark_long(self, ticket: tuple[bool, int]) -> None:
        with self._changed:
            if ticket in self._running:
                self._long_running.add(ticket)
                self._changed.notify_all()
