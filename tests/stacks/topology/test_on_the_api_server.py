"""What needs a real API server, and no engine."""

from pathlib import Path

from components.values import FIELD_MANAGER
from stacks.manifests.document import Document
from stacks.topology.live.applied import applied_manifest
from stacks.topology.live.comparison import Comparison
from stacks.topology.live.machines import kubelet_versions

DISK = {"type": "object", "properties": {"size": {"type": "integer"}, "kind": {"type": "string", "default": "ssd"}}}
SPEC = {
    "type": "object",
    "properties": {
        "disks": {"type": "array", "items": DISK},
        "zone": {"type": "string", "default": "a"},
        "key": {"type": "string"},
        "image": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
    },
}
SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "disktemplates.topology.test"},
    "spec": {
        "group": "topology.test",
        "scope": "Namespaced",
        "names": {"kind": "DiskTemplate", "plural": "disktemplates"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
    },
}


def test_defaults_and_the_fields_of_others_are_no_reason_to_rotate(crds, cluster, namespace):
    crds.install(CRD)
    spec = {"image": "one", "disks": [{"size": 1}]}
    metadata = {"name": "t", "namespace": namespace, "labels": {"a": "b"}}
    manifest = {"apiVersion": "topology.test/v1", "kind": "DiskTemplate", "metadata": metadata, "spec": spec}
    cluster.apply(manifest)
    live = cluster.apply(manifest | {"spec": {"key": "generated"}}, manager="provider")
    warnings = []

    def differs(**changes):
        return Comparison(cluster, FIELD_MANAGER, warnings.append).spec_differs(
            live, manifest | {"spec": spec | changes}
        )

    assert not differs()
    assert not differs(zone="a")
    assert differs(zone="b")
    assert differs(disks=[{}])
    assert differs(disks=None)
    assert differs(image="immutable")
    assert not warnings

    applied = applied_manifest(live, FIELD_MANAGER)
    assert applied == manifest | {"spec": {"image": "one", "disks": [{"size": 1, "kind": "ssd"}]}}
    assert cluster.apply(applied).get("metadata", "resourceVersion") == live.get("metadata", "resourceVersion")


def test_nodes_are_read_through_the_workload_clusters_kubeconfig(sandbox, cluster, namespace):
    kubeconfig = {"value": Path(sandbox.description.kubeconfig).read_text()}
    metadata = {"name": "lab-kubeconfig", "namespace": namespace}
    cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": kubeconfig})
    status = {"nodeInfo": {"kubeletVersion": "v1.32.4"}}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": namespace}, "status": status}
    cluster.create(node)
    try:
        assert kubelet_versions(cluster, "lab", namespace)[namespace] == "v1.32.4"
    finally:
        cluster.delete(Document(node))
