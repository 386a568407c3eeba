"""Every resource type of the simulated provider, by token."""

from sandbox.alicloud.resources.base import ResourceType
from sandbox.alicloud.resources.egress import Eip, EipAssociation, NatGateway, SnatEntry
from sandbox.alicloud.resources.networks import Ipv6Gateway, Vpc, VSwitch
from sandbox.alicloud.resources.routes import RouteEntry, RouteTable, RouteTableAttachment
from sandbox.alicloud.resources.security_groups import SecurityGroup, SecurityGroupRule

_ALL: tuple[ResourceType, ...] = (
    Vpc(),
    VSwitch(),
    Ipv6Gateway(),
    NatGateway(),
    Eip(),
    EipAssociation(),
    SnatEntry(),
    SecurityGroup(),
    SecurityGroupRule(),
    RouteTable(),
    RouteTableAttachment(),
    RouteEntry(),
)
RESOURCE_TYPES = {resource_type.token: resource_type for resource_type in _ALL}
