"""Tells of a pass in the log, in Events and in metrics. An idle pass leaves no line and no Event."""

import structlog

from automation.driver.options import Progress, Stage
from automation.driver.results import Outcome, Preview, Result
from automation.runtime.errors import HeldError, describe_step, describe_steps
from automation.runtime.metrics import Metrics
from automation.runtime.run import Run
from stacks.errors import Remedy, StackwrightError

log = structlog.get_logger()


class Reporter:
    def __init__(self, run: Run, metrics: Metrics) -> None:
        self._run = run
        self._metrics = metrics
        self._system = run.system.name

    def progressed(self, progress: Progress) -> None:
        if progress.stage is Stage.ENGINE_STARTED:
            self._metrics.engine_runs.labels(self._system).inc()
        if progress.stage in (Stage.UNLOCKED, Stage.ADOPTED):
            self._metrics.recoveries.labels(self._system, progress.stage.value).inc()
        if progress.stage is Stage.UNLOCKED:
            self._run.event("StaleLockCleared", progress.text)
        is_detail = progress.stage in (Stage.STEP_STARTED, Stage.STEP_DONE, Stage.EFFECT)
        self._log("debug" if is_detail else "info", progress.stage.value, detail=progress.text)

    def succeeded(self, result: Result) -> None:
        run, previous = self._run, self._run.previous
        steps = [describe_step(step) for step in result.steps]
        if result.outcome is Outcome.SKIPPED:
            self._metrics.skipped_runs.labels(self._system).inc()
            # Final effects follow every pass, so they alone are no news.
            if len(result.effects) > len(result.plan.decision.final_effects):
                self._log("info", "performed", effects=list(result.effects))
        else:
            pending = list(result.plan.decision.pending)
            self._log("info", result.outcome.value, steps=len(steps), effects=list(result.effects), pending=pending)
        is_drift_check = run.options.refresh and previous is not None and previous.fingerprint == result.fingerprint
        if is_drift_check:
            self._metrics.drift_checks.labels(self._system).inc()

        if result.adopted:
            run.event("Adopted", describe_steps(list(result.adopted)))
        if result.outcome is Outcome.DESTROYED:
            run.event("Destroyed", describe_steps(steps) or "Nothing had to be deleted.")
        elif steps and is_drift_check:
            self._metrics.drift.labels(self._system).inc()
            run.event("DriftRepaired", describe_steps(steps))
        elif steps:
            run.event("Applied", describe_steps(steps))
        if steps or previous is None or previous.generation != run.generation:
            for warning in run.warnings:
                run.event("InputWarning", str(warning), warning=True)
            for note in result.plan.decision.notes:
                run.event("Note", note)

    def failed(self, error: StackwrightError) -> None:
        previous = self._run.previous
        if isinstance(error, HeldError) and not (
            previous and previous.held and previous.held.digest == error.hold.digest
        ):
            self._metrics.holds.labels(self._system).inc()
        self._log("info" if error.remedy is Remedy.WAIT else "warning", "failed", reason=error.code, error=str(error))
        self._run.event(error.code, str(error), warning=True)

    def previewed(self, preview: Preview, last_told: int | None) -> int:
        """Returns a hash of the report, which is not repeated while it stays the same."""
        # The worst comes first, because an Event is cut at 1,024 characters.
        steps = sorted(preview.steps, key=lambda step: not step.destructive)
        lines = [*map(describe_step, steps), *preview.effects]
        sentences = [f"Would {describe_steps(lines)}." if lines else "No changes."]
        if preview.hold:
            sentences.insert(0, f"Would be held for approval, with the digest {preview.hold.digest}.")
        if preview.adopted:
            sentences.append(f"Would adopt {len(preview.adopted)} existing resources.")
        report = " ".join(sentences)
        if hash(report) != last_told:
            self._log("info", "previewed", plan=lines)
            self._run.event("Preview", report, warning=preview.hold is not None)
        return hash(report)

    def _log(self, level: str, event: str, **details: object) -> None:
        run = self._run
        getattr(log, level)(event, controller=self._system, object=str(run.root.ref), stack_name=run.stack, **details)
