"""Prometheus metrics: controller-runtime's names, so that existing dashboards work, and our own."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

RESULTS = ("success", "error", "requeue", "requeue_after")
RECOVERIES = ("unlocked", "adopted")
STATES = ("working", "pending", "settled", "held", "failed", "locked", "suspended", "preview-only")

_SECONDS = (0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800, 3600)
_QUEUE = ("name", "controller")


class Metrics:
    def __init__(self, systems: Iterable[str] = ()) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self.passes = self._counter("controller_runtime_reconcile_total", "Passes.", "controller", "result")
        self.errors = self._counter("controller_runtime_reconcile_errors_total", "Failed passes.", "controller")
        self.terminal_errors = self._counter(
            "controller_runtime_terminal_reconcile_errors_total", "Failed passes that need a person.", "controller"
        )
        self.pass_seconds = self._histogram("controller_runtime_reconcile_time_seconds", "Passes.", "controller")
        self.active = self._gauge("controller_runtime_active_workers", "Passes under way.", "controller")
        self.threads = self._gauge("controller_runtime_max_concurrent_reconciles", "Pass threads.", "controller")
        self.leader = self._gauge("leader_election_master_status", "1 while this replica leads.", "name")
        self._depth = self._gauge("workqueue_depth", "Objects that wait for a pass thread.", *_QUEUE)
        self._adds = self._counter("workqueue_adds_total", "Objects queued.", *_QUEUE)
        self.retries = self._counter("workqueue_retries_total", "Retries after an error.", *_QUEUE)
        self._wait_seconds = self._histogram("workqueue_queue_duration_seconds", "Waits for a pass thread.", *_QUEUE)
        self.work_seconds = self._histogram("workqueue_work_duration_seconds", "Work on a queued object.", *_QUEUE)

        self.engine_runs = self._counter("stackwright_engine_runs_total", "Engine runs.", "controller")
        self.skipped_runs = self._counter("stackwright_skipped_runs_total", "Passes without the engine.", "controller")
        self.drift_checks = self._counter("stackwright_drift_checks_total", "Drift checks.", "controller")
        self.drift = self._counter("stackwright_drift_repairs_total", "Drift checks that repaired.", "controller")
        self.holds = self._counter("stackwright_held_changes_total", "Plans held for approval.", "controller")
        self.recoveries = self._counter(
            "stackwright_recoveries_total", "Stale locks cleared and resources adopted.", "controller", "action"
        )
        self.objects = self._gauge("stackwright_objects", "Root objects by state.", "controller", "state")
        self.waiting = self._gauge("stackwright_waiting_for_engine", "Objects that wait for an engine worker.")
        self.failing_watches = self._gauge("stackwright_failing_watches", "Kinds that cannot be listed or watched.")
        for system in systems:
            self._start_at_zero(system)

    def value(self, name: str, /, **labels: str) -> float:
        return self.registry.get_sample_value(name, labels) or 0

    def queued(self, system: str) -> None:
        self._adds.labels(system, system).inc()
        self._depth.labels(system, system).inc()

    def dequeued(self, system: str, waited_seconds: float) -> None:
        self._depth.labels(system, system).dec()
        self._wait_seconds.labels(system, system).observe(waited_seconds)

    def _start_at_zero(self, system: str) -> None:
        """A series that is born with its first event shows no increase for it."""
        errors = (self.errors, self.terminal_errors)
        for counter in (*errors, self.engine_runs, self.skipped_runs, self.drift_checks, self.drift, self.holds):
            counter.labels(system)
        self.retries.labels(system, system)
        for metric, values in ((self.passes, RESULTS), (self.recoveries, RECOVERIES), (self.objects, STATES)):
            for value in values:
                metric.labels(system, value)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(name, meaning, labels, registry=self.registry, buckets=_SECONDS)
