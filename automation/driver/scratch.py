"""Temporary folders, and the removal of those that a killed driver left."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "stackwright-driver-"


class Scratch:
    """One private folder, locked for as long as its driver lives."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: tuple[Path, int] | None = None

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._root(), ignore_cleanup_errors=True) as name:
            yield Path(name)

    def close(self) -> None:
        with self._lock:
            if self._held:
                shutil.rmtree(self._held[0], ignore_errors=True)
                os.close(self._held[1])
                self._held = None

    def _root(self) -> Path:
        with self._lock:
            if self._held is None:
                _remove_abandoned()
                # It gets the name that others sweep only once it is locked.
                new = Path(tempfile.mkdtemp())
                descriptor = _lock(new)
                self._held = new.rename(new.with_name(_PREFIX + new.name)), descriptor
            return self._held[0]


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            descriptor = _lock(folder)
            shutil.rmtree(folder, ignore_errors=True)
            os.close(descriptor)
