"""The Pulumi program of one cluster."""

from typing import Any

from components.topology.args import ManagedClusterArgs
from components.topology.cluster import ManagedCluster


def declare(args: ManagedClusterArgs) -> dict[str, Any]:
    ManagedCluster(args.name, args)
    return {"objects": {str(member.slot): member.manifest["metadata"]["name"] for member in args.objects}}
