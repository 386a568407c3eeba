"""Starts and stops the sandbox that lives in a folder."""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from sandbox.client import Sandbox
from sandbox.core.errors import SandboxError
from sandbox.core.processes import START_SECONDS, log_tail

# Every process of a sandbox inherits this variable, which tells it from a stranger that was given its number.
_MEMBER_OF = "STACKWRIGHT_SANDBOX_MEMBER_OF"
_INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
_STOP_SECONDS = 20


def start(
    directory: Path,
    *,
    bin_dir: Path | None = None,
    plugins_dir: Path | None = None,
    crds: Sequence[Mapping[str, Any]] = (),
    stop_with_caller: bool = False,
) -> Sandbox:
    """Starts the sandbox unless it is running. Without `bin_dir` it has clouds and no cluster."""
    directory = directory.resolve()
    _prepare(directory, plugins_dir)
    with _one_at_a_time(directory):
        if sandbox := _running(directory):
            sandbox.install(crds)
            return sandbox
        _end_processes(directory)
        try:
            sandbox = _wait_until_running(directory, _spawn(directory, bin_dir, stop_with_caller))
            sandbox.install(crds)
        except BaseException:
            _end_processes(directory)
            raise
        return sandbox


def stop(directory: Path) -> bool:
    """Ends every process of the sandbox, and says whether there was one. The folder stays."""
    directory = directory.resolve()
    if not _pid_file(directory).exists():
        return False
    with _one_at_a_time(directory):
        return _end_processes(directory)


def processes(directory: Path) -> list[psutil.Process]:
    """The sandbox's live processes, also after its main one was killed."""
    directory = directory.resolve()
    try:
        session = int(_pid_file(directory).read_text())
    except (FileNotFoundError, ValueError):
        return []
    members = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == session and process.environ().get(_MEMBER_OF) == str(directory):
                members.append(process)
    return members


def _prepare(directory: Path, plugins_dir: Path | None) -> None:
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("logs", "state", "pulumi-home"):
            (directory / name).mkdir(exist_ok=True)
        plugins = directory / "pulumi-home/plugins"
        if plugins_dir:
            plugins.unlink(missing_ok=True)
            plugins.symlink_to(plugins_dir, target_is_directory=True)
    except OSError as error:
        raise SandboxError(f"Cannot keep a sandbox in {directory}: {error.strerror}.") from error


@contextmanager
def _one_at_a_time(directory: Path) -> Iterator[None]:
    with (directory / "sandbox.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _pid_file(directory: Path) -> Path:
    return directory / "sandbox.pid"


def _log_file(directory: Path) -> Path:
    return directory / "logs/sandbox.log"


def _spawn(directory: Path, bin_dir: Path | None, stop_with_caller: bool) -> subprocess.Popen[bytes]:
    # -P keeps a folder of the user's that is named like one of our packages off the import path.
    command = [sys.executable, "-P", "-m", "sandbox.daemon", str(directory)]
    if bin_dir:
        command.append(f"--bin-dir={bin_dir}")
    if stop_with_caller:
        command.append(f"--parent={os.getpid()}")
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {_MEMBER_OF: str(directory)}
    with _log_file(directory).open("wb") as log:
        daemon = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=variables, start_new_session=True
        )
    _pid_file(directory).write_text(str(daemon.pid))
    return daemon


def _running(directory: Path) -> Sandbox | None:
    if not processes(directory):
        return None
    with suppress(SandboxError):
        return Sandbox.connect(directory)
    return None


def _wait_until_running(directory: Path, daemon: subprocess.Popen[bytes]) -> Sandbox:
    deadline = time.monotonic() + START_SECONDS
    while daemon.poll() is None and time.monotonic() < deadline:
        with suppress(SandboxError):
            return Sandbox.connect(directory)
        time.sleep(0.1)
    log = _log_file(directory)
    raise SandboxError(f"The sandbox did not start. The end of {log}:\n{log_tail(log)}")


def _end_processes(directory: Path) -> bool:
    members = processes(directory)
    # The main process stops the servers in order. What it leaves, or left by dying, is killed.
    for process in members:
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == process.pid:
                process.terminate()
                _wait_until_gone([process])
    while left := processes(directory):
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        _wait_until_gone(left)
    _pid_file(directory).unlink(missing_ok=True)
    return bool(members)


def _wait_until_gone(members: Sequence[psutil.Process]) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while any(map(_is_alive, members)) and time.monotonic() < deadline:
        time.sleep(0.05)
    psutil.wait_procs(members, timeout=0)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
