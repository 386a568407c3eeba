"""Where the installed binaries are."""

import os
from dataclasses import dataclass
from pathlib import Path

from stacks.errors import Remedy, StackwrightError


@dataclass(frozen=True)
class Toolchain:
    """The cache folder that `stackwright tools install` fills."""

    root: Path

    @classmethod
    def default(cls) -> "Toolchain":
        cache_home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        return cls(Path(os.environ.get("STACKWRIGHT_TOOLS_DIR") or Path(cache_home) / "stackwright").absolute())

    @property
    def bin_dir(self) -> Path:
        """Links to the current version of every binary."""
        return self.root / "bin"

    @property
    def pulumi_home(self) -> Path:
        """A `PULUMI_HOME` that holds the pinned plugins."""
        return self.root / "pulumi-home"

    def binary(self, name: str) -> Path:
        path = self.bin_dir / name
        if not path.exists():
            raise StackwrightError(
                f"{name} is not installed in {self.root}. Run `stackwright tools install`.",
                remedy=Remedy.PERSON,
                code="ToolMissing",
            )
        return path
