"""The user's manifests as a whole: which objects become stacks, and a lookup for what those refer to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from stacks.errors import InputError, Problem
from stacks.manifests import envelope
from stacks.manifests.document import Document, ObjectRef
from stacks.manifests.lookup import DocumentLookup, LayeredLookup, Lookup
from stacks.manifests.reader import Reading, read_paths
from stacks.manifests.sops import ciphertext_paths, ciphertext_problem
from stacks.manifests.spelling import nearest
from stacks.manifests.variables import read_env_file
from stacks.system import AnySystem

DEFAULT_NAMESPACE = "default"

# A kind that no system lists, such as a provider's machine template, counts as namespaced unless it is here.
_CLUSTER_SCOPED = frozenset({("", "Namespace"), ("apiextensions.k8s.io", "CustomResourceDefinition")})


@dataclass(frozen=True)
class Root:
    """An object that becomes a stack."""

    system: AnySystem
    document: Document

    @property
    def ref(self) -> ObjectRef:
        """What the stack is named for."""
        return self.system.root_ref(self.document)

    @property
    def selector(self) -> str:
        """`Kind/namespace/name`, or `Kind/name` for a cluster-scoped object."""
        return "/".join(part for part in (self.document.kind, self.document.namespace, self.document.name) if part)


@dataclass
class Manifests:
    """An object with a problem is neither a root nor usable: looking it up raises that problem."""

    roots: list[Root] = field(default_factory=list)
    documents: dict[ObjectRef, Document] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    unlisted: list[Document] = field(default_factory=list)
    """The objects of kinds that no system lists. A root may still refer to them."""
    foreign: int = 0
    faults: dict[ObjectRef, list[Problem]] = field(default_factory=dict)
    encrypted: set[ObjectRef] = field(default_factory=set)

    def require_clean(self) -> "Manifests":
        if self.problems:
            raise InputError(self.problems)
        return self

    def lookup(self, cluster: Lookup | None = None) -> Lookup:
        """Files win over the cluster, except that the cluster's copy of a SOPS-encrypted object is the usable one."""
        plain, encrypted = self._indexes
        layers = [plain, encrypted] if cluster is None else [plain, cluster, encrypted]
        return _CheckedLookup(LayeredLookup(*layers), self.faults)

    @cached_property
    def in_order(self) -> tuple[Document, ...]:
        """For `Context.documents`: every object that has no problem."""
        return tuple(document for ref, document in self.documents.items() if ref not in self.faults)

    @cached_property
    def _indexes(self) -> tuple[Lookup, Lookup]:
        plain = DocumentLookup(document for ref, document in self.documents.items() if ref not in self.encrypted)
        return plain, DocumentLookup(self.documents[ref] for ref in sorted(self.encrypted))

    def find_root(self, selector: str) -> Root:
        """The root for `Kind/namespace/name` or `Kind/name`. `Kind.group` tells two kinds of one name apart."""
        kind, _, rest = selector.partition("/")
        kind, _, group = kind.partition(".")
        matches = [r for r in self.roots if r.selector == f"{kind}/{rest}" and group in ("", r.document.ref.group)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = " or ".join(f"{kind}.{root.document.ref.group}/{rest}" for root in matches)
            raise InputError(Problem(message=f"{selector} names several objects", fix=f"Use {choices}."))
        meant = nearest(selector, (root.selector for root in self.roots), cutoff=0.4)
        fix = f"Did you mean {meant}?" if meant else "Name one as Kind/namespace/name."
        raise InputError(Problem(message=f"the manifests hold no root object {selector}", fix=fix))


def load_manifests(
    paths: Iterable[Path | str],
    systems: Sequence[AnySystem],
    *,
    namespace: str | None = None,
    env_file: Path | str | None = None,
    relative_to: Path | None = None,
) -> Manifests:
    """Reads and sorts out the files. Problems are collected, so call `require_clean` before acting."""
    variables = None if env_file is None else read_env_file((relative_to or Path()) / env_file)
    return collect(read_paths(paths, variables, relative_to=relative_to), systems, namespace=namespace)


def collect(reading: Reading, systems: Sequence[AnySystem], *, namespace: str | None = None) -> Manifests:
    """`namespace` is for the objects that name none."""
    collector = _Collector(systems, namespace or DEFAULT_NAMESPACE, reading)
    for document in reading.documents:
        collector.add(document)
    return collector.finish()


class _Collector:
    def __init__(self, systems: Sequence[AnySystem], namespace: str, reading: Reading) -> None:
        self._systems = systems
        self._namespace = namespace
        self._kinds = envelope.KnownKinds(kind for system in systems for kind in system.kinds())
        self._manifests = Manifests(problems=list(reading.problems), foreign=reading.foreign)
        self._roots: list[Root] = []

    def add(self, document: Document) -> None:
        document = self._with_namespace(document)
        manifests, ref = self._manifests, document.ref
        first = manifests.documents.setdefault(ref, document)
        if first is not document and first.body == document.body:
            return
        system = next((system for system in self._systems if system.is_root(document)), None)
        faults = self._faults(document, is_root=system is not None)
        if first is not document and document.name:
            faults.append(_defined_twice(first, document))
        if faults:
            manifests.faults.setdefault(ref, []).extend(faults)
        if system:
            self._roots.append(Root(system, document))
        if system or self._kinds.get(document):
            # An encrypted object matters only when something reads it.
            manifests.problems.extend(faults if system or ref not in manifests.encrypted else [])
        elif near_miss := self._kinds.near_miss(document):
            manifests.problems.append(near_miss)
        else:
            manifests.unlisted.append(document)

    def finish(self) -> Manifests:
        by_stack: dict[ObjectRef, Root] = {}
        contested: set[ObjectRef] = set()
        for root in self._roots:
            if root.document.ref in self._manifests.faults:
                continue
            try:
                first = by_stack.setdefault(root.ref, root)
            except InputError as error:
                self._manifests.problems.extend(error.problems)
                continue
            if first is not root:
                contested.add(root.ref)
                self._manifests.problems.append(_defined_twice(first.document, root.document))
        self._manifests.roots = [root for ref, root in by_stack.items() if ref not in contested]
        return self._manifests

    def _with_namespace(self, document: Document) -> Document:
        metadata, ref = document.get("metadata"), document.ref
        kind = self._kinds.get(document)
        namespaced = kind.namespaced if kind else (ref.group, ref.kind) not in _CLUSTER_SCOPED
        if not isinstance(metadata, Mapping) or namespaced == bool(ref.namespace):
            return document
        metadata = {key: value for key, value in metadata.items() if key != "namespace"}
        if namespaced:
            metadata["namespace"] = self._namespace
        return replace(document, body={**document.body, "metadata": metadata})

    def _faults(self, document: Document, *, is_root: bool) -> list[Problem]:
        is_secret = (document.api_version, document.kind) == ("v1", "Secret")
        if problem := self._kinds.version_problem(document):
            return [problem]
        if (path := next(ciphertext_paths(document.body), None)) is not None:
            self._manifests.encrypted.add(document.ref)
            # A Secret's reader decides for itself, since offline its values may stay unknown.
            if not is_secret:
                return [ciphertext_problem(document, path)]
        faults = list(envelope.metadata_problems(document))
        if is_root or is_secret:
            faults.extend(
                envelope.unknown_fields(document, envelope.SECRET_FIELDS if is_secret else envelope.ROOT_FIELDS)
            )
        return faults


def _defined_twice(first: Document, second: Document) -> Problem:
    message = f"is also defined, differently, at {first.file}:{first.line_of(())}"
    return second.problem((), message, "Keep one definition, or pass only one of the files.")


@dataclass(frozen=True)
class _CheckedLookup:
    inner: Lookup
    faults: Mapping[ObjectRef, Sequence[Problem]]

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None:
        document = self.inner.get(api_version, kind, name, namespace)
        return None if document is None else self._checked(document)

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        return [self._checked(document) for document in self.inner.list(api_version, kind, namespace, labels)]

    def _checked(self, document: Document) -> Document:
        if document.file is not None and document.ref in self.faults:
            raise InputError(self.faults[document.ref])
        return document
