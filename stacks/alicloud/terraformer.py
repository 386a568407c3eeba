"""The objects that upstream's terraformer keeps beside an Infrastructure."""

from datetime import timedelta

from stacks.alicloud.upstream_state import terraform_config_map_name
from stacks.errors import Remedy, StackwrightError
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document

_FINALIZER = "gardener.cloud/terraformer"


def wait_for_terraformer(cluster: Cluster, infrastructure: Document) -> None:
    """Raises while one of its pods runs, since that may still change both the cloud and the state."""
    namespace = infrastructure.namespace
    if cluster.get("v1", "ConfigMap", terraform_config_map_name(infrastructure), namespace) is None:
        return
    labels = {"terraformer.gardener.cloud/name": infrastructure.name, "terraformer.gardener.cloud/purpose": "infra"}
    for pod in cluster.list("v1", "Pod", namespace, labels):
        if pod.get("status", "phase") not in ("Succeeded", "Failed"):
            raise StackwrightError(
                f"Waiting for terraformer's Pod {namespace}/{pod.name} to finish.",
                remedy=Remedy.WAIT,
                code="TerraformerRunning",
                retry_after=timedelta(seconds=5),
            )


def remove_terraformer_objects(cluster: Cluster, infrastructure: Document) -> None:
    """Their finalizer would keep the shoot's namespace for ever. The state goes last."""
    name = infrastructure.name
    for kind, object_name in (
        ("Secret", f"{name}.infra.tf-vars"),
        ("ConfigMap", f"{name}.infra.tf-config"),
        ("ConfigMap", terraform_config_map_name(infrastructure)),
    ):
        found = cluster.get("v1", kind, object_name, infrastructure.namespace)
        if found is None:
            continue
        finalizers = found.get("metadata", "finalizers", default=[])
        if _FINALIZER in finalizers:
            metadata = {
                "finalizers": [finalizer for finalizer in finalizers if finalizer != _FINALIZER],
                "resourceVersion": found.get("metadata", "resourceVersion"),
            }
            cluster.patch(found, {"metadata": metadata})
        cluster.delete(found)
