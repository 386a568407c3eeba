"""One pass over one root object: the steps that are the same for every system."""

import time
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import structlog

from automation.driver.options import Progress, RunOptions, Stage
from automation.driver.results import Outcome, Result, StackLockedError
from automation.runtime import managed
from automation.runtime.annotations import (
    LAST_PASS,
    PREVIEW_ONLY,
    RECONCILE_NOW,
    SUSPEND,
    HeldPlan,
    LastPass,
    Phase,
    is_set,
    last_pass,
)
from automation.runtime.controller import Controller
from automation.runtime.dependencies import WatchingLookup
from automation.runtime.errors import HeldError, ObjectGone, Stopping, WorkersBusy, as_expected, describe_step
from automation.runtime.keys import Key
from automation.runtime.reports import Reporter
from automation.runtime.retry import default_retry
from automation.runtime.run import Run
from automation.runtime.services import Memory, Services
from automation.runtime.writer import RootWriter, finalizers_of
from stacks.errors import StackwrightError
from stacks.manifests.document import Document
from stacks.system import Mode

_PENDING_PAUSE = timedelta(seconds=10)
_SHORTEST_PAUSE = timedelta(milliseconds=100)
# An object's annotations may hold 256 KiB in all.
_MOST_REMEMBERED_OBJECTS = 1000

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How a pass ended. Without a state, the object is none of ours or no longer is."""

    state: str | None
    error: StackwrightError | None = None
    retry_after: timedelta | None = None
    is_costly: bool = False
    """The pass used the engine and stored no fingerprint, so the next would use it again."""


class Reconciliation:
    def __init__(self, services: Services, controller: Controller, key: Key, root: Document, memory: Memory) -> None:
        self._services = services
        self._controller = controller
        self._key = key
        self._memory = memory
        self._drift = memory.drift
        self._lookup = WatchingLookup(services.cluster, services.dependencies, key)
        self._previous = last_pass(root)
        self._is_working = False
        self._used_engine = False
        self._is_root = controller.system.is_root(root)
        self.run = Run(
            system=controller.system,
            settings=services.settings,
            cluster=services.cluster,
            lookup=self._lookup,
            writer=RootWriter(services.cluster, root),
            driver=services.driver,
            events=services.events,
            clock=services.clock,
            wake=lambda: services.wake(replace(key, check=False)),
            previous=self._previous,
            options=RunOptions(
                fingerprint=self._previous.fingerprint if self._previous else None,
                hold_deletion=services.settings.hold_deletions,
                before_engine=self._before_engine,
                before_write=self._before_write,
                on_progress=self._on_progress,
            ),
        )
        self._reporter = Reporter(self.run, services.metrics)
        self._is_preview = services.settings.preview_only or is_set(root, PREVIEW_ONLY)

    def reconcile(self, failures: int) -> Verdict:
        """`failures` counts the passes before this one that failed in a row."""
        try:
            return self._reconcile()
        except Exception as cause:
            self._require_leadership()
            return replace(self._fail(as_expected(cause, self._key.ref), failures + 1), is_costly=self._used_engine)

    def check(self) -> timedelta | None:
        """Returns when the next check is wanted, if that is before its interval."""
        run = self.run
        run.lookup = run.cluster
        if not (self._is_preview or is_set(run.root, SUSPEND) or self._controller.ignores(run)):
            run.writer.set_status(self._controller.check(run))
        return run.next_check

    def _reconcile(self) -> Verdict:
        run, controller = self.run, self._controller
        if is_set(run.root, SUSPEND):
            return self._rest("suspended" if self._is_root else None)
        if not self._is_root:
            return self._report_plainly()
        if run.deleting and controller.finalizer(run.root) not in finalizers_of(run.root):
            return Verdict(state=None)
        if controller.ignores(run):
            return self._rest(self._resting_state())
        self._drift.set_interval(None if run.deleting else controller.drift_interval(run))
        if self._is_preview:
            return self._preview()
        if not self._admit():
            return Verdict(state=self._resting_state())

        self._memory.unfinished = True
        controller.begin(run)
        self._claim()
        result = controller.execute(run)
        if result is not None and result.hold is not None and result.outcome is Outcome.HELD:
            raise HeldError(result.hold)
        verdict = self._let_go() if result is None else self._succeed(result)
        self._memory.unfinished = False
        return verdict

    def _rest(self, state: str | None) -> Verdict:
        self._drift.set_interval(None)
        self._drift.dismiss()
        self._memory.look_again_at = None
        return Verdict(state=state)

    def _resting_state(self) -> str:
        return (self._previous.phase if self._previous else Phase.SETTLED).value

    def _admit(self) -> bool:
        """Whether there is work to do, and whether it includes a refresh."""
        run, previous, drift, memory = self.run, self._previous, self._drift, self._memory
        if run.deleting:
            drift.dismiss()
        elif previous and previous.objects is not None:
            drift.resume(managed.unpack(previous.objects))
        drift.look()
        request = run.root.annotations.get(RECONCILE_NOW)
        is_requested = request is not None and request != (previous.request if previous else None)
        is_unfinished = memory.unfinished or (previous is not None and previous.phase is not Phase.SETTLED)
        is_due = memory.look_again_at is not None and memory.look_again_at <= time.monotonic()
        is_asked = run.deleting or is_requested or is_unfinished or is_due or self._controller.triggered(run)
        if not is_asked and (previous is None or previous.generation != run.generation):
            # A drift check must not apply a spec that nobody has asked for yet.
            drift.dismiss()
            return False

        is_urgent = is_requested or drift.repair_is_due
        wants_refresh = not run.deleting and (is_urgent or drift.check_is_due)
        # Without a free worker the pass goes on all the same, since its effects may be due. The refresh follows.
        if wants_refresh and self._services.slots.take(self._key, background=not is_urgent):
            run.options = replace(run.options, refresh=True, background=not is_urgent)
            return True
        return is_asked

    def _claim(self) -> None:
        """An object whose input was never valid gets no finalizer, so that it can always be deleted."""
        run = self.run
        finalizer = self._controller.finalizer(run.root)
        if finalizer not in finalizers_of(run.root):
            run.system.load(run.context())
            run.writer.add_finalizer(finalizer)

    def _preview(self) -> Verdict:
        run = self.run
        if not run.deleting:
            preview = self._services.driver.preview(run.system, run.context(Mode.PREVIEW), run.options)
            self._memory.last_preview = self._reporter.previewed(preview, self._memory.last_preview)
        self._drift.dismiss()
        self._memory.look_again_at = None
        self._services.dependencies.keep_references(self._key, self._lookup.asked, pending=False)
        return Verdict(state="preview-only", is_costly=True)

    def _report_plainly(self) -> Verdict:
        status = None if self._is_preview or self.run.deleting else self._controller.plain_status(self.run)
        if status is None:
            return Verdict(state=None)
        self.run.writer.set_status(status)
        self._services.dependencies.keep_references(self._key, self._lookup.asked, pending=False)
        return Verdict(state=Phase.SETTLED.value)

    def _let_go(self) -> Verdict:
        self.run.writer.set_metadata(annotations={LAST_PASS: None})
        return Verdict(state=None)

    def _succeed(self, result: Result) -> Verdict:
        run, controller, decision = self.run, self._controller, result.plan.decision
        is_destroyed = result.outcome is Outcome.DESTROYED
        changes = {} if is_destroyed else self._what_to_remember(result)
        run.writer.set_status(controller.status(run, result))
        controller.finish(run, result)
        if is_destroyed:
            self._reporter.succeeded(result)
            run.writer.remove_finalizer(controller.finalizer(run.root))
            return Verdict(state=None)

        phase = Phase.SETTLED if result.settled else Phase.PENDING
        self._remember(phase, **changes)
        self._reporter.succeeded(result)
        if self._memory.is_checked and result.outcome is not Outcome.SKIPPED:
            self._services.wake(replace(self._key, check=True))
        self._services.dependencies.keep_references(self._key, self._lookup.asked, pending=not result.settled)
        pause = decision.look_again if decision.look_again is not None or result.settled else _PENDING_PAUSE
        seconds = None if pause is None else max(pause, _SHORTEST_PAUSE).total_seconds()
        self._memory.look_again_at = None if seconds is None else time.monotonic() + seconds
        return Verdict(state=phase.value)

    def _what_to_remember(self, result: Result) -> dict[str, Any]:
        """Comes before the status: whoever sees the object ready may change a managed object at once."""
        run = self.run
        changes: dict[str, Any] = {"fingerprint": result.fingerprint} if result.fingerprint else {}
        # The driver refreshes unasked when it has no fingerprint to trust.
        refreshed = run.options.refresh or (run.options.fingerprint is None and result.outcome is not Outcome.SKIPPED)
        if refreshed:
            self._drift.refreshed()
            changes["request"] = run.root.annotations.get(RECONCILE_NOW)
        if result.outcome is not Outcome.SKIPPED and self._controller.watches_managed_objects:
            addresses = managed.objects_in(run.export(), run.cluster.identifier())
            marks = self._drift.capture(addresses, refreshed=refreshed)
            changes["objects"] = managed.pack(marks) if len(marks) <= _MOST_REMEMBERED_OBJECTS else None
        return changes

    def _fail(self, error: StackwrightError, failures: int) -> Verdict:
        run = self.run
        self._memory.look_again_at = None
        if self._is_preview:
            self._reporter.failed(error)
            return Verdict(state="preview-only", error=error, retry_after=default_retry(error, failures))
        held = None
        if isinstance(error, HeldError):
            held = HeldPlan(digest=error.hold.digest, steps=tuple(describe_step(step) for step in error.hold.steps))
        self._reporter.failed(error)
        run.writer.set_status(self._controller.failure_status(run, error))
        phase = Phase.HELD if held else Phase.FAILED
        if held:
            # A refresh may have found the plan, and then the inputs alone no longer tell that it is due.
            self._remember(phase, held=held, fingerprint=None)
        elif self._is_root:
            self._remember(phase, reason=error.code)
        state = "locked" if isinstance(error, StackLockedError) else phase.value
        return Verdict(state=state, error=error, retry_after=self._controller.retry_after(run, error, failures))

    def _remember(self, phase: Phase, **changes: Any) -> None:
        run = self.run
        stored = last_pass(run.writer.latest) or LastPass(uid=self._memory.uid, stack=run.stack, phase=phase)
        current = {"phase": phase, "stack": run.stack, "generation": run.generation, "held": None, "reason": None}
        run.writer.set_metadata(annotations={LAST_PASS: stored.model_copy(update=current | changes).encode()})

    def _require_leadership(self) -> None:
        if not self._services.may_write():
            raise Stopping

    def _before_engine(self) -> None:
        self._require_leadership()
        if not self._services.slots.take(self._key):
            raise WorkersBusy
        self._used_engine = True

    def _before_write(self) -> None:
        self._require_leadership()
        if not self._is_working:
            self._drift.pause()
            self._remember(Phase.WORKING, fingerprint=None, objects=None)
            self.run.writer.set_status(self._controller.working_status(self.run))
            self._is_working = True

    def _on_progress(self, progress: Progress) -> None:
        if progress.stage is Stage.EFFECT:
            self._require_leadership()
        self._reporter.progressed(progress)
        if self._is_preview:
            return
        try:
            self._controller.progressed(self.run, progress)
        except (Exception, ObjectGone) as error:
            # A run that is changing the cloud must not be lost for want of a progress report.
            log.debug("progress not written", object=str(self._key.ref), error=type(error).__name__)
