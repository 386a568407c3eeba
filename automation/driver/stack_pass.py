"""What an update, a destroy and a preview of one stack have in common."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import SecretStr

from automation.driver import guard, recovery
from automation.driver.backend import Backend
from automation.driver.fingerprint import Fingerprinter
from automation.driver.jobs import EngineReport, Operation
from automation.driver.options import APPROVE_ANNOTATION, Progress, RunOptions, Stage
from automation.driver.redaction import redact
from automation.driver.results import EngineError, Hold, Op, Outcome, Result, StackLockedError, Step
from automation.driver.runner import Runner
from automation.driver.state import Entry, State, name_of
from stacks.errors import Problem, StackwrightError
from stacks.passes import make_plan, perform_effects
from stacks.stack_program import StackProgram, check_marker
from stacks.system import AnySystem, Context, Effect


@dataclass(frozen=True, kw_only=True)
class Services:
    backend: Backend
    runner: Runner
    fingerprinter: Fingerprinter


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Stored state, what it should be given what exists, and what the program declares."""

    stored: State | None
    state: State
    declared: Sequence[Entry]
    adopted: Sequence[Entry]

    @property
    def repaired(self) -> bool:
        stored = self.stored or State()
        return stored.interrupted or bool(self.adopted) or len(self.state.entries) != len(stored.entries)


