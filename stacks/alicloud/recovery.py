"""Looks up in the cloud what state lacks, for recovery, for adoption and to rebuild lost state."""

from collections.abc import Iterator, Sequence
from typing import Any

from components.alicloud import names
from stacks.alicloud.inventory import Holdings, take_inventory
from stacks.alicloud.layout import Layout
from stacks.alicloud.network_reader import NetworkReader
from stacks.alicloud.observation import Observed
from stacks.alicloud.ownership import Owner
from stacks.alicloud.resources import Eip, Gateway, Resource, Route, RouteTable, Rule, SnatEntry, Vpc, VSwitch
from stacks.alicloud.spec import Spec
from stacks.system import Found, Owned, Wanted


def find(observed: Observed, wanted: Wanted) -> list[Found]:
    """A resource with marks of its own is found by them. Any other is found on the resources that it joins."""
    reader, ours = observed.reader, observed.inventory.ours
    if reader is None:
        return []
    inputs = wanted.inputs
    match wanted.type:
        case names.ASSOCIATION:
            eip_id, gateway_id = inputs.get("allocationId"), inputs.get("instanceId")
            bound = any(g.id == gateway_id and eip_id in g.addresses for g in observed.inventory.seen.gateways)
            return [Found(id=f"{eip_id}:{gateway_id}")] if bound else []
        case names.SNAT_ENTRY:
            table_id = inputs.get("snatTableId")
            entries = reader.snat_entries(table_id) if isinstance(table_id, str) else []
            matches = (entry for entry in entries if entry.vswitch_id == inputs.get("sourceVswitchId"))
            return [Found(id=entry.id, outputs=_snat_fields(entry)) for entry in matches]
        case names.RULE:
            groups = (group for group in ours.security_groups if group.id == inputs.get("securityGroupId"))
            rules = (rule for group in groups for rule in reader.rules(group.id))
            return [Found(id=rule.id) for rule in rules if _rule_fields(rule).items() <= inputs.items()]
        case names.ROUTE_ATTACHMENT:
            tables = (table for table in ours.route_tables if table.id == inputs.get("routeTableId"))
            return [Found(id=f"{t.id}:{v}") for t in tables for v in t.vswitch_ids if v == inputs.get("vswitchId")]
        case names.ROUTE:
            tables = (table for table in ours.route_tables if table.id == inputs.get("routeTableId"))
            routes = (route for table in tables for route in reader.custom_routes(table))
            return [
                Found(id=route.id, outputs=_route_fields(route))
                for route in routes
                if route.destination == inputs.get("destinationCidrblock")
            ]
    return [Found(id=resource.id, outputs=_fields(resource)) for resource in _marked(observed, wanted)]


def owned(spec: Spec, observed: Observed) -> list[Owned]:
    reader = observed.reader
    if reader is None:
        return []
    inventory = take_inventory(reader, observed.owner, spec.config, thorough=True)
    ours = inventory.ours
    user_eips = spec.config.user_eip_ids if spec.config else []
    released = [eip for eip in ours.eips if eip.id not in user_eips]
    groups = [
        (names.VPC, ours.vpcs, True),
        (names.VSWITCH, ours.vswitches, True),
        (names.GATEWAY, ours.gateways, True),
        (names.SECURITY_GROUP, ours.security_groups, True),
        (names.EIP, released, False),
        (names.IPV6_GATEWAY, ours.ipv6_gateways, False),
        (names.ROUTE_TABLE, ours.route_tables, False),
    ]
    found = [
        Owned(type=type_, id=resource.id, inputs=_inputs(resource), depends_on=_parents(resource), precious=precious)
        for type_, resources, precious in groups
        for resource in resources
    ]
    in_use = {eip.bound_to for eip in inventory.seen.eips if eip in ours.eips or eip.id in user_eips}
    if observed.layout and observed.layout.gateway:
        in_use.add(observed.layout.gateway.id)
    for gateway in inventory.seen.gateways:
        if gateway in ours.gateways or gateway.id in in_use or gateway.id in observed.owner.recorded.used:
            found += _egress(reader, gateway, ours, user_eips)
    for table in ours.route_tables:
        found += _routing(reader, table, ours, spec.cluster)
    for group in ours.security_groups:
        found += _rules(reader, observed.owner, group.id)
    return found


def _marked(observed: Observed, wanted: Wanted) -> list[Resource]:
    ours, layout, slot = observed.inventory.ours, observed.layout, names.slot_of(wanted.name)
    candidates: Sequence[Resource] = {
        names.VPC: ours.vpcs,
        names.VSWITCH: ours.vswitches,
        names.GATEWAY: ours.gateways,
        names.EIP: ours.eips,
        names.SECURITY_GROUP: ours.security_groups,
        names.IPV6_GATEWAY: ours.ipv6_gateways,
        names.ROUTE_TABLE: ours.route_tables,
    }.get(wanted.type, ())
    parts = _parts(layout, slot) if layout else []
    if slot is not None:
        candidates = [resource for resource in candidates if resource in parts or observed.owner.slot(resource) == slot]
    # One in another VPC counts only until its successor exists. Adopting it makes the engine plan its replacement.
    in_place = [resource for resource in candidates if resource.vpc_id == wanted.inputs.get("vpcId")]
    return sorted(in_place or candidates, key=lambda resource: resource not in parts)


