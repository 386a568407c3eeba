"""The objects that a cluster consists of now."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, INFRASTRUCTURE_SLOT, Piece, Role, Slot
from components.values import FIELD_MANAGER
from stacks.errors import Remedy, StackwrightError
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document, group_of
from stacks.topology.api import CLUSTER, GROUP, HEALTH_CHECK, UPSTREAM_MANAGER, Api, WorkerKind, owned_labels
from stacks.topology.desired.contract import contract_in, machine_path, referenced_group
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.trees import dig

Reference = Mapping[str, Any]


class Keeper(enum.Enum):
    """Who manages a Cluster."""

    US = enum.auto()
    UPSTREAM = enum.auto()
    STRANGER = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Current:
    objects: Mapping[Slot, Document] = field(default_factory=dict)
    references: Mapping[Slot, Reference] = field(default_factory=dict)
    """What the holders refer to, whether it exists or not."""

    @property
    def cluster(self) -> Document | None:
        return self.objects.get(CLUSTER_SLOT)

    @property
    def keeper(self) -> Keeper:
        return keeper_of(self.cluster)

    @property
    def manager(self) -> str:
        return UPSTREAM_MANAGER if self.keeper is Keeper.UPSTREAM else FIELD_MANAGER

    @property
    def names(self) -> dict[Slot, str]:
        referred = {slot: ref["name"] for slot, ref in self.references.items()}
        return referred | {slot: live.name for slot, live in self.objects.items()}

    @property
    def workers(self) -> dict[Slot, Document]:
        return {slot: live for slot, live in self.objects.items() if slot.worker and slot.piece is None}


def keeper_of(live_cluster: Document | None) -> Keeper:
    if live_cluster is None:
        return Keeper.US
    if live_cluster.get("spec", "topology"):
        return Keeper.UPSTREAM
    return Keeper.US if belongs_to(live_cluster, live_cluster.name) else Keeper.STRANGER


def belongs_to(live: Document, cluster_name: str) -> bool:
    return owned_labels(cluster_name).items() <= live.labels.items()


def read_cluster(cluster: Cluster, source: ClusterSource) -> Document | None:
    """In the manifest's version, or in any where that is not served."""
    served = cluster.served_versions(GROUP, CLUSTER.kind)
    api_version = source.api.api_version if source.api.api_version in served or not served else served[0]
    return cluster.get(api_version, CLUSTER.kind, source.name, source.namespace)


def read_current(cluster: Cluster, blueprint: Blueprint) -> Current:
    source, core = blueprint.source, blueprint.api.api_version
    objects: dict[Slot, Document] = {}
    references: dict[Slot, Reference] = {}

    def follow(slot: Slot, ref: Reference | None) -> None:
        if ref and ref.get("name"):
            references[slot] = ref
            if live := _read_referenced(cluster, blueprint, slot, ref):
                objects[slot] = live

    if live_cluster := read_cluster(cluster, source):
        objects[CLUSTER_SLOT] = live_cluster
        if keeper_of(live_cluster) is Keeper.STRANGER:
            return Current(objects=objects)
        follow(INFRASTRUCTURE_SLOT, live_cluster.get("spec", "infrastructureRef"))
        follow(CONTROL_PLANE_SLOT, live_cluster.get("spec", "controlPlaneRef"))
    if control_plane := objects.get(CONTROL_PLANE_SLOT):
        path = machine_path(contract_in(control_plane.body) or Api.V1BETA1, "infrastructureRef")
        follow(CONTROL_PLANE_SLOT.with_piece(Piece.INFRASTRUCTURE), control_plane.get(*path))
    for slot, worker in _read_workers(cluster, source).items():
        objects[slot] = worker
        machine = worker.get("spec", "template", "spec")
        follow(slot.with_piece(Piece.BOOTSTRAP), dig(machine, "bootstrap", "configRef"))
        follow(slot.with_piece(Piece.INFRASTRUCTURE), dig(machine, "infrastructureRef"))

    targets = {live.name: s for s, live in objects.items() if s == CONTROL_PLANE_SLOT or s == _deployment(s.worker)}
    for check in cluster.list(core, HEALTH_CHECK, source.namespace, owned_labels(source.name)):
        if check.name in targets:
            objects[targets[check.name].with_piece(Piece.HEALTH_CHECK)] = check
    return Current(objects=objects, references=references)


def _deployment(name: str) -> Slot:
    return Slot(Role.DEPLOYMENT, name)


def _read_workers(cluster: Cluster, source: ClusterSource) -> dict[Slot, Document]:
    workers: dict[Slot, Document] = {}
    for kind in WorkerKind:
        for live in cluster.list(source.api.api_version, kind.value, source.namespace, owned_labels(source.name)):
            name = live.labels.get(kind.label)
            if not name:
                raise _inconsistent(f"{live.ref} belongs to the topology, but lacks the label {kind.label}.")
            first = workers.setdefault(Slot(kind.role, name), live)
            if first is not live:
                raise _inconsistent(f"{first.ref} and {live.ref} both have the label {kind.label}={name}.")
    return workers


def _read_referenced(cluster: Cluster, blueprint: Blueprint, slot: Slot, ref: Reference) -> Document | None:
    """In the version of the class's template, so that the two can be compared."""
    group, kind = referenced_group(ref), ref.get("kind", "")
    served = cluster.served_versions(group, kind)
    wanted = [blueprint.type_of(slot)[0]] if slot in blueprint.uses else []
    candidates = [v for v in (*wanted, ref.get("apiVersion", ""), *served) if v in served and group_of(v) == group]
    live = cluster.get(candidates[0], kind, ref["name"], blueprint.source.namespace) if candidates else None
    if live and not belongs_to(live, blueprint.source.name):
        labels = " and ".join(owned_labels(blueprint.source.name))
        raise _inconsistent(f"{live.ref} is the cluster's {slot}, but lacks the labels {labels}.")
    return live


def _inconsistent(message: str) -> StackwrightError:
    return StackwrightError(message, remedy=Remedy.PERSON, code="TopologyInconsistent")
