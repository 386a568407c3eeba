"""VPCs, vSwitches and IPv6 gateways."""

import secrets
from ipaddress import IPv4Network, IPv6Network
from typing import ClassVar

from sandbox.alicloud import tokens
from sandbox.alicloud.errors import missing, not_found, still_in_use
from sandbox.alicloud.region import Region, check_quota, new_id
from sandbox.alicloud.resources.base import FIXED, MARKS, NAME, Actions, Argument, ResourceType, ipv4_block
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.store import Record

_VPC_MASKS = range(8, 29)
_VSWITCH_MASKS = range(16, 30)
_VSWITCH_BLOCKS = range(256)


def require_vpc(region: Region, vpc_id: str) -> Record:
    return region.require(tokens.VPC, vpc_id, "VpcId", too_early="IncorrectVpcStatus")


def require_vswitch(region: Region, vswitch_id: str, vpc_id: str) -> Record:
    vswitch = region.require(tokens.VSWITCH, vswitch_id, "VSwitchId", too_early="VswitchStatusError")
    if vswitch.properties["vpcId"] != vpc_id:
        raise not_found("VSwitchId")
    return vswitch


class Vpc(ResourceType):
    token = tokens.VPC
    terraform_type = "alicloud_vpc"
    actions = Actions("CreateVpc", "DescribeVpcAttribute", "ModifyVpcAttribute", "DeleteVpc")
    name_argument = "vpcName"
    arguments: ClassVar = {
        "vpcName": NAME,
        "cidrBlock": Argument("172.16.0.0/12", computed=True),
        "secondaryCidrBlocks": Argument([], computed=True),
        "enableIpv6": Argument(False, computed=True),
        **MARKS,
    }

    def _create(self, region: Region, properties: Properties) -> Record:
        ipv4_block(properties["cidrBlock"], _VPC_MASKS)
        check_quota(len(region.all(self.token)), region.limits.vpcs, "QuotaExceeded.Vpc")
        vpc_id, table_id = new_id("vpc"), new_id("vtb")
        table = {"vpcId": vpc_id, "routeTableName": "", "description": "", "tags": {}, "status": "Available"}
        region.add(tokens.ROUTE_TABLE, table_id, {**table, "createTime": region.timestamp}, hidden=True)
        made = {
            "routerId": new_id("vrt"),
            "routeTableId": table_id,
            "regionId": region.name,
            "ipv6CidrBlock": _new_ipv6_block() if properties["enableIpv6"] else "",
            "createTime": region.timestamp,
            "status": "Available",
        }
        return region.add(self.token, vpc_id, properties | made)

    def _update(self, region: Region, record: Record, changes: Properties) -> Properties:
        vswitches = [vswitch.properties for vswitch in region.all(tokens.VSWITCH, vpcId=record.id)]
        if "cidrBlock" in changes:
            ipv4_block(changes["cidrBlock"], _VPC_MASKS)
            if not all(_holds(record.properties | changes, IPv4Network(each["cidrBlock"])) for each in vswitches):
                raise CloudError("InvalidCidrBlock.NotContainVSwitch", "The CIDR block must contain every vSwitch.")
        if changes.get("enableIpv6") is False:
            if any(each["enableIpv6"] for each in vswitches) or region.all(tokens.IPV6_GATEWAY, vpcId=record.id):
                raise still_in_use("Ipv6")
            return {**changes, "ipv6CidrBlock": ""}
        if changes.get("enableIpv6"):
            return {**changes, "ipv6CidrBlock": record.properties["ipv6CidrBlock"] or _new_ipv6_block()}
        return changes

    def _release(self, region: Region, record: Record) -> None:
        dependants = {
            tokens.VSWITCH: "VSwitch",
            tokens.SECURITY_GROUP: "SecurityGroup",
            tokens.ROUTE_TABLE: "RouteTable",
            tokens.IPV6_GATEWAY: "Ipv6Gateway",
        }
        for token, suffix in dependants.items():
            if any(not dependant.hidden for dependant in region.all(token, vpcId=record.id)):
                raise still_in_use(suffix)
        if region.all(tokens.ROUTE_ENTRY, routeTableId=record.properties["routeTableId"]):
            raise still_in_use("RouteEntry")
        region.remove(*region.all(tokens.ROUTE_TABLE, vpcId=record.id))


