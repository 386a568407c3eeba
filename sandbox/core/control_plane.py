"""The sandbox's cluster: real etcd, kube-apiserver and kube-controller-manager, and no nodes."""

import base64
import json
import secrets
import threading
from collections.abc import Mapping
from pathlib import Path

from sandbox.core.certificates import new_private_key, new_serving_certificate
from sandbox.core.kube import Kube
from sandbox.core.processes import Server, free_port
from sandbox.core.web import LOOPBACK

BINARIES = ("etcd", "kube-apiserver", "kube-controller-manager")


def own_kubeconfig(directory: Path) -> Path:
    """The sandbox's own copy, which stays JSON."""
    return directory / "kubernetes/kubeconfig.json"


def etcd_flags(data: Path, client_url: str, peer_url: str) -> list[str]:
    """For a cluster of one member."""
    return [
        f"--data-dir={data}",
        f"--listen-client-urls={client_url}",
        f"--advertise-client-urls={client_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
        "--logger=zap",
        "--unsafe-no-fsync",
    ]


class ControlPlane:
    """Keys and data are kept in the folder, so the same cluster comes back at the next start."""

    def __init__(self, directory: Path, bin_dir: Path, port: int, variables: Mapping[str, str]) -> None:
        self.user_kubeconfig = directory / "kubeconfig"
        self._data = directory / "kubernetes"
        self.kubeconfig = own_kubeconfig(directory)
        self._logs = directory / "logs"
        self._bin_dir = bin_dir
        self._port = port
        self._variables = variables
        self._etcd_url = f"http://{LOOPBACK}:{free_port()}"
        self._lock = threading.Lock()
        self._servers: dict[str, Server] = {}
        self._write_credentials()
        self.kube = Kube.from_kubeconfig(self.kubeconfig)

    def start(self) -> None:
        self._run("etcd", etcd_flags(self._data / "etcd", self._etcd_url, f"http://{LOOPBACK}:{free_port()}"))
        self.start_api_server()

    def start_controllers(self) -> None:
        """Called once the CRDs are in: the garbage collector looks for new kinds only every 30 seconds."""
        if "kube-controller-manager" not in self._servers:
            self._run("kube-controller-manager", self._controller_manager_flags())

    def start_api_server(self) -> None:
        with self._lock:
            server = self._servers.get("kube-apiserver") or self._run("kube-apiserver", self._api_server_flags())
            server.wait_until(self.kube.is_ready)

    def stop_api_server(self) -> None:
        # It has no state of its own, and a graceful stop waits a minute for open watches.
        with self._lock:
            if server := self._servers.pop("kube-apiserver", None):
                server.kill()

    def stop(self) -> None:
        for name, server in reversed(list(self._servers.items())):
            if name == "etcd":
                server.stop()
            else:
                server.kill()

    def _run(self, name: str, flags: list[str]) -> Server:
        self._servers[name] = Server([self._bin_dir / name, *flags], self._logs / f"{name}.log", self._variables)
        return self._servers[name]

    def _api_server_flags(self) -> list[str]:
        return [
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            f"--tls-cert-file={self._data / 'server.crt'}",
            f"--tls-private-key-file={self._data / 'server.key'}",
            f"--token-auth-file={self._data / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._data / 'service-accounts.key'}",
            f"--service-account-signing-key-file={self._data / 'service-accounts.key'}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--allow-privileged",
            "--profiling=false",
        ]

    def _controller_manager_flags(self) -> list[str]:
        return [
            f"--kubeconfig={self.kubeconfig}",
            "--controllers=garbagecollector,namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation",
            f"--service-account-private-key-file={self._data / 'service-accounts.key'}",
            f"--root-ca-file={self._data / 'ca.crt'}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]

    def _write_credentials(self) -> None:
        self._data.mkdir(mode=0o700, exist_ok=True)
        tokens = self._data / "tokens.csv"
        if not tokens.exists():
            serving = new_serving_certificate()
            (self._data / "ca.crt").write_bytes(serving.authority)
            (self._data / "server.crt").write_bytes(serving.certificate)
            (self._data / "server.key").write_bytes(serving.key)
            (self._data / "service-accounts.key").write_bytes(new_private_key())
            tokens.write_text(f"{secrets.token_hex()},admin,admin,system:masters\n")
        cluster = {
            "server": f"https://{LOOPBACK}:{self._port}",
            "certificate-authority-data": base64.b64encode((self._data / "ca.crt").read_bytes()).decode(),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": tokens.read_text().partition(",")[0]}}],
        }
        # The user's copy is theirs to edit: `kubectl config` rewrites it as YAML.
        for path in (self.kubeconfig, self.user_kubeconfig):
            path.write_text(json.dumps(config, indent=2))
