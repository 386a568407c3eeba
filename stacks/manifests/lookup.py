"""One interface for finding objects, whether they are in files or in a cluster."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stacks.manifests.document import Document, ObjectRef, group_of


class Lookup(Protocol):
    """Files answer in whichever API version they hold; a cluster answers in the one asked for."""

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None: ...

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        """The objects that carry all the labels. An empty namespace means every namespace."""
        ...


class DocumentLookup:
    """Looks among documents in memory."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._by_kind: dict[tuple[str, str], dict[ObjectRef, Document]] = defaultdict(dict)
        for document in documents:
            ref = document.ref
            self._by_kind[ref.group, ref.kind][ref] = document

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None:
        group = group_of(api_version)
        return self._by_kind.get((group, kind), {}).get(ObjectRef(group, kind, namespace, name))

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        return [
            document
            for document in self._by_kind.get((group_of(api_version), kind), {}).values()
            if namespace in ("", document.namespace) and (labels or {}).items() <= document.labels.items()
        ]


class LayeredLookup:
    """Asks each lookup in turn, so that a file wins over the same object in the cluster."""

    def __init__(self, *layers: Lookup) -> None:
        self._layers = layers

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None:
        answers = (layer.get(api_version, kind, name, namespace) for layer in self._layers)
        return next((document for document in answers if document is not None), None)

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        found: dict[ObjectRef, Document] = {}
        for layer in self._layers:
            for document in layer.list(api_version, kind, namespace, labels):
                found.setdefault(document.ref, document)
        return list(found.values())


@dataclass
class RecordingLookup:
    """Remembers what was asked for, found or not: a change to any of it affects the stack.

    A listing is remembered as a reference with an empty name.
    """

    inner: Lookup
    asked: set[ObjectRef] = field(default_factory=set)

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None:
        self.asked.add(ObjectRef(group_of(api_version), kind, namespace, name))
        return self.inner.get(api_version, kind, name, namespace)

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        self.asked.add(ObjectRef(group_of(api_version), kind, namespace, ""))
        return self.inner.list(api_version, kind, namespace, labels)
