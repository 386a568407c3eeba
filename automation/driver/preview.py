"""What the next pass would do. It writes nothing, not even a stack that does not exist yet."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import SecretStr

from automation.driver import guard
from automation.driver.backend import Backend
from automation.driver.folder_backend import FolderBackend
from automation.driver.jobs import Operation
from automation.driver.recovery import marked_as_broken
from automation.driver.results import Hold, Preview, Step
from automation.driver.stack_pass import StackPass, Survey, describe_adoption
from automation.driver.state import State
from automation.driver.workspace import Workspaces


def preview(run: StackPass, workspaces: Workspaces) -> Preview:
    decision = run.plan.decision
    survey = run.survey()
    steps: Sequence[Step] = ()
    hold: Hold | None = None
    if run.plan.context.deleting:
        steps = () if decision.keep_resources else run.explained(guard.deletion_steps(survey.state))
        hold = run.deletion_hold(survey.state)
    elif decision.args is not None:
        with _recovered(run, survey, workspaces) as (backend, state):
            refresh = bool(state.real_entries) and not decision.rewrite
            report = run.run_engine(Operation.PREVIEW, state, refresh=refresh, ignore_protect=True, backend=backend)
        steps, hold = report.steps, run.unless_approved(run.hold(report, state))
    return Preview(
        plan=run.plan,
        stack=run.stack,
        steps=steps,
        effects=decision.listed_effects,
        adopted=[describe_adoption(entry) for entry in survey.adopted],
        hold=hold,
    )


@contextlib.contextmanager
def _recovered(run: StackPass, survey: Survey, workspaces: Workspaces) -> Iterator[tuple[Backend, State]]:
    """A backend in which the stack is as recovery would leave it: the real one, or else a passing copy."""
    rewrite = run.plan.decision.rewrite
    if survey.stored and not survey.repaired and not rewrite:
        yield run.backend, survey.stored
        return
    state = marked_as_broken(survey.state) if rewrite else survey.state
    if not state.secrets_provider:
        passphrase = SecretStr(secrets.token_urlsafe())
        settings = workspaces.settings.model_copy(update={"passphrase": passphrase, "secrets_provider": None})
        workspaces = replace(workspaces, settings=settings)
    with workspaces.scratch.folder() as folder:
        copy = FolderBackend(folder, workspaces)
        created = copy.create(run.stack)
        state = state.with_secrets_provider(state.secrets_provider or created.secrets_provider)
        if state.entries:
            copy.write(run.stack, state)
        yield copy, state
