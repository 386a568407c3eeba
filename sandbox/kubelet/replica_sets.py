"""Gives each Deployment the one ReplicaSet that Pulumi's provider looks for when it refreshes."""

from sandbox.core.kube import Object
from sandbox.kubelet.cache import key_of
from sandbox.kubelet.node import Node

_REVISION = {"deployment.kubernetes.io/revision": "1"}


def sync_replica_set(node: Node, deployment: Object, *, rolled_out: bool) -> None:
    """It stands for whichever revision is the newest, and is ready when that one is."""
    namespace, name = key_of(deployment)
    if not _REVISION.items() <= deployment["metadata"].get("annotations", {}).items():
        # Through the status, as the real controller does, since any other new annotation is a new generation.
        node.cache.deployments.patch(deployment, {"metadata": {"annotations": _REVISION}}, "status")
    replica_set = node.cache.replica_sets.get(namespace, name)
    if replica_set is None:
        owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": deployment["metadata"]["uid"]}
        metadata = {"name": name, "annotations": _REVISION, "ownerReferences": [{**owner, "controller": True}]}
        spec = {"replicas": 1, **{key: deployment["spec"][key] for key in ("selector", "template")}}
        path = f"/apis/apps/v1/namespaces/{namespace}/replicasets"
        node.kube.request("POST", path, {"metadata": metadata, "spec": spec})
    else:
        node.cache.replica_sets.write_status(replica_set, {"replicas": 1, "readyReplicas": int(rolled_out)})
