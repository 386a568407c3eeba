"""`stackwright sandbox`: a local cluster and simulated clouds to try things on."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from automation.cli.options import Format, Output, Systems
from automation.cli.output import print_json, print_table, say, usage_error
from automation.tools.toolchain import Toolchain
from sandbox.client import DIRECTORY_VARIABLE, Sandbox
from sandbox.core.errors import SandboxError
from sandbox.registry import CLOUDS
from stacks.errors import Remedy, StackwrightError

app = typer.Typer(help="Run a local cluster and simulated clouds.", no_args_is_help=True)

_DEFAULT_DIRECTORY = Path(".sandbox")
# Left in the shell, these would outrank the sandbox's settings and aim a run at real state.
_OUTRANKING = (
    "STACKWRIGHT_BACKEND_URL",
    "STACKWRIGHT_KUBE_CONTEXT",
    "STACKWRIGHT_PASSPHRASE",
    "STACKWRIGHT_PASSPHRASE_FILE",
    "STACKWRIGHT_SECRETS_PROVIDER",
    "PULUMI_CONFIG_PASSPHRASE_FILE",
)


def _known_cloud(name: str | None) -> str | None:
    if name is not None and name not in CLOUDS:
        raise usage_error(f"there is no simulated cloud named {name!r}", f"Use one of {', '.join(CLOUDS)}.")
    return name


Directory = Annotated[Path, typer.Option("--dir", envvar=DIRECTORY_VARIABLE, help="Where the sandbox keeps its data.")]
CloudName = Annotated[
    str | None, typer.Option("--cloud", callback=_known_cloud, help=f"Only this cloud: {', '.join(CLOUDS)}.")
]
Account = Annotated[str | None, typer.Option("--account", help="Only this account.")]


@app.command()
def up(directory: Directory = _DEFAULT_DIRECTORY, systems: Systems = None) -> None:
    """Start the sandbox in the background, with CRDs and demo credentials in place."""
    from automation.cli.session import Session
    from sandbox import lifecycle
    from sandbox.core.control_plane import BINARIES

    toolchain = Toolchain.default()
    for name in BINARIES:
        toolchain.binary(name)
    crds = [crd for system in Session(system_names=systems).systems for crd in system.crds()]
    with _reported():
        sandbox = lifecycle.start(
            directory, bin_dir=toolchain.bin_dir, plugins_dir=toolchain.pulumi_home / "plugins", crds=crds
        )
    say("The sandbox is running. To use it in this shell:")
    say(f'  eval "$(stackwright sandbox env --dir {shlex.quote(str(sandbox.directory))})"')


@app.command()
def down(directory: Directory = _DEFAULT_DIRECTORY) -> None:
    """Stop every process of the sandbox. Its data stays in the folder for the next start."""
    from sandbox import lifecycle

    with _reported():
        stopped = lifecycle.stop(directory)
    say("The sandbox has stopped." if stopped else f"No sandbox is running in {directory}.")


@app.command()
def env(directory: Directory = _DEFAULT_DIRECTORY, output: Output = Format.TEXT) -> None:
    """Print the shell exports that aim kubectl, pulumi and stackwright at the sandbox."""
    with _reported():
        variables = Sandbox.connect(directory).environment()
    variables |= {name: "" for name in _OUTRANKING if os.environ.get(name)}
    if output is Format.JSON:
        print_json(variables)
        return
    for name, value in variables.items():
        say(f"export {name}={shlex.quote(value)}")


@app.command()
def inventory(
    directory: Directory = _DEFAULT_DIRECTORY,
    output: Output = Format.TEXT,
    cloud: CloudName = None,
    account: Account = None,
) -> None:
    """List what exists in the simulated clouds."""
    with _reported():
        items = Sandbox.connect(directory).inventory(cloud, account)
    rows = [{"cloud": item.cloud, "type": item.type, "id": item.id, "properties": item.properties} for item in items]
    _report(rows, ("cloud", "type", "id"), output)


@app.command()
def calls(
    directory: Directory = _DEFAULT_DIRECTORY,
    output: Output = Format.TEXT,
    cloud: CloudName = None,
    account: Account = None,
) -> None:
    """List what the simulated clouds were asked, oldest first."""
    with _reported():
        log = Sandbox.connect(directory).calls(cloud, account)
    rows = [{"cloud": call.cloud, "action": call.action, "id": call.id, "write": call.write} for call in log]
    _report(rows, ("cloud", "action", "id", "write"), output)


@app.command()
def fault(
    directory: Directory = _DEFAULT_DIRECTORY,
    cloud: CloudName = None,
    delay: Annotated[
        float | None, typer.Option(min=0, help="Hold each write's reply for this many seconds after its change.")
    ] = None,
    error: Annotated[str | None, typer.Option(metavar="CODE", help="Refuse calls with this error code.")] = None,
    times: Annotated[int | None, typer.Option(min=1, help="How many calls to refuse. The default is all.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the earlier faults.")] = False,
    account: Account = None,
    action: Annotated[str | None, typer.Option(help="Only actions that match this pattern, such as 'Create*'.")] = None,
) -> None:
    """Make a simulated cloud slow, or make it fail."""
    adds_fault = delay is not None or error is not None
    if not adds_fault and not clear:
        raise usage_error("no fault was named", "Give --delay, --error or --clear.")
    if adds_fault and cloud is None:
        raise usage_error("no cloud was named", "Give --cloud.")
    if times is not None and error is None:
        raise usage_error("--times counts refused calls", "Give --error too.")
    with _reported():
        sandbox = Sandbox.connect(directory)
        if clear:
            sandbox.clear_faults(cloud, account)
        if cloud is not None and delay is not None:
            sandbox.delay(cloud, delay, account=account, action=action)
        if cloud is not None and error is not None:
            sandbox.fail(cloud, error, times=times, account=account, action=action)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise StackwrightError(str(error), remedy=Remedy.PERSON, code="Sandbox") from error


def _report(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], output: Format) -> None:
    if output is Format.JSON:
        print_json(rows)
    else:
        print_table(columns, ([row[column] for column in columns] for row in rows))
