"""The sandbox's one long-lived process. `sandbox.lifecycle` starts and stops it."""

import argparse
import functools
import logging
import os
import secrets
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from sandbox.core import control
from sandbox.core.cloud import Cloud, World
from sandbox.core.control_plane import ControlPlane, own_kubeconfig
from sandbox.core.database import Database
from sandbox.core.description import Description
from sandbox.core.errors import SandboxError
from sandbox.core.processes import free_port
from sandbox.core.provider_server import serve_provider
from sandbox.core.web import WebServer
from sandbox.kubelet.backups import EtcdBackups
from sandbox.kubelet.node import proxy_variables
from sandbox.kubelet.stand_in import StandIn
from sandbox.registry import cloud_classes


class _Ports:
    """Gives each server the port that it had last time, so that stored addresses stay good."""

    def __init__(self, earlier: Description | None) -> None:
        self._earlier = earlier.ports if earlier else {}
        self.chosen: dict[str, int] = {}

    def choose(self, name: str) -> int:
        self.chosen[name] = free_port(self._earlier.get(name))
        return self.chosen[name]


def _start(directory: Path, bin_dir: Path | None, running: ExitStack) -> None:
    ports = _Ports(Description.read(directory))
    kubeconfig = str(own_kubeconfig(directory)) if bin_dir else None
    world = World(database=Database(directory / "clouds.sqlite"), kubeconfig=kubeconfig)
    clouds = _serve_clouds(world, ports.choose)
    variables = {name: value for cloud in clouds.values() for name, value in cloud.environment().items()}
    variables["PULUMI_DEBUG_PROVIDERS"] = _serve_providers(clouds, ports.choose, running)

    control_plane = None
    if bin_dir:
        stand_in = StandIn(directory, bin_dir, ports.choose("proxy"), clouds[EtcdBackups.name].handle)
        # Through the proxy the API server reaches a Garden's webhooks, and nothing beyond the sandbox.
        api_port, proxied = ports.choose("kube-apiserver"), proxy_variables(stand_in.proxy_url)
        control_plane = ControlPlane(directory, bin_dir, api_port, proxied)
        running.callback(control_plane.stop)
        control_plane.start()
        running.callback(stand_in.stop)
        stand_in.start(control_plane.kube)
        variables.update(KUBECONFIG=str(control_plane.user_kubeconfig), STACKWRIGHT_GARDEN_PROXY_URL=stand_in.proxy_url)

    token, server = secrets.token_hex(), WebServer()
    server.start(functools.partial(control.answer, control.Operations(world, clouds, control_plane), token))
    Description(
        control_url=server.url,
        token=token,
        ports=ports.chosen,
        urls={name: cloud.url for name, cloud in clouds.items()},
        variables=variables,
        kubeconfig=kubeconfig,
        bin_dir=str(bin_dir) if bin_dir else None,
    ).write(directory)


def _serve_clouds(world: World, port_for: Callable[[str], int]) -> dict[str, Cloud]:
    clouds = {}
    for name, cloud_class in cloud_classes().items():
        server = WebServer(port_for(name))
        clouds[name] = cloud_class(world, server.url)
        server.start(clouds[name].handle)
    return clouds


def _serve_providers(clouds: Mapping[str, Cloud], port_for: Callable[[str], int], running: ExitStack) -> str:
    attached = []
    for name, cloud in clouds.items():
        if cloud.pulumi_package:
            port = port_for(f"{name}-provider")
            running.callback(serve_provider(cloud, port).stop, None)
            attached.append(f"{cloud.pulumi_package}:{port}")
    return ",".join(attached)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("directory", type=Path)
    parser.add_argument("--bin-dir", type=Path)
    parser.add_argument("--parent", type=int, help="stop when this process is no longer the parent")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("sandbox").setLevel(logging.INFO)
    os.umask(0o077)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())

    with ExitStack() as running:
        try:
            _start(options.directory, options.bin_dir, running)
        except SandboxError as error:
            sys.exit(str(error))
        # A sandbox whose folder was deleted could never be asked to stop.
        while options.parent in (None, os.getppid()) and options.directory.exists():
            time.sleep(1)


if __name__ == "__main__":
    main()
