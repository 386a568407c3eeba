"""Our ClusterTopology kind: a Cluster that upstream's topology controller does not see."""

from typing import Any, Literal

from pydantic import Field

from stacks.topology.models.common import Metadata, Part, Text


class ConfigMapRef(Part):
    name: Text


class WrappedCluster(Part):
    api_version: Literal["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"]
    metadata: Metadata = Field(default_factory=Metadata)
    spec: dict[str, Any] = Field(description="The spec of the Cluster, with its topology.")


class ClusterTopologySpec(Part):
    cluster: WrappedCluster = Field(description="The Cluster. It takes its name and namespace from this object.")
    class_from: tuple[ConfigMapRef, ...] = Field(
        min_length=1, description="ConfigMaps in this namespace whose values hold the ClusterClass and its templates."
    )
