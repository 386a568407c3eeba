"""Ending everything that a worker started. Plugins leave its process group, but not its session."""

import contextlib
import os
import signal

import psutil


def kill_session(session: int) -> None:
    """Kills every process of the session but the caller, and any that they start meanwhile."""
    spared = {os.getpid()}
    while members := [pid for pid in psutil.pids() if pid not in spared and _session_of(pid) == session]:
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        spared.update(members)


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None
