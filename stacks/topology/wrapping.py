"""Turns a Cluster and its class into what the controller reads: a ClusterTopology and a ConfigMap."""

from collections.abc import Iterable

from stacks.errors import InputError
from stacks.manifests.document import Document
from stacks.manifests.yaml_text import dump_documents
from stacks.topology.api import CLUSTER_TOPOLOGY, CONFIG_MAP, LAST_APPLIED, OUR_PREFIX
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.trees import Manifest, compact

_KEY = "class.yaml"
_LARGEST_CONFIG_MAP = 2**20


def wrap_cluster(blueprint: Blueprint) -> tuple[Manifest, Manifest]:
    """The ConfigMap holds only the class and the templates that it names, so never a Secret."""
    source, cluster_class = blueprint.source, blueprint.cluster_class.document
    text = dump_documents(_as_written([cluster_class, *blueprint.templates.values()]))
    if len(text.encode()) > _LARGEST_CONFIG_MAP:
        fix = "Write the ClusterTopology yourself, with several ConfigMaps under classFrom."
        raise InputError(cluster_class.problem((), "is larger, with its templates, than a ConfigMap's 1 MiB", fix))
    foreign = [cluster_class.namespace] if cluster_class.namespace != source.namespace else []
    name = ".".join([f"clusterclass-{cluster_class.name}", *foreign])
    config_map = {
        "apiVersion": CONFIG_MAP.api_version,
        "kind": CONFIG_MAP.kind,
        "metadata": {"name": name, "namespace": source.namespace},
        "data": {_KEY: text},
    }

    cluster = source.manifest()
    own = {key: value for key, value in source.root.annotations.items() if key.startswith(OUR_PREFIX)}
    # The labels are on both, so that a shard's selector finds the wrapper.
    metadata = {"name": source.name, "namespace": source.namespace, "labels": source.labels, "annotations": own}
    wrapped = {
        "apiVersion": cluster["apiVersion"],
        **compact({"metadata": {"labels": source.labels, "annotations": source.annotations}}),
        "spec": cluster["spec"],
    }
    topology = {
        "apiVersion": CLUSTER_TOPOLOGY.api_version,
        "kind": CLUSTER_TOPOLOGY.kind,
        "metadata": compact(metadata),
        "spec": {"classFrom": [{"name": name}], "cluster": wrapped},
    }
    return config_map, topology


def _as_written(documents: Iterable[Document]) -> list[Manifest]:
    """Without what a server adds. They take the class's namespace when they are read."""
    manifests = {}
    for document in documents:
        annotations = {key: value for key, value in document.annotations.items() if key != LAST_APPLIED}
        metadata = compact({"name": document.name, "labels": document.labels, "annotations": annotations})
        identity = {"apiVersion": document.api_version, "kind": document.kind}
        spec = {"spec": document.body["spec"]} if "spec" in document.body else {}
        manifests[document.ref] = identity | {"metadata": metadata} | spec
    return list(manifests.values())
