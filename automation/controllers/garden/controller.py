"""Keeps gardener-operator's contract for a Garden: its finalizer, `lastOperation` and the health conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from automation.controllers.garden.conditions import health_conditions
from automation.controllers.garden.status import from_record, last_operation
from automation.driver.options import Progress, Stage
from automation.driver.results import Outcome, Result
from automation.runtime.controller import Controller, Status
from automation.runtime.run import Run
from components.garden.graph import predecessors
from components.garden.names import component_of
from stacks.errors import InputError, StackwrightError
from stacks.garden import flow
from stacks.garden.effects import OPERATION_REMOVAL
from stacks.garden.models import GARDEN, GardenModel
from stacks.garden.observation import read_record
from stacks.garden.record import GardenRecord
from stacks.garden.spec import GardenSpec
from stacks.garden.system import GardenSystem
from stacks.garden.takeover import STILL_MANAGED
from stacks.manifests.document import Document, Kind
from stacks.manifests.models import parse

FINALIZER = "gardener.cloud/operator"

_PROGRESS_INTERVAL = timedelta(seconds=5)
_WHILE_UNHEALTHY = timedelta(seconds=15)
# No watch of ours sees what ends these.
_POLLED_CODES = (STILL_MANAGED, "AnotherGarden")


@dataclass
class _EngineRun:
    spec: GardenSpec
    record: GardenRecord
    reported_at: datetime
    finished: set[str] = field(default_factory=set)


class GardenController(Controller):
    system: GardenSystem
    check_interval = timedelta(minutes=1)

    def __init__(self, system: GardenSystem) -> None:
        super().__init__(system)
        self._engine_runs: dict[str, _EngineRun] = {}

    def kinds(self) -> Sequence[Kind]:
        return (GARDEN,)

    def finalizer(self, root: Document) -> str:
        return FINALIZER

    def execute(self, run: Run) -> Result | None:
        try:
            return super().execute(run)
        finally:
            self._engine_runs.pop(run.stack, None)

    def working_status(self, run: Run) -> Status:
        record = read_record(run.cluster)[1]
        if record is not None:
            self._engine_runs[run.stack] = _EngineRun(self.system.load(run.context()), record, run.clock())
        return _processing(run, record)

    def progressed(self, run: Run, progress: Progress) -> None:
        if progress.stage is Stage.EFFECT and progress.text.endswith(OPERATION_REMOVAL):
            if refusal := progress.text.removesuffix(OPERATION_REMOVAL).strip():
                run.event("OperationRefused", refusal, warning=True)
            else:
                # Whoever sees the annotation gone must also see the phase that it started.
                run.writer.set_status(_processing(run, read_record(run.cluster)[1]))
        engine = self._engine_runs.get(run.stack)
        if engine is None or progress.name is None:
            return
        component = component_of(progress.name)
        if run.deleting:
            engine.finished |= {later for later in flow.ALL_COMPONENTS if component in predecessors(later)}
        else:
            engine.finished |= predecessors(component)
        if run.clock() - engine.reported_at >= _PROGRESS_INTERVAL:
            engine.reported_at = run.clock()
            percent = flow.progress(engine.spec, engine.record, engine.finished)
            run.writer.set_status(last_operation(run, "Processing", progress.text, percent))

    def status(self, run: Run, result: Result) -> Status:
        plan = result.plan
        if result.outcome is Outcome.DESTROYED:
            return last_operation(run, "Succeeded", "The Garden has been deleted.", 100)
        if result.settled:
            operation = last_operation(run, "Succeeded", "The Garden has been reconciled.", 100)
        else:
            percent = flow.progress(plan.spec, plan.observed.record, flow.ALL_COMPONENTS)
            operation = last_operation(run, "Processing", f"{'. '.join(plan.decision.pending)}.", percent)
        return {**operation, **from_record(run, plan.observed.record), "observedGeneration": run.generation}

    def failure_status(self, run: Run, error: StackwrightError) -> Status:
        operation = last_operation(run, "Error", error.message)
        if error.code == STILL_MANAGED:
            return operation
        record = None if error.code == "RecordUnreadable" else read_record(run.cluster)[1]
        return {**operation, **from_record(run, record), "observedGeneration": run.generation}

    def retry_after(self, run: Run, error: StackwrightError, failures: int) -> timedelta | None:
        return timedelta(seconds=30) if error.code in _POLLED_CODES else super().retry_after(run, error, failures)

    def check(self, run: Run) -> Status:
        if run.root.get("status", "gardener", "id") != run.stack:
            return {}
        try:
            garden = parse(run.root, GardenModel, at=("spec",))
        except InputError:
            return {}
        conditions = health_conditions(run, garden, self.system.settings)
        if any(condition.status != "True" for condition in conditions):
            run.next_check = _WHILE_UNHEALTHY
        return {"conditions": run.conditions(*conditions)}


def _processing(run: Run, record: GardenRecord | None) -> Status:
    description = "The deletion has started." if run.deleting else "The reconciliation has started."
    operation = last_operation(run, "Processing", description, 0)
    return {**operation, **from_record(run, record), "observedGeneration": run.generation}
