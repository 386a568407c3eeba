"""The Pulumi program of one Infrastructure."""

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_alicloud

from components.alicloud.args import InfrastructureArgs, NetworkArgs, UserEip, UserGateway, UserIpv6Gateway, UserVpc
from components.alicloud.network import ShootNetwork
from components.inputs import to_input


def declare(args: InfrastructureArgs) -> Mapping[str, Any]:
    provider = _provider(args)
    if args.network is None:
        return {}
    network = ShootNetwork("network", args.network, pulumi.ResourceOptions(providers=[provider]))
    zones = [
        {
            "name": zone.name,
            "slot": zone.slot,
            "vswitchId": network.vswitch_ids[zone.slot],
            "eipId": network.egress[zone.slot].eip_id,
            "egressAddress": network.egress[zone.slot].address,
        }
        for zone in args.network.zones
    ]
    outputs = {
        "vpcId": network.vpc_id,
        "natGatewayId": network.gateway_id,
        "securityGroupId": network.security_group_id,
        "ipv6GatewayId": network.ipv6_gateway_id,
        "routeTableId": network.route_table_id,
        "zones": zones,
        "userOwnedIds": _user_owned_ids(args.network, network),
    }
    return {name: value for name, value in outputs.items() if value is not None}


def _user_owned_ids(args: NetworkArgs, network: ShootNetwork) -> list[Any]:
    """What the network uses and never deletes."""
    parts = (args.vpc, args.gateway, args.ipv6_gateway)
    ids = [to_input(part.id) for part in parts if isinstance(part, UserVpc | UserGateway | UserIpv6Gateway)]
    kept = (zone.slot for zone in args.zones if isinstance(zone.eip, UserEip) or zone.eip.keep_on_delete)
    return [*ids, *(network.egress[slot].eip_id for slot in kept)]


def _provider(args: InfrastructureArgs) -> pulumi_alicloud.Provider:
    if args.access_key is None:
        return pulumi_alicloud.Provider("alicloud", region=args.region)
    return pulumi_alicloud.Provider(
        "alicloud",
        region=args.region,
        access_key=pulumi.Output.secret(to_input(args.access_key.id)),
        secret_key=pulumi.Output.secret(to_input(args.access_key.secret)),
        # Left out, these would be read from the environment of whoever runs the program.
        profile="",
        ecs_role_name="",
    )
