"""Route tables, their entries, and the vSwitches that use them. A VPC's system table is a hidden record."""

from ipaddress import ip_network
from typing import ClassVar

from sandbox.alicloud import tokens
from sandbox.alicloud.errors import still_in_use
from sandbox.alicloud.region import Region, check_quota, new_id
from sandbox.alicloud.resources.base import FIXED, MARKS, NAME, Actions, Argument, ResourceType
from sandbox.alicloud.resources.networks import require_vpc, require_vswitch
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.store import Record

# An instance need not exist: tests add the cloud controller's pod routes without making nodes.
_NEXT_HOPS = {"NatGateway": tokens.NAT_GATEWAY, "IPv6Gateway": tokens.IPV6_GATEWAY, "Instance": None}


def _require_table(region: Region, table_id: str) -> Record:
    return region.require(tokens.ROUTE_TABLE, table_id, "RouteTableId", too_early="IncorrectStatus.RouteTable")


def add_route(region: Region, vpc: Record, route: Properties, *, hidden: bool = False) -> Record:
    router_id = vpc.properties["routerId"]
    destination = route["destinationCidrblock"].replace(":", "_")
    route_id = ":".join([route["routeTableId"], router_id, destination, route["nexthopType"], route["nexthopId"]])
    record = region.add(tokens.ROUTE_ENTRY, route_id, {**route, "routerId": router_id}, hidden=hidden)
    record.private["entry_id"] = new_id("rte")
    return region.store.put(record)


class RouteTable(ResourceType):
    token = tokens.ROUTE_TABLE
    terraform_type = "alicloud_route_table"
    actions = Actions("CreateRouteTable", "DescribeRouteTableList", "ModifyRouteTableAttributes", "DeleteRouteTable")
    name_argument = "routeTableName"
    arguments: ClassVar = {
        "routeTableName": NAME,
        "vpcId": FIXED,
        "associateType": Argument("VSwitch", force_new=True, computed=True, choices=("VSwitch",)),
        **MARKS,
    }

    def _create(self, region: Region, properties: Properties) -> Record:
        vpc = require_vpc(region, properties["vpcId"])
        custom = [table for table in region.all(self.token, vpcId=vpc.id) if not table.hidden]
        check_quota(len(custom), region.limits.route_tables_per_vpc, "QuotaExceeded.RouteTable")
        made = {"createTime": region.timestamp, "status": "Available"}
        return region.add(self.token, new_id("vtb"), properties | made)

    def _release(self, region: Region, record: Record) -> None:
        if record.hidden:
            raise CloudError("OperationDenied.SystemRouteTable", "The system route table cannot be deleted.")
        if region.all(tokens.ROUTE_TABLE_ATTACHMENT, routeTableId=record.id):
            raise still_in_use("VSwitch")
        if region.all(tokens.ROUTE_ENTRY, routeTableId=record.id):
            raise still_in_use("RouteEntry")


class RouteTableAttachment(ResourceType):
    token = tokens.ROUTE_TABLE_ATTACHMENT
    terraform_type = "alicloud_route_table_attachment"
    actions = Actions("AssociateRouteTable", "DescribeRouteTableList", "AssociateRouteTable", "UnassociateRouteTable")
    arguments: ClassVar = {"routeTableId": FIXED, "vswitchId": FIXED}
    id_parts = 2

    def _create(self, region: Region, properties: Properties) -> Record:
        table = _require_table(region, properties["routeTableId"])
        vswitch = require_vswitch(region, properties["vswitchId"], table.properties["vpcId"])
        if region.all(self.token, vswitchId=vswitch.id):
            raise CloudError("InvalidVSwitchId.Associated", "The vSwitch already has a custom route table.")
        return region.add(self.token, f"{table.id}:{vswitch.id}", {**properties, "status": "Available"})

    def _release(self, region: Region, record: Record) -> None:
        pass


class RouteEntry(ResourceType):
    token = tokens.ROUTE_ENTRY
    terraform_type = "alicloud_route_entry"
    actions = Actions("CreateRouteEntry", "DescribeRouteEntryList", "ModifyRouteEntry", "DeleteRouteEntry")
    name_argument = "name"
    arguments: ClassVar = {
        "name": FIXED,
        "description": FIXED,
        "routeTableId": FIXED,
        "destinationCidrblock": FIXED,
        "nexthopType": Argument(force_new=True, choices=tuple(_NEXT_HOPS)),
        "nexthopId": FIXED,
    }
    id_parts = 5

    def _create(self, region: Region, properties: Properties) -> Record:
        table = _require_table(region, properties["routeTableId"])
        vpc = require_vpc(region, table.properties["vpcId"])
        destination = properties["destinationCidrblock"]
        try:
            ip_network(destination)
        except ValueError:
            raise CloudError("InvalidCidrBlock.Malformed", "Specified CIDR block is not valid.") from None
        if hop_token := _NEXT_HOPS.get(properties["nexthopType"]):
            hop = region.require(hop_token, properties["nexthopId"], "NextHopId", too_early="IncorrectStatus.NextHop")
            if hop.properties["vpcId"] != vpc.id:
                raise CloudError("InvalidNextHop", "The next hop is not in the VPC of the route table.")
        if region.all(self.token, routeTableId=table.id, destinationCidrblock=destination):
            raise CloudError("InvalidCIDRBlock.Duplicate", "Specified CIDR block is already exists.")
        return add_route(region, vpc, properties)

    def _release(self, region: Region, record: Record) -> None:
        pass
