"""The exported objects in the cluster. One that belongs to someone else is never written or deleted."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any

from stacks.azure.exports.declaring import WRITE_FAILURE
from stacks.azure.exports.values import Content
from stacks.azure.spec import Spec
from stacks.errors import Remedy, StackwrightError
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document
from stacks.system import Context, Door

EXPORTED_BY = "azure.stackwright.dev/exported-by"
"""Marks an export of a stack whose root may not be in the cluster, and so cannot be its owner."""
_KEYS = "azure.stackwright.dev/exported-keys"
"""Tells a key that is no longer exported, which must go, from one that someone else added."""


class ExportStore:
    def __init__(self, context: Context, spec: Spec) -> None:
        self._cluster = context.require_cluster()
        # Read through the controller's lookup, an export is watched, and put right when someone changes it.
        self._reader = context.lookup if context.door is Door.CONTROLLER else self._cluster
        self._root = spec.root
        self._owner = spec.in_cluster
        self._mark = hashlib.sha256(context.stack.encode()).hexdigest()[:32]

    def stale(self, contents: list[Content]) -> list[Content]:
        return [content for content in contents if not self._is_current(content)]

    def write(self, contents: list[Content]) -> None:
        for content in self.stale(contents):
            try:
                self._cluster.apply(self._manifest(content))
            except ClusterError as error:
                if error.status == 404:
                    fix = "Create it, and run again"
                    raise _failure(f"The exports need the namespace {self._root.namespace}. {fix}.") from None
                if error.remedy is not Remedy.PERSON:
                    raise
                raise _failure(f"The cluster refused {content.kind} {content.name}: {error}") from None

    def remove(self) -> None:
        for kind in ("Secret", "ConfigMap"):
            for exported in self._cluster.list("v1", kind, self._root.namespace, {EXPORTED_BY: self._mark}):
                self._cluster.delete(exported)

    def _is_current(self, content: Content) -> bool:
        existing = self._reader.get("v1", content.kind, content.name, self._root.namespace)
        if existing is None:
            return False
        if existing.labels.get(EXPORTED_BY) != self._mark and not self._is_owned(existing):
            raise _failure(f"{existing.ref} exists and does not belong to {self._root.ref}. Export to another name.")
        wanted = Document(self._manifest(content))
        return (
            wanted.get("data").items() <= existing.get("data", default={}).items()
            and wanted.labels.items() <= existing.labels.items()
            and wanted.annotations.items() <= existing.annotations.items()
            and (self._owner is None or self._is_owned(existing))
        )

    def _is_owned(self, existing: Document) -> bool:
        owners = [owner.get("uid") for owner in existing.get("metadata", "ownerReferences", default=[])]
        return self._owner is not None and self._owner.get("metadata", "uid") in owners

    def _manifest(self, content: Content) -> Mapping[str, Any]:
        metadata: dict[str, Any] = {
            "name": content.name,
            "namespace": self._root.namespace,
            "labels": {**content.labels, EXPORTED_BY: self._mark},
            "annotations": {**content.annotations, _KEYS: ",".join(sorted(content.data))},
        }
        if self._owner is not None:
            metadata["ownerReferences"] = [{**owner_reference(self._owner), "controller": True}]
        data = content.data
        if content.kind == "Secret":
            data = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
        return {"apiVersion": "v1", "kind": content.kind, "metadata": metadata, "data": data}


def owner_reference(owner: Document) -> dict[str, Any]:
    return {
        "apiVersion": owner.api_version,
        "kind": owner.kind,
        "name": owner.name,
        "uid": owner.get("metadata", "uid"),
    }


def _failure(message: str) -> StackwrightError:
    return StackwrightError(message, remedy=Remedy.PERSON, code=WRITE_FAILURE)
