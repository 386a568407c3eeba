"""The rules that only the cloud can judge. They are checked before anything is changed."""

from collections.abc import Iterator

from stacks.alicloud.layout import Layout, Placement, user_gateways
from stacks.alicloud.models import InfrastructureConfig
from stacks.alicloud.observation import Observed
from stacks.alicloud.ownership import clusters_of, marked_stack
from stacks.alicloud.resources import Vpc
from stacks.alicloud.rules import DUAL_STACK, VPC, ZONES, eip_path, inside, overlap
from stacks.alicloud.spec import Spec
from stacks.errors import Problem


def missing_parts(spec: Spec, config: InfrastructureConfig, observed: Observed, layout: Layout) -> Iterator[Problem]:
    """What the user was to bring and is not there. Without it the network cannot even be described."""
    root, vpc = spec.root, config.networks.vpc
    for index, zone in enumerate(config.networks.zones):
        if zone.eip_id and observed.inventory.eip(zone.eip_id) is None:
            message = f"EIP {zone.eip_id} does not exist in {spec.region} of account {observed.account}"
            yield root.problem(eip_path(index), message, "Correct the ID, or remove natGateway to get a new EIP.")
    if vpc.id is None:
        return
    if layout.vpc is None:
        message = f"VPC {vpc.id} does not exist in {spec.region} of account {observed.account}"
        yield root.problem((*VPC, "id"), message, "Correct the ID, the region or the credentials.")
        return
    gateways = user_gateways(config, observed.inventory)
    fix = "Keep exactly one, or set gardenerManagedNATGateway to true."
    if not vpc.manages_gateway and len(gateways) != 1:
        yield root.problem((*VPC, "id"), f"VPC {vpc.id} has {len(gateways)} NAT gateways that no shoot owns", fix)
    elif not vpc.manages_gateway and not gateways[0].snat_table_ids:
        yield root.problem((*VPC, "id"), f"NAT gateway {gateways[0].id} has no SNAT table", fix)
    if config.dual_stack.enabled and not layout.vpc.has_ipv6:
        yield root.problem(DUAL_STACK, f"VPC {vpc.id} has no IPv6 range", "Enable IPv6 on it.")
    elif config.dual_stack.enabled and layout.ipv6_gateway is None:
        yield root.problem(DUAL_STACK, f"VPC {vpc.id} has no IPv6 gateway", "Create one.")


def conflicts(spec: Spec, config: InfrastructureConfig, observed: Observed, layout: Layout) -> Iterator[Problem]:
    """What would fail half-way, or harm someone else."""
    root, recorded = spec.root, observed.owner.recorded
    for resource in observed.inventory.seen.everything():
        if resource.id in recorded.made and marked_stack(resource) not in (None, spec.stack):
            message = f"names {resource.id}, which belongs to stack {marked_stack(resource)}"
            yield root.problem(("status", "state"), message, "Use the --environment that took the cluster over.")
            return
    if layout.vpc and config.networks.vpc.id and marked_stack(layout.vpc) == spec.stack:
        message = f"VPC {layout.vpc.id} is the one that this stack made, and would now delete"
        yield root.problem((*VPC, "id"), message, f"Go back to cidr: {layout.vpc.cidr}.")
    home = layout.gateway_home
    if observed.gateway_zones is not None and home.zone.name not in observed.gateway_zones:
        message = f"zone {home.zone.name} offers no enhanced NAT gateway"
        fix = (
            f"Put one of these first: {', '.join(sorted(observed.gateway_zones))}." if observed.gateway_zones else None
        )
        yield root.problem((*ZONES, home.index, "name"), message, fix)
    for placement in layout.placements:
        yield from _eip_conflicts(spec, observed, layout, placement)
    if layout.vpc:
        yield from _neighbour_conflicts(spec, config, observed, layout, layout.vpc)


def _eip_conflicts(spec: Spec, observed: Observed, layout: Layout, placement: Placement) -> Iterator[Problem]:
    ours, eip = observed.inventory.ours, observed.inventory.eip(placement.zone.eip_id)
    if eip is None:
        return
    gateways = {gateway.id for gateway in (*ours.gateways, layout.gateway) if gateway}
    # A gateway that the shoot is leaving lets go of the EIP in the same run.
    served = observed.vswitches_behind(eip.address)
    if eip.bound_to and eip.bound_to not in gateways and not (served and served <= ours.vswitch_ids):
        message = f"EIP {eip.id} is in use by {eip.bound_to}"
        yield spec.root.problem(eip_path(placement.index), message, "Unbind it, or name another.")
    elif eip in ours.eips and eip != placement.eip:
        message = f"EIP {eip.id} is one that this stack made for another zone, and would now delete"
        yield spec.root.problem(eip_path(placement.index), message, "Name it in the zone that it was made for.")


def _neighbour_conflicts(
    spec: Spec, config: InfrastructureConfig, observed: Observed, layout: Layout, home: Vpc
) -> Iterator[Problem]:
    inventory, vpc, vpc_id = observed.inventory, config.networks.vpc, home.id
    ranges = (home.cidr, *home.secondary_cidrs)
    neighbours = inventory.others(inventory.seen.vswitches, vpc_id)
    for placement in layout.placements:
        zone = placement.zone
        path = (*ZONES, placement.index, zone.cidr_field)
        if vpc.id and not any(inside(zone.cidr, cidr) for cidr in ranges):
            message = f"{zone.cidr} is not inside VPC {vpc_id}"
            yield spec.root.problem(path, message, f"Choose a part of {' or '.join(ranges)}.")
        elif other := next((vswitch for vswitch in neighbours if overlap(zone.cidr, vswitch.cidr)), None):
            message = f"{zone.cidr} overlaps {other.cidr} of vSwitch {other.id}, which is not this stack's"
            yield spec.root.problem(path, message, "Choose a free range.")

    moving_in = vpc.id and not any(resource.vpc_id == vpc_id for resource in inventory.ours.everything())
    residents = [*neighbours, *inventory.others(inventory.seen.gateways, vpc_id)]
    shoots = sorted({cluster for resource in residents for cluster in clusters_of(resource)})
    if moving_in and shoots and vpc.manages_gateway and not vpc.use_custom_route_table:
        message = f"VPC {vpc_id} also holds {shoots[0]}, and its route table can serve only one NAT gateway"
        yield spec.root.problem((*VPC, "gardenerManagedNATGateway"), message, "Set useCustomRouteTable to true.")
