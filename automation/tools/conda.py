"""Programs from conda-forge."""

import asyncio
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from automation.tools.commands import InstallError, run
from automation.tools.files import install_once
from automation.tools.toolchain import Toolchain


def conda_prefix(toolchain: Toolchain, *specs: str) -> Path:
    """The folder that holds the packages, such as `actionlint=1.7.7`. The first call installs them."""
    name = re.sub(r"[^\w.]+", "-", "-".join(specs))
    return install_once(toolchain.root / "packages" / name, lambda prefix: install_packages(specs, prefix))


def install_packages(specs: Sequence[str], prefix: Path, *, dependencies: bool = True) -> None:
    """Each download is checked against the SHA-256 in the channel's index."""
    try:
        run(sys.executable, "-P", "-m", __name__, prefix, "solve" if dependencies else "alone", *specs)
    except InstallError as error:
        raise InstallError(f"Could not install {', '.join(specs)} from conda-forge", error.reason) from None


async def _install(prefix: str, how: str, *specs: str) -> None:
    import rattler

    if how == "solve":
        records = await rattler.solve(["conda-forge"], list(specs), virtual_packages=rattler.VirtualPackage.detect())
    else:
        platforms = [rattler.Platform.current()]
        found = await rattler.Gateway().query(["conda-forge"], platforms, list(specs), recursive=False)
        records = [max((record for subdir in found for record in subdir), key=lambda record: record.build_number)]
    await rattler.install(records, target_prefix=prefix, show_progress=False)


# rattler's threads can crash an interpreter that is shutting down, so it gets a process that never does.
if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as failure:
        print(failure, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
