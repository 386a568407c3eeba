"""Programs from conda-forge."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

from automation.tools.commands import InstallError
from automation.tools.files import install_once
from automation.tools.toolchain import Toolchain


def conda_prefix(toolchain: Toolchain, *specs: str) -> Path:
    """The folder that holds the packages, such as `actionlint=1.7.7`. The first call installs them."""
    name = re.sub(r"[^\w.]+", "-", "-".join(specs))
    return install_once(toolchain.root / "packages" / name, lambda prefix: install_packages(specs, prefix))


def install_packages(specs: Sequence[str], prefix: Path, *, dependencies: bool = True) -> None:
    """Each download is checked against the SHA-256 in the channel's index."""
    try:
        asyncio.run(_install(specs, prefix, dependencies))
    except Exception as error:  # rattler's errors share no base class
        raise InstallError(f"Could not install {', '.join(specs)} from conda-forge: {error}") from error


async def _install(specs: Sequence[str], prefix: Path, dependencies: bool) -> None:
    import rattler

    if dependencies:
        records = await rattler.solve(["conda-forge"], list(specs), virtual_packages=rattler.VirtualPackage.detect())
    else:
        platforms = [rattler.Platform.current()]
        found = await rattler.Gateway().query(["conda-forge"], platforms, list(specs), recursive=False)
        records = [max((record for subdir in found for record in subdir), key=lambda record: record.build_number)]
    await rattler.install(records, target_prefix=prefix, show_progress=False)
