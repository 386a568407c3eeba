"""Issues tokens of the virtual cluster, as its gardener-resource-manager would."""

import base64
import logging
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import yaml

from sandbox.core.kube import Kube, KubeError, Object
from sandbox.kubelet.node import Node
from sandbox.kubelet.pods import Pod

RESOURCE_MANAGER = "virtual-garden-gardener-resource-manager"

_LABELS = {"resources.gardener.cloud/purpose": "token-requestor", "resources.gardener.cloud/class": "shoot"}
_ANNOTATION = "serviceaccount.resources.gardener.cloud"
_RENEW_AT = f"{_ANNOTATION}/token-renew-timestamp"
_LIFETIME = timedelta(hours=12)
_RENEW_AFTER = 0.8

_log = logging.getLogger(__name__)


def issue_tokens(node: Node, manager: Pod) -> None:
    """Acts with the kubeconfig that the manager has mounted."""
    due = [secret for secret in node.cache.secrets.all() if _is_due(secret, manager.namespace)]
    if not due:
        return
    with _connect(node, manager.volumes["kubeconfig"]["kubeconfig"]) as virtual:
        for secret in due:
            try:
                node.cache.secrets.patch(secret, _with_token(secret, _request_token(virtual, secret)))
            except KubeError as error:
                _log.info("No token yet for %s: %s", secret["metadata"]["name"], error)


def _is_due(secret: Object, namespace: str) -> bool:
    metadata = secret["metadata"]
    if metadata["namespace"] != namespace or not _LABELS.items() <= metadata.get("labels", {}).items():
        return False
    renew_at = metadata.get("annotations", {}).get(_RENEW_AT)
    return renew_at is None or datetime.fromisoformat(renew_at) <= datetime.now(UTC)


@contextmanager
def _connect(node: Node, kubeconfig: bytes) -> Iterator[Kube]:
    config = yaml.safe_load(kubeconfig)
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    with tempfile.NamedTemporaryFile(dir=node.directory) as chain:
        chain.write(b"\n".join(base64.b64decode(user[key]) for key in ("client-certificate-data", "client-key-data")))
        chain.flush()
        tls.load_cert_chain(chain.name)
    with closing(Kube(cluster["server"], tls, proxy=node.proxy_url)) as virtual:
        yield virtual


def _request_token(virtual: Kube, secret: Object) -> str:
    annotations = secret["metadata"]["annotations"]
    name = annotations[f"{_ANNOTATION}/name"]
    accounts = f"/api/v1/namespaces/{annotations[f'{_ANNOTATION}/namespace']}/serviceaccounts"
    try:
        virtual.request("POST", accounts, {"metadata": {"name": name}, "automountServiceAccountToken": False})
    except KubeError as error:
        if error.status != httpx.codes.CONFLICT:
            raise
    request = {"spec": {"audiences": ["gardener"], "expirationSeconds": int(_LIFETIME.total_seconds())}}
    return str(virtual.request("POST", f"{accounts}/{name}/token", request)["status"]["token"])


def _with_token(secret: Object, token: str) -> Object:
    key, value = "token", token
    if embedded := (secret.get("data") or {}).get("kubeconfig"):
        config = yaml.safe_load(base64.b64decode(embedded))
        config["users"][0]["user"] = {**(config["users"][0].get("user") or {}), "token": token}
        key, value = "kubeconfig", yaml.safe_dump(config)
    renew_at = datetime.now(UTC) + _LIFETIME * _RENEW_AFTER
    return {
        "metadata": {"annotations": {_RENEW_AT: f"{renew_at:%Y-%m-%dT%H:%M:%SZ}"}},
        "data": {key: base64.b64encode(value.encode()).decode()},
    }
