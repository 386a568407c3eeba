"""Turns the config and what exists into the arguments of the network component."""

from dataclasses import replace

from components.alicloud.args import (
    Marks,
    NetworkArgs,
    NewEip,
    NewGateway,
    NewIpv6Gateway,
    NewVpc,
    UserEip,
    UserGateway,
    UserIpv6Gateway,
    UserVpc,
    ZoneArgs,
)
from components.alicloud.names import in_slot
from components.values import UNKNOWN
from stacks.alicloud.frozen import layout_tags
from stacks.alicloud.layout import Layout, Placement
from stacks.alicloud.models import InfrastructureConfig
from stacks.alicloud.observation import Observed
from stacks.alicloud.ownership import Owner
from stacks.alicloud.spec import Spec

_DEFAULT_CHARGE_TYPE = "PayByTraffic"


def network_args(spec: Spec, config: InfrastructureConfig, observed: Observed, layout: Layout) -> NetworkArgs:
    owner, vpc = observed.owner, config.networks.vpc
    return NetworkArgs(
        cluster=spec.cluster,
        vpc=_vpc(config, owner, layout),
        gateway=_gateway(config, owner, layout),
        zones=tuple(_zone(config, observed, layout, placement) for placement in layout.placements),
        pod_cidr=spec.shoot.networking.pods if spec.shoot else UNKNOWN,
        security_group=_security_group(config, owner, layout),
        rule_description=owner.description,
        ipv6_gateway=_ipv6_gateway(config, owner, layout),
        route_table=owner.marks("rt", layout.route_table) if vpc.use_custom_route_table else None,
    )


def _vpc(config: InfrastructureConfig, owner: Owner, layout: Layout) -> NewVpc | UserVpc:
    vpc = config.networks.vpc
    if vpc.cidr:
        return NewVpc(cidr=vpc.cidr, marks=owner.marks("", layout.vpc))
    return UserVpc(id=vpc.id or "", cidr=layout.vpc.cidr if layout.vpc else UNKNOWN)


def _gateway(config: InfrastructureConfig, owner: Owner, layout: Layout) -> NewGateway | UserGateway:
    gateway = layout.gateway
    if config.networks.vpc.manages_gateway:
        return NewGateway(slot=layout.gateway_home.slot, marks=owner.marks("natgw", gateway))
    if gateway is None:
        return UserGateway(id=UNKNOWN, snat_table_id=UNKNOWN)
    return UserGateway(id=gateway.id, snat_table_id=gateway.snat_table_ids[0])


def _ipv6_gateway(
    config: InfrastructureConfig, owner: Owner, layout: Layout
) -> NewIpv6Gateway | UserIpv6Gateway | None:
    if not config.dual_stack.enabled:
        return None
    if config.networks.vpc.id is None:
        return NewIpv6Gateway(marks=owner.marks("ipv6gw", layout.ipv6_gateway))
    return UserIpv6Gateway(id=layout.ipv6_gateway.id if layout.ipv6_gateway else UNKNOWN)


def _security_group(config: InfrastructureConfig, owner: Owner, layout: Layout) -> Marks:
    marks = owner.marks("sg", layout.security_group, layout_tags(config))
    # A group is tagged as it is created, so it needs no mark in its description and gets upstream's.
    return marks if layout.security_group else replace(marks, description=f"Security group for {owner.cluster}")


def _zone(config: InfrastructureConfig, observed: Observed, layout: Layout, placement: Placement) -> ZoneArgs:
    block = None
    if config.dual_stack.enabled:
        # Another block would take the addresses of running nodes away.
        assigned = placement.vswitch.ipv6_block if placement.vswitch and placement.keeps_vswitch else None
        block = config.ipv6_block(placement.index) if assigned is None else assigned
    return ZoneArgs(
        slot=placement.slot,
        name=placement.zone.name,
        cidr=placement.zone.cidr,
        marks=observed.owner.marks(in_slot("nodes", placement.slot), placement.vswitch),
        eip=_eip(config, observed, layout, placement),
        ipv6_block=block,
    )


def _eip(config: InfrastructureConfig, observed: Observed, layout: Layout, placement: Placement) -> NewEip | UserEip:
    named, existing = placement.zone.eip_id, placement.eip
    if named and not (existing and existing.id == named):
        eip = observed.inventory.eip(named)
        if eip is None:
            return UserEip(id=named, address=UNKNOWN)
        others = observed.vswitches_behind(eip.address) - observed.inventory.ours.vswitch_ids
        return UserEip(id=named, address=eip.address, keep_bound=bool(others))
    return NewEip(
        marks=observed.owner.marks(in_slot("eip-natgw", placement.slot), existing),
        internet_charge_type=existing.internet_charge_type if existing else _charge_type(config, observed, layout),
        payment_type=existing.payment_type if existing else "PayAsYouGo",
        # Naming the zone's own EIP in the config pins it: it then outlives the shoot, as the user's would.
        keep_on_delete=named is not None,
    )


def _charge_type(config: InfrastructureConfig, observed: Observed, layout: Layout) -> str:
    """A new EIP is charged like the user's own, or else like those that the gateway has."""
    peers = [*config.user_eip_ids, *(layout.gateway.addresses if layout.gateway else ())]
    eips = (observed.inventory.eip(eip_id) for eip_id in peers)
    return next((eip.internet_charge_type for eip in eips if eip), _DEFAULT_CHARGE_TYPE)
