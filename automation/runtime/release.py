"""Lets go of a root object."""

from contextlib import suppress

from automation.runtime.annotations import LAST_PASS, SUSPEND
from automation.runtime.errors import ObjectGone
from automation.runtime.writer import RootWriter, finalizers_of
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document


def release_object(cluster: Cluster, root: Document, finalizer: str) -> None:
    """Removes the finalizer and suspends the object in one write, or a running controller would adopt it again."""

    def edit(live: Document) -> dict[str, object]:
        finalizers = [name for name in finalizers_of(live) if name != finalizer]
        return {"annotations": {SUSPEND: "true", LAST_PASS: None}, "finalizers": finalizers}

    with suppress(ObjectGone):
        RootWriter(cluster, root).edit_metadata(edit)
