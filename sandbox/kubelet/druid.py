"""Runs one real etcd member for each Etcd object, as etcd-druid would."""

import shutil
from contextlib import suppress
from pathlib import Path

from sandbox.core.control_plane import etcd_flags
from sandbox.core.kube import KubeError, Object
from sandbox.core.processes import free_port
from sandbox.core.web import LOOPBACK, Handler
from sandbox.kubelet.cache import Key, key_of
from sandbox.kubelet.node import Node
from sandbox.kubelet.programs import Program, RealProgram, SimulatedProgram
from sandbox.kubelet.volumes import Files, NotReadyError, secret_files

_FINALIZER = "druid.gardener.cloud/etcd-druid"
_OPERATION = "gardener.cloud/operation"
_HEALTH_PORT = 2381


class _Member:
    def __init__(self, node: Node, etcd: Object, directory: Path, on_snapshot: Handler) -> None:
        self.key = key_of(etcd)
        self.directory = directory
        self.programs: list[Program] = []
        self.ready = False
        self._node = node
        self._on_snapshot = on_snapshot
        self._files: Files = {}

    def run(self, spec: Object) -> None:
        """Starts the member, or starts it again if its certificates have changed."""
        files = self._tls_files("etcd", spec["etcd"].get("clientUrlTls"))
        files |= self._tls_files("backup", spec["backup"].get("tls"))
        if files == self._files:
            return
        self.stop()
        self.directory.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (self.directory / name).write_bytes(content)
        certificate, key = self.directory / "backup.crt", self.directory / "backup.key"
        sidecar = SimulatedProgram(spec["backup"].get("port", 8080), certificate, key, self._on_snapshot)
        self.programs = [sidecar, self._start_etcd(spec["etcd"].get("clientPort", 2379))]
        self._files = files

    def check(self) -> None:
        try:
            for program in self.programs:
                program.require_ready()
            self.ready = bool(self.programs)
        except NotReadyError:
            self.ready = False

    def stop(self) -> None:
        stopping, self.programs, self.ready, self._files = self.programs, [], False, {}
        for program in stopping:
            program.stop()

    def _tls_files(self, prefix: str, tls: Object | None) -> Files:
        if tls is None:
            raise NotReadyError("the sandbox runs etcd and its backup sidecar only with TLS")
        authority, server = tls["tlsCASecretRef"], tls["serverTLSSecretRef"]
        sources = {
            f"{prefix}-ca.crt": (authority["name"], authority.get("dataKey", "ca.crt")),
            f"{prefix}.crt": (server["name"], "tls.crt"),
            f"{prefix}.key": (server["name"], "tls.key"),
        }
        cache, namespace = self._node.cache, self.key[0]
        return {file: secret_files(cache, namespace, name).get(key, b"") for file, (name, key) in sources.items()}

    def _start_etcd(self, client_port: int) -> Program:
        ports = {client_port: free_port(), _HEALTH_PORT: free_port()}
        client_url, peer_url = f"https://{LOOPBACK}:{ports[client_port]}", f"http://{LOOPBACK}:{free_port()}"
        command = [
            str(self._node.bin_dir / "etcd"),
            *etcd_flags(self.directory / "data", client_url, peer_url),
            f"--listen-metrics-urls=http://{LOOPBACK}:{ports[_HEALTH_PORT]}",
            f"--cert-file={self.directory / 'etcd.crt'}",
            f"--key-file={self.directory / 'etcd.key'}",
            f"--trusted-ca-file={self.directory / 'etcd-ca.crt'}",
            "--client-cert-auth",
        ]
        probe = {"path": "/health", "port": _HEALTH_PORT}
        return RealProgram(command, self._node.logs / f"{self.key[1]}.log", ports, probe, keeps_data=True)


class Druid:
    """Data is kept by the object's UID: it outlasts restarts, and goes with the object."""

    def __init__(self, node: Node, directory: Path, on_snapshot: Handler) -> None:
        self._node = node
        self._directory = directory
        self._on_snapshot = on_snapshot
        self._members: dict[str, _Member] = {}

    def local_port(self, service: Key, port: int) -> int | None:
        for member in list(self._members.values()):
            if member.ready and service == (member.key[0], f"{member.key[1]}-client"):
                return next((program.ports[port] for program in member.programs if port in program.ports), None)
        return None

    def sync(self, *, acting: bool) -> None:
        """Without its own Deployment druid acts on nothing, but the members run on."""
        etcds = {etcd["metadata"]["uid"]: etcd for etcd in self._node.cache.etcds.all()}
        for uid in self._members.keys() - etcds.keys():
            self._remove(uid)
        for member in self._members.values():
            member.check()
        for uid, etcd in etcds.items() if acting else ():
            with suppress(KubeError):
                self._act_on(uid, etcd)

    def stop(self) -> None:
        for member in self._members.values():
            member.stop()

    def _act_on(self, uid: str, etcd: Object) -> None:
        etcds, metadata = self._node.cache.etcds, etcd["metadata"]
        finalizers = metadata.get("finalizers", [])
        if "deletionTimestamp" in metadata:
            self._remove(uid)
            if _FINALIZER in finalizers:
                etcds.patch(etcd, {"metadata": {"finalizers": [name for name in finalizers if name != _FINALIZER]}})
        elif _FINALIZER not in finalizers:
            etcds.patch(etcd, {"metadata": {"finalizers": [*finalizers, _FINALIZER]}})
        elif _OPERATION in metadata.get("annotations", {}):
            etcds.patch(etcd, {"metadata": {"annotations": {_OPERATION: None}}})
        else:
            etcds.write_status(etcd, self._run(uid, etcd))

    def _run(self, uid: str, etcd: Object) -> Object:
        if uid not in self._members:
            self._members[uid] = _Member(self._node, etcd, self._directory / uid, self._on_snapshot)
        member, problem = self._members[uid], None
        try:
            member.run(etcd["spec"])
        except NotReadyError as reason:
            problem = str(reason)
        ready = member.ready and not problem
        return {
            "observedGeneration": etcd["metadata"]["generation"],
            "ready": ready,
            "readyReplicas": etcd["spec"].get("replicas", 1) if ready else 0,
            "lastError": problem,
        }

    def _remove(self, uid: str) -> None:
        if member := self._members.pop(uid, None):
            member.stop()
        shutil.rmtree(self._directory / uid, ignore_errors=True)
