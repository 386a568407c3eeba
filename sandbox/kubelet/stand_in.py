"""The stand-in's main loop. Until the garden namespace exists, it only holds one idle watch."""

import logging
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from sandbox.core.kube import Kube, KubeError
from sandbox.core.web import LOOPBACK, Handler
from sandbox.kubelet.cache import GARDEN_NAMESPACE, Cache
from sandbox.kubelet.druid import Druid
from sandbox.kubelet.network import Network
from sandbox.kubelet.node import Node
from sandbox.kubelet.proxy import serve_proxy
from sandbox.kubelet.tokens import RESOURCE_MANAGER, issue_tokens
from sandbox.kubelet.workloads import Workloads

_TICK_SECONDS = 0.3
_GATHER_SECONDS = 0.05
_RETRY_SECONDS = 1

_log = logging.getLogger(__name__)


class StandIn:
    def __init__(self, directory: Path, bin_dir: Path, proxy_port: int, on_snapshot: Handler) -> None:
        self.proxy_url = f"http://{LOOPBACK}:{proxy_port}"
        self._directory = directory
        self._bin_dir = bin_dir
        self._on_snapshot = on_snapshot
        self._network: Network | None = None
        self._garden_exists = threading.Event()
        self._changed = threading.Event()
        self._stopping = threading.Event()
        self._working = threading.Lock()
        serve_proxy(proxy_port, self._route)

    def start(self, kube: Kube) -> None:
        for job in (self._follow_namespace, self._serve_gardens):
            threading.Thread(target=job, args=[kube], daemon=True).start()

    def stop(self) -> None:
        """Returns once every process that it started has ended."""
        self._stopping.set()
        with self._working:
            pass

    def _route(self, host: str, port: int) -> int | None:
        network = self._network
        return network.route(host, port) if network else None

    def _follow_namespace(self, kube: Kube) -> None:
        while not self._stopping.is_set():
            with suppress(KubeError):
                self._note_namespace(exists=kube.get(f"/api/v1/namespaces/{GARDEN_NAMESPACE}") is not None)
                for event in kube.watch(f"/api/v1/namespaces?fieldSelector=metadata.name={GARDEN_NAMESPACE}"):
                    if event["type"] != "ERROR":
                        self._note_namespace(exists=event["type"] != "DELETED")
            self._stopping.wait(_RETRY_SECONDS)

    def _note_namespace(self, *, exists: bool) -> None:
        if exists:
            self._garden_exists.set()
        else:
            self._garden_exists.clear()

    def _serve_gardens(self, kube: Kube) -> None:
        while self._garden_exists.wait() and not self._stopping.is_set():
            with self._working:
                self._serve_garden(kube)

    def _serve_garden(self, kube: Kube) -> None:
        pods = self._directory / "garden/pods"
        shutil.rmtree(pods, ignore_errors=True)
        pods.mkdir(parents=True, exist_ok=True)
        node = Node(
            kube=kube,
            cache=Cache(kube, self._changed.set),
            directory=pods,
            logs=self._directory / "logs",
            bin_dir=self._bin_dir,
            proxy_url=self.proxy_url,
        )
        workloads, druid = Workloads(node), Druid(node, self._directory / "garden/etcd", self._on_snapshot)
        self._network = network = Network(node.cache, workloads, druid)
        try:
            while self._garden_exists.is_set() and not self._stopping.wait(_GATHER_SECONDS):
                self._changed.clear()
                if node.cache.synced:
                    self._sync(node, workloads, druid, network)
                self._changed.wait(_TICK_SECONDS)
        finally:
            self._network = None
            node.cache.stop()
            workloads.stop()
            druid.stop()

    def _sync(self, node: Node, workloads: Workloads, druid: Druid, network: Network) -> None:
        try:
            workloads.sync()
            druid.sync(acting=workloads.ready_pod(GARDEN_NAMESPACE, "etcd-druid") is not None)
            with suppress(KubeError):
                network.sync()
            if manager := workloads.ready_pod(GARDEN_NAMESPACE, RESOURCE_MANAGER):
                issue_tokens(node, manager)
        except Exception:
            # An object that the stand-in cannot make sense of may yet be put right.
            _log.exception("The stand-in for the kubelet failed")
            self._stopping.wait(_RETRY_SECONDS)
