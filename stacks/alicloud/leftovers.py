"""What a shoot's cloud controller made and did not remove, and what therefore goes before the network."""

from dataclasses import dataclass

from stacks.alicloud.client import SLB, Client, items_at
from stacks.alicloud.effects import CloudEffect, DeleteLoadBalancer, DeletePodRoute
from stacks.alicloud.error_codes import tolerating
from stacks.alicloud.inventory import Inventory
from stacks.alicloud.network_reader import NetworkReader, tagged
from stacks.alicloud.ownership import Claim, Owner
from stacks.alicloud.resources import Route

# The cloud controller names a server group k8s/<port>/<service>/<namespace>/<cluster>.
_CONTROLLER_PREFIX = "k8s/"


@dataclass(frozen=True, kw_only=True)
class LoadBalancer:
    id: str
    vpc_id: str
    group_names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Leftovers:
    load_balancers: tuple[LoadBalancer, ...] = ()
    """Those with a server group that is named for the shoot."""
    pod_routes: tuple[Route, ...] = ()
    vpc_ids: frozenset[str] = frozenset()
    has_namesake: bool = False
    """Another shoot of the same name lives in the account and region."""


def find_leftovers(client: Client, reader: NetworkReader, owner: Owner, inventory: Inventory) -> Leftovers:
    ours = inventory.ours
    vpc_ids = frozenset(resource.vpc_id for resource in ours.everything() if resource.vpc_id)
    if not vpc_ids:
        # Without a network there were no nodes, so whatever bears the shoot's name is someone else's.
        return Leftovers()
    balancers = tuple(
        balancer
        for balancer in _load_balancers(client)
        if any(_cluster_of(name) == owner.cluster for name in balancer.group_names)
    )
    namesakes = reader.vswitches(tagged(owner.cluster_tag)) if balancers else []
    routes = (route for table in ours.route_tables for route in reader.custom_routes(table))
    return Leftovers(
        load_balancers=balancers,
        pod_routes=tuple(route for route in routes if route.hop_type in ("Instance", "NetworkInterface")),
        vpc_ids=vpc_ids,
        has_namesake=any(owner.claim(v) <= Claim.CLUSTER_TAG and v not in ours.vswitches for v in namesakes),
    )


def plan_clean_up(cluster: str, leftovers: Leftovers) -> tuple[list[CloudEffect], list[str]]:
    """The effects, and a note for each load balancer that may not be ours alone."""
    effects: list[CloudEffect] = []
    notes = []
    for balancer in leftovers.load_balancers:
        served = {_cluster_of(name) for name in balancer.group_names if name.startswith(_CONTROLLER_PREFIX)}
        if served - {cluster}:
            notes.append(f"Load balancer {balancer.id} is kept, because it also serves another cluster.")
        elif leftovers.has_namesake and balancer.vpc_id not in leftovers.vpc_ids:
            notes.append(f"Load balancer {balancer.id} is kept, because another shoot is also named {cluster}.")
        else:
            effects.append(DeleteLoadBalancer(balancer.id))
    return [*effects, *map(DeletePodRoute, leftovers.pod_routes)], notes


def _load_balancers(client: Client) -> list[LoadBalancer]:
    """Public ones belong to no VPC, so the whole region is searched."""
    balancers = []
    for row in list(client.numbered_pages(SLB, "DescribeLoadBalancers", "LoadBalancers.LoadBalancer", {})):
        with tolerating("InvalidLoadBalancerId.NotFound"):
            reply = client.call(SLB, "DescribeVServerGroups", {"LoadBalancerId": row["LoadBalancerId"]})
            names = tuple(
                group.get("VServerGroupName") or "" for group in items_at(reply, "VServerGroups.VServerGroup")
            )
            balancers.append(LoadBalancer(id=row["LoadBalancerId"], vpc_id=row.get("VpcId") or "", group_names=names))
    return balancers


def _cluster_of(group_name: str) -> str:
    return group_name.rpartition("/")[2]
