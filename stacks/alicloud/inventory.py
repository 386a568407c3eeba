"""Takes stock of a cluster's resources, and of what surrounds them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from components.alicloud.names import eip_name, vpc_name
from stacks.alicloud.models import InfrastructureConfig
from stacks.alicloud.network_reader import NetworkReader, tagged
from stacks.alicloud.ownership import Claim, Owner
from stacks.alicloud.resources import Eip, Gateway, Resource, RouteTable, Vpc, VSwitch

R = TypeVar("R", bound=Resource)


@dataclass(frozen=True, kw_only=True)
class Holdings:
    vpcs: Sequence[Vpc] = ()
    vswitches: Sequence[VSwitch] = ()
    gateways: Sequence[Gateway] = ()
    eips: Sequence[Eip] = ()
    security_groups: Sequence[Resource] = ()
    ipv6_gateways: Sequence[Resource] = ()
    route_tables: Sequence[RouteTable] = ()

    @property
    def vswitch_ids(self) -> set[str]:
        return {vswitch.id for vswitch in self.vswitches}

    def everything(self) -> list[Resource]:
        return [resource for resources in vars(self).values() for resource in resources]


@dataclass(frozen=True, kw_only=True)
class Inventory:
    ours: Holdings = Holdings()
    """Within each kind, the strongest claim comes first."""
    seen: Holdings = Holdings()
    """Everything that was listed, ours included."""

    def others(self, resources: Iterable[R], vpc_id: str | None) -> list[R]:
        ours = {resource.id for resource in self.ours.everything()}
        return [resource for resource in resources if resource.vpc_id == vpc_id and resource.id not in ours]

    def eip(self, eip_id: str | None) -> Eip | None:
        return next((eip for eip in self.seen.eips if eip.id == eip_id), None)


def take_inventory(
    reader: NetworkReader, owner: Owner, config: InfrastructureConfig | None, *, thorough: bool = False
) -> Inventory:
    """`thorough` also looks for kinds and in places that the config gives no reason to."""
    user_vpc = config.networks.vpc.id if config else None
    vpcs = _vpcs(reader, owner, config)
    own_vpcs = [vpc for vpc in _claimed(owner, vpcs, may_inherit=_makes_vpc(config)) if vpc.id != user_vpc]
    vpc_ids = [vpc.id for vpc in vpcs if vpc in own_vpcs or vpc.id == user_vpc or vpc.id in owner.recorded.used]
    vswitches = [vswitch for vpc_id in vpc_ids for vswitch in reader.vswitches({"VpcId": vpc_id})]
    if thorough or not _claimed(owner, vswitches):
        strays = _stray_vpc_ids(reader, owner, thorough) - set(vpc_ids)
        vpc_ids += sorted(strays)
        vswitches = [vswitch for vpc_id in vpc_ids for vswitch in reader.vswitches({"VpcId": vpc_id})]

    def in_vpcs(read: Callable[[str], list[R]], *, wanted: bool = True) -> list[R]:
        return [resource for vpc_id in vpc_ids for resource in read(vpc_id)] if wanted or thorough else []

    seen = Holdings(
        vpcs=vpcs,
        vswitches=vswitches,
        gateways=in_vpcs(reader.gateways),
        security_groups=in_vpcs(lambda vpc_id: reader.security_groups({"VpcId": vpc_id})),
        ipv6_gateways=in_vpcs(reader.ipv6_gateways, wanted=bool(config and config.dual_stack.enabled)),
        route_tables=in_vpcs(
            reader.custom_route_tables, wanted=bool(config and config.networks.vpc.use_custom_route_table)
        ),
    )
    seen = replace(seen, eips=_eips(reader, owner, config, seen))
    # An EIP that only shares our tag, and serves some other network, is a namesake's.
    nearby = {"", *(gateway.id for gateway in seen.gateways)}
    eips = [eip for eip in seen.eips if eip.bound_to in nearby or owner.claim(eip) > Claim.CLUSTER_TAG]
    ours = Holdings(
        vpcs=own_vpcs,
        vswitches=_claimed(owner, seen.vswitches, role=owner.slot),
        gateways=_claimed(owner, seen.gateways, may_inherit=bool(config and config.networks.vpc.manages_gateway)),
        eips=_claimed(owner, sorted(eips, key=lambda eip: not eip.bound_to), role=owner.slot),
        security_groups=_claimed(owner, seen.security_groups),
        ipv6_gateways=_claimed(owner, seen.ipv6_gateways, may_inherit=_makes_vpc(config)),
        route_tables=_claimed(owner, seen.route_tables),
    )
    return Inventory(ours=ours, seen=seen)


def _makes_vpc(config: InfrastructureConfig | None) -> bool:
    return config is not None and config.networks.vpc.id is None


def _claimed(
    owner: Owner, resources: Iterable[R], *, may_inherit: bool = True, role: Callable[[R], object] = lambda _: None
) -> list[R]:
    """The cluster's tag alone counts only for a role that nothing else fills."""
    claims = [(owner.claim(resource, may_inherit=may_inherit), resource) for resource in resources]
    kept: list[R] = []
    for claim, resource in sorted(claims, key=lambda pair: pair[0], reverse=True):
        if claim > Claim.CLUSTER_TAG or (claim is Claim.CLUSTER_TAG and role(resource) not in map(role, kept)):
            kept.append(resource)
    return kept


