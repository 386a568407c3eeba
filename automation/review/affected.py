"""Finds the stacks that differ between two revisions, also through what they refer to."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath

from stacks.manifests.collection import Manifests, Root
from stacks.manifests.document import ObjectRef
from stacks.manifests.lookup import RecordingLookup
from stacks.passes import make_plan
from stacks.system import Context, Mode

ContextMaker = Callable[[Manifests, Root], Context]


@dataclass(frozen=True, kw_only=True)
class Affected:
    """A stack's root in each revision. It is absent from at most one."""

    old: Root | None
    new: Root | None
    changed_inputs: Sequence[ObjectRef] = ()

    @property
    def root(self) -> Root:
        root = self.new or self.old
        assert root is not None
        return root


def affected_stacks(base: Manifests, head: Manifests, context_of: ContextMaker) -> list[Affected]:
    changed = {
        ref
        for ref in base.documents.keys() | head.documents.keys()
        if _body(base, ref) != _body(head, ref) or (ref in base.faults) != (ref in head.faults)
    }
    old_roots = {root.ref: root for root in base.roots}
    affected = []
    for new in head.roots:
        old = old_roots.pop(new.ref, None)
        if old is None:
            affected.append(Affected(old=None, new=new))
        elif changed:
            asked = _asked_for(new, context_of(head, new)) | _asked_for(old, context_of(base, old))
            inputs = sorted(_among(changed, asked) - {old.document.ref, new.document.ref})
            if inputs or old.document.body != new.document.body:
                affected.append(Affected(old=old, new=new, changed_inputs=inputs))
    # A root in a file that cannot be read has not been removed, and must never be reported as a deletion.
    # Only the files' names are compared, since the two revisions may lie in different folders.
    unreadable = {PurePath(problem.file).name for problem in head.problems if problem.file}
    removed = (old for old in old_roots.values() if old.document.ref not in head.documents)
    certain = (old for old in removed if PurePath(old.document.file or "").name not in unreadable)
    return affected + [Affected(old=old, new=None) for old in certain]


def _body(manifests: Manifests, ref: ObjectRef) -> object:
    document = manifests.documents.get(ref)
    return document and document.body


def _asked_for(root: Root, context: Context) -> set[ObjectRef]:
    """What a failed load asked for before it failed is all that could mend it. The preview reports the failure."""
    lookup = RecordingLookup(context.lookup)
    with suppress(Exception):
        make_plan(root.system, replace(context, lookup=lookup, mode=Mode.OFFLINE, cluster=None))
    if context.mode is not Mode.OFFLINE:
        with suppress(Exception):
            root.system.load(replace(context, lookup=lookup))
    return lookup.asked


def _among(changed: set[ObjectRef], asked: set[ObjectRef]) -> set[ObjectRef]:
    listings = {(ref.group, ref.kind, ref.namespace) for ref in asked if not ref.name}
    listed = (
        ref
        for ref in (changed if listings else ())
        if (ref.group, ref.kind, ref.namespace) in listings or (ref.group, ref.kind, "") in listings
    )
    return (changed & asked).union(listed)
