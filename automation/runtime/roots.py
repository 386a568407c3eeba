"""Watches one kind of root object, and reads one when its pass begins."""

from collections.abc import Iterator

from automation.runtime.annotations import LAST_PASS
from automation.runtime.controller import Controller
from automation.runtime.keys import Key
from automation.runtime.queue import WorkQueue
from automation.runtime.settings import RuntimeSettings
from stacks.kubernetes.client import KubernetesCluster, Selection
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document, Kind, ObjectRef


class RootKind:
    """Only a hash is kept of each object, so memory does not grow with their size."""

    def __init__(
        self,
        controller: Controller,
        kind: Kind,
        cluster: KubernetesCluster,
        settings: RuntimeSettings,
        queue: WorkQueue,
    ) -> None:
        self.controller = controller
        self.kind = kind
        self._cluster = cluster
        self._settings = settings
        self._queue = queue
        self._api_version: str | None = None
        self._seen: dict[ObjectRef, int] = {}
        self._first_listing = True

    def select(self) -> Selection | None:
        served = self._cluster.served_versions(self.kind.group, self.kind.kind)
        api_version = self.controller.api_version(self.kind, served) if served else None
        if api_version is None:
            self.listed(iter(()))
            return None
        self._api_version = api_version
        return Selection(
            api_version=api_version,
            kind=self.kind.kind,
            namespace=self._settings.watch_namespace,
            labels=self._settings.watch_label_selector,
            metadata_only=True,
        )

    def read(self, ref: ObjectRef) -> Document | None:
        """The live object, unless it is gone or belongs to another shard."""
        if self._api_version is None:
            return None
        selection = Selection(
            api_version=self._api_version,
            kind=ref.kind,
            namespace=ref.namespace,
            labels=self._settings.watch_label_selector,
            fields=f"metadata.name={ref.name}",
        )
        try:
            return next(iter(next(self._cluster.pages(selection)).items), None)
        except ClusterError as error:
            # While the informer still knows the object, a missing kind is an API server that is starting.
            if error.status == 404 and ref not in self._seen:
                return None
            raise

    def listed(self, objects: Iterator[Document]) -> None:
        gone = set(self._seen)
        for document in objects:
            gone.discard(document.ref)
            self.changed(document, deleted=False)
        self._first_listing = False
        for ref in gone:
            del self._seen[ref]
            self._enqueue(ref)

    def changed(self, document: Document, *, deleted: bool) -> None:
        # Leaving the shard's selector also looks like this. The pass destroys only on a deletion timestamp.
        ref = document.ref
        if deleted:
            self._seen.pop(ref, None)
            self._enqueue(ref)
        elif self._seen.get(ref) != (intent := _intent(document)):
            self._seen[ref] = intent
            self._enqueue(ref)

    def _enqueue(self, ref: ObjectRef) -> None:
        self._queue.add(Key(self.controller.system.name, ref), routine=self._first_listing)


def _intent(document: Document) -> int:
    """What the user asks of the object. Our own status and bookkeeping are no part of it."""
    annotations = frozenset(item for item in document.annotations.items() if item[0] != LAST_PASS)
    fields = (document.get("metadata", name) for name in ("uid", "generation", "deletionTimestamp"))
    return hash((*fields, annotations, frozenset(document.labels.items())))
