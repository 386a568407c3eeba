"""The whole network of a shoot."""

import pulumi
from pulumi_alicloud import vpc

from components.alicloud.args import NetworkArgs, UserGateway, UserIpv6Gateway, UserVpc, ZoneArgs
from components.alicloud.egress import ZoneEgress, ZoneEgressArgs
from components.alicloud.names import in_slot, vpc_name
from components.alicloud.routes import CustomRoutes, CustomRoutesArgs
from components.alicloud.security_group import NodeSecurityGroup, NodeSecurityGroupArgs
from components.inputs import to_input


class ShootNetwork(pulumi.ComponentResource):
    """A VPC with a vSwitch and an egress address in each zone. What the user brings is only referred to."""

    def __init__(self, name: str, args: NetworkArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:alicloud:ShootNetwork", name, None, opts)
        self._args = args
        child = pulumi.ResourceOptions(parent=self)
        self.vpc_id = self._vpc()
        self.vswitch_ids = {zone.slot: self._vswitch(zone) for zone in args.zones}
        self.gateway_id, snat_table_id = self._gateway()
        self.ipv6_gateway_id = self._ipv6_gateway()

        self.egress: dict[int, ZoneEgress] = {}
        for zone in args.zones:
            egress = ZoneEgressArgs(
                cluster=args.cluster,
                slot=zone.slot,
                vswitch_id=self.vswitch_ids[zone.slot],
                gateway_id=self.gateway_id,
                snat_table_id=snat_table_id,
                eip=zone.eip,
            )
            self.egress[zone.slot] = ZoneEgress(in_slot("egress", zone.slot), egress, child)

        group = NodeSecurityGroupArgs(
            cluster=args.cluster,
            vpc_id=self.vpc_id,
            vpc_cidr=to_input(args.vpc.cidr),
            pod_cidr=to_input(args.pod_cidr),
            marks=args.security_group,
            rule_description=args.rule_description,
        )
        self.security_group_id = NodeSecurityGroup("nodes", group, child).group_id

        self.route_table_id: pulumi.Output[str] | None = None
        if args.route_table is not None:
            routes = CustomRoutesArgs(
                cluster=args.cluster,
                vpc_id=self.vpc_id,
                vswitch_ids=self.vswitch_ids,
                gateway_id=self.gateway_id,
                ipv6_gateway_id=self.ipv6_gateway_id,
                marks=args.route_table,
            )
            self.route_table_id = CustomRoutes("routes", routes, child).table_id
        self.register_outputs({"vpc_id": self.vpc_id, "security_group_id": self.security_group_id})

    def _vpc(self) -> pulumi.Input[str]:
        args = self._args
        if isinstance(args.vpc, UserVpc):
            return args.vpc.id
        return vpc.Network(
            "vpc",
            vpc_name=vpc_name(args.cluster),
            cidr_block=args.vpc.cidr,
            enable_ipv6=None if args.ipv6_gateway is None else True,
            description=args.vpc.marks.description,
            tags=args.vpc.marks.tags,
            opts=pulumi.ResourceOptions(parent=self, protect=True),
        ).id

    def _vswitch(self, zone: ZoneArgs) -> pulumi.Output[str]:
        return vpc.Switch(
            in_slot("vswitch", zone.slot),
            vswitch_name=f"{self._args.cluster}-{zone.name}-vsw",
            vpc_id=self.vpc_id,
            zone_id=zone.name,
            cidr_block=zone.cidr,
            enable_ipv6=None if zone.ipv6_block is None else True,
            ipv6_cidr_block_mask=zone.ipv6_block,
            description=zone.marks.description,
            tags=zone.marks.tags,
            # The new range may overlap the old one.
            opts=pulumi.ResourceOptions(parent=self, protect=True, delete_before_replace=True),
        ).id

    def _gateway(self) -> tuple[pulumi.Input[str], pulumi.Input[str]]:
        """The IDs of the NAT gateway and of its SNAT table."""
        wanted = self._args.gateway
        if isinstance(wanted, UserGateway):
            return to_input(wanted.id), to_input(wanted.snat_table_id)
        gateway = vpc.NatGateway(
            "nat-gateway",
            nat_gateway_name=f"{self._args.cluster}-natgw",
            vpc_id=self.vpc_id,
            vswitch_id=self.vswitch_ids[wanted.slot],
            nat_type="Enhanced",
            description=wanted.marks.description,
            tags=wanted.marks.tags,
            opts=pulumi.ResourceOptions(
                parent=self,
                protect=True,
                # A gateway cannot move, although the provider plans a move as an update.
                replace_on_changes=["vswitchId"],
                # Only one gateway can hold the VPC's default route.
                delete_before_replace=True,
            ),
        )
        return gateway.id, gateway.snat_table_ids.apply(lambda ids: ids.split(",")[0] if ids else ids)

    def _ipv6_gateway(self) -> pulumi.Input[str] | None:
        wanted = self._args.ipv6_gateway
        if wanted is None:
            return None
        if isinstance(wanted, UserIpv6Gateway):
            return pulumi.Output.from_input(to_input(wanted.id))
        return vpc.Ipv6Gateway(
            "ipv6-gateway",
            ipv6_gateway_name=f"{self._args.cluster}-ipv6gw",
            vpc_id=self.vpc_id,
            description=wanted.marks.description,
            tags=wanted.marks.tags,
            opts=pulumi.ResourceOptions(parent=self),
        ).id
