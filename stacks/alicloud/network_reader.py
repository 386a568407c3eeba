"""The read-only calls about the network."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from ipaddress import IPv6Network
from typing import Any

from stacks.alicloud.client import ECS, VPC, Client, Json, items_at
from stacks.alicloud.error_codes import tolerating
from stacks.alicloud.resources import Eip, Gateway, Resource, Route, RouteTable, Rule, SnatEntry, Vpc, VSwitch

_MOST_IDS = 20
_GONE = ("InvalidSnatTableId.NotFound", "InvalidSecurityGroupId.NotFound", "InvalidRouteTableId.NotFound")


def tagged(key: str) -> Json:
    """The filter for resources that carry a tag, whatever its value."""
    return {"Tag.1.Key": key}


class NetworkReader:
    """Asks each question once, so an instance serves one look at the cloud."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: dict[str, list[Json]] = {}

    def vpcs(self, query: Json) -> list[Vpc]:
        return [
            Vpc(
                **_common(row, "VpcId", "VpcName"),
                cidr=row["CidrBlock"],
                secondary_cidrs=tuple(items_at(row, "SecondaryCidrBlocks.SecondaryCidrBlock")),
                has_ipv6=bool(row.get("Ipv6CidrBlock")),
            )
            for row in self._numbered("DescribeVpcs", "Vpcs.Vpc", query)
        ]

    def vswitches(self, query: Json) -> list[VSwitch]:
        return [
            VSwitch(
                **_common(row, "VSwitchId", "VSwitchName"),
                zone=row["ZoneId"],
                cidr=row["CidrBlock"],
                ipv6_block=_block_number(row.get("Ipv6CidrBlock")),
            )
            for row in self._numbered("DescribeVSwitches", "VSwitches.VSwitch", query)
        ]

    def gateways(self, vpc_id: str) -> list[Gateway]:
        gateways = [
            Gateway(
                **_common(row, "NatGatewayId", "Name"),
                vswitch_id=(row.get("NatGatewayPrivateInfo") or {}).get("VswitchId", ""),
                snat_table_ids=tuple(items_at(row, "SnatTableIds.SnatTableId")),
                addresses={ip["AllocationId"]: ip["IpAddress"] for ip in items_at(row, "IpLists.IpList")},
            )
            for row in self._numbered("DescribeNatGateways", "NatGateways.NatGateway", {"VpcId": vpc_id})
        ]
        # A gateway's description leaves its tags out.
        tags: list[Json] = []
        for batch in batches([gateway.id for gateway in gateways], _MOST_IDS):
            query = {"ResourceType": "NATGATEWAY", **{f"ResourceId.{n}": id_ for n, id_ in enumerate(batch, 1)}}
            tags += self._by_token("ListTagResources", "TagResources.TagResource", query)
        return [replace(g, tags=_tags([tag for tag in tags if tag["ResourceId"] == g.id])) for g in gateways]

    def eips(self, query: Json) -> list[Eip]:
        return [
            Eip(
                **_common(row, "AllocationId", "Name"),
                address=row["IpAddress"],
                internet_charge_type=row["InternetChargeType"],
                payment_type="Subscription" if row.get("ChargeType") == "PrePaid" else "PayAsYouGo",
                bound_to=row.get("InstanceId") or "",
            )
            for row in self._numbered("DescribeEipAddresses", "EipAddresses.EipAddress", query)
        ]

    def eips_by_id(self, ids: Sequence[str]) -> list[Eip]:
        return [eip for batch in batches(ids, _MOST_IDS) for eip in self.eips({"AllocationId": ",".join(batch)})]

    def security_groups(self, query: Json) -> list[Resource]:
        query = {**query, "MaxResults": 100}
        rows = self._by_token("DescribeSecurityGroups", "SecurityGroups.SecurityGroup", query, ecs=True)
        return [Resource(**_common(row, "SecurityGroupId", "SecurityGroupName")) for row in rows]

    def rules(self, group_id: str) -> list[Rule]:
        query = {"SecurityGroupId": group_id, "Direction": "ingress"}
        return [
            Rule(
                group_id=group_id,
                protocol=row["IpProtocol"].lower(),
                ports=row["PortRange"],
                cidr=row["SourceCidrIp"],
                priority=int(row["Priority"]),
                description=row.get("Description") or "",
            )
            for row in self._by_token("DescribeSecurityGroupAttribute", "Permissions.Permission", query, ecs=True)
            if row["Policy"].lower() == "accept" and row.get("SourceCidrIp")
        ]

    def snat_entries(self, table_id: str) -> list[SnatEntry]:
        rows = self._numbered("DescribeSnatTableEntries", "SnatTableEntries.SnatTableEntry", {"SnatTableId": table_id})
        return [
            SnatEntry(
                table_id=table_id,
                entry_id=row["SnatEntryId"],
                vswitch_id=row.get("SourceVSwitchId") or "",
                address=row["SnatIp"],
            )
            for row in rows
        ]

    def ipv6_gateways(self, vpc_id: str) -> list[Resource]:
        rows = self._numbered("DescribeIpv6Gateways", "Ipv6Gateways.Ipv6Gateway", {"VpcId": vpc_id})
        return [Resource(**_common(row, "Ipv6GatewayId", "Name")) for row in rows]

    def custom_route_tables(self, vpc_id: str) -> list[RouteTable]:
        return [
            RouteTable(
                **_common(row, "RouteTableId", "RouteTableName"),
                router_id=row["RouterId"],
                vswitch_ids=tuple(items_at(row, "VSwitchIds.VSwitchId")),
            )
            for row in self._numbered(
                "DescribeRouteTableList", "RouterTableList.RouterTableListType", {"VpcId": vpc_id}
            )
            if row["RouteTableType"] == "Custom"
        ]

    def custom_routes(self, table: RouteTable) -> list[Route]:
        query = {"RouteTableId": table.id, "RouteEntryType": "Custom", "MaxResult": 100}
        return [
            Route(
                table_id=table.id,
                router_id=table.router_id,
                entry_id=row["RouteEntryId"],
                name=row.get("RouteEntryName") or "",
                destination=row["DestinationCidrBlock"],
                hop_type=hop["NextHopType"],
                hop_id=hop["NextHopId"],
            )
            for row in self._by_token("DescribeRouteEntryList", "RouteEntrys.RouteEntry", query)
            for hop in items_at(row, "NextHops.NextHop")[:1]
        ]

    def gateway_zones(self) -> list[str]:
        # The action's name is misspelt in the API itself.
        body = self._client.call(VPC, "ListEnhanhcedNatGatewayAvailableZones")
        return [zone["ZoneId"] for zone in items_at(body, "Zones")]

    def _numbered(self, action: str, path: str, query: Json) -> list[Json]:
        return self._once(action, query, self._client.numbered_pages(VPC, action, path, query))

    def _by_token(self, action: str, path: str, query: Json, *, ecs: bool = False) -> list[Json]:
        return self._once(action, query, self._client.token_pages(ECS if ecs else VPC, action, path, query))

    def _once(self, action: str, query: Json, rows: Iterator[Json]) -> list[Json]:
        key = f"{action} {query}"
        if key not in self._answers:
            answer: list[Json] = []
            # State may name a table or a group that has since been deleted, and then it holds nothing.
            with tolerating(*_GONE):
                answer = list(rows)
            self._answers[key] = answer
        return self._answers[key]


def batches(ids: Sequence[str], size: int) -> list[Sequence[str]]:
    return [ids[start : start + size] for start in range(0, len(ids), size)]


def _common(row: Json, id_field: str, name_field: str) -> dict[str, Any]:
    return {
        "id": row[id_field],
        "name": row.get(name_field) or "",
        "description": row.get("Description") or "",
        "tags": _tags(items_at(row, "Tags.Tag")),
        "vpc_id": row.get("VpcId") or "",
    }


def _tags(rows: Sequence[Json]) -> dict[str, str]:
    """The products differ in what they call a tag's two halves."""
    return {row.get("Key") or row["TagKey"]: row.get("Value") or row.get("TagValue") or "" for row in rows}


def _block_number(cidr: str | None) -> int | None:
    """Which /64 of the VPC's /56 a vSwitch has."""
    return IPv6Network(cidr).network_address.packed[7] if cidr else None
