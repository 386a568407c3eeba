"""Tells which workers still have machines of another version."""

from collections.abc import Mapping

from pydantic import SecretStr

from components.topology.args import Role, Slot
from stacks.errors import StackwrightError
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document
from stacks.manifests.secrets import secret_value
from stacks.topology.api import WorkerKind, owned_labels
from stacks.topology.inputs.blueprint import Blueprint


def version_of(worker: Document) -> str:
    return str(worker.get("spec", "template", "spec", "version", default=""))


def upgrading_deployments(cluster: Cluster, blueprint: Blueprint, workers: Mapping[Slot, Document]) -> set[Slot]:
    source = blueprint.source
    if not any(slot.role is Role.DEPLOYMENT for slot in workers):
        return set()
    upgrading = set()
    for machine in cluster.list(blueprint.api.api_version, "Machine", source.namespace, owned_labels(source.name)):
        slot = Slot(Role.DEPLOYMENT, machine.labels.get(WorkerKind.DEPLOYMENT.label, ""))
        versions = {machine.get("spec", "version")}
        if blueprint.upgrades_in_steps and (kubelet := machine.get("status", "nodeInfo", "kubeletVersion")):
            versions.add(kubelet)
        if slot in workers and versions != {version_of(workers[slot])}:
            upgrading.add(slot)
    return upgrading


def upgrading_pools(cluster: Cluster, blueprint: Blueprint, workers: Mapping[Slot, Document]) -> set[Slot]:
    """A pool has no Machines to ask, so its Nodes are read in the workload cluster."""
    nodes = {
        slot: [ref.get("name") for ref in pool.get("status", "nodeRefs", default=[])]
        for slot, pool in workers.items()
        if slot.role is Role.POOL
    }
    if not any(nodes.values()):
        return set()
    kubelets = kubelet_versions(cluster, blueprint.source.name, blueprint.source.namespace)
    return {
        slot
        for slot, names in nodes.items()
        if any(kubelets[name] != version_of(workers[slot]) for name in names if name in kubelets)
    }


def kubelet_versions(management: Cluster, name: str, namespace: str) -> dict[str, str]:
    from stacks.kubernetes.client import KubernetesCluster

    secret = management.get("v1", "Secret", f"{name}-kubeconfig", namespace)
    kubeconfig = secret_value(secret, "value") if secret else None
    if not isinstance(kubeconfig, SecretStr):
        raise StackwrightError(f"There is no Secret {namespace}/{name}-kubeconfig with a value.", code="NoKubeconfig")
    with KubernetesCluster.from_kubeconfig(kubeconfig.get_secret_value(), timeout_seconds=10) as workload:
        return {node.name: node.get("status", "nodeInfo", "kubeletVersion") for node in workload.list("v1", "Node")}
