"""Whether a lock's holder is gone. Only proof counts: a person's `pulumi up` may be the holder."""

import socket
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import psutil

from automation.driver.results import LockHolder

HolderJudge = Callable[[LockHolder], bool]
"""Says whether a holder on another host is certainly gone."""

_LONGEST_LOCK_WRITE = timedelta(seconds=10)


def is_gone(holder: LockHolder, elsewhere: HolderJudge) -> bool:
    if holder.pid == 0:
        return datetime.now(UTC) - holder.since > _LONGEST_LOCK_WRITE
    if holder.host != socket.gethostname():
        return elsewhere(holder)
    try:
        process = psutil.Process(holder.pid)
        # After a restart, and above all in a container, the number may belong to some other program.
        return process.status() == psutil.STATUS_ZOMBIE or "pulumi" not in process.name()
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
