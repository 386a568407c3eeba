"""The Cluster as the user wrote it, which is either the root itself or a part of a ClusterTopology."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stacks.errors import Problem
from stacks.manifests.document import Document, FieldPath
from stacks.topology.api import CLUSTER, CLUSTER_TOPOLOGY, LAST_APPLIED, OUR_PREFIX, Api
from stacks.topology.trees import Manifest, copied


@dataclass(frozen=True)
class ClusterSource:
    """It can be read even if the manifest is invalid, as a deletion must."""

    root: Document

    @property
    def is_wrapped(self) -> bool:
        return self.root.kind == CLUSTER_TOPOLOGY.kind

    @property
    def at(self) -> FieldPath:
        return ("spec", "cluster") if self.is_wrapped else ()

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def namespace(self) -> str:
        return self.root.namespace

    @property
    def api(self) -> Api:
        return Api.V1BETA1 if self.get("apiVersion") == Api.V1BETA1.api_version else Api.V1BETA2

    @property
    def labels(self) -> dict[str, str]:
        return {key: value or "" for key, value in self.get("metadata", "labels", default={}).items()}

    @property
    def annotations(self) -> dict[str, str]:
        """Without those that speak to kubectl or to us."""
        given: Mapping[str, str | None] = self.get("metadata", "annotations", default={})
        return {key: value or "" for key, value in given.items() if not key.startswith((LAST_APPLIED, OUR_PREFIX))}

    def get(self, *path: str | int, default: Any = None) -> Any:
        return self.root.get(*self.at, *path, default=default)

    def problem(self, path: FieldPath, message: str, fix: str | None = None) -> Problem:
        return self.root.problem((*self.at, *path), message, fix)

    def manifest(self) -> Manifest:
        """The Cluster with its topology."""
        metadata: Manifest = {"name": self.name, "namespace": self.namespace}
        metadata |= {key: value for key in ("labels", "annotations") if (value := getattr(self, key))}
        spec = copied(self.get("spec", default={}))
        return {"apiVersion": self.api.api_version, "kind": CLUSTER.kind, "metadata": metadata, "spec": spec}
