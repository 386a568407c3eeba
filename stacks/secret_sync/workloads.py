"""The workloads that ask to be restarted when a target changes."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document, ObjectRef
from stacks.manifests.lookup import Lookup
from stacks.secret_sync.kinds import AUTO_RELOAD_ANNOTATION, GROUP

_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_LONGEST_ANNOTATION_NAME = 63


def reloading_workloads(cluster: Lookup, namespace: str) -> list[Document]:
    return [
        workload
        for kind in _KINDS
        for workload in cluster.list("apps/v1", kind, namespace)
        if workload.annotations.get(AUTO_RELOAD_ANNOTATION) == "true"
        and not workload.get("metadata", "deletionTimestamp")
    ]


def uses(workload: Document, target: ObjectRef) -> bool:
    pod = workload.get("spec", "template", "spec", default={})
    return workload.namespace == target.namespace and target.name in _referenced_names(pod, target.kind)


def version_key(target: ObjectRef) -> str:
    name = f"managed-secret.{target.name}"
    if len(name) > _LONGEST_ANNOTATION_NAME:
        name = f"{name[: _LONGEST_ANNOTATION_NAME - 9]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return f"{GROUP}/{name}"


def runs_version(workload: Document, target: ObjectRef) -> str | None:
    version: str | None = workload.get("spec", "template", "metadata", "annotations", version_key(target))
    return version


def roll(cluster: Cluster, workload: Document, versions: Mapping[ObjectRef, str]) -> None:
    """One patch for all the targets, so that several changes cost one restart."""
    metadata = {"annotations": {version_key(target): version for target, version in versions.items()}}
    cluster.patch(workload, {"metadata": metadata, "spec": {"template": {"metadata": metadata}}})


def _referenced_names(pod: Mapping[str, Any], kind: str) -> Iterator[str | None]:
    word = "secret" if kind == "Secret" else "configMap"
    for container in (*_listed(pod, "containers"), *_listed(pod, "initContainers")):
        yield from (_at(source, f"{word}Ref", "name") for source in _listed(container, "envFrom"))
        yield from (_at(variable, "valueFrom", f"{word}KeyRef", "name") for variable in _listed(container, "env"))
    for volume in _listed(pod, "volumes"):
        yield _at(volume, word, "secretName" if kind == "Secret" else "name")
        yield from (_at(source, word, "name") for source in _listed(volume, "projected", "sources"))


def _at(node: Mapping[str, Any], *path: str) -> Any:
    return Document(node).get(*path)


def _listed(node: Mapping[str, Any], *path: str) -> Sequence[Mapping[str, Any]]:
    return _at(node, *path) or ()
