"""`stackwright tools`."""

from typing import Annotated

import typer

from automation.cli.output import note, say
from automation.tools.installer import Installer, Origin, Part
from automation.tools.release import RELEASES_URL
from automation.tools.toolchain import Toolchain

app = typer.Typer(help="Install the pinned binaries.")


@app.command()
def install(
    only: Annotated[list[Part] | None, typer.Option(help="Install only this part, and the engine. Repeatable.")] = None,
    origin: Annotated[
        Origin, typer.Option("--from", envvar="STACKWRIGHT_TOOLS_FROM", help="`source` downloads no release.")
    ] = Origin.RELEASE,
    releases_url: Annotated[
        str, typer.Option(envvar="STACKWRIGHT_TOOLS_RELEASES_URL", help="A mirror of the engine's releases.")
    ] = RELEASES_URL,
) -> None:
    """Put the engine, its providers and the sandbox's servers in the cache folder, once."""
    toolchain = Toolchain.default()
    Installer(toolchain=toolchain, origin=origin, releases_url=releases_url, report=note).install(only or list(Part))
    note(f"The tools are in {toolchain.bin_dir}")


@app.command()
def path() -> None:
    """Print the folder that holds the binaries."""
    say(str(Toolchain.default().bin_dir))
