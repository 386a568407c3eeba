"""Installing a folder so that it is either whole or absent, also with several installers at once."""

import fcntl
import shutil
from collections.abc import Callable
from pathlib import Path

_COMPLETE = ".complete"


def is_installed(folder: Path) -> bool:
    return (folder / _COMPLETE).exists()


def install_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Has `fill` fill the empty folder, unless an earlier call finished. Conda prefixes cannot be moved into place."""
    if is_installed(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.installing").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_installed(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                fill(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            (folder / _COMPLETE).touch()
    return folder
