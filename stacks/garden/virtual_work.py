"""The calls to the virtual cluster and to etcd's sidecar that a rotation makes."""

import ssl
from collections.abc import Iterator

import httpx

from components.garden import names
from stacks.errors import Remedy, StackwrightError
from stacks.garden.effects import REWRITE_LABEL
from stacks.garden.observation import SEEDS_PATH, list_seeds
from stacks.garden.settings import GardenSettings
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.manifests.document import Document

_PAGE_SIZE = "250"
_SNAPSHOT_SECONDS = 600


def annotate_seeds(virtual: Cluster, operation: str) -> None:
    for seed in list_seeds(virtual):
        carried = seed.annotations.get(names.OPERATION_ANNOTATION)
        if carried not in (None, operation):
            message = f"Seed {seed.name} carries the operation {carried}, which must finish before {operation}."
            raise StackwrightError(message, remedy=Remedy.WAIT, code="SeedBusy")
        if carried is None:
            patch = {"metadata": {"annotations": {names.OPERATION_ANNOTATION: operation}}}
            virtual.request("PATCH", f"{SEEDS_PATH}/{seed.name}", body=patch)


def relabel(virtual: Cluster, resource: str, key_name: str | None) -> None:
    """Gives every object the label, or takes it away. Any failure is raised: a skipped object would be lost."""
    plural, _, group = resource.partition(".")
    prefix = _served_at(virtual, group, plural)
    if prefix is None:
        return
    for item in _items(virtual, f"{prefix}/{plural}"):
        if item.labels.get(REWRITE_LABEL) == key_name:
            continue
        scope = f"{prefix}/namespaces/{item.namespace}" if item.namespace else prefix
        try:
            virtual.request(
                "PATCH", f"{scope}/{plural}/{item.name}", body={"metadata": {"labels": {REWRITE_LABEL: key_name}}}
            )
        except ClusterError as error:
            if error.status != 404:
                where = "/".join(filter(None, (item.namespace, item.name)))
                raise StackwrightError(f"Cannot rewrite {resource} {where}: {error}", code="RewriteFailed") from None


def _served_at(virtual: Cluster, group: str, plural: str) -> str | None:
    """The path of an API version that serves the resource. None for a CRD that is not installed."""
    prefixes = ["/api/v1"]
    if group:
        try:
            prefixes = [
                f"/apis/{each['groupVersion']}" for each in virtual.request("GET", f"/apis/{group}")["versions"]
            ]
        except ClusterError as error:
            # Gardener's own groups are only ever missing for a while, and their objects are still in etcd.
            if error.status != 404 or group in names.GARDENER_GROUPS:
                raise
            return None
    for prefix in prefixes:
        if any(each["name"] == plural for each in virtual.request("GET", prefix)["resources"]):
            return prefix
    return None


def _items(virtual: Cluster, path: str) -> Iterator[Document]:
    params = {"limit": _PAGE_SIZE}
    while True:
        page = virtual.request("GET", path, params=params)
        yield from map(Document, page.get("items") or ())
        if not (token := page["metadata"].get("continue")):
            return
        params["continue"] = token


def snapshot_etcd(runtime: Cluster, ca_bundle: bytes, settings: GardenSettings) -> None:
    service, port = f"{names.etcd_name('main')}-client", names.ETCD_BACKUP_PORT
    try:
        if settings.in_cluster or settings.proxy_url:
            trust = ssl.create_default_context(cadata=ca_bundle.decode())
            with httpx.Client(
                verify=trust, proxy=settings.proxy_url, trust_env=False, timeout=_SNAPSHOT_SECONDS
            ) as client:
                url = f"https://{service}.{names.NAMESPACE}:{port}/snapshot/full"
                client.get(url, params={"final": "true"}).raise_for_status()
        else:
            # From outside, the only way to a Service is through the runtime cluster's API server.
            path = f"/api/v1/namespaces/{names.NAMESPACE}/services/https:{service}:{port}/proxy/snapshot/full"
            runtime.request("GET", path, params={"final": "true"})
    except (httpx.HTTPError, ClusterError) as error:
        reason = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise StackwrightError(f"The snapshot of the main etcd failed: {reason}", code="SnapshotFailed") from None
