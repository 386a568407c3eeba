"""The `preview` command."""

import enum
from typing import Annotated

import typer

from automation.cli import options
from automation.cli.output import ExitCode, note, print_error, print_json, print_warning, say, usage_error
from automation.cli.previewing import Previewer
from automation.cli.session import Session, require_roots
from automation.driver.options import RunOptions
from automation.review.markdown import to_markdown
from automation.review.plain import counted
from automation.review.report import Report
from automation.review.revisions import Source, revisions
from automation.review.saved import to_data
from automation.review.terminal import to_text
from stacks.errors import InputError
from stacks.manifests.collection import Manifests
from stacks.naming import DEFAULT_ENVIRONMENT

_REVISION = "REF_OR_PATH"


class ReportFormat(enum.StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def preview(
    files: options.Files = None,
    base: Annotated[
        str | None,
        typer.Option(
            envvar="STACKWRIGHT_BASE",
            metavar=_REVISION,
            help="Compare offline with this git revision, folder or file. Needs no state and no credentials.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            envvar="STACKWRIGHT_SINCE",
            metavar=_REVISION,
            help="Preview against real state, but only the stacks that were changed or removed since this revision.",
        ),
    ] = None,
    head: Annotated[
        str | None,
        typer.Option(envvar="STACKWRIGHT_HEAD", metavar=_REVISION, help="Read this revision, not the working tree."),
    ] = None,
    render_command: Annotated[
        str | None,
        typer.Option(
            envvar="STACKWRIGHT_RENDER_COMMAND",
            metavar="COMMAND",
            help="A shell command, run in each revision, that prints the manifests, such as `kustomize build prod`.",
        ),
    ] = None,
    env_file: options.EnvFile = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
    ambient_credentials: options.AmbientCredentials = False,
    approvals: options.Approvals = None,
    hold_deletions: options.HoldDeletions = False,
    expect_no_changes: options.ExpectNoChanges = False,
    output: Annotated[
        ReportFormat, typer.Option("--output", "-o", envvar="STACKWRIGHT_OUTPUT", help="`comment` reads `json`.")
    ] = ReportFormat.TEXT,
) -> None:
    """Show what `up` would do, worst news first. It writes nothing."""
    if base is not None and since is not None:
        raise usage_error("--base and --since cannot be used together", "--base is offline, and --since is live.")
    revision = since if base is None else base
    if head is not None and revision is None:
        raise usage_error("--head needs --base or --since")
    if not (files or render_command):
        raise usage_error("no manifests were given", "Name a file or folder with -f, or give --render-command.")
    source = Source(files=files or (), env_file=env_file, render_command=render_command)
    run_options = RunOptions(approvals=frozenset(approvals or ()), hold_deletion=hold_deletions)
    with Session(kube_context, namespace, environment, systems, ambient_credentials) as session:
        if revision is None:
            previewer = Previewer(session, session.collect(source.read()), run_options)
            if not previewer.head.problems:
                require_roots(previewer.head)
            report = previewer.live()
        else:
            with revisions(source, revision, head) as (old_source, new_source):
                previewer = Previewer(session, session.collect(new_source.read()), run_options)
                old = _read_base(session, old_source, revision)
            report = previewer.live_since(old, revision) if base is None else previewer.offline(old, revision)
    code = previewer.exit_code(report)
    _print(report, output, only_errors=code is ExitCode.BAD_INPUT)
    raise typer.Exit(ExitCode.CHANGES if code is ExitCode.DONE and expect_no_changes and report.changes else code)


def _read_base(session: Session, source: Source, revision: str) -> Manifests:
    try:
        manifests = session.collect(source.read())
    except InputError:
        note(f"The base revision, {revision}, cannot be read:")
        raise
    if manifests.problems:
        problems = counted(len(manifests.problems), "problem")
        print_warning(f"{revision} has {problems}, so some objects may show as new. The first: {manifests.problems[0]}")
    return manifests


def _print(report: Report, output: ReportFormat, *, only_errors: bool) -> None:
    if output is ReportFormat.JSON:
        print_json(to_data(report))
    elif output is ReportFormat.MARKDOWN:
        say(to_markdown(report))
    elif not only_errors:
        say(to_text(report))
        return
    # The report itself may be on its way to a file, and whoever reads the log must see why the command failed.
    errors = [*report.problems, *(line for stack in report.stacks for line in (stack.error or "").splitlines())]
    for error in dict.fromkeys(errors):
        print_error(error)
