"""The Vpc product."""

from collections.abc import Callable, Sequence

from sandbox.alicloud import tokens
from sandbox.alicloud.api.action import Answer, Parameters, Product, has_tags
from sandbox.alicloud.errors import missing, not_found
from sandbox.alicloud.region import Region
from sandbox.alicloud.resources.egress import eips_of
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

VPC = Product("2016-04-28")

_TAGGED_TYPES = {
    "VPC": tokens.VPC,
    "VSWITCH": tokens.VSWITCH,
    "ROUTETABLE": tokens.ROUTE_TABLE,
    "EIP": tokens.EIP,
    "NATGATEWAY": tokens.NAT_GATEWAY,
    "IPV6GATEWAY": tokens.IPV6_GATEWAY,
}
_MOST_TAGGED_IDS = 20


@VPC.action("DescribeVpcs", "VpcId")
def describe_vpcs(region: Region, given: Parameters) -> Answer:
    def shape(vpc: Record) -> Answer:
        return {
            "VpcId": vpc.id,
            **_fields(vpc, VpcName="vpcName", CidrBlock="cidrBlock", Ipv6CidrBlock="ipv6CidrBlock"),
            **_fields(vpc, VRouterId="routerId", EnabledIpv6="enableIpv6", CreationTime="createTime"),
            "RegionId": region.name,
            "SecondaryCidrBlocks": {"SecondaryCidrBlock": vpc.properties["secondaryCidrBlocks"]},
            "VSwitchIds": {"VSwitchId": [each.id for each in region.all(tokens.VSWITCH, vpcId=vpc.id)]},
            "NatGatewayIds": {"NatGatewayIds": [each.id for each in region.all(tokens.NAT_GATEWAY, vpcId=vpc.id)]},
            "RouterTableIds": {"RouterTableIds": [each.id for each in region.all(tokens.ROUTE_TABLE, vpcId=vpc.id)]},
            **_common(vpc),
        }

    vpcs = given.choose(region.all(tokens.VPC, vpcName=given.get("VpcName")), "VpcId")
    return _listing(given, "Vpcs", "Vpc", vpcs, shape)


@VPC.action("DescribeVSwitches", "VSwitchId")
def describe_vswitches(region: Region, given: Parameters) -> Answer:
    def shape(vswitch: Record) -> Answer:
        table = _table_of(region, vswitch)
        return {
            "VSwitchId": vswitch.id,
            **_fields(vswitch, VSwitchName="vswitchName", VpcId="vpcId", ZoneId="zoneId", CidrBlock="cidrBlock"),
            **_fields(vswitch, Ipv6CidrBlock="ipv6CidrBlock", EnabledIpv6="enableIpv6", CreationTime="createTime"),
            "RouteTable": {"RouteTableId": table.id, "RouteTableType": _table_type(table)},
            **_common(vswitch),
        }

    found = region.all(
        tokens.VSWITCH, vpcId=given.get("VpcId"), zoneId=given.get("ZoneId"), vswitchName=given.get("VSwitchName")
    )
    return _listing(given, "VSwitches", "VSwitch", given.choose(found, "VSwitchId"), shape)


@VPC.action("DescribeNatGateways", "NatGatewayId")
def describe_nat_gateways(region: Region, given: Parameters) -> Answer:
    """A gateway's tags come only from ListTagResources."""

    def shape(gateway: Record) -> Answer:
        vswitch = region.require(tokens.VSWITCH, gateway.properties["vswitchId"], "VSwitchId")
        addresses = [
            {"AllocationId": eip.id, **_fields(eip, IpAddress="ipAddress")} for eip in eips_of(region, gateway)
        ]
        return {
            "NatGatewayId": gateway.id,
            **_fields(gateway, Name="natGatewayName", VpcId="vpcId", NatType="natType", NetworkType="networkType"),
            **_fields(gateway, Description="description", Status="status", DeletionProtection="deletionProtection"),
            "SnatTableIds": {"SnatTableId": [gateway.properties["snatTableIds"]]},
            "ForwardTableIds": {"ForwardTableId": [gateway.properties["forwardTableIds"]]},
            "IpLists": {"IpList": addresses},
            "NatGatewayPrivateInfo": {"VswitchId": vswitch.id, "IzNo": vswitch.properties["zoneId"]},
        }

    found = region.all(
        tokens.NAT_GATEWAY,
        vpcId=given.get("VpcId"),
        natGatewayName=given.get("Name"),
        natType=given.get("NatType"),
        networkType=given.get("NetworkType"),
    )
    return _listing(given, "NatGateways", "NatGateway", given.choose(found, "NatGatewayId"), shape)


