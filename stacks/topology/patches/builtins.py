"""The variables under `builtin`."""

import ipaddress
import re
from collections.abc import Mapping

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, Piece, Role, Slot
from stacks.topology.api import WORKER_KINDS, Api
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.models.common import ClusterNetwork
from stacks.topology.trees import Manifest, compact, dig

UNKNOWN_UID = "00000000-0000-0000-0000-000000000000"

_LATER_BUILTINS = re.compile(r"builtin\.\w+\.(uid|metadata|topology\.class(Ref|Namespace))\b")
_UID_OR_ALL_OF_IT = re.compile(r"builtin(\.cluster(\.uid)?)?(?![\w.])")


def may_read_uid(blueprint: Blueprint) -> bool:
    patches = blueprint.class_spec.patches
    return any(patch.external or any(map(_UID_OR_ALL_OF_IT.search, patch.expressions())) for patch in patches)


def cluster_builtins(blueprint: Blueprint, objects: Mapping[Slot, Manifest], uid: str | None) -> Manifest:
    source, topology = blueprint.source, blueprint.topology
    class_ref = {"name": topology.class_ref.name, "namespace": blueprint.cluster_class.document.namespace}
    cluster: Manifest = {
        "name": source.name,
        "namespace": source.namespace,
        "topology": {"version": topology.version, "class": class_ref["name"]},
        "network": _network(blueprint.cluster.cluster_network, blueprint.api),
    }
    if _has_later_builtins(blueprint):
        cluster |= {"uid": uid or UNKNOWN_UID, "metadata": _metadata(objects[CLUSTER_SLOT])}
        cluster["topology"] |= {"classRef": class_ref, "classNamespace": class_ref["namespace"]}
    return {"cluster": compact(cluster)}


def holder_builtins(blueprint: Blueprint, objects: Mapping[Slot, Manifest], holder: Slot) -> Manifest:
    """What the templates of the control plane, or of one worker, see beside the cluster's."""
    if holder.role is Role.INFRASTRUCTURE:
        return {}

    def named(slot: Slot) -> Manifest:
        return {"name": dig(objects.get(slot), "metadata", "name")}

    manifest, machines = objects[holder], named(holder.with_piece(Piece.INFRASTRUCTURE))
    common = named(holder) | ({"metadata": _metadata(manifest)} if _has_later_builtins(blueprint) else {})
    if holder == CONTROL_PLANE_SLOT:
        control_plane = {
            "version": manifest["spec"]["version"],
            "replicas": blueprint.topology.control_plane.replicas,
            "machineTemplate": {"infrastructureRef": machines},
        }
        return {"controlPlane": compact(common | control_plane)}
    worker = {
        "version": manifest["spec"]["template"]["spec"]["version"],
        "replicas": blueprint.workers[holder].replicas,
        "topologyName": holder.worker,
        "class": blueprint.class_name_of(holder),
        "bootstrap": {"configRef": named(holder.with_piece(Piece.BOOTSTRAP))},
        "infrastructureRef": machines,
    }
    return {WORKER_KINDS[holder.role].key: compact(common | worker)}


def _has_later_builtins(blueprint: Blueprint) -> bool:
    """v1beta1 gained builtins over its life. They are given on demand, so that `toJson .builtin` keeps its result."""
    if blueprint.api is Api.V1BETA2:
        return True
    patches = blueprint.class_spec.patches
    return any(patch.external or any(map(_LATER_BUILTINS.search, patch.expressions())) for patch in patches)


def _metadata(manifest: Manifest) -> Manifest:
    return {field: manifest["metadata"].get(field) for field in ("labels", "annotations")}


def _network(network: ClusterNetwork | None, api: Api) -> Manifest | None:
    if network is None:
        return None
    return {
        "serviceDomain": network.service_domain,
        "services": network.services.cidr_blocks,
        "pods": network.pods.cidr_blocks,
        "ipFamily": _ip_family(network) if api is Api.V1BETA1 else None,
    }


def _ip_family(network: ClusterNetwork) -> str:
    pods, services = network.pods.cidr_blocks, network.services.cidr_blocks
    if max(len(pods), len(services)) > 2:
        return "Invalid"
    try:
        of_pods, of_services = ({ipaddress.ip_network(c, strict=False).version for c in b} for b in (pods, services))
    except ValueError:
        return "Invalid"
    if of_pods == {4, 6}:
        return "DualStack"
    if of_pods and of_services and of_pods != of_services:
        return "Invalid"
    versions = of_pods or of_services or {4}
    return "DualStack" if len(versions) == 2 else f"IPv{min(versions)}"
