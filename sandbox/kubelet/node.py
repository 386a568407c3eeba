"""The machine that pods run on, and the choice of what runs for a container."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import yaml

from sandbox.core.kube import Kube, Object
from sandbox.core.processes import free_port
from sandbox.core.web import LOOPBACK
from sandbox.kubelet import webhooks
from sandbox.kubelet.cache import Cache
from sandbox.kubelet.gardener_api import GardenerApi
from sandbox.kubelet.programs import Program, RealProgram, SimulatedProgram
from sandbox.kubelet.volumes import Mounts, NotReadyError

# With the port that each has by default, and the flags that keep it on loopback.
_REAL_BINARIES = {
    "kube-apiserver": (6443, [f"--advertise-address={LOOPBACK}", "--endpoint-reconciler-type=none"]),
    "kube-controller-manager": (10257, []),
}


@dataclass(frozen=True, kw_only=True)
class Node:
    kube: Kube
    cache: Cache
    directory: Path
    logs: Path
    bin_dir: Path
    proxy_url: str
    gardener_api: GardenerApi = field(default_factory=GardenerApi)

    def run(self, workload_name: str, container: Object, mounts: Mounts) -> Program:
        program, *arguments = container.get("command") or [""]
        arguments = [mounts.local(argument) for argument in (*arguments, *container.get("args", ()))]
        if (binary := PurePosixPath(program).name) in _REAL_BINARIES:
            return self._run_real(workload_name, binary, arguments, container)
        if container["name"] == "gardener-apiserver":
            certificate, key = _flag(arguments, "tls-cert-file"), _flag(arguments, "tls-private-key-file")
            port = int(_flag(arguments, "secure-port") or 443)
            return SimulatedProgram(port, certificate, key, self.gardener_api.handle)
        if container["name"].startswith("gardener-") and (server := _webhook_server(_flag(arguments, "config"))):
            folder = Path(server["tls"]["serverCertDir"])
            return SimulatedProgram(server["port"], folder / "tls.crt", folder / "tls.key", webhooks.handle)
        return Program()

    def _run_real(self, workload_name: str, binary: str, arguments: Sequence[str], container: Object) -> Program:
        usual_port, loopback_flags = _REAL_BINARIES[binary]
        declared, local = int(_flag(arguments, "secure-port") or usual_port), free_port()
        probe = (container.get("readinessProbe") or container.get("livenessProbe") or {}).get("httpGet")
        if probe and container_port(container, probe["port"]) != declared:
            raise NotReadyError(f"the probe's port {probe['port']} is not the one that {binary} serves")
        # The last value of a flag counts.
        mapped = [*arguments, f"--secure-port={local}", f"--bind-address={LOOPBACK}", *loopback_flags]
        return RealProgram(
            [str(self.bin_dir / binary), *mapped],
            self.logs / f"{workload_name}.log",
            {declared: local},
            probe and {**probe, "port": declared},
            proxy_variables(self.proxy_url),
        )


def proxy_variables(proxy_url: str) -> dict[str, str]:
    """Sends all that a Go program dials, except on loopback, through the proxy."""
    return {"HTTPS_PROXY": proxy_url, "HTTP_PROXY": proxy_url}


def container_port(container: Object, port: int | str) -> int | None:
    if isinstance(port, int):
        return port
    return next((each["containerPort"] for each in container.get("ports", ()) if each.get("name") == port), None)


def _flag(arguments: Sequence[str], name: str) -> str:
    return next((each.partition("=")[2] for each in reversed(arguments) if each.startswith(f"--{name}=")), "")


def _webhook_server(config_file: str) -> Object | None:
    if not config_file:
        return None
    try:
        config = yaml.safe_load(Path(config_file).read_text())
    except (OSError, yaml.YAMLError) as error:
        raise NotReadyError(f"cannot read the configuration: {error}") from error
    server: Object | None = config.get("server", {}).get("webhooks")
    return server