@VPC.action("DescribeEipAddresses", "AllocationId")
def describe_eips(region: Region, given: Parameters) -> Answer:
    bound = {each.properties["allocationId"]: each.properties for each in region.all(tokens.EIP_ASSOCIATION)}

    def shape(eip: Record) -> Answer:
        return {
            "AllocationId": eip.id,
            **_fields(eip, Name="addressName", IpAddress="ipAddress", Bandwidth="bandwidth"),
            **_fields(eip, InternetChargeType="internetChargeType", AllocationTime="createTime"),
            "ChargeType": "PostPaid" if eip.properties["paymentType"] == "PayAsYouGo" else "PrePaid",
            "InstanceId": bound.get(eip.id, {}).get("instanceId", ""),
            "InstanceType": bound.get(eip.id, {}).get("instanceType", ""),
            **_common(eip),
        }

    found = region.all(
        tokens.EIP, addressName=given.get("EipName"), ipAddress=given.get("EipAddress"), status=given.get("Status")
    )
    if instance_id := given.get("AssociatedInstanceId"):
        given.required("AssociatedInstanceType")
        found = [eip for eip in found if bound.get(eip.id, {}).get("instanceId") == instance_id]
    return _listing(given, "EipAddresses", "EipAddress", given.choose(found, "AllocationId"), shape, largest=100)


@VPC.action("DescribeSnatTableEntries", "SnatTableId")
def describe_snat_entries(region: Region, given: Parameters) -> Answer:
    def shape(entry: Record) -> Answer:
        return {
            **_fields(entry, SnatEntryId="snatEntryId", SnatEntryName="snatEntryName", SnatTableId="snatTableId"),
            **_fields(entry, SourceVSwitchId="sourceVswitchId", SourceCIDR="sourceCidr", SnatIp="snatIp"),
            "Status": entry.properties["status"],
        }

    table_id = given.required("SnatTableId")
    if not region.all(tokens.NAT_GATEWAY, snatTableIds=table_id):
        raise not_found("SnatTableId")
    found = region.all(
        tokens.SNAT_ENTRY,
        snatTableId=table_id,
        snatEntryId=given.get("SnatEntryId"),
        snatEntryName=given.get("SnatEntryName"),
        sourceVswitchId=given.get("SourceVSwitchId"),
        snatIp=given.get("SnatIp"),
    )
    return _listing(given, "SnatTableEntries", "SnatTableEntry", found, shape)


@VPC.action("DescribeRouteTableList", "RouteTableId")
def describe_route_tables(region: Region, given: Parameters) -> Answer:
    def shape(table: Record) -> Answer:
        vpc = region.require(tokens.VPC, table.properties["vpcId"], "VpcId")
        users = [each.id for each in region.all(tokens.VSWITCH, vpcId=vpc.id) if _table_of(region, each).id == table.id]
        return {
            "RouteTableId": table.id,
            **_fields(table, RouteTableName="routeTableName", VpcId="vpcId", CreationTime="createTime"),
            "RouterId": vpc.properties["routerId"],
            "RouterType": "VRouter",
            "RouteTableType": _table_type(table),
            "VSwitchIds": {"VSwitchId": users},
            **_common(table),
        }

    wanted_type = given.get("RouteTableType")
    found = region.all(tokens.ROUTE_TABLE, vpcId=given.get("VpcId"), routeTableName=given.get("RouteTableName"))
    found = [table for table in given.choose(found, "RouteTableId") if wanted_type in (None, _table_type(table))]
    return _listing(given, "RouterTableList", "RouterTableListType", found, shape)


