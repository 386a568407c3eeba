"""One pass that brings a stack up to date: recover, guard, perform the effects, run the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from automation.driver import guard
from automation.driver.jobs import Operation
from automation.driver.recovery import marked_as_broken
from automation.driver.results import Hold, Outcome, Result, Step
from automation.driver.stack_pass import StackPass
from automation.driver.state import State


@dataclass(frozen=True, kw_only=True)
class _Clearance:
    """The guard's verdict on the arguments that have this fingerprint."""

    fingerprint: str | None
    state: State
    refresh: bool
    steps: Sequence[Step] = ()
    hold: Hold | None = None
    ignore_protect: bool = False
    nothing_to_do: bool = False


def update(run: StackPass) -> Result:
    clearance = _clear(run)
    if clearance is None and run.options.fingerprint is None and run.plan.decision.effects:
        run.read_state()  # for its refusal of a wrong target
    if run.plan.decision.effects and not (clearance and clearance.hold):
        run.perform_effects()
        clearance = _clear(run, clearance)

    if clearance is None:
        return _succeed(run, Outcome.SKIPPED)
    if clearance.hold:
        return run.result(Outcome.HELD, steps=clearance.steps, hold=clearance.hold)
    if clearance.nothing_to_do:
        return _succeed(run, Outcome.UNCHANGED, outputs=clearance.state.outputs)
    state, refresh = clearance.state, clearance.refresh
    if run.plan.decision.rewrite:
        # A refresh would wipe the marks off again.
        state, refresh = run.edit_state(marked_as_broken), False
    report = run.run_engine(Operation.UP, state, refresh=refresh, ignore_protect=clearance.ignore_protect)
    return _succeed(run, Outcome.APPLIED, steps=report.steps, outputs=report.outputs)


def _clear(run: StackPass, earlier: _Clearance | None = None) -> _Clearance | None:
    """None when the engine need not run."""
    options, fingerprint = run.options, run.fingerprint()
    if fingerprint is None:
        return None
    if earlier and earlier.fingerprint == fingerprint and not earlier.nothing_to_do:
        return earlier
    same = fingerprint == options.fingerprint and not run.adopted and not run.plan.decision.rewrite
    distrusted = options.refresh or run.plan.decision.drifted or options.fingerprint is None or bool(run.adopted)
    if same and not distrusted:
        return None

    survey = run.recover()
    state = survey.state
    refresh = bool(state.real_entries) and (distrusted or survey.repaired)
    # A routine drift check previews, since it mostly finds nothing, and then need not write state.
    routine = same and options.background and not survey.repaired and bool(state.entries)
    may_drift = refresh and any(entry.get("protect") for entry in state.real_entries)
    if not (routine or may_drift or guard.precious_at_risk(state, survey.declared)):
        return _Clearance(fingerprint=fingerprint, state=state, refresh=refresh)

    report = run.run_engine(Operation.PREVIEW, state, refresh=refresh, ignore_protect=True)
    return _Clearance(
        fingerprint=fingerprint,
        state=state,
        refresh=refresh,
        steps=report.steps,
        hold=run.unless_approved(run.hold(report, state)),
        ignore_protect=any(step.precious and step.destructive for step in report.steps),
        nothing_to_do=routine and not report.steps,
    )


def _succeed(run: StackPass, outcome: Outcome, **details: Any) -> Result:
    run.perform_final_effects()
    return run.result(outcome, fingerprint=run.fingerprint() or run.options.fingerprint, **details)
