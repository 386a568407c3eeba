"""The Cluster that extensions are sent."""

from stacks.manifests.document import Document
from stacks.topology.api import Api
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.trees import Manifest, compact, dig
from stacks.topology.variables.values import Variables


def hook_cluster(source: ClusterSource, live: Document | None, variables: Variables | None = None) -> Manifest:
    """As upstream would send it: the live Cluster, with the topology and its defaults put back."""
    cluster = source.manifest()
    if live and live.api_version == cluster["apiVersion"]:
        metadata = cluster["metadata"]
        labels, annotations = {**live.labels, **source.labels}, {**live.annotations, **source.annotations}
        metadata |= compact({"uid": live.get("metadata", "uid"), "labels": labels, "annotations": annotations})
        cluster["spec"] = {**live.get("spec", default={}), "topology": dig(cluster, "spec", "topology")}
        if source.api is Api.V1BETA1:
            cluster["status"] = live.get("status", default={})
    if variables is not None:
        topology = cluster["spec"]["topology"]
        values = {name: value for named in variables.get("cluster", {}).values() for name, value in named.items()}
        topology["version"] = f"v{topology['version'].removeprefix('v')}"
        topology["variables"] = [{"name": name, "value": value} for name, value in values.items()]
    return cluster
