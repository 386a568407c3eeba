"""Asks the API server whether applying a manifest would change an object, so that its defaults do not count."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from stacks.errors import Problem
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.manifests.document import Document
from stacks.topology.api import DRY_RUN
from stacks.topology.live.applied import applied_manifest
from stacks.topology.trees import Manifest, without_nulls


@dataclass(frozen=True)
class Comparison:
    cluster: Cluster
    manager: str
    warn: Callable[[Problem], None]

    def spec_differs(self, live: Document, manifest: Manifest) -> bool:
        applied = applied_manifest(live, self.manager)
        wanted = applied | {"spec": without_nulls(manifest.get("spec", {}))}
        if wanted["spec"] == applied.get("spec", {}):
            return False
        try:
            outcome = self._dry_run(wanted)
            # A default that was introduced after the object was stored shows in both.
            return bool(outcome != live.get("spec") and outcome != self._dry_run(applied))
        except ClusterError as error:
            if error.status == 422 or "denied the request" in error.message:
                return True
            if error.status not in (400, 403):
                raise
            message = "no dry run is allowed, so a field that was only removed from its template goes unnoticed"
            self.warn(Problem(subject=str(live.ref), message=message, fix="Allow patching it."))
            return not contains(live.get("spec"), wanted["spec"])

    def metadata_differs(self, live: Document, manifest: Manifest) -> bool:
        applied = applied_manifest(live, self.manager)["metadata"]
        return any(applied.get(key) != manifest["metadata"].get(key) for key in ("labels", "annotations"))

    def _dry_run(self, manifest: Manifest) -> Any:
        # The annotation tells providers' webhooks to skip their checks of immutability.
        annotations = {**manifest["metadata"].get("annotations", {}), DRY_RUN: ""}
        body = manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}
        return self.cluster.apply(body, manager=self.manager, dry_run=True).get("spec")


def contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, Mapping) and isinstance(part, Mapping):
        return all(contains(whole.get(key), item) for key, item in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return bool(whole == part)