class StackPass:
    """One pass over one stack. `plan` is the latest decision; effects replace it."""

    def __init__(self, services: Services, system: AnySystem, context: Context, options: RunOptions) -> None:
        self.services = services
        self.backend = services.backend
        self.system = system
        self.options = options
        self.plan = make_plan(system, context)
        self.stack = self.plan.context.stack
        self.effects: list[str] = []
        self.adopted: list[str] = []

    def fingerprint(self) -> str | None:
        if self.plan.decision.args is None:
            return None
        return self.services.fingerprinter.of(StackProgram.of(self.system, self.plan), self.system.program_version)

    def read_state(self) -> State | None:
        stored = self.backend.read(self.stack)
        if stored and (stored.real_entries or stored.interrupted):
            check_marker(stored.marker, self.plan)
        return stored

    def survey(self) -> Survey:
        """Looks up whatever state lacks. It writes nothing.

        It does so before every run, because a create that took effect and then failed leaves no trace in state.
        """
        self.options.before_engine()
        stored = self.read_state()
        state = stored if stored and stored.entries else self._carried_state() or stored or State()
        settled = recovery.settle_pending(state, self._finder(state))
        state, owned = settled.state, self.system.owned(self.plan)
        # Each round reaches the dependants of the successors that the last one found.
        while True:
            finder = self._finder(state)
            declared = self.services.runner.rehearse(self.system, self.plan, state, finder)
            if not (superseded := finder.superseded(declared, owned) & state.current.keys()):
                break
            state = recovery.retire(state, superseded)
        repair = recovery.adopt_declared(state, declared, owned)
        return Survey(stored=stored, state=repair.state, declared=declared, adopted=[*settled.adopted, *repair.adopted])

    def recover(self) -> Survey:
        """Surveys, and stores the result. The stack exists afterwards."""
        self.backend.check_unlocked_if_cheap(self.stack)
        survey = self.survey()
        if not survey.repaired:
            return replace(survey, state=survey.stored or self.backend.create(self.stack))
        self.options.before_write()
        try:
            state = self._store(survey.state, survey.stored)
        except StackwrightError as error:
            if self.options.checkpoint is None or error.code not in ("WrongPassphrase", "InvalidState"):
                raise
            self.plan.context.warn(Problem(message=f"the carried state is unusable, so it is rebuilt: {error}"))
            self.options = replace(self.options, checkpoint=None)
            return self.recover()
        for entry in survey.adopted:
            self.adopted.append(describe_adoption(entry))
            self.options.on_progress(Progress(stage=Stage.ADOPTED, text=f"adopted {self.adopted[-1]}"))
        return replace(survey, state=state)

    def edit_state(self, edit: Callable[[State], State]) -> State:
        self.options.before_write()
        stored = self.backend.read(self.stack)
        return self._store(edit(stored or State()), stored)

    def run_engine(
        self,
        operation: Operation,
        state: State,
        *,
        refresh: bool = False,
        ignore_protect: bool = False,
        backend: Backend | None = None,
    ) -> EngineReport:
        if operation is not Operation.PREVIEW:
            self.options.before_write()
        report = self.services.runner.run(
            operation,
            self.system,
            self.plan,
            backend or self.backend,
            state,
            self.options,
            refresh=refresh,
            ignore_protect=ignore_protect,
        )
        return replace(report, steps=self.explained(report.steps))

    def explained(self, steps: Sequence[Step]) -> list[Step]:
        return [self._explained(step) for step in steps]

    def hold(self, report: EngineReport, state: State) -> Hold | None:
        # A replacement that was approved and then interrupted still has to delete its old half.
        steps = [step for step in report.steps if (step.urn, step.id) not in report.condemned]
        hold = guard.hold_for(self.stack, steps)
        # One that deleted first has nothing left to lose, and waiting would only prolong the outage.
        gone = {entry["urn"] for entry in state.real_entries if entry.get("pendingReplacement")}
        return None if hold is None or all(step.urn in gone for step in hold.steps) else hold

    def deletion_hold(self, state: State) -> Hold | None:
        if not self.options.hold_deletion or self.plan.decision.keep_resources:
            return None
        uid = self.plan.context.root.get("metadata", "uid")
        return self.unless_approved(guard.deletion_hold(self.stack, uid, self.explained(guard.deletion_steps(state))))

    def unless_approved(self, hold: Hold | None) -> Hold | None:
        annotated = self.plan.context.root.annotations.get(APPROVE_ANNOTATION, "")
        return None if hold is None or hold.digest in {*self.options.approvals, str(annotated).strip()} else hold

    def perform_effects(self) -> None:
        self.plan = perform_effects(self.system, self.plan, self._announce)

    def perform_final_effects(self) -> None:
        for effect in self.plan.decision.final_effects:
            self._announce(effect)
            self.system.perform(self.plan, effect)

    def result(self, outcome: Outcome, **details: Any) -> Result:
        return Result(
            plan=self.plan, stack=self.stack, outcome=outcome, effects=self.effects, adopted=self.adopted, **details
        )

    @contextlib.contextmanager
    def redacting(self) -> Iterator[None]:
        try:
            yield
        except StackwrightError as error:
            holders = (self.plan.spec, self.plan.observed, self.plan.decision, SecretStr(self.backend.password or ""))
            error.message = redact(error.message, *holders)
            error.args = (error.message,)
            if isinstance(error, EngineError):
                error.failures = tuple(replace(f, message=redact(f.message, *holders)) for f in error.failures)
            raise

    def _store(self, state: State, based_on: State | None) -> State:
        """Writes state, unless someone else is writing it or has done so since `based_on` was read."""
        if based_on is None:
            based_on = self.backend.create(self.stack)
        else:
            self.backend.check_unlocked(self.stack)
            if self.backend.read(self.stack) != based_on:
                raise StackLockedError(self.stack, [])
        state = state.with_secrets_provider(state.secrets_provider or based_on.secrets_provider)
        self.backend.write(self.stack, state)
        return state

    def _finder(self, state: State) -> recovery.Finder:
        return recovery.Finder(
            state, lambda wanted: self.system.find(self.plan, wanted), self.plan.decision.unreachable
        )

    def _announce(self, effect: Effect) -> None:
        self.services.runner.workers.check_running()
        if text := effect.describe():
            self.effects.append(text)
            self.options.on_progress(Progress(stage=Stage.EFFECT, text=text))

    def _carried_state(self) -> State | None:
        state = State(self.options.checkpoint or {})
        # State from another environment has other URNs, and is of no use here.
        if not state.entries or not state.entries[0]["urn"].startswith(f"urn:pulumi:{self.stack}::"):
            return None
        check_marker(state.marker, self.plan)
        return state

    def _explained(self, step: Step) -> Step:
        if step.op is Op.UPDATE and step.precious:
            needs_approval = self.system.needs_approval
            changes = [replace(c, replaces=needs_approval(step.type, c.path, c.old, c.new)) for c in step.changes]
            step = replace(step, changes=changes)
        if (args := self.plan.decision.args) is None:
            return step
        paths = [change.path for change in step.causes or step.changes]
        return replace(step, meaning=self.system.explain(args, step.op, step.type, step.name, paths))


def describe_adoption(entry: Entry) -> str:
    return f"{entry['type'].rpartition(':')[2]} {name_of(entry['urn'])} ({entry['id']})"
