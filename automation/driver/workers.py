"""The driver's side of its workers: starting, talking to, interrupting and killing them."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection
from typing import Any

from automation.driver.jobs import Job, Message
from automation.driver.options import Progress
from automation.driver.sessions import kill_session
from stacks.errors import StackwrightError

_SECONDS_FROM_INTERRUPT_TO_KILL = 30


class _ForkServer:
    """Starts on demand, and stops after a time with no worker."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._users = 0
        self._idle_timer: threading.Timer | None = None

    @contextlib.contextmanager
    def fork(self, modules: list[str]) -> Iterator[Connection]:
        ours, theirs = socket.socketpair()
        with Connection(ours.detach()) as connection:
            with theirs, self._lock:
                control = self._control()
                socket.send_fds(control, [" ".join(modules).encode()], [theirs.fileno()])
                control.recv(1)
                self._users += 1
            try:
                yield connection
            finally:
                self._release()

    def stop_if_idle(self) -> None:
        with self._lock:
            if self._users == 0:
                self._stop()

    def _control(self) -> socket.socket:
        if self._running is None or self._running[0].poll() is not None:
            self._stop()
            control, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    # -P, because the user's working directory may have a `stacks` or `components` of its own.
                    [sys.executable, "-P", "-m", "automation.driver.fork_server", str(theirs.fileno())],
                    env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "GRPC_VERBOSITY": "NONE"},
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    # The SDK's warnings quote whole events.
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            self._running = process, control
        return self._running[1]

    def _release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._idle_timer:
                self._idle_timer.cancel()
            self._idle_timer = threading.Timer(self._idle_seconds, self.stop_if_idle)
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def _stop(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._running:
            process, control = self._running
            control.close()
            process.wait()
            self._running = None


class _Worker:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        _, self.pid = connection.recv()
        self._sending = threading.Lock()
        self._interrupted = False

    def send(self, message: Any) -> None:
        with self._sending:
            self.connection.send(message)

    def interrupt(self) -> None:
        # A second signal would make the engine exit at once, and leave its lock.
        if not self._interrupted:
            self._interrupted = True
            with contextlib.suppress(OSError):
                self.send((Message.INTERRUPT, None))

    def messages(self, timeout: float) -> Iterator[tuple[Message, Any]]:
        for allowed in (timeout, _SECONDS_FROM_INTERRUPT_TO_KILL):
            deadline = time.monotonic() + allowed
            while (left := deadline - time.monotonic()) > 0 and self.connection.poll(left):
                yield self.connection.recv()
            self.interrupt()


class Workers:
    def __init__(self, *, idle_seconds: float, timeout_seconds: float) -> None:
        self._server = _ForkServer(idle_seconds)
        self._timeout = timeout_seconds
        self._active: set[_Worker] = set()
        self._stopping = False

    def run(
        self,
        job: Job,
        environment: Mapping[str, str],
        *,
        answer: Callable[[Any], Any] = lambda _: None,
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> Any:
        """Runs the job in a new worker and returns its result. The callbacks run on the caller's thread."""
        modules = [job.entry_point.partition(":")[0]]
        if job.program:
            modules += [job.program.declare.__module__, *job.program.sdk_modules]
        self.check_running()
        with self._started(job, modules, environment) as worker:
            started = time.monotonic()
            for message, content in self._listen(worker):
                if message is Message.QUESTION:
                    worker.send((Message.ANSWER, answer(content)))
                elif message is Message.PROGRESS:
                    on_progress(content)
                elif message is Message.DONE:
                    return content
                elif time.monotonic() - started < self._timeout:
                    raise content
                else:
                    break
        raise StackwrightError(f"The run did not finish within {self._timeout:g} seconds.", code="RunTimedOut")

    def check_running(self) -> None:
        if self._stopping:
            raise StackwrightError("The run was interrupted.", code="Interrupted")

    def interrupt(self) -> None:
        self._stopping = True
        for worker in list(self._active):
            worker.interrupt()

    def kill(self) -> None:
        self._stopping = True
        for worker in list(self._active):
            kill_session(worker.pid)

    def close(self) -> None:
        self.kill()
        self._server.stop_if_idle()

    @contextlib.contextmanager
    def _started(self, job: Job, modules: list[str], environment: Mapping[str, str]) -> Iterator[_Worker]:
        with contextlib.ExitStack() as cleanup:
            with self._watching_for_death():
                worker = _Worker(cleanup.enter_context(self._server.fork(modules)))
                cleanup.callback(kill_session, worker.pid)
                worker.send((job, dict(environment)))
            self._active.add(worker)
            cleanup.callback(self._active.discard, worker)
            if self._stopping:
                worker.interrupt()
            yield worker

    def _listen(self, worker: _Worker) -> Iterator[tuple[Message, Any]]:
        with self._watching_for_death():
            yield from worker.messages(self._timeout)

    @contextlib.contextmanager
    def _watching_for_death(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError) as error:
            self.check_running()
            message = "The worker that ran the engine died, perhaps for lack of memory."
            raise StackwrightError(message, code="WorkerDied") from error
