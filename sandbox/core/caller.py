"""Whether the client that the current thread serves is still waiting."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sandbox.core.errors import CallerGoneError

POLL_SECONDS = 0.02

_is_waiting: ContextVar[Callable[[], bool]] = ContextVar("is_waiting", default=lambda: True)


@contextmanager
def serving(is_waiting: Callable[[], bool]) -> Iterator[None]:
    token = _is_waiting.set(is_waiting)
    try:
        yield
    finally:
        _is_waiting.reset(token)


def require_waiting() -> None:
    if not _is_waiting.get()():
        raise CallerGoneError


def pause(seconds: float) -> None:
    """Sleeps, unless the caller leaves first."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        require_waiting()
        time.sleep(min(left, POLL_SECONDS))
    require_waiting()
