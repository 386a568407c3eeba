"""The servers that the sandbox runs, and their ports."""

import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sandbox.core.errors import SandboxError
from sandbox.core.web import LOOPBACK

START_SECONDS = 180

# Below the range that the kernel gives to outgoing connections, so a port stays free while its server is down.
_PORTS = range(15000, 32000)
_STOP_SECONDS = 5
_LOG_TAIL_LINES = 15
# The servers are Go programs, and start much sooner if they collect garbage less often.
_GO_COLLECTOR = {"GOGC": "400", "GOMEMLIMIT": "1536MiB"}

_handed_out: set[int] = set()


def free_port(preferred: int | None = None) -> int:
    for port in [*filter(None, [preferred]), *random.SystemRandom().sample(_PORTS, 200)]:
        with socket.socket() as probe, suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((LOOPBACK, port))
            if port not in _handed_out:
                _handed_out.add(port)
                return port
    raise SandboxError("There is no free port on loopback.")


def log_tail(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-_LOG_TAIL_LINES:])


class Server:
    """A child process that writes to a log file. It starts when it is made."""

    def __init__(self, command: Sequence[str | Path], log: Path, variables: Mapping[str, str] | None = None) -> None:
        self.name = Path(command[0]).name
        self.log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **_GO_COLLECTOR, **(variables or {})},
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if not self.running or time.monotonic() > deadline:
                raise SandboxError(f"{self.name} did not start. The end of {self.log}:\n{log_tail(self.log)}")
            time.sleep(0.1)

    def stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
