"""Takes keys from the queue, runs their passes, and says when each comes next."""

import time
from dataclasses import replace

import structlog

from automation.runtime.drift import Drift
from automation.runtime.errors import ObjectGone, PassEnded, Stopping, Superseded, WorkersBusy, as_expected
from automation.runtime.keys import Key
from automation.runtime.queue import WorkQueue
from automation.runtime.reconciler import Reconciliation, Verdict
from automation.runtime.retry import BACKOFFS, Backoff
from automation.runtime.roots import RootKind
from automation.runtime.services import Memory, Services
from automation.runtime.writer import finalizers_of
from stacks.errors import Remedy

_BUSY_PAUSE_SECONDS = 5
_DAMPING = Backoff(1, 60)

log = structlog.get_logger()


class Dispatcher:
    """Each entry of its dictionaries is touched only by the thread that holds that key."""

    def __init__(self, services: Services, queue: WorkQueue, kinds: list[RootKind]) -> None:
        self._services = services
        self._metrics = services.metrics
        self._queue = queue
        self._kinds = {(root.controller.system.name, root.kind.group, root.kind.kind): root for root in kinds}
        self._memories: dict[Key, Memory] = {}
        self._failures: dict[Key, int] = {}

    def work(self) -> None:
        """Runs passes until the queue is closed."""
        while key := self._queue.get():
            try:
                if not self._services.may_write():
                    return
                if key.check:
                    self._check(key)
                else:
                    self._timed_pass(key)
            finally:
                self._services.slots.give_back(key)
                self._queue.done(key)

    def _timed_pass(self, key: Key) -> None:
        began = time.monotonic()
        with self._metrics.active.labels(key.system).track_inprogress():
            result = self._guarded_pass(key)
        seconds = time.monotonic() - began
        self._metrics.passes.labels(key.system, result).inc()
        self._metrics.pass_seconds.labels(key.system).observe(seconds)
        self._metrics.work_seconds.labels(key.system, key.system).observe(seconds)

    def _guarded_pass(self, key: Key) -> str:
        """Returns the result, as controller-runtime's metrics name it."""
        try:
            verdict = self._pass(key)
        except WorkersBusy:
            # A free worker wakes it. Until then, work that needs none must still be done on time.
            if (look_again_at := self._memories[key].look_again_at) is not None:
                self._queue.add_after(key, max(look_again_at - time.monotonic(), _BUSY_PAUSE_SECONDS))
            return "requeue"
        except (Superseded, ObjectGone):
            self._queue.add(key)
            return "requeue"
        except Stopping:
            return "requeue"
        except Exception as cause:
            # The object could not be read, or could not be told of an error. Only the log is left.
            error = as_expected(cause, key.ref)
            log.warning("cannot reconcile", controller=key.system, object=str(key.ref), error=str(error))
            retry_after = BACKOFFS[Remedy.WAIT].after(self._failures.get(key, 0) + 1)
            verdict = Verdict(state="failed", error=error, retry_after=retry_after)
        return self._conclude(key, verdict)

    def _pass(self, key: Key) -> Verdict:
        kind = self._kinds[key.system, key.ref.group, key.ref.kind]
        root = kind.read(key.ref)
        if root is None:
            return Verdict(state=None)
        memory = self._memories.get(key)
        if memory is None or memory.uid != root.get("metadata", "uid"):
            self._forget(key)
            drift = Drift(key, self._services.cluster, self._services.dependencies)
            memory = self._memories[key] = Memory(uid=root.get("metadata", "uid"), drift=drift)
            memory.is_checked = kind.controller.is_checked(root)
            if memory.is_checked:
                self._queue.add(replace(key, check=True), routine=True)
        return Reconciliation(self._services, kind.controller, key, root, memory).reconcile(self._failures.get(key, 0))

    def _conclude(self, key: Key, verdict: Verdict) -> str:
        memory = self._memories.get(key)
        if memory:
            memory.costly_passes = memory.costly_passes + 1 if verdict.is_costly else 0
            # The first failure is not damped, so that a corrected Secret takes effect at once.
            repeats = memory.costly_passes - 1
            self._queue.damp(key, _DAMPING.after(repeats).total_seconds() if repeats > 0 else 0)
        if verdict.state is None:
            self._forget(key)
            return "success"
        if memory:
            self._count(key, memory, verdict.state)
        if verdict.error:
            self._failures[key] = self._failures.get(key, 0) + 1
            self._metrics.errors.labels(key.system).inc()
            if verdict.error.remedy is Remedy.PERSON:
                self._metrics.terminal_errors.labels(key.system).inc()
            if verdict.retry_after is not None:
                self._metrics.retries.labels(key.system, key.system).inc()
                self._queue.add_after(key, verdict.retry_after.total_seconds())
            return "error"
        self._failures.pop(key, None)
        return self._schedule(key, memory) if memory else "success"

    def _schedule(self, key: Key, memory: Memory) -> str:
        now = time.monotonic()
        # A refresh that waits for a worker is woken by it, and needs no timer.
        moments = [] if self._services.slots.is_waiting(key) else memory.drift.next_times()
        if memory.look_again_at is not None:
            moments.append(memory.look_again_at)
        if moments:
            self._queue.add_after(key, min(moments) - now)
        return "success" if memory.look_again_at is None else "requeue_after"

    def _count(self, key: Key, memory: Memory, state: str | None) -> None:
        if memory.state:
            self._metrics.objects.labels(key.system, memory.state).dec()
        if state:
            self._metrics.objects.labels(key.system, state).inc()
        memory.state = state

    def _forget(self, key: Key) -> None:
        if memory := self._memories.pop(key, None):
            self._count(key, memory, None)
        self._failures.pop(key, None)
        self._queue.damp(key, 0)
        self._services.dependencies.forget(key)

    def _check(self, key: Key) -> None:
        kind = self._kinds[key.system, key.ref.group, key.ref.kind]
        controller, memory = kind.controller, self._memories.get(replace(key, check=False))
        if memory is None or not memory.is_checked or controller.check_interval is None:
            return
        self._queue.add_after(key, controller.check_interval.total_seconds())
        try:
            root = kind.read(key.ref)
            if root is not None and controller.finalizer(root) in finalizers_of(root):
                sooner = Reconciliation(self._services, controller, key, root, memory).check()
                if sooner is not None:
                    self._queue.add_after(key, sooner.total_seconds())
        except PassEnded:
            return
        except Exception as cause:
            error = as_expected(cause, key.ref)
            log.warning("health check failed", controller=key.system, object=str(key.ref), error=str(error))