class VSwitch(ResourceType):
    token = tokens.VSWITCH
    terraform_type = "alicloud_vswitch"
    actions = Actions("CreateVSwitch", "DescribeVSwitchAttributes", "ModifyVSwitchAttribute", "DeleteVSwitch")
    name_argument = "vswitchName"
    arguments: ClassVar = {
        "vswitchName": NAME,
        "vpcId": FIXED,
        "cidrBlock": FIXED,
        "zoneId": FIXED,
        "enableIpv6": Argument(False, computed=True),
        "ipv6CidrBlockMask": Argument(None, computed=True),
        **MARKS,
    }

    def _create(self, region: Region, properties: Properties) -> Record:
        vpc = require_vpc(region, properties["vpcId"])
        if properties["zoneId"] not in region.zones:
            raise not_found("ZoneId")
        block = ipv4_block(properties["cidrBlock"], _VSWITCH_MASKS)
        if not _holds(vpc.properties, block):
            raise CloudError("InvalidParameter", "Specified CIDR block is not valid in VPC.")
        others = region.all(self.token, vpcId=vpc.id)
        if any(block.overlaps(IPv4Network(other.properties["cidrBlock"])) for other in others):
            raise CloudError("InvalidCidrBlock.Overlapped", "Specified CIDR block overlapped with other subnets.")
        check_quota(len(others), region.limits.vswitches_per_vpc, "QuotaExceeded.VSwitch")
        vswitch_id = new_id("vsw")
        made = {"createTime": region.timestamp, "status": "Available"}
        return region.add(self.token, vswitch_id, properties | made | self._ipv6(region, vswitch_id, properties))

    def _update(self, region: Region, record: Record, changes: Properties) -> Properties:
        return changes | self._ipv6(region, record.id, record.properties | changes)

    def _release(self, region: Region, record: Record) -> None:
        if region.all(tokens.SNAT_ENTRY, sourceVswitchId=record.id):
            raise still_in_use("SnatEntry")
        dependants = {
            tokens.NAT_GATEWAY: "EnhancedNatgw",
            tokens.ROUTE_TABLE_ATTACHMENT: "RouteTable",
            tokens.LOAD_BALANCER: "SLB",
            tokens.INSTANCE: "",
        }
        for token, suffix in dependants.items():
            if region.all(token, vswitchId=record.id):
                raise still_in_use(suffix)

    def _ipv6(self, region: Region, vswitch_id: str, properties: Properties) -> Properties:
        if not properties["enableIpv6"]:
            return {"ipv6CidrBlock": "", "ipv6CidrBlockMask": None}
        index, vpc = properties["ipv6CidrBlockMask"], require_vpc(region, properties["vpcId"])
        if not vpc.properties["enableIpv6"]:
            raise CloudError("OperationFailed.VpcIpv6NotEnabled", "IPv6 is not enabled for the VPC.")
        if index is None:
            raise missing("Ipv6CidrBlock")
        if index not in _VSWITCH_BLOCKS:
            raise CloudError("IllegalParam.Ipv6CidrBlock", "The specified IPv6 CIDR block is not valid.")
        if any(other.id != vswitch_id for other in region.all(self.token, vpcId=vpc.id, ipv6CidrBlockMask=index)):
            raise CloudError("OperationFailed.IPv6CidrBlockExisted", "The IPv6 CIDR block is already in use.")
        blocks = list(IPv6Network(vpc.properties["ipv6CidrBlock"]).subnets(new_prefix=64))
        return {"ipv6CidrBlock": str(blocks[index])}


class Ipv6Gateway(ResourceType):
    token = tokens.IPV6_GATEWAY
    terraform_type = "alicloud_vpc_ipv6_gateway"
    actions = Actions(
        "CreateIpv6Gateway", "DescribeIpv6GatewayAttribute", "ModifyIpv6GatewayAttribute", "DeleteIpv6Gateway"
    )
    name_argument = "ipv6GatewayName"
    arguments: ClassVar = {"ipv6GatewayName": Argument(), "vpcId": FIXED, **MARKS}

    def _create(self, region: Region, properties: Properties) -> Record:
        vpc = require_vpc(region, properties["vpcId"])
        if not vpc.properties["enableIpv6"]:
            raise CloudError("OperationFailed.VpcIpv6NotEnabled", "IPv6 is not enabled for the VPC.")
        if region.all(self.token, vpcId=vpc.id):
            raise CloudError("OperationFailed.OnlyOneIpv6GatewayInVpc", "The VPC already has an IPv6 gateway.")
        gateway_id = new_id("ipv6gw")
        made = {"ipv6GatewayId": gateway_id, "createTime": region.timestamp, "status": "Available"}
        return region.add(self.token, gateway_id, properties | made)

    def _release(self, region: Region, record: Record) -> None:
        if region.all(tokens.ROUTE_ENTRY, nexthopId=record.id):
            raise still_in_use("RouteEntry")


def _holds(vpc: Properties, block: IPv4Network) -> bool:
    return any(block.subnet_of(IPv4Network(cidr)) for cidr in (vpc["cidrBlock"], *vpc["secondaryCidrBlocks"]))


def _new_ipv6_block() -> str:
    """From the range that is set aside for documentation."""
    return str(IPv6Network(f"2001:db8:{secrets.token_hex(2)}:{secrets.token_hex(1)}00::/56"))
