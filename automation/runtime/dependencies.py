"""Watches the objects that passes read and that stacks hold, and wakes the root objects that they concern.

The watches carry metadata alone, and nothing of them is kept: a cluster's other Secrets cost no memory.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from automation.runtime.informer import Informer
from automation.runtime.informers import FIRST_LISTING_SECONDS, Informers
from automation.runtime.keys import Key
from automation.runtime.managed import ABSENT, Address, mark_of
from stacks.kubernetes.client import KubernetesCluster, Selection
from stacks.manifests.document import Document, ObjectRef, group_of

_PRUNE_SECONDS = 60


@dataclass(slots=True)
class _Interest:
    """A listing is a reference with an empty name."""

    references: set[ObjectRef] = field(default_factory=set)
    marks: Mapping[ObjectRef, str | None] = field(default_factory=dict)
    any_change: bool = False
    suspect: bool = False

    @property
    def refs(self) -> set[ObjectRef]:
        return self.references | self.marks.keys()


class Dependencies:
    """An interest is always registered before the read that it covers, so that no change falls between the two."""

    def __init__(self, cluster: KubernetesCluster, informers: Informers, wake: Callable[[Key], None]) -> None:
        self._cluster = cluster
        self._informers = informers
        self._wake = wake
        self._lock = threading.Lock()
        self._watched: dict[tuple[str, str], Informer] = {}
        self._unused: set[tuple[str, str]] = set()
        self._prune_at = 0.0
        self._interests: dict[Key, _Interest] = {}
        self._concerned: dict[ObjectRef, set[Key]] = {}

    def refer(self, key: Key, ref: ObjectRef) -> None:
        self._watch_kind(ref)
        with self._lock:
            self._interests.setdefault(key, _Interest()).references.add(ref)
            self._concerned.setdefault(ref, set()).add(key)

    def keep_references(self, key: Key, references: set[ObjectRef], *, pending: bool) -> None:
        """Drops what the last pass no longer read. While it is pending, any change to a managed object counts."""
        with self._lock:
            interest = self._interests.setdefault(key, _Interest())
            before = interest.refs
            interest.references &= references
            interest.any_change = pending
            self._unindex(key, before - interest.refs)

    def manage(self, key: Key, marks: Mapping[Address, str | None]) -> None:
        """Any change to an object whose mark is not known yet makes the stack suspect."""
        by_ref = {address.ref: mark for address, mark in marks.items()}
        for ref in by_ref:
            self._watch_kind(ref)
        with self._lock:
            interest = self._interests.setdefault(key, _Interest())
            before = interest.refs
            interest.marks = by_ref
            self._unindex(key, before - interest.refs)
            for ref in by_ref:
                self._concerned.setdefault(ref, set()).add(key)

    def take_suspicion(self, key: Key) -> bool:
        """Whether a managed object may have changed since this was last asked."""
        with self._lock:
            interest = self._interests.get(key, _Interest())
            suspect, interest.suspect = interest.suspect, False
            return suspect

    def forget(self, key: Key) -> None:
        with self._lock:
            self._unindex(key, self._interests.pop(key, _Interest()).refs)

    def prune(self) -> None:
        """Stops watching the kinds that nothing has used for a while. Manifests can name any number of kinds."""
        if time.monotonic() < self._prune_at:
            return
        self._prune_at = time.monotonic() + _PRUNE_SECONDS
        with self._lock:
            unused = self._watched.keys() - {(ref.group, ref.kind) for ref in self._concerned}
            for kind in unused & self._unused:
                self._informers.remove(self._watched.pop(kind))
            self._unused = unused - self._unused

    def changed(self, document: Document, *, deleted: bool) -> None:
        ref = document.ref
        listings = {ObjectRef(ref.group, ref.kind, namespace, "") for namespace in (ref.namespace, "")}
        woken: set[Key] = set()
        with self._lock:
            woken.update(*(self._concerned.get(listing, ()) for listing in listings))
            for key in self._concerned.get(ref, ()):
                interest = self._interests[key]
                drifted = ref in interest.marks and interest.marks[ref] != (ABSENT if deleted else mark_of(document))
                interest.suspect |= drifted
                if drifted or interest.any_change or ref in interest.references:
                    woken.add(key)
        for key in woken:
            # Its own status writes must not wake a root that reads or lists itself.
            if key.ref != ref:
                self._wake(key)

    def missed_changes(self, group: str, kind: str) -> None:
        with self._lock:
            of_kind = (keys for ref, keys in self._concerned.items() if (ref.group, ref.kind) == (group, kind))
            woken = {key for keys in of_kind for key in keys}
            for key in woken:
                self._interests[key].suspect = True
        for key in woken:
            self._wake(key)

    def _unindex(self, key: Key, refs: Iterable[ObjectRef]) -> None:
        for ref in refs:
            self._concerned[ref].discard(key)
            if not self._concerned[ref]:
                del self._concerned[ref]

    def _watch_kind(self, ref: ObjectRef) -> None:
        with self._lock:
            self._unused.discard((ref.group, ref.kind))
            informer = self._watched.get((ref.group, ref.kind))
            if informer is None:
                watched = _WatchedKind(self, self._cluster, ref.group, ref.kind)
                informer = self._informers.start(ref.group, ref.kind, watched.select, watched)
                self._watched[ref.group, ref.kind] = informer
        informer.tried.wait(FIRST_LISTING_SECONDS)


@dataclass(frozen=True)
class _WatchedKind:
    dependencies: Dependencies
    cluster: KubernetesCluster
    group: str
    kind: str

    def select(self) -> Selection | None:
        served = self.cluster.served_versions(self.group, self.kind)
        return Selection(api_version=served[0], kind=self.kind, metadata_only=True) if served else None

    def listed(self, objects: Iterator[Document]) -> None:
        self.dependencies.missed_changes(self.group, self.kind)

    def changed(self, document: Document, *, deleted: bool) -> None:
        self.dependencies.changed(document, deleted=deleted)


class WatchingLookup:
    """Reads the live cluster for one pass, and has each thing that is asked for watched, found or not."""

    def __init__(self, cluster: KubernetesCluster, dependencies: Dependencies, key: Key) -> None:
        self.asked: set[ObjectRef] = set()
        self._cluster = cluster
        self._dependencies = dependencies
        self._key = key

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None:
        if name:
            self._note(api_version, kind, namespace, name)
        return self._cluster.get(api_version, kind, name, namespace)

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        self._note(api_version, kind, namespace, "")
        return self._cluster.list(api_version, kind, namespace, labels)

    def _note(self, api_version: str, kind: str, namespace: str, name: str) -> None:
        resource = self._cluster.resource(api_version, kind)
        is_cluster_scoped = resource is not None and not resource.namespaced
        ref = ObjectRef(group_of(api_version), kind, "" if is_cluster_scoped else namespace, name)
        if ref != self._key.ref:
            self.asked.add(ref)
            self._dependencies.refer(self._key, ref)
