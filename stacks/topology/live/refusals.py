"""What exists may forbid a write."""

from collections.abc import Mapping

from components.topology.args import CONTROL_PLANE_SLOT, INFRASTRUCTURE_SLOT, Piece, Slot
from stacks.errors import InputError, Problem, Remedy, StackwrightError
from stacks.manifests.document import Document, group_of
from stacks.system import Context, Mode
from stacks.topology.desired.contract import referenced_group
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.live.current import Current, Keeper, belongs_to
from stacks.topology.trees import Manifest

_PROVISIONED = {
    INFRASTRUCTURE_SLOT: (("infrastructureReady",), ("initialization", "infrastructureProvisioned")),
    CONTROL_PLANE_SLOT: (("controlPlaneReady",), ("initialization", "controlPlaneInitialized")),
}


def not_ours(source: ClusterSource, keeper: Keeper) -> StackwrightError:
    subject = f"Cluster {source.namespace}/{source.name}"
    if keeper is Keeper.UPSTREAM:
        message = (
            f"{subject} has spec.topology, so Cluster API's own topology controller manages it, and Stackwright "
            "will not write to it. `stackwright preview` still shows what an edit would do."
        )
        return StackwrightError(message, remedy=Remedy.PERSON, code="ManagedByClusterAPI")
    message = f"{subject} exists, and was not made from a topology. Stackwright will not touch it. Use another name."
    return StackwrightError(message, remedy=Remedy.PERSON, code="NotOwned")


def require_compatible(blueprint: Blueprint, current: Current) -> None:
    """Of all that a cluster refers to, only a bootstrap template can become another kind."""
    document, problems = blueprint.cluster_class.document, []
    for slot, ref in current.references.items():
        if slot not in blueprint.uses or (slot.rotates and slot.piece is Piece.BOOTSTRAP):
            continue
        api_version, kind = blueprint.type_of(slot)
        was, becomes = f"{ref.get('kind')}.{referenced_group(ref)}", f"{kind}.{group_of(api_version)}"
        if was != becomes:
            message = f"the {slot} of Cluster {blueprint.source.name} is a {was}, and cannot become a {becomes}"
            problems.append(document.problem(blueprint.uses[slot].path, message))
    had_machines = CONTROL_PLANE_SLOT.with_piece(Piece.INFRASTRUCTURE) in current.references
    if had_machines and not blueprint.has_control_plane_machines:
        message = (
            f"needs machineInfrastructure, since the control plane of Cluster {blueprint.source.name} has machines"
        )
        problems.append(document.problem(("spec", "controlPlane"), message))
    if problems:
        raise InputError(problems, code="IncompatibleClass")


def require_foundations(current: Current) -> None:
    """A new control plane under running workers would be another cluster, so one that is gone is not made again."""
    for slot, paths in _PROVISIONED.items():
        cluster, ref = current.cluster, current.references.get(slot)
        if not cluster or not ref or slot in current.objects or cluster.get("metadata", "deletionTimestamp"):
            continue
        if any(cluster.get("status", *path) for path in paths):
            message = f"{ref.get('kind')} {ref['name']} of {cluster.ref} is gone. Restore it, or destroy the cluster."
            raise StackwrightError(message, remedy=Remedy.PERSON, code="TopologyInconsistent")


def require_room(context: Context, current: Current, objects: Mapping[Slot, Manifest]) -> None:
    """Each new object's kind must be served, and its name free: the provider would take another's object over."""
    cluster, names = context.require_cluster(), current.names
    unserved = set()
    for slot, manifest in objects.items():
        wanted, live = Document(manifest), current.objects.get(slot)
        if wanted.api_version not in cluster.served_versions(wanted.ref.group, wanted.kind):
            unserved.add(f"{wanted.kind} in {wanted.api_version}")
        elif live is None or wanted.name != names[slot]:
            other = cluster.get(wanted.api_version, wanted.kind, wanted.name, wanted.namespace)
            if other and not belongs_to(other, context.root.name):
                message = f"{other.ref} exists, and is not a part of this cluster. Remove it, or change the naming."
                raise StackwrightError(message, remedy=Remedy.PERSON, code="NotOwned")
    if unserved:
        message = f"The management cluster does not serve {', '.join(sorted(unserved))}"
        fix = "Install Cluster API and the providers."
        if context.mode is Mode.APPLY:
            raise StackwrightError(f"{message}. {fix}", remedy=Remedy.PERSON, code="KindNotServed")
        context.warn(Problem(message=message, fix=fix))
