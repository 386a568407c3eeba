"""What runs in a container's place: the real binary, a simulated server, or nothing."""

import functools
import ssl
import time
from collections.abc import Mapping, Sequence
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path

from sandbox.core.kube import Object
from sandbox.core.processes import Server
from sandbox.core.web import LOOPBACK, Handler, WebServer
from sandbox.kubelet.volumes import NotReadyError

_PROBE_SECONDS = 2
_RESTART_SECONDS = 5


class Program:
    """This one runs nothing, and is ready at once."""

    def __init__(self, ports: Mapping[int, int] | None = None) -> None:
        self.ports = ports or {}
        """The local port for each container port."""

    def require_ready(self) -> None:
        pass

    def stop(self) -> None:
        pass


class RealProgram(Program):
    """Restarts when it exits. It is probed only until it is ready, since a loaded machine fails probes."""

    def __init__(
        self,
        command: Sequence[str],
        log: Path,
        ports: Mapping[int, int],
        probe: Object | None,
        variables: Mapping[str, str] | None = None,
        *,
        keeps_data: bool = False,
    ) -> None:
        super().__init__(ports)
        self._probe = probe
        self._keeps_data = keeps_data
        self._launch = functools.partial(Server, command, log, variables)
        self._start()

    def require_ready(self) -> None:
        name, log = self._server.name, self._server.log
        if not self._server.running:
            self._has_exited = True
            self._ready = False
            if time.monotonic() > self._started_at + _RESTART_SECONDS:
                self._start(after_exit=True)
        elif not self._ready:
            self._ready = self._probe is None or _passes(self._probe, self.ports[self._probe["port"]])
        if not self._ready:
            raise NotReadyError(f"{name} {'has exited' if self._has_exited else 'is starting'}; its log is {log}")

    def stop(self) -> None:
        if self._keeps_data:
            self._server.stop()
        else:
            self._server.kill()

    def _start(self, *, after_exit: bool = False) -> None:
        self._server = self._launch()
        self._started_at = time.monotonic()
        self._ready, self._has_exited = False, after_exit


class SimulatedProgram(Program):
    """Answers in the container's place, with the container's certificate."""

    def __init__(self, port: int, certificate: Path | str, key: Path | str, handler: Handler) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            tls.load_cert_chain(certificate, key)
        except OSError as error:
            raise NotReadyError(f"cannot load the certificate {certificate}: {error}") from error
        self._server = WebServer(tls=tls)
        self._server.start(handler)
        super().__init__({port: self._server.port})

    def stop(self) -> None:
        self._server.stop()


def _passes(probe: Object, port: int) -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=_PROBE_SECONDS)
    if probe.get("scheme") == "HTTPS":
        # Like the kubelet's, a probe checks no certificate.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection(LOOPBACK, port, timeout=_PROBE_SECONDS, context=tls)
    try:
        headers = {header["name"]: header["value"] for header in probe.get("httpHeaders", ())}
        connection.request("GET", probe["path"], headers=headers)
        return connection.getresponse().status < 400
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
