"""One pass that deletes a stack and what it holds."""

from collections.abc import Sequence

from automation.driver.jobs import Operation
from automation.driver.recovery import without_providers
from automation.driver.results import Outcome, Result, Step
from automation.driver.stack_pass import StackPass


def destroy(run: StackPass) -> Result:
    # Reading state also refuses a wrong target, which must come before any effect.
    stored = run.read_state()
    if run.options.hold_deletion and (hold := run.deletion_hold(run.survey().state)):
        return run.result(Outcome.HELD, steps=hold.steps, hold=hold)
    if stored and run.plan.decision.effects:
        run.backend.check_unlocked_if_cheap(run.stack)
    run.perform_effects()

    decision = run.plan.decision
    if decision.args is None and decision.pending:
        return run.result(Outcome.SKIPPED)
    steps: Sequence[Step] = ()
    if decision.keep_resources:
        exists = stored is not None
    else:
        steps, exists = _delete_resources(run), True
    if exists:
        run.options.before_write()
        run.backend.remove(run.stack)
    run.perform_final_effects()
    return run.result(Outcome.DESTROYED, steps=steps)


def _delete_resources(run: StackPass) -> Sequence[Step]:
    # An interrupted create is missing from state, so destroying first would orphan it.
    state = run.recover().state
    if unreachable := run.plan.decision.unreachable:
        state = run.edit_state(lambda stored: without_providers(stored, unreachable))
    return run.run_engine(Operation.DESTROY, state, ignore_protect=True).steps if state.real_entries else ()