def _vpcs(reader: NetworkReader, owner: Owner, config: InfrastructureConfig | None) -> list[Vpc]:
    user_vpc = config.networks.vpc.id if config else None
    found = {vpc.id: vpc for vpc in reader.vpcs(tagged(owner.cluster_tag))}
    for vpc_id in (*owner.recorded.ids("vpc-"), *([user_vpc] if user_vpc else [])):
        if vpc_id not in found:
            found |= {vpc.id: vpc for vpc in reader.vpcs({"VpcId": vpc_id})}
    if user_vpc is None and not _claimed(owner, found.values()):
        found |= {vpc.id: vpc for vpc in reader.vpcs({"VpcName": vpc_name(owner.cluster)})}
    return list(found.values())


def _stray_vpc_ids(reader: NetworkReader, owner: Owner, thorough: bool) -> set[str]:
    """The VPCs that the cluster lived in before its config named another."""
    query = tagged(owner.cluster_tag)
    candidates = [*reader.vswitches(query), *(reader.security_groups(query) if thorough else ())]
    return {resource.vpc_id for resource in candidates if owner.claim(resource) > Claim.CLUSTER_TAG}


def _eips(reader: NetworkReader, owner: Owner, config: InfrastructureConfig | None, seen: Holdings) -> list[Eip]:
    found = {eip.id: eip for eip in reader.eips(tagged(owner.cluster_tag))}
    ids = [*owner.recorded.ids("eip-"), *(config.user_eip_ids if config else ())]
    if config and not config.networks.vpc.manages_gateway:
        # New EIPs are charged as those that the user's gateway already has.
        ids += [eip_id for gateway in seen.gateways for eip_id in list(gateway.addresses)[:1]]
    found |= {eip.id: eip for eip in reader.eips_by_id(sorted(set(ids) - set(found)))}

    # One whose creation was cut short may have no tags yet.
    zones = config.networks.zones if config else []
    claimed = _claimed(owner, found.values(), role=owner.slot)
    if len(claimed) < sum(zone.eip_id is None for zone in zones):
        slots = {*range(len(zones)), *map(owner.slot, _claimed(owner, seen.vswitches, role=owner.slot))}
        for slot in sorted(slot for slot in slots - set(map(owner.slot, claimed)) if slot is not None):
            found |= {eip.id: eip for eip in reader.eips({"EipName": eip_name(owner.cluster, slot)})}
    return list(found.values())
