"""Every object of a cluster, before the patches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, INFRASTRUCTURE_SLOT, Piece, Slot
from stacks.topology.api import UPGRADE_STEP, Api, owned_labels
from stacks.topology.desired.cloning import clone
from stacks.topology.desired.contract import reference
from stacks.topology.desired.control_plane import control_plane
from stacks.topology.desired.health import health_check
from stacks.topology.desired.workers import worker
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.trees import Manifest, compact


@dataclass(frozen=True, kw_only=True)
class Choices:
    """All that the objects depend on beside the blueprint."""

    names: Mapping[Slot, str]
    versions: Mapping[Slot, str]
    contract: Api
    """The control-plane provider's."""
    references: Mapping[Slot, Mapping[str, Any]] = field(default_factory=dict)
    """As the live holders have them."""
    upgrade_step: str | None = None


def unpatched_objects(blueprint: Blueprint, choices: Choices) -> dict[Slot, Manifest]:
    names = choices.names
    objects = {slot: clone(blueprint, slot, names[slot]) for slot in blueprint.uses if slot != CONTROL_PLANE_SLOT}

    def ref(slot: Slot, form: Api = blueprint.api) -> Manifest:
        return reference(objects[slot], form, choices.references.get(slot))

    machines = CONTROL_PLANE_SLOT.with_piece(Piece.INFRASTRUCTURE)
    objects[CONTROL_PLANE_SLOT] = control_plane(
        blueprint,
        name=names[CONTROL_PLANE_SLOT],
        version=choices.versions[CONTROL_PLANE_SLOT],
        contract=choices.contract,
        machine_ref=ref(machines, choices.contract) if machines in objects else None,
    )
    objects[CLUSTER_SLOT] = bare_cluster(blueprint, choices.upgrade_step)
    objects[CLUSTER_SLOT]["spec"] |= {
        "infrastructureRef": ref(INFRASTRUCTURE_SLOT),
        "controlPlaneRef": ref(CONTROL_PLANE_SLOT),
    }
    for slot in blueprint.workers:
        objects[slot] = worker(
            blueprint,
            slot,
            name=names[slot],
            version=choices.versions[slot],
            bootstrap_ref=ref(slot.with_piece(Piece.BOOTSTRAP)),
            machine_ref=ref(slot.with_piece(Piece.INFRASTRUCTURE)),
        )
    for target in (CONTROL_PLANE_SLOT, *blueprint.workers):
        if check := health_check(blueprint, target, names[target]):
            objects[target.with_piece(Piece.HEALTH_CHECK)] = check
    return objects


def bare_cluster(blueprint: Blueprint, upgrade_step: str | None = None) -> Manifest:
    """Without `spec.topology`, so that upstream's topology controller leaves it alone, and without its references."""
    source = blueprint.source
    cluster = source.manifest()
    metadata = cluster["metadata"] | {
        "labels": source.labels | owned_labels(source.name),
        "annotations": source.annotations | {UPGRADE_STEP: upgrade_step},
    }
    spec = cluster["spec"] | dict.fromkeys(("topology", "infrastructureRef", "controlPlaneRef"))
    spec["controlPlaneEndpoint"] = {k: v for k, v in blueprint.cluster.control_plane_endpoint.wire().items() if v}
    if blueprint.cluster.availability_gates is None:
        # Cluster API reads a class's gates through the topology, which this Cluster lacks.
        spec["availabilityGates"] = [gate.wire() for gate in blueprint.class_spec.availability_gates or ()]
    return cluster | {"metadata": compact(metadata), "spec": compact(spec)}
