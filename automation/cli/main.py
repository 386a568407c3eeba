"""The `stackwright` command. A subcommand's module is imported only when it runs, so that help is quick."""

import pkgutil
import sys
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from automation.cli.output import ExitCode, print_error, report_failure, say

# By section of the help: the name, where it lives in this package, and its line in the help.
_COMMANDS = {
    "Check and plan": [
        ("validate", "offline:validate", "Check manifests offline and list every problem."),
        ("render", "offline:render", "Show the resources that manifests declare, offline."),
        ("preview", "preview:preview", "Show what would change, against real state or another revision."),
        ("comment", "comment:comment", "Post a saved preview to a pull or merge request."),
    ],
    "Change": [
        ("up", "apply:up", "Create or update every stack in the manifests."),
        ("destroy", "apply:destroy", "Delete all that the stacks in the manifests hold."),
        ("approve", "objects:approve", "Approve a held plan by annotating its object in the cluster."),
        ("rotate", "garden:rotate", "Start or complete a Garden operation."),
    ],
    "State": [
        ("list", "state:list_stacks", "List the stacks in the backend."),
        ("export", "state:export_stack", "Print a stack's state, with its secrets encrypted."),
        ("import", "state:import_stack", "Replace a stack's state with an export."),
        ("unlock", "state:unlock", "Remove a lock whose holder is gone."),
        ("release", "objects:release", "Let go of a stack's state and finalizer, and delete nothing."),
        ("kubeconfig", "garden:kubeconfig", "Print a kubeconfig for a virtual garden."),
    ],
    "Set up": [
        ("init", "init:init", "Write the files that plain `pulumi up` needs."),
        ("wrap", "topology:wrap", "Turn Cluster API files into input for the controller."),
        ("crds", "crds:crds", "Print the CRDs that the controller needs."),
        ("controller", "controller:controller", "Run the operator."),
        ("tools", "tools:app", "Install the pinned binaries."),
        ("sandbox", "sandbox:app", "Run a local API server and simulated clouds."),
    ],
}
_TARGETS = {name: target for commands in _COMMANDS.values() for name, target, _ in commands}


class _LazyGroup(TyperGroup):
    """Holds a placeholder for each command until the command is asked for."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name in _TARGETS:
            self.add_command(TyperCommand(name))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _TARGETS))
        for title, commands in _COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in commands])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in _TARGETS:
            self.add_command(_load(args[0]), args[0])
        return super().resolve_command(ctx, args)


def _load(name: str) -> Any:
    target = pkgutil.resolve_name(f"automation.cli.{_TARGETS[name]}")
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(target, typer.Typer):
        holder.add_typer(target, name=name, no_args_is_help=True)
    else:
        holder.command(name)(target)
    return typer.main.get_group(holder).commands[name]


def _print_version(asked: bool) -> None:
    if asked:
        say(f"stackwright {metadata.version('stackwright')}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Exit codes: 0 done, 1 failed, 2 bad input or usage, 3 held for approval, 4 unexpected changes.",
)


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Runs Gardener, Azure Service Operator, Infisical and Cluster API manifests as Pulumi stacks."""


def run(arguments: list[str]) -> int:
    """Runs one command and returns its exit code."""
    try:
        typer.main.get_command(app).main(arguments, prog_name="stackwright")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print_error(stop.code)
            return ExitCode.FAILED
        return stop.code or ExitCode.DONE
    except Exception as error:
        return report_failure(error)
    return ExitCode.DONE


def main() -> None:
    sys.exit(run(sys.argv[1:]))
