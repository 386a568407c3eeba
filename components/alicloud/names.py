"""Resource types and names. Existing clusters and stored state depend on them, so they never change."""

import re

VPC = "alicloud:vpc/network:Network"
VSWITCH = "alicloud:vpc/switch:Switch"
GATEWAY = "alicloud:vpc/natGateway:NatGateway"
EIP = "alicloud:ecs/eipAddress:EipAddress"
ASSOCIATION = "alicloud:ecs/eipAssociation:EipAssociation"
SNAT_ENTRY = "alicloud:vpc/snatEntry:SnatEntry"
SECURITY_GROUP = "alicloud:ecs/securityGroup:SecurityGroup"
RULE = "alicloud:ecs/securityGroupRule:SecurityGroupRule"
IPV6_GATEWAY = "alicloud:vpc/ipv6Gateway:Ipv6Gateway"
ROUTE_TABLE = "alicloud:vpc/routeTable:RouteTable"
ROUTE_ATTACHMENT = "alicloud:vpc/routeTableAttachment:RouteTableAttachment"
ROUTE = "alicloud:vpc/routeEntry:RouteEntry"


def in_slot(prefix: str, slot: int) -> str:
    return f"{prefix}-z{slot}"


def slot_of(name: str) -> int | None:
    """The slot that ends a name, whether it is ours, upstream's or Terraform's."""
    match = re.search(r"(?:^|[-_])z([0-9]{1,4})$", name)
    return int(match[1]) if match else None


def vpc_name(cluster: str) -> str:
    return f"{cluster}-vpc"


def eip_name(cluster: str, slot: int) -> str:
    return in_slot(f"{cluster}-eip-natgw", slot)
