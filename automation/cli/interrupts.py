"""Turns Ctrl-C and SIGTERM into an orderly stop of the engine."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from automation.cli.output import note
from automation.driver.driver import Driver


@contextmanager
def orderly_interrupts(driver: Driver) -> Iterator[threading.Event]:
    """The event is set at the first signal, which cancels the runs. A second signal kills them.

    The work must run on other threads. If it was interrupted, the block ends with `KeyboardInterrupt`.
    """
    stopping = threading.Event()

    def stop(*_: object) -> None:
        if stopping.is_set():
            driver.kill()
            return
        stopping.set()
        driver.interrupt()
        note("Stopping. The engine is saving its state; interrupt again to end it at once.")

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stopping
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if stopping.is_set():
        note("Interrupted. Run the command again to carry on.")
        raise KeyboardInterrupt
