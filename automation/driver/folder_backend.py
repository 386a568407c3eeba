"""The folder backend. Using its files directly saves a process for each look; only the engine writes resources."""

import contextlib
import json
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from automation.driver.backend import Backend, BackendError
from automation.driver.results import LockHolder, StackLockedError
from automation.driver.state import State
from automation.driver.workspace import Workspaces
from stacks.errors import InputError, Problem
from stacks.naming import PROJECT

_SCHEME = "file://"
_REMOTE_SCHEMES = ("s3", "azblob", "gs", "postgres", "https", "http")


def open_backend(url: str, workspaces: Workspaces) -> Backend:
    scheme, has_scheme, _ = url.partition("://")
    if scheme in _REMOTE_SCHEMES:
        return Backend(url, workspaces)
    if has_scheme and scheme != "file":
        choices = ", ".join(f"{known}://" for known in ("file", *_REMOTE_SCHEMES))
        raise InputError(Problem(message=f"there is no state backend {scheme}://", fix=f"Use one of {choices}."))
    return FolderBackend(Path(url.removeprefix(_SCHEME).partition("?")[0]).expanduser().absolute(), workspaces)


class FolderBackend(Backend):
    def __init__(self, folder: Path, workspaces: Workspaces) -> None:
        super().__init__(f"{_SCHEME}{folder}", workspaces)
        self._folder = folder
        self._stacks = folder / ".pulumi/stacks" / PROJECT
        self._empty_stack: State | None = None
        self._creating = threading.Lock()

    def names(self) -> list[str]:
        with self._using_files():
            files = [path.name.removesuffix(".gz").removesuffix(".zst") for path in _listing(self._stacks)]
        return sorted({name.removesuffix(".json") for name in files if name.endswith(".json")})

    def read(self, stack: str) -> State | None:
        with self._using_files():
            if any((self._stacks / f"{stack}.json.{packing}").exists() for packing in ("gz", "zst")):
                return super().read(stack)
            try:
                stored = json.loads((self._stacks / f"{stack}.json").read_bytes())
                deployment = stored.pop("checkpoint").get("latest") or {}
            except FileNotFoundError:
                return None
            except (ValueError, KeyError, AttributeError):
                fix = f"Restore it from {stack}.json.bak, or remove it to have it rebuilt."
                raise BackendError(self.url, f"{self._stacks / stack}.json is damaged. {fix}") from None
        return State({**stored, "deployment": deployment})

    def create(self, stack: str) -> State:
        with self._using_files():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # `stack init` takes as long as a small update, mostly for a new salt, so later stacks copy the first one.
        with self._creating:
            if self._empty_stack:
                with contextlib.suppress(OSError):
                    self._write_new(stack, self._empty_stack)
                    return self._empty_stack
            created = super().create(stack)
            if "encryptionsalt" in created.stack_settings and not created.entries:
                self._empty_stack = created
            return created

    def remove(self, stack: str) -> None:
        super().remove(stack)
        for leftover in (self._locks(stack), self._history(stack)):
            with contextlib.suppress(OSError):
                leftover.rmdir()

    def check_unlocked(self, stack: str) -> None:
        with self._using_files():
            holders = [holder for path in _listing(self._locks(stack)) if (holder := _holder(path))]
        if holders:
            raise StackLockedError(stack, holders)

    def check_unlocked_if_cheap(self, stack: str) -> None:
        self.check_unlocked(stack)

    def clear_locks(self, stack: str, holders: Sequence[LockHolder]) -> None:
        names = {Path(holder.location.partition("?")[0]).name for holder in holders}
        with self._using_files():
            for path in _listing(self._locks(stack)):
                if path.name.removesuffix(".attrs") in names:
                    path.unlink(missing_ok=True)

    def prune_history(self, stack: str) -> None:
        with self._using_files():
            files = _listing(self._history(stack))
            # Each run leaves files named <stack>-<nanoseconds>.<what>.
            runs = {path: path.name.removeprefix(f"{stack}-").partition(".")[0] for path in files}
            kept = sorted(set(runs.values()))[-self._workspaces.settings.history_limit :]
            for path, run in runs.items():
                if run not in kept:
                    path.unlink(missing_ok=True)

    def _write_new(self, stack: str, state: State) -> None:
        """Fails where the folder has lost its layout, which only `stack init` makes."""
        checkpoint = {"stack": f"organization/{PROJECT}/{stack}", "latest": state.checkpoint["deployment"]}
        with tempfile.NamedTemporaryFile("w", dir=self._stacks, suffix=".tmp") as draft:
            json.dump({"version": state.checkpoint["version"], "checkpoint": checkpoint}, draft)
            draft.flush()
            # Unlike a rename, a link never replaces the state that someone else wrote meanwhile.
            os.link(draft.name, self._stacks / f"{stack}.json")

    def _variables(self) -> Mapping[str, str]:
        # The attribute files are written in place, so a kill can leave one that makes its state unreadable.
        return {"PULUMI_BACKEND_URL": f"{self.url}?metadata=skip"}

    def _locks(self, stack: str) -> Path:
        return self._folder / ".pulumi/locks/organization" / PROJECT / stack

    def _history(self, stack: str) -> Path:
        return self._folder / ".pulumi/history" / PROJECT / stack

    @contextlib.contextmanager
    def _using_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BackendError(self.url, f"{error.strerror}: {error.filename}") from None


def _listing(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []


def _holder(path: Path) -> LockHolder | None:
    if path.suffix == ".attrs":
        return None
    try:
        lock = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        # The engine was killed while it wrote its lock, or is writing it now; the file's age tells which.
        written = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
        return LockHolder(pid=0, user="unknown", host="unknown", since=written, location=str(path))
    since = datetime.fromisoformat(lock["timestamp"])
    return LockHolder(pid=lock["pid"], user=lock["username"], host=lock["hostname"], since=since, location=str(path))
