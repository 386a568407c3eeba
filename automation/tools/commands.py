"""Running the programs that install other programs."""

import os
import subprocess
from pathlib import Path

from stacks.errors import StackwrightError

_LINES_OF_CONTEXT = 15


class InstallError(StackwrightError):
    def __init__(self, what: str, reason: str = "") -> None:
        super().__init__(f"{what}: {reason}" if reason else what, code="ToolInstallFailed")
        self.reason = reason


def run(*command: str | Path, cwd: Path | None = None, **variables: str) -> str:
    """The command's output. The variables are added to the caller's."""
    try:
        done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)
    except OSError as error:
        raise InstallError(f"Cannot run {command[0]}", str(error.strerror)) from None
    if done.returncode:
        reason = "\n".join(done.stderr.strip().splitlines()[-_LINES_OF_CONTEXT:])
        raise InstallError(f"`{Path(command[0]).name} {command[1]}` failed", reason)
    return done.stdout.strip()