@VPC.action("DescribeRouteEntryList", "RouteTableId")
def describe_route_entries(region: Region, given: Parameters) -> Answer:
    table = region.require(tokens.ROUTE_TABLE, given.required("RouteTableId"), "RouteTableId")
    system = [
        {"RouteEntryId": "", "Type": "System", "DestinationCidrBlock": vswitch.properties["cidrBlock"]}
        | {"RouteEntryName": "", "NextHops": {"NextHop": [{"NextHopType": "local"}]}}
        for vswitch in region.all(tokens.VSWITCH, vpcId=table.properties["vpcId"])
    ]
    custom = [
        {"RouteEntryId": route.private["entry_id"], "Type": "Custom"}
        | _fields(route, DestinationCidrBlock="destinationCidrblock", RouteEntryName="name", Description="description")
        | {"NextHops": {"NextHop": [_fields(route, NextHopType="nexthopType", NextHopId="nexthopId")]}}
        for route in region.all(tokens.ROUTE_ENTRY, routeTableId=table.id)
    ]
    filters = {"Type": given.get("RouteEntryType"), "DestinationCidrBlock": given.get("DestinationCidrBlock")}
    entries = [
        {**entry, "RouteTableId": table.id, "Status": "Available"}
        for entry in [*system, *custom]
        if all(value in (None, entry[name]) for name, value in filters.items())
    ]
    page, paging = given.page_by_token(entries, "MaxResult")
    return {"RouteEntrys": {"RouteEntry": page}, **paging}


@VPC.action("DeleteRouteEntry", "RouteEntryId", write=True)
def delete_route_entry(region: Region, given: Parameters) -> Answer:
    entry_id = given.required("RouteEntryId")
    routes = region.all(tokens.ROUTE_ENTRY, routeTableId=given.get("RouteTableId"))
    found = [route for route in routes if route.private["entry_id"] == entry_id]
    if not found:
        raise not_found("RouteEntry")
    region.remove(*found)
    return {}


@VPC.action("DescribeIpv6Gateways", "Ipv6GatewayId")
def describe_ipv6_gateways(region: Region, given: Parameters) -> Answer:
    def shape(gateway: Record) -> Answer:
        fields = _fields(gateway, Name="ipv6GatewayName", VpcId="vpcId", CreationTime="createTime")
        return {"Ipv6GatewayId": gateway.id, **fields, **_common(gateway)}

    found = region.all(tokens.IPV6_GATEWAY, vpcId=given.get("VpcId"), ipv6GatewayName=given.get("Name"))
    return _listing(given, "Ipv6Gateways", "Ipv6Gateway", given.choose(found, "Ipv6GatewayId"), shape)


@VPC.action("ListTagResources")
def list_tag_resources(region: Region, given: Parameters) -> Answer:
    resource_type, ids, wanted = given.required("ResourceType"), given.repeated("ResourceId.{}"), given.tags()
    if resource_type not in _TAGGED_TYPES:
        raise not_found("ResourceType")
    if not ids and not wanted:
        raise missing("ResourceId")
    if len(ids) > _MOST_TAGGED_IDS:
        raise CloudError("NumberExceed.ResourceIds", "The maximum number of resource IDs is exceeded.")
    tags = [
        {"ResourceType": resource_type, "ResourceId": record.id, "TagKey": key, "TagValue": value}
        for record in region.all(_TAGGED_TYPES[resource_type])
        if (not ids or record.id in ids) and has_tags(record, wanted)
        for key, value in record.properties["tags"].items()
    ]
    page, paging = given.page_by_token(tags, largest=50, usual=50)
    return {"TagResources": {"TagResource": page}, **paging}


@VPC.action("ListEnhanhcedNatGatewayAvailableZones")
def list_nat_zones(region: Region, given: Parameters) -> Answer:
    return {"Zones": [{"ZoneId": zone, "LocalName": f"Zone {zone[-1].upper()}"} for zone in region.zones]}


def _listing(
    given: Parameters,
    outer: str,
    inner: str,
    records: Sequence[Record],
    shape: Callable[[Record], Answer],
    largest: int = 50,
) -> Answer:
    page, paging = given.page(records, largest)
    return {outer: {inner: [shape(record) for record in page]}, **paging}


def _fields(record: Record, **names: str) -> Answer:
    return {field: record.properties[name] for field, name in names.items()}


def _common(record: Record) -> Answer:
    tags = [{"Key": key, "Value": value} for key, value in record.properties["tags"].items()]
    # The API leaves the field out when there are no tags.
    return _fields(record, Description="description", Status="status") | ({"Tags": {"Tag": tags}} if tags else {})


def _table_of(region: Region, vswitch: Record) -> Record:
    attachments = region.all(tokens.ROUTE_TABLE_ATTACHMENT, vswitchId=vswitch.id)
    owner = attachments[0] if attachments else region.require(tokens.VPC, vswitch.properties["vpcId"], "VpcId")
    return region.require(tokens.ROUTE_TABLE, owner.properties["routeTableId"], "RouteTableId")


def _table_type(table: Record) -> str:
    return "System" if table.hidden else "Custom"
