"""Whether the Garden's workloads are rolled out, read from their status."""

import json
from collections.abc import Iterable, Mapping

from components.garden import names
from stacks.manifests.document import Document, ObjectRef
from stacks.manifests.lookup import Lookup

Workloads = Mapping[ObjectRef, Document]

_NAMESPACES = (names.NAMESPACE, names.ISTIO_NAMESPACE, names.GATEWAY_NAMESPACE)


def deployment(name: str, namespace: str = names.NAMESPACE) -> ObjectRef:
    return ObjectRef("apps", "Deployment", namespace, name)


def etcd(role: str) -> ObjectRef:
    return ObjectRef("druid.gardener.cloud", "Etcd", names.NAMESPACE, names.etcd_name(role))


RUNTIME_ESSENTIALS = (
    deployment(names.RESOURCE_MANAGER),
    deployment(names.ETCD_DRUID),
    deployment(names.ISTIOD, names.ISTIO_NAMESPACE),
    deployment(names.GATEWAY, names.GATEWAY_NAMESPACE),
)
VIRTUAL_ESSENTIALS = (
    *map(etcd, names.ETCD_ROLES),
    deployment(names.KUBE_APISERVER),
    deployment(names.VIRTUAL_RESOURCE_MANAGER),
    deployment(names.KUBE_CONTROLLER_MANAGER),
    deployment(names.GARDENER_APISERVER),
    deployment(names.ADMISSION_CONTROLLER),
    deployment(names.CONTROLLER_MANAGER),
    deployment(names.SCHEDULER),
)
ESSENTIALS = (*RUNTIME_ESSENTIALS, *VIRTUAL_ESSENTIALS)
"""The workloads that a run waits for. The others count only towards the health conditions."""
INGRESS = (deployment("nginx-ingress-controller"), deployment("nginx-ingress-k8s-backend"))
VPA = tuple(deployment(f"vpa-{part}") for part in ("admission-controller", "recommender", "updater"))
HVPA = (deployment("hvpa-controller"),)
OBSERVABILITY = (
    *map(deployment, ("fluent-operator", "prometheus-operator", "kube-state-metrics", "gardener-metrics-exporter")),
    deployment("plutono"),
    ObjectRef("apps", "StatefulSet", names.NAMESPACE, "vali"),
)


def read_workloads(cluster: Lookup) -> dict[ObjectRef, Document]:
    found = [
        *(each for namespace in _NAMESPACES for each in cluster.list("apps/v1", "Deployment", namespace)),
        *cluster.list("apps/v1", "StatefulSet", names.NAMESPACE),
        *cluster.list(names.ETCD_API_VERSION, "Etcd", names.NAMESPACE),
    ]
    return {workload.ref: workload for workload in found}


def troubles(workloads: Workloads, wanted: Iterable[ObjectRef] = ESSENTIALS) -> list[str]:
    """One line for each wanted workload that is missing or not fully rolled out."""
    reasons = {ref: _trouble(workloads[ref]) if ref in workloads else "is missing" for ref in wanted}
    return [f"{ref} {reason}" for ref, reason in reasons.items() if reason]


def mounts(workload: Document, secret: str) -> bool:
    return json.dumps(secret) in json.dumps(workload.get("spec"))


def _trouble(workload: Document) -> str | None:
    if workload.get("metadata", "deletionTimestamp"):
        return "is being deleted"
    if workload.get("status", "observedGeneration", default=0) < workload.get("metadata", "generation", default=0):
        return "has a change that its controller has not taken up"
    if workload.kind == "Etcd":
        if error := workload.get("status", "lastError"):
            return f"reports an error: {error}"
        return None if workload.get("status", "ready") else "is not ready"
    wanted = workload.get("spec", "replicas", default=1)
    total, updated, available = (
        workload.get("status", field, default=0) for field in ("replicas", "updatedReplicas", "availableReplicas")
    )
    if available < max(wanted, 1):
        return f"is not ready: {available} of {max(wanted, 1)} replicas are available"
    return "is still rolling out" if updated < total else None