def _parts(layout: Layout, slot: int | None) -> list[Resource | None]:
    """The resources that the decision was based on."""
    zonal = [part for p in layout.placements if p.slot == slot for part in (p.vswitch, p.eip)]
    return [layout.vpc, layout.gateway, layout.security_group, layout.ipv6_gateway, layout.route_table, *zonal]


def _inputs(resource: Resource) -> dict[str, Any]:
    """Those that identify the resource, as they are in the cloud."""
    match resource:
        case Vpc():
            return {"cidrBlock": resource.cidr}
        case VSwitch():
            return {"vpcId": resource.vpc_id, "zoneId": resource.zone, "cidrBlock": resource.cidr}
        case Gateway():
            return {"vpcId": resource.vpc_id, "vswitchId": resource.vswitch_id}
        case Eip():
            return {"internetChargeType": resource.internet_charge_type, "paymentType": resource.payment_type}
    return {"vpcId": resource.vpc_id}


def _fields(resource: Resource) -> dict[str, Any]:
    fields = {**_inputs(resource), "tags": dict(resource.tags)}
    if isinstance(resource, Gateway):
        fields["snatTableIds"] = ",".join(resource.snat_table_ids)
    if isinstance(resource, Eip):
        fields["ipAddress"] = resource.address
    return fields


def _parents(resource: Resource) -> list[str]:
    parents = (resource.vpc_id, resource.vswitch_id if isinstance(resource, Gateway) else "")
    return [parent for parent in parents if parent and parent != resource.id]


def _egress(reader: NetworkReader, gateway: Gateway, ours: Holdings, user_eips: Sequence[str]) -> Iterator[Owned]:
    """The SNAT entries of our vSwitches, and the associations that serve them and nobody else."""
    vswitches = ours.vswitch_ids
    entries = [entry for table_id in gateway.snat_table_ids for entry in reader.snat_entries(table_id)]
    our_entries = [entry for entry in entries if entry.vswitch_id in vswitches]
    used = {entry.address for entry in our_entries}
    shared = {address for entry in entries if entry not in our_entries for address in entry.address.split(",")}
    our_eips = {*(eip.id for eip in ours.eips), *(user_eips if vswitches else ())}
    associations = {}
    for eip_id, address in gateway.addresses.items():
        if (eip_id in our_eips or address in used) and address not in shared:
            associations[address] = f"{eip_id}:{gateway.id}"
            inputs = {"allocationId": eip_id, "instanceId": gateway.id, "instanceType": "Nat"}
            yield Owned(
                type=names.ASSOCIATION, id=associations[address], inputs=inputs, depends_on=[eip_id, gateway.id]
            )
    for entry in our_entries:
        parents = [entry.vswitch_id, associations.get(entry.address, gateway.id)]
        yield Owned(type=names.SNAT_ENTRY, id=entry.id, inputs=_snat_fields(entry), depends_on=parents)


def _routing(reader: NetworkReader, table: RouteTable, ours: Holdings, cluster: str) -> Iterator[Owned]:
    for vswitch in ours.vswitches:
        if vswitch.id in table.vswitch_ids:
            yield Owned(
                type=names.ROUTE_ATTACHMENT,
                id=f"{table.id}:{vswitch.id}",
                inputs={"routeTableId": table.id, "vswitchId": vswitch.id},
                depends_on=[table.id, vswitch.id],
            )
    for route in reader.custom_routes(table):
        if route.name in (f"{cluster}-rt-default", f"{cluster}-rt-ipv6"):
            yield Owned(type=names.ROUTE, id=route.id, inputs=_route_fields(route), depends_on=[table.id, route.hop_id])


def _rules(reader: NetworkReader, owner: Owner, group_id: str) -> Iterator[Owned]:
    """Those with our mark, and those in Terraform's state, which may hold the wide rules of old releases."""
    for rule in reader.rules(group_id):
        if rule.description == owner.description or rule in owner.recorded.rules:
            inputs = {**_rule_fields(rule), "type": "ingress", "policy": "accept", "nicType": "intranet"}
            yield Owned(type=names.RULE, id=rule.id, inputs=inputs, depends_on=[group_id])


def _snat_fields(entry: SnatEntry) -> dict[str, Any]:
    return {"snatTableId": entry.table_id, "sourceVswitchId": entry.vswitch_id, "snatIp": entry.address}


def _route_fields(route: Route) -> dict[str, Any]:
    return {
        "name": route.name,
        "routeTableId": route.table_id,
        "destinationCidrblock": route.destination,
        "nexthopType": route.hop_type,
        "nexthopId": route.hop_id,
    }


def _rule_fields(rule: Rule) -> dict[str, Any]:
    return {
        "securityGroupId": rule.group_id,
        "ipProtocol": rule.protocol,
        "portRange": rule.ports,
        "cidrIp": rule.cidr,
        "priority": rule.priority,
    }
