"""A route table of the shoot's own, which lets several shoots share a VPC."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
from pulumi_alicloud import vpc

from components.alicloud.args import Marks
from components.alicloud.names import in_slot


@dataclass(frozen=True, kw_only=True)
class CustomRoutesArgs:
    cluster: str
    vpc_id: pulumi.Input[str]
    vswitch_ids: Mapping[int, pulumi.Input[str]]
    """By slot."""
    gateway_id: pulumi.Input[str]
    ipv6_gateway_id: pulumi.Input[str] | None
    marks: Marks


class CustomRoutes(pulumi.ComponentResource):
    def __init__(self, name: str, args: CustomRoutesArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:alicloud:CustomRoutes", name, None, opts)
        self._table_name = f"{args.cluster}-rt"
        self.table_id = vpc.RouteTable(
            "route-table",
            route_table_name=self._table_name,
            vpc_id=args.vpc_id,
            description=args.marks.description,
            tags=args.marks.tags,
            opts=pulumi.ResourceOptions(parent=self),
        ).id
        default_route = self._route("default", "0.0.0.0/0", "NatGateway", args.gateway_id)
        if args.ipv6_gateway_id is not None:
            self._route("ipv6", "::/0", "IPv6Gateway", args.ipv6_gateway_id)
        for slot, vswitch_id in args.vswitch_ids.items():
            vpc.RouteTableAttachment(
                in_slot("route-attachment", slot),
                route_table_id=self.table_id,
                vswitch_id=vswitch_id,
                # A vSwitch that joined an empty table would lose its way out.
                opts=pulumi.ResourceOptions(parent=self, depends_on=[default_route], delete_before_replace=True),
            )
        self.register_outputs({"table_id": self.table_id})

    def _route(self, name: str, destination: str, hop_type: str, hop_id: pulumi.Input[str]) -> pulumi.Resource:
        return vpc.RouteEntry(
            f"route-{name}",
            name=f"{self._table_name}-{name}",
            route_table_id=self.table_id,
            destination_cidrblock=destination,
            nexthop_type=hop_type,
            nexthop_id=hop_id,
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=True),
        )
