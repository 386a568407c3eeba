"""A forked worker's life: one job, in a session of its own that never outlives the driver."""

import os
import pkgutil
import queue
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from automation.driver.jobs import Message
from automation.driver.sessions import kill_session
from stacks.errors import Remedy, StackwrightError


class Channel:
    """The worker's end of the connection to the driver, for use from any thread."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._asking = threading.Lock()
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.interrupted = threading.Event()
        self.on_interrupt: Callable[[], None] = lambda: None

    def send(self, message: Message, content: Any) -> None:
        with self._sending:
            self._connection.send((message, content))

    def ask(self, question: Any) -> Any:
        with self._asking:
            self.send(Message.QUESTION, question)
            return self._answers.get()

    def listen(self) -> NoReturn:
        try:
            while True:
                message, content = self._connection.recv()
                if message is Message.ANSWER:
                    self._answers.put(content)
                else:
                    self.interrupted.set()
                    self.on_interrupt()
        finally:
            _end()


def work(descriptor: int) -> NoReturn:
    try:
        os.setsid()
        os.set_inheritable(descriptor, False)
        connection = Connection(descriptor)
        channel = Channel(connection)
        channel.send(Message.STARTED, os.getpid())
        try:
            job, environment = connection.recv()
            threading.Thread(target=channel.listen, daemon=True).start()
            os.environ.clear()
            os.environ.update(environment)
            channel.send(Message.DONE, pkgutil.resolve_name(job.entry_point)(job, channel))
        except StackwrightError as error:
            channel.send(Message.FAILED, error)
        except Exception as error:
            channel.send(Message.FAILED, _as_defect(error))
    finally:
        _end()


def _as_defect(error: Exception) -> StackwrightError:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"The program failed with {type(error).__name__}: {error} ({frame.filename}:{frame.lineno})"
    return StackwrightError(message, remedy=Remedy.PERSON, code="ProgramFailed")


def _end() -> NoReturn:
    kill_session(os.getpid())
    os._exit(0)
