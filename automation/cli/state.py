"""The commands that work on state alone: `list`, `export`, `import` and `unlock`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from automation.cli import options
from automation.cli.locate import find_objects
from automation.cli.options import Format
from automation.cli.output import note, print_json, print_table, print_warning, say, usage_error
from automation.cli.session import Session
from automation.driver.results import StackLockedError, StackSummary
from automation.runtime.annotations import describe_state, last_pass
from stacks.errors import InputError, Problem, StackwrightError
from stacks.manifests.collection import Root
from stacks.manifests.files import STANDARD_INPUT, read_text
from stacks.manifests.reader import STANDARD_INPUT_NAME
from stacks.manifests.spelling import nearest


def unknown_stack(stack: str, known: Iterable[str]) -> InputError:
    meant = nearest(stack, known)
    fix = f"Did you mean {meant}?" if meant else "`stackwright list` shows the names."
    return usage_error(f"the backend has no stack named {stack}", fix)


def list_stacks(
    kube_context: options.KubeContext = None, systems: options.Systems = None, output: options.Output = Format.TEXT
) -> None:
    """List the backend's stacks, each with its object, state, last change and any plan that is held."""
    with Session(kube_context, system_names=systems) as session:
        summaries = session.driver.stacks()
        objects = _live_objects(session, summaries)
    rows = [_row(summary, objects.get(summary.stack)) for summary in summaries]
    if output is Format.JSON:
        print_json(rows)
    elif rows:
        columns = {"stack": "stack", "object": "object", "state": "state", "resources": "resources"}
        columns |= {"last change": "lastChange", "held": "digest"}
        print_table(
            list(columns), (["-" if row[key] is None else row[key] for key in columns.values()] for row in rows)
        )
    else:
        note("The backend has no stacks.")


def _live_objects(session: Session, summaries: Sequence[StackSummary]) -> Mapping[str, Root]:
    try:
        if not summaries or session.cluster is None:
            return {}
        environments = {summary.environment for summary in summaries if summary.environment}
        return find_objects(session, (summary.stack for summary in summaries), environments)
    except StackwrightError as error:
        print_warning(f"what the controller knows is left out, since the cluster cannot be read: {error}")
        return {}


def _row(summary: StackSummary, live: Root | None) -> dict[str, Any]:
    remembered = last_pass(live.document) if live else None
    state = describe_state(live.document) if live else "new"
    if state == "new":
        state = "interrupted" if summary.interrupted else "applied" if summary.resources else "empty"
    held = remembered.held if remembered else None
    root = summary.root
    return {
        "stack": summary.stack,
        "object": root and "/".join(part for part in (root.kind, root.namespace, root.name) if part),
        "system": summary.system,
        "environment": summary.environment,
        "state": state,
        "resources": summary.resources,
        "lastChange": summary.last_change and summary.last_change.isoformat(timespec="seconds"),
        "held": held is not None,
        "digest": held and held.digest,
        "heldSteps": list(held.steps) if held else [],
    }


def export_stack(stack: options.Stack) -> None:
    """Print a stack's state in Pulumi's export format. Secrets stay encrypted."""
    with Session() as session:
        checkpoint = session.driver.export(stack)
        if checkpoint is None:
            raise unknown_stack(stack, (summary.stack for summary in session.driver.stacks()))
    print_json(checkpoint)


def import_stack(
    stack: options.Stack,
    file: Annotated[
        Path, typer.Option("--file", "--filename", "-f", readable=False, help="An export, or `-` for standard input.")
    ] = Path(STANDARD_INPUT),
) -> None:
    """Replace a stack's state with an export, making the stack if it is absent. No resource is touched."""
    name = STANDARD_INPUT_NAME if str(file) == STANDARD_INPUT else str(file)
    try:
        checkpoint = json.loads(read_text(file, name, most_bytes=2**30))
    except (ValueError, RecursionError):
        checkpoint = None
    if not (isinstance(checkpoint, dict) and isinstance(checkpoint.get("deployment"), dict)):
        raise InputError(Problem(message="is not an export", fix="Make one with `stackwright export`.", file=name))
    with Session() as session:
        session.driver.restore(stack, checkpoint)
    say(f"Imported the state of {stack}.")


def unlock(
    stack: options.Stack,
    force: Annotated[
        bool, typer.Option("--force", help="Also where nothing proves that the holder is gone. Make sure that it is.")
    ] = False,
) -> None:
    """Remove a stack's lock.

    Runs do this by themselves when they can prove that the holder is gone. A holder on another machine needs `--force`.
    """
    with Session() as session:
        known = [summary.stack for summary in session.driver.stacks()]
        if stack not in known:
            raise unknown_stack(stack, known)
        try:
            holders = session.driver.unlock(stack, force=force)
        except StackLockedError as locked:
            advice = "Nothing proves that the holder is gone. If you know that it is, add --force."
            raise StackwrightError(f"{locked} {advice}", remedy=locked.remedy, code=locked.code) from None
    say(f"Removed the lock of {', '.join(map(str, holders))}." if holders else f"{stack} is not locked.")
