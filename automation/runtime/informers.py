"""All the informers of one controller, and the watch on CRDs that tells them when an absent kind arrives."""

import threading
from collections.abc import Callable, Iterator

from automation.runtime.informer import Informer, Listener
from stacks.kubernetes.client import KubernetesCluster, Selection
from stacks.manifests.document import Document

FIRST_LISTING_SECONDS = 10

CRDS = Selection(api_version="apiextensions.k8s.io/v1", kind="CustomResourceDefinition", metadata_only=True)


class Informers:
    def __init__(self, cluster: KubernetesCluster) -> None:
        self._cluster = cluster
        self._lock = threading.Lock()
        self._started: list[tuple[str, Informer]] = []
        self._stopped = False

    def watch_crds(self) -> None:
        """Comes before the other informers, so that a CRD cannot arrive unseen between the two."""
        self.start("", CRDS.kind, lambda: CRDS, self).tried.wait(FIRST_LISTING_SECONDS)

    def start(self, group: str, kind: str, select: Callable[[], Selection | None], listener: Listener) -> Informer:
        informer = Informer(f"{kind}.{group}".rstrip("."), self._cluster, select, listener)
        with self._lock:
            self._started = [*self._started, (group, informer)]
            if self._stopped:
                informer.stop()
        return informer

    def remove(self, informer: Informer) -> None:
        informer.stop()
        with self._lock:
            self._started = [(group, other) for group, other in self._started if other is not informer]

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        for _, informer in self._started:
            informer.stop()

    @property
    def failing(self) -> list[str]:
        return [informer.name for _, informer in self._started if informer.failing]

    def listed(self, objects: Iterator[Document]) -> None:
        for group, informer in self._started:
            if group:
                informer.nudge()

    def changed(self, document: Document, *, deleted: bool) -> None:
        for group, informer in self._started:
            if group == document.name.partition(".")[2]:
                informer.nudge()
