"""Lists a kind and then watches it, for ever."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Protocol

import structlog

from automation.runtime.logs import describe_bug
from automation.runtime.retry import Backoff
from stacks.errors import StackwrightError
from stacks.kubernetes.client import KubernetesCluster, Page, Selection, Watch
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document

_WATCH_SECONDS = 600
_SHORTEST_WATCH_SECONDS = 1
_AFTER_ERROR = Backoff(0.5, 15)
_WHILE_ABSENT = Backoff(0.25, 600)
_LONG_ABSENT = 100

log = structlog.get_logger()


class Listener(Protocol):
    def listed(self, objects: Iterator[Document]) -> None:
        """All that exists now. Changes may have been missed before it. It need not be read."""

    def changed(self, document: Document, *, deleted: bool) -> None: ...


class Informer:
    """It keeps no objects. After any error it lists again, so that no change or deletion is lost.

    `select` gives None while the kind is not served.
    """

    def __init__(
        self, name: str, cluster: KubernetesCluster, select: Callable[[], Selection | None], listener: Listener
    ) -> None:
        self.name = name
        self.tried = threading.Event()
        """Set once the first attempt to list has ended, well or badly."""
        self.failing = False
        self._cluster = cluster
        self._select = select
        self._listener = listener
        self._nudged = threading.Event()
        self._stopped = False
        self._watch: Watch | None = None
        self._errors = 0
        self._misses = _LONG_ABSENT
        threading.Thread(target=self._run, name=f"watch {name}", daemon=True).start()

    def nudge(self) -> None:
        """A CRD has changed. Discovery lags behind that, so an absent kind is looked for several times."""
        self._misses = 0
        self._nudged.set()

    def stop(self) -> None:
        self._stopped = True
        self._nudged.set()
        if watch := self._watch:
            watch.close()

    def _run(self) -> None:
        while True:
            self._nudged.clear()
            if self._stopped:
                return
            pause = self._attempt()
            self.tried.set()
            self._nudged.wait(pause)

    def _attempt(self) -> float:
        try:
            if selection := self._select():
                self._follow(selection, self._list(selection))
                return 0
            self.failing = False
            self._misses += 1
            return _WHILE_ABSENT.after(self._misses).total_seconds()
        except Exception as error:
            return self._note_error(error)

    def _note_error(self, error: Exception) -> float:
        self._errors += 1
        # An expired version, or a CRD that was removed, is in the ordinary run of things.
        is_routine = isinstance(error, ClusterError) and error.status in (404, 410)
        if not (is_routine or self.failing or self._stopped):
            self.failing = True
            details = {"error": str(error)} if isinstance(error, StackwrightError) else describe_bug(error)
            log.warning("cannot watch", kind=self.name, **details)
        return _AFTER_ERROR.after(self._errors).total_seconds()

    def _list(self, selection: Selection) -> str:
        pages = self._cluster.pages(selection)
        first = next(pages)
        self._listener.listed(_objects(first, pages))
        return first.resource_version

    def _follow(self, selection: Selection, version: str) -> None:
        while not self._stopped:
            began = time.monotonic()
            self._watch = watch = self._cluster.watch(selection, version, seconds=_WATCH_SECONDS)
            if self._stopped:
                watch.close()
            if self.failing:
                log.info("watching again", kind=self.name)
            self.failing = False
            self.tried.set()
            for change, document in watch:
                self._errors = 0
                version = document.get("metadata", "resourceVersion")
                if change != "BOOKMARK":
                    self._listener.changed(document, deleted=change == "DELETED")
            self._errors = 0
            time.sleep(max(0, began + _SHORTEST_WATCH_SECONDS - time.monotonic()))


def _objects(first: Page, rest: Iterator[Page]) -> Iterator[Document]:
    yield from first.items
    for page in rest:
        yield from page.items
