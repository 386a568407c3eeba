"""Objects of ours that nothing needs any more."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from components.topology.args import CONTROL_PLANE_SLOT, Slot
from stacks.kubernetes.adoption import written_by_stackwright
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document, ObjectRef, group_of
from stacks.topology.api import CLONED_FROM_NAME, GROUP, WorkerKind, owned_labels
from stacks.topology.desired.contract import referenced_group
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.live.current import Current
from stacks.topology.trees import Manifest, dig


def our_objects(cluster: Cluster, source: ClusterSource, types: Iterable[tuple[str, str]]) -> Iterator[Document]:
    """The labels alone tell only for templates: Cluster API copies them to what it makes for each Machine."""
    for group, kind in sorted({(group_of(api_version), kind) for api_version, kind in types}):
        for api_version in cluster.served_versions(group, kind)[:1]:
            listed = cluster.list(api_version, kind, source.namespace, owned_labels(source.name))
            yield from (live for live in listed if kind.endswith("Template") or written_by_stackwright(live))


def unused_pieces(
    cluster: Cluster,
    source: ClusterSource,
    types: Iterable[tuple[str, str]],
    current: Current,
    wanted: Mapping[Slot, Manifest],
    held: Collection[Slot],
) -> tuple[list[Document], list[Document]]:
    """Former templates and parts of former pools: those that can go, and those that a MachineSet still uses."""
    needed = {Document(manifest).ref for manifest in wanted.values()}
    needed |= {_target(ref, source) for ref in current.references.values()}
    former = [
        live
        for live in our_objects(cluster, source, (entry for entry in types if group_of(entry[0]) != GROUP))
        if live.ref not in needed and _is_piece(live) and _holder(live) not in held
    ]
    if not former:
        return [], []
    in_use = set()
    for machine_set in cluster.list(source.api.api_version, "MachineSet", source.namespace):
        machine = machine_set.get("spec", "template", "spec")
        refs = (dig(machine, "bootstrap", "configRef"), dig(machine, "infrastructureRef"))
        in_use |= {_target(ref, source) for ref in refs if ref}
    return [live for live in former if live.ref not in in_use], [live for live in former if live.ref in in_use]


def _is_piece(live: Document) -> bool:
    """Never a control plane or an infrastructure cluster, which only the engine may delete."""
    is_cloned = CLONED_FROM_NAME in live.annotations and not live.get("metadata", "deletionTimestamp")
    return is_cloned and (live.kind.endswith("Template") or WorkerKind.POOL.label in live.labels)


def _holder(live: Document) -> Slot:
    workers = (Slot(kind.role, live.labels[kind.label]) for kind in WorkerKind if kind.label in live.labels)
    return next(workers, CONTROL_PLANE_SLOT)


def _target(ref: Mapping[str, str], source: ClusterSource) -> ObjectRef:
    return ObjectRef(referenced_group(ref), ref.get("kind", ""), source.namespace, ref.get("name", ""))
