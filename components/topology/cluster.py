"""One Cluster API cluster as plain objects."""

from collections.abc import Mapping
from typing import Any

import pulumi

from components.kubernetes import KubernetesObject, cluster_provider
from components.topology.args import (
    CLUSTER_SLOT,
    CONTROL_PLANE_SLOT,
    INFRASTRUCTURE_SLOT,
    ManagedClusterArgs,
    ObjectArgs,
    Piece,
    Role,
    Slot,
)
from components.values import kubernetes_token

# In the foreground the garbage collector would remove what an object owns while its controller still needs it.
_DELETE_IN_BACKGROUND = {"pulumi.com/deletionPropagationPolicy": "background"}
_PRECEDING = {
    Role.INFRASTRUCTURE: CLUSTER_SLOT,
    Role.CONTROL_PLANE: INFRASTRUCTURE_SLOT,
    Role.DEPLOYMENT: CONTROL_PLANE_SLOT,
    Role.POOL: CONTROL_PLANE_SLOT,
}


class ManagedCluster(pulumi.ComponentResource):
    """The Cluster, its infrastructure, its control plane and its workers, written in that order."""

    def __init__(self, name: str, args: ManagedClusterArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:topology:ManagedCluster", name, None, opts)
        self._read_only = args.read_only
        self._provider = cluster_provider(
            "management", args.cluster_identifier, opts=pulumi.ResourceOptions(parent=self)
        )
        self._resources: dict[Slot, pulumi.CustomResource] = {}
        for member in sorted(args.objects, key=_writing_order):
            self._resources[member.slot] = self._declare(member)
        self.register_outputs({})

    def _declare(self, member: ObjectArgs) -> pulumi.CustomResource:
        slot, manifest = member.slot, member.manifest
        opts = pulumi.ResourceOptions(
            parent=self,
            provider=self._provider,
            depends_on=[self._resources[needed] for needed in _needs(slot) if needed in self._resources],
            protect=slot.piece is None,
            # Machines need these until the last one is gone, so they are swept once nothing refers to them.
            retain_on_delete=slot.is_referenced,
            ignore_changes=["metadata", "spec"] if member.held else None,
            aliases=[pulumi.Alias(type_=kubernetes_token(v, manifest["kind"])) for v in member.former_api_versions],
        )
        if self._read_only:
            token = kubernetes_token(manifest["apiVersion"], manifest["kind"])
            return pulumi.CustomResource(token, str(slot), dict(manifest), opts)
        return KubernetesObject(str(slot), {**manifest, "metadata": self._completed(manifest["metadata"])}, opts)

    def _completed(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        completed = {**metadata, "annotations": {**_DELETE_IN_BACKGROUND, **metadata.get("annotations", {})}}
        if owners := metadata.get("ownerReferences"):
            cluster = self._resources[CLUSTER_SLOT]
            assert isinstance(cluster, KubernetesObject)
            uid = cluster.metadata.apply(lambda stored: stored.get("uid") or pulumi.UNKNOWN)
            completed["ownerReferences"] = [{"uid": uid, **owner} for owner in owners]
        return completed


def _writing_order(member: ObjectArgs) -> tuple[int, str, int]:
    slot = member.slot
    pieces = (Piece.BOOTSTRAP, Piece.INFRASTRUCTURE, None, Piece.HEALTH_CHECK)
    return list(Role).index(slot.role), slot.worker, pieces.index(slot.piece)


def _needs(slot: Slot) -> list[Slot]:
    if slot.piece is Piece.HEALTH_CHECK:
        return [slot.holder]
    if slot.piece is not None or slot == CLUSTER_SLOT:
        return [CLUSTER_SLOT]
    return [_PRECEDING[slot.role], slot.with_piece(Piece.BOOTSTRAP), slot.with_piece(Piece.INFRASTRUCTURE)]
