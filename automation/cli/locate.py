"""Finds the object in the cluster that a stack belongs to. It needs no backend."""

from collections.abc import Iterable, Iterator

from automation.cli.session import Session
from automation.runtime.annotations import last_pass
from stacks.errors import InputError
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.collection import Root
from stacks.manifests.document import Kind
from stacks.naming import stack_name
from stacks.system import AnySystem


def find_object(session: Session, stack: str) -> Root | None:
    return find_objects(session, [stack]).get(stack)


def find_objects(session: Session, stacks: Iterable[str], environments: Iterable[str] = ()) -> dict[str, Root]:
    """By stack. A name shows its environment and kind, and its hash confirms the object."""
    wanted = set(stacks)
    words = [stack.split(".") for stack in wanted]
    candidates = {session.environment, *environments, *(parts[0] for parts in words)}
    kinds = {parts[1] for parts in words if len(parts) > 1}
    found: dict[str, Root] = {}
    for system in session.systems:
        if not any(kind.kind.lower() in kinds for kind in system.kinds()):
            continue
        # An object of our own group may stand for another, as a ClusterTopology does for its Cluster.
        likely = [kind for kind in system.kinds() if kind.kind.lower() in kinds or kind.group == "stackwright.dev"]
        for root in _roots(session, system, sorted(likely, key=lambda k: k.kind.lower() in kinds)):
            try:
                names = {stack_name(environment, root.ref) for environment in candidates}
            except InputError:
                continue
            # An object that a controller runs under another environment only has the same name.
            if remembered := last_pass(root.document):
                names &= {remembered.stack}
            for stack in names & wanted:
                found.setdefault(stack, root)
    return found


def _roots(session: Session, system: AnySystem, kinds: Iterable[Kind]) -> Iterator[Root]:
    cluster = session.require_cluster()
    for kind in kinds:
        served = cluster.served_versions(kind.group, kind.kind)
        ours = [version for version in served if version.rpartition("/")[2] in kind.versions]
        if not served:
            continue
        try:
            documents = cluster.list((ours or served)[0], kind.kind)
        except ClusterError as error:
            if error.status != 403 or not kind.namespaced:
                raise
            # Someone whose rights end at one namespace can still find the objects in it.
            documents = cluster.list((ours or served)[0], kind.kind, session.default_namespace)
        yield from (Root(system, document) for document in documents if system.is_root(document))
