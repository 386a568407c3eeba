"""Runs the controllers: waits for the Lease, starts the watches and the pass threads, and shuts down in order."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Self

import structlog

from automation.runtime.controller import Controller
from automation.runtime.dependencies import Dependencies
from automation.runtime.dispatcher import Dispatcher
from automation.runtime.election import Election
from automation.runtime.events import EventRecorder
from automation.runtime.informer import Informer
from automation.runtime.informers import Informers
from automation.runtime.metrics import Metrics
from automation.runtime.queue import WorkQueue
from automation.runtime.roots import RootKind
from automation.runtime.services import Services
from automation.runtime.settings import RuntimeSettings
from automation.runtime.slots import EngineSlots
from stacks.errors import StackwrightError
from stacks.kubernetes.client import KubernetesCluster
from stacks.system import utc_now

if TYPE_CHECKING:
    from automation.driver.driver import Driver

CANCEL_SECONDS = 20
_KILL_SECONDS = 5
_POLL_SECONDS = 0.2

log = structlog.get_logger()


class Manager:
    """`run` blocks until `stop`. As a context manager it runs on a thread of its own."""

    def __init__(
        self,
        controllers: Sequence[Controller],
        cluster: KubernetesCluster,
        driver: "Driver",
        settings: RuntimeSettings,
        *,
        election: Election | None = None,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self._systems = [controller.system.name for controller in controllers]
        self.metrics = Metrics(self._systems)
        self._driver = driver
        self._settings = settings
        self._election = election
        self._queue = WorkQueue(self.metrics)
        self._informers = Informers(cluster)
        self._slots = EngineSlots(driver.settings, self._queue.add)
        self._dependencies = Dependencies(cluster, self._informers, self._queue.nudge)
        self._kinds = [RootKind(c, kind, cluster, settings, self._queue) for c in controllers for kind in c.kinds()]
        services = Services(
            settings=settings,
            cluster=cluster,
            driver=driver,
            slots=self._slots,
            dependencies=self._dependencies,
            events=EventRecorder(cluster, clock),
            metrics=self.metrics,
            clock=clock,
            wake=self._queue.add,
            may_write=lambda: self._leading and not self._cancelled,
        )
        work = Dispatcher(services, self._queue, self._kinds).work
        count = settings.pass_threads + self._slots.capacity
        self._threads = [threading.Thread(target=work, name=f"pass {n}", daemon=True) for n in range(count)]
        self._root_informers: list[Informer] | None = None
        # Plain flags, because a signal handler must take no lock.
        self._stop_requests = 0
        self._cancelled = False
        self._background = threading.Thread(target=self.run, name="manager", daemon=True)

        self.metrics.waiting.set_function(lambda: self._slots.waiting)
        self.metrics.failing_watches.set_function(lambda: len(self._informers.failing))
        if election:
            self.metrics.leader.labels(election.name).set_function(lambda: election.leading)
        for system in self._systems:
            self.metrics.threads.labels(system).set(count)

    def __enter__(self) -> Self:
        self._background.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._background.join()

    def stop(self) -> None:
        """Lets the runs finish. A second call cancels them at once."""
        self._stop_requests += 1

    def run(self) -> None:
        """Raises once the Lease is lost: a new process is the one sure way to have no run left."""
        try:
            if self._win_election():
                self._start()
                while self._leading and not self._stop_requests:
                    time.sleep(_POLL_SECONDS)
                    self._slots.serve_line()
                    self._dependencies.prune()
        finally:
            self._shut_down()
        if not self._stop_requests:
            raise StackwrightError("Lost the Lease, and stopped every run.", code="LeadershipLost")

    @property
    def idle(self) -> bool:
        """Whether every root kind has been listed, and no pass is under way or waiting."""
        return self._has_listed and self._queue.idle and not self._slots.waiting

    def health_trouble(self) -> str | None:
        is_working = self._root_informers is not None and self._leading and not self._stop_requests
        return "a pass thread has died" if is_working and not all(t.is_alive() for t in self._threads) else None

    def readiness_trouble(self) -> str | None:
        """A standby is ready, or a rolling update would wait for ever."""
        if self._stop_requests:
            return "shutting down"
        if self._election and not self._election.won.is_set():
            return None if self._election.reachable else "cannot read the Lease"
        if failing := [informer.name for informer in self._root_informers or () if informer.failing]:
            return f"cannot watch {', '.join(failing[:5])}"
        return None if self._has_listed else "still listing"

    @property
    def _has_listed(self) -> bool:
        return self._root_informers is not None and all(informer.tried.is_set() for informer in self._root_informers)

    @property
    def _leading(self) -> bool:
        return self._election is None or self._election.leading

    def _win_election(self) -> bool:
        if self._election is None:
            return True
        log.info("waiting for the Lease", lease=self._election.name, identity=self._election.identity)
        self._election.start()
        while not self._stop_requests:
            if self._election.won.wait(_POLL_SECONDS):
                return True
        return False

    def _start(self) -> None:
        for thread in self._threads:
            thread.start()
        self._informers.watch_crds()
        self._root_informers = [
            self._informers.start(root.kind.group, root.kind.kind, root.select, root) for root in self._kinds
        ]
        log.info("started", systems=self._systems, environment=self._settings.environment)

    def _shut_down(self) -> None:
        log.info("stopping", reason="asked to" if self._stop_requests else "lost the Lease")
        self._queue.close()
        self._slots.close()
        self._informers.stop()
        if not self._passes_end(self._settings.shutdown_seconds, lambda: self._leading and self._stop_requests < 2):
            self._cancel_runs()
        if self._election and self._passes_end(0):
            self._election.resign()
        log.info("stopped")

    def _cancel_runs(self) -> None:
        """An interrupted engine saves its state and releases its lock. A killed one leaves both to recovery."""
        log.warning("cancelling runs")
        self._cancelled = True
        self._driver.interrupt()
        has_ended = self._passes_end(CANCEL_SECONDS, lambda: self._leading)
        if not has_ended and self._election and not self._leading:
            has_ended = self._passes_end(self._election.seconds_to_stop / 2)
        if not has_ended:
            log.warning("killing runs")
            self._driver.kill()
            self._passes_end(_KILL_SECONDS)

    def _passes_end(self, seconds: float, may_wait: Callable[[], bool] = lambda: True) -> bool:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            while thread.is_alive():
                thread.join(_POLL_SECONDS)
                if thread.is_alive() and not (time.monotonic() < deadline and may_wait()):
                    return False
        return True
