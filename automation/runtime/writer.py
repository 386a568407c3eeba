"""Every write to a root object. A write that would change nothing is not sent."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from automation.runtime.annotations import LAST_PASS
from automation.runtime.errors import ObjectGone, Superseded
from stacks.kubernetes.cluster import Cluster, ClusterError, PatchType
from stacks.manifests.document import Document

_ATTEMPTS = 8
_EDITED_METADATA = ("annotations", "labels", "finalizers", "ownerReferences", "resourceVersion")


class RootWriter:
    """Progress arrives on the driver's threads, so writes are serialised."""

    def __init__(self, cluster: Cluster, root: Document) -> None:
        self._cluster = cluster
        self._first = root
        self._lock = threading.RLock()
        self.latest = root

    @property
    def root(self) -> Document:
        """The spec and generation that the pass began with, under the latest metadata and status."""
        latest = self.latest
        metadata = {key: value for key, value in self._first.get("metadata").items() if key not in _EDITED_METADATA}
        metadata |= {key: value for key, value in latest.get("metadata").items() if key in _EDITED_METADATA}
        # Systems hash and copy annotations, and our own bookkeeping must not look like a change to them.
        annotations = {key: value for key, value in metadata.pop("annotations", {}).items() if key != LAST_PASS}
        if annotations:
            metadata["annotations"] = annotations
        status = {"status": latest.body["status"]} if "status" in latest.body else {}
        return Document({**self._first.body, "metadata": metadata, **status})

    def set_status(self, fields: Mapping[str, Any]) -> None:
        """Replaces each top-level field whole, removes those that are None, and leaves the others alone."""
        with self._lock:
            wanted = {key: _without_nulls(value) for key, value in fields.items()}
            current = self.latest.get("status", default={})
            changed = {key: value for key, value in wanted.items() if current.get(key) != value}
            if not changed:
                return
            if "status" not in self.latest.body:
                # A JSON patch cannot add the status without emptying one that has appeared meanwhile.
                self._patch_unless_changed(lambda _: {"status": changed}, "status")
                return
            operations: list[Mapping[str, Any]] = []
            for key, value in changed.items():
                # Adding first keeps `remove` from failing on a field that someone else has just removed.
                operations.append({"op": "add", "path": f"/status/{key}", "value": value})
                if value is None:
                    operations.append({"op": "remove", "path": f"/status/{key}"})
            same_object = {"op": "test", "path": "/metadata/uid", "value": self._first.get("metadata", "uid")}
            self._patch([same_object, *operations], "json", "status")

    def edit_metadata(self, edit: Callable[[Document], Mapping[str, Any]]) -> None:
        """Sends the merge patch that `edit` computes from the live object, and computes it anew on a conflict."""
        with self._lock:
            self._patch_unless_changed(lambda live: {"metadata": changes} if (changes := edit(live)) else {}, None)

    def set_metadata(
        self,
        *,
        annotations: Mapping[str, str | None] | None = None,
        labels: Mapping[str, str | None] | None = None,
        owner: Mapping[str, Any] | None = None,
    ) -> None:
        """None removes a key. `owner` is an owner reference to add."""

        def edit(live: Document) -> Mapping[str, Any]:
            owners = live.get("metadata", "ownerReferences", default=[])
            is_new_owner = owner and all(known.get("uid") != owner["uid"] for known in owners)
            patch = {
                "annotations": _differences(live.annotations, annotations),
                "labels": _differences(live.labels, labels),
                "ownerReferences": [*owners, owner] if is_new_owner else None,
            }
            return {key: value for key, value in patch.items() if value}

        self.edit_metadata(edit)

    def remove_annotation(self, name: str) -> None:
        """Consumes a request. One that was made after the pass began is left for the next pass."""

        def edit(live: Document) -> Mapping[str, Any]:
            if name not in live.annotations or live.annotations[name] != self._first.annotations.get(name):
                return {}
            if live.get("metadata", "generation") != self._first.get("metadata", "generation"):
                raise Superseded
            return {"annotations": {name: None}}

        self.edit_metadata(edit)

    def add_finalizer(self, name: str) -> None:
        def edit(live: Document) -> Mapping[str, Any]:
            finalizers = finalizers_of(live)
            if name in finalizers:
                return {}
            if live.get("metadata", "deletionTimestamp"):
                raise Superseded
            return {"finalizers": [*finalizers, name]}

        self.edit_metadata(edit)

    def remove_finalizer(self, name: str) -> None:
        def edit(live: Document) -> Mapping[str, Any]:
            finalizers = finalizers_of(live)
            return {"finalizers": [other for other in finalizers if other != name]} if name in finalizers else {}

        self.edit_metadata(edit)

    def _patch_unless_changed(self, compute: Callable[[Document], Mapping[str, Any]], subresource: str | None) -> None:
        attempts_left = _ATTEMPTS
        while patch := compute(self.latest):
            attempts_left -= 1
            metadata = {**patch.get("metadata", {}), "resourceVersion": self.latest.get("metadata", "resourceVersion")}
            try:
                return self._patch({**patch, "metadata": metadata}, "merge", subresource)
            except ClusterError as error:
                if error.status != 409 or not attempts_left:
                    raise
                self._read_again()
        return None

    def _patch(self, patch: Any, patch_type: PatchType, subresource: str | None) -> None:
        try:
            self._accept(self._cluster.patch(self.latest, patch, patch_type=patch_type, subresource=subresource))
        except ClusterError as error:
            # Either may mean that the object is gone, or was made anew under its old name.
            if error.status in (404, 422):
                self._read_again()
            raise

    def _read_again(self) -> None:
        first = self._first
        self._accept(self._cluster.get(first.api_version, first.kind, first.name, first.namespace))

    def _accept(self, live: Document | None) -> None:
        if live is None or live.get("metadata", "uid") != self._first.get("metadata", "uid"):
            raise ObjectGone
        self.latest = live


def finalizers_of(document: Document) -> Sequence[str]:
    return list(document.get("metadata", "finalizers", default=[]))


def _differences(current: Mapping[str, str], wanted: Mapping[str, str | None] | None) -> Mapping[str, str | None]:
    return {key: value for key, value in (wanted or {}).items() if current.get(key) != value}


def _without_nulls(value: Any) -> Any:
    """The value as the API server would store it, so that the two compare equal."""
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_without_nulls(item) for item in value]
    return value
