"""Sends programs to workers: to be rehearsed, or to be run by the engine."""

import threading
from collections.abc import Callable
from datetime import timedelta

from automation.driver.backend import Backend
from automation.driver.failures import command_error
from automation.driver.jobs import EngineReport, EngineRun, Operation, Rehearsal
from automation.driver.options import Progress, RunOptions, Stage
from automation.driver.results import EngineError
from automation.driver.settings import DriverSettings
from automation.driver.slots import Slots
from automation.driver.state import Entry, State, provider_name
from automation.driver.workers import Workers
from stacks.errors import Remedy
from stacks.stack_program import StackProgram
from stacks.system import AnyPlan, AnySystem

_WAIT_AFTER_TRANSIENT_ERROR = timedelta(seconds=5)


class Runner:
    def __init__(self, settings: DriverSettings) -> None:
        self.workers = Workers(idle_seconds=settings.idle_seconds, timeout_seconds=settings.run_timeout_seconds)
        self._parallel = settings.parallel
        self._engines = Slots(
            settings.workers, patient=settings.patient_workers, patience_seconds=settings.patience_seconds
        )
        self._rehearsals = threading.Semaphore(settings.workers)

    def rehearse(
        self, system: AnySystem, plan: AnyPlan, state: State | None = None, find: Callable[[Entry], Entry] | None = None
    ) -> list[Entry]:
        if plan.decision.args is None:
            return []
        job = Rehearsal(
            stack=plan.context.stack,
            program=StackProgram.of(system, plan),
            known=state.current if state else {},
            search=find is not None,
        )
        with self._rehearsals:
            return list(self.workers.run(job, {}, answer=find or (lambda _: {})))

    def run(
        self,
        operation: Operation,
        system: AnySystem,
        plan: AnyPlan,
        backend: Backend,
        state: State,
        options: RunOptions,
        *,
        refresh: bool = False,
        ignore_protect: bool = False,
    ) -> EngineReport:
        stack, decision = plan.context.stack, plan.decision
        ambient = [f"{prefix}*" for prefix in system.ambient_variables if plan.context.ambient_credentials]
        with self._engines.hold(background=options.background), backend.workspace(stack, state, ambient) as workspace:
            job = EngineRun(
                operation=operation,
                stack=stack,
                program=None if decision.args is None else StackProgram.of(system, plan),
                binary=workspace.binary,
                folder=workspace.folder,
                parallel=self._parallel,
                refresh=refresh,
                ignore_protect=ignore_protect,
                exclude=[entry["urn"] for entry in state.entries if provider_name(entry) in decision.unreachable],
            )
            options.on_progress(Progress(stage=Stage.ENGINE_STARTED, text=f"running {operation}"))
            report: EngineReport = self.workers.run(job, workspace.environment, on_progress=options.on_progress)
        if operation is not Operation.PREVIEW:
            backend.prune_history(stack)
        if report.error_output is None:
            return report
        error = command_error(stack, report.error_output, report.failures)
        of_resources = [failure for failure in report.failures if failure.name]
        if (
            isinstance(error, EngineError)
            and of_resources
            and all(system.is_transient(f.message) for f in of_resources)
        ):
            error.remedy, error.retry_after = Remedy.WAIT, _WAIT_AFTER_TRANSIENT_ERROR
        raise error
