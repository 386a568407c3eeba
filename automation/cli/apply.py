"""The `up` and `destroy` commands."""

from typing import Annotated

import typer

from automation.cli import options
from automation.cli.options import Format
from automation.cli.output import ExitCode, confirm, note, require_terminal
from automation.cli.previewing import Previewer
from automation.cli.rollout import Rollout, exit_code, print_accounts
from automation.cli.session import Session
from automation.driver.options import RunOptions
from automation.review.terminal import to_text
from stacks.naming import DEFAULT_ENVIRONMENT

Timeout = Annotated[
    float,
    typer.Option(
        envvar="STACKWRIGHT_TIMEOUT",
        parser=options.seconds,
        metavar="DURATION",
        help="Begin no further pass after this long, such as `90s`, `10m` or `1h30m`.",
    ),
]


def up(
    files: options.Files = None,
    yes: options.Yes = False,
    approvals: options.Approvals = None,
    timeout: Timeout = 3600,
    expect_no_changes: options.ExpectNoChanges = False,
    env_file: options.EnvFile = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
    ambient_credentials: options.AmbientCredentials = False,
    output: options.Output = Format.TEXT,
) -> None:
    """Create or update every stack in the manifests, in dependency order, until each has settled.

    A plan that deletes or replaces something precious is held until you approve its digest.
    """
    run_options = RunOptions(approvals=frozenset(approvals or ()))
    with Session(kube_context, namespace, environment, systems, ambient_credentials) as session:
        rollout = Rollout(session=session, manifests=session.read(files, env_file), deleting=False)
        _roll_out(rollout, run_options, timeout, output, yes=yes, expect_no_changes=expect_no_changes)


def destroy(
    files: options.Files = None,
    yes: options.Yes = False,
    approvals: options.Approvals = None,
    hold_deletions: options.HoldDeletions = False,
    timeout: Timeout = 3600,
    env_file: options.EnvFile = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
    ambient_credentials: options.AmbientCredentials = False,
    output: options.Output = Format.TEXT,
) -> None:
    """Delete all that the stacks in the manifests hold, dependants first, and then the stacks."""
    run_options = RunOptions(approvals=frozenset(approvals or ()), hold_deletion=hold_deletions)
    with Session(kube_context, namespace, environment, systems, ambient_credentials) as session:
        rollout = Rollout(session=session, manifests=session.read(files, env_file), deleting=True)
        _roll_out(rollout, run_options, timeout, output, yes=yes)


def _roll_out(
    rollout: Rollout,
    run_options: RunOptions,
    timeout: float,
    output: Format,
    *,
    yes: bool,
    expect_no_changes: bool = False,
) -> None:
    graph = rollout.order()
    if expect_no_changes or not yes:
        if not expect_no_changes:
            require_terminal()
        report = Previewer(rollout.session, rollout.manifests, run_options).live(deleting=rollout.deleting)
        typer.echo(to_text(report), err=True)
        if expect_no_changes and (report.failed or report.changes):
            raise typer.Exit(ExitCode.FAILED if report.failed else ExitCode.CHANGES)
        if not expect_no_changes:
            note("")
            confirm("Destroy these stacks?" if rollout.deleting else "Go ahead?")
    accounts = rollout.run(graph, run_options, timeout)
    print_accounts(rollout.session, accounts, as_json=output is Format.JSON)
    raise typer.Exit(exit_code(accounts))
