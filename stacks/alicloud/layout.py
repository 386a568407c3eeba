"""Matches the zones of the config with the resources that exist.

A zone's resources are named for its slot. Slots start as list indexes and then stay put, so removing or reordering
zones leaves the other zones, and their egress addresses, alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from stacks.alicloud.inventory import Inventory
from stacks.alicloud.models import InfrastructureConfig, Zone
from stacks.alicloud.ownership import Owner, clusters_of
from stacks.alicloud.resources import Eip, Gateway, Resource, RouteTable, Vpc, VSwitch


@dataclass(frozen=True, kw_only=True)
class Placement:
    """One zone of the config, with those of our resources that fill its slot."""

    index: int
    zone: Zone
    slot: int
    vswitch: VSwitch | None
    eip: Eip | None

    @property
    def keeps_vswitch(self) -> bool:
        return self.vswitch is not None and _same(self.zone, self.vswitch)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The resource that plays each part now, whether it is ours or the user's. None where there is none yet."""

    placements: Sequence[Placement]
    vpc: Vpc | None
    gateway: Gateway | None
    ipv6_gateway: Resource | None
    security_group: Resource | None
    route_table: RouteTable | None

    @property
    def gateway_home(self) -> Placement:
        """The zone that our gateway is in, or else the first."""
        home = self.gateway.vswitch_id if self.gateway else None
        return next((p for p in self.placements if p.vswitch and p.vswitch.id == home), self.placements[0])


def user_gateways(config: InfrastructureConfig, inventory: Inventory) -> list[Gateway]:
    others = inventory.others(inventory.seen.gateways, config.networks.vpc.id)
    return [gateway for gateway in others if not clusters_of(gateway)]


def lay_out(config: InfrastructureConfig, owner: Owner, inventory: Inventory) -> Layout:
    ours, wanted_vpc = inventory.ours, config.networks.vpc
    vpcs = [vpc for vpc in inventory.seen.vpcs if vpc.id == wanted_vpc.id] if wanted_vpc.id else ours.vpcs
    in_use = {resource.vpc_id for resource in (*ours.vswitches, *ours.security_groups)}
    vpc = min(vpcs, key=lambda vpc: vpc.id not in in_use, default=None)

    def elsewhere(resource: Resource) -> bool:
        return vpc is None or resource.vpc_id != vpc.id

    gateways = ours.gateways if wanted_vpc.manages_gateway else user_gateways(config, inventory)
    ipv6_gateways = inventory.seen.ipv6_gateways if wanted_vpc.id else ours.ipv6_gateways
    return Layout(
        placements=place_zones(config.networks.zones, owner, sorted(ours.vswitches, key=elsewhere), ours.eips),
        vpc=vpc,
        gateway=min((g for g in gateways if not elsewhere(g)), key=lambda g: not g.addresses, default=None),
        ipv6_gateway=next((gateway for gateway in ipv6_gateways if not elsewhere(gateway)), None),
        security_group=min(ours.security_groups, key=elsewhere, default=None),
        route_table=min(ours.route_tables, key=elsewhere, default=None),
    )


def place_zones(
    zones: Sequence[Zone], owner: Owner, vswitches: Sequence[VSwitch], eips: Sequence[Eip]
) -> list[Placement]:
    vswitch_in = _slotted(zones, owner, vswitches)
    eip_in = {slot: eip for eip in reversed(eips) if (slot := owner.slot(eip)) is not None}
    occupied = sorted({*vswitch_in, *eip_in})
    # Each zone takes the first free slot that the earliest of these offers it.
    preferences: Sequence[Callable[[int, Zone], Sequence[int]]] = (
        lambda _, zone: [slot for slot, vswitch in vswitch_in.items() if _same(zone, vswitch)],
        lambda _, zone: [slot for slot, vswitch in vswitch_in.items() if vswitch.cidr == zone.cidr],
        lambda _, zone: [slot for slot, vswitch in vswitch_in.items() if vswitch.zone == zone.name],
        lambda index, _: [index] if index in occupied else [],
        lambda _index, _zone: occupied,
        lambda index, _: [index],
        lambda _index, _zone: range(len(zones)),
    )
    slots: dict[int, int] = {}
    for preference in preferences:
        for index, zone in enumerate(zones):
            free = [slot for slot in preference(index, zone) if slot not in slots.values()]
            if free:
                slots.setdefault(index, free[0])
    return [
        Placement(index=index, zone=zones[index], slot=slot, vswitch=vswitch_in.get(slot), eip=eip_in.get(slot))
        for index, slot in sorted(slots.items())
    ]


def _slotted(zones: Sequence[Zone], owner: Owner, vswitches: Sequence[VSwitch]) -> dict[int, VSwitch]:
    """One whose slot is not on record gets that of the zone which it fits, or else the lowest free one."""
    slotted: dict[int, VSwitch] = {}
    for vswitch in sorted(vswitches, key=lambda vswitch: owner.slot(vswitch) is None):
        slot = owner.slot(vswitch)
        if slot is None:
            fitting = [index for index, zone in enumerate(zones) if _same(zone, vswitch) and index not in slotted]
            slot = fitting[0] if fitting else next(free for free in count() if free not in slotted)
        slotted.setdefault(slot, vswitch)
    return slotted


def _same(zone: Zone, vswitch: VSwitch) -> bool:
    return (zone.name, zone.cidr) == (vswitch.zone, vswitch.cidr)
