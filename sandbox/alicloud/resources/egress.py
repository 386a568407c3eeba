"""NAT gateways, EIPs and SNAT entries."""

import secrets
from ipaddress import IPv4Network
from typing import ClassVar

from sandbox.alicloud import tokens
from sandbox.alicloud.errors import missing, not_found, still_in_use
from sandbox.alicloud.region import Region, check_quota, new_id
from sandbox.alicloud.resources.base import FIXED, MARKS, NAME, Actions, Argument, ResourceType
from sandbox.alicloud.resources.networks import require_vpc, require_vswitch
from sandbox.alicloud.resources.routes import add_route
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.store import Record

_DEFAULT_ROUTE = "0.0.0.0/0"
# Set aside for benchmarks, so no address in it is anybody's.
_EIP_POOL = IPv4Network("198.18.0.0/15")
_BANDWIDTHS = range(1, 501)


def eips_of(region: Region, gateway: Record) -> list[Record]:
    associations = region.all(tokens.EIP_ASSOCIATION, instanceId=gateway.id)
    return [region.require(tokens.EIP, each.properties["allocationId"], "AllocationId") for each in associations]


class NatGateway(ResourceType):
    token = tokens.NAT_GATEWAY
    terraform_type = "alicloud_nat_gateway"
    actions = Actions("CreateNatGateway", "DescribeNatGateways", "ModifyNatGatewayAttribute", "DeleteNatGateway")
    name_argument = "natGatewayName"
    arguments: ClassVar = {
        "natGatewayName": NAME,
        "vpcId": FIXED,
        "vswitchId": Argument(),
        "natType": Argument("Enhanced", computed=True, choices=("Enhanced",)),
        "deletionProtection": Argument(False, computed=True),
        **MARKS,
    }

    def _create(self, region: Region, properties: Properties) -> Record:
        vpc = require_vpc(region, properties["vpcId"])
        if not properties["vswitchId"]:
            raise missing("VSwitchId")
        require_vswitch(region, properties["vswitchId"], vpc.id)
        check_quota(len(region.all(self.token, vpcId=vpc.id)), region.limits.gateways_per_vpc, "QuotaExceeded.Nat")
        made = {
            "snatTableIds": new_id("stb"),
            "forwardTableIds": new_id("ftb"),
            "networkType": "internet",
            "paymentType": "PayAsYouGo",
            "internetChargeType": "PayByLcu",
            "status": "Available",
        }
        gateway = region.add(self.token, new_id("ngw"), properties | made)
        route = {"routeTableId": vpc.properties["routeTableId"], "destinationCidrblock": _DEFAULT_ROUTE}
        if not region.all(tokens.ROUTE_ENTRY, **route):
            hop = {"nexthopType": "NatGateway", "nexthopId": gateway.id, "name": "", "description": ""}
            add_route(region, vpc, route | hop, hidden=True)
        return gateway

    def _update(self, region: Region, record: Record, changes: Properties) -> Properties:
        # The provider plans a move as an update, but no action of the cloud makes one.
        return {name: value for name, value in changes.items() if name != "vswitchId"}

    def _release(self, region: Region, record: Record) -> None:
        _require_unprotected(record)
        if eips_of(region, record):
            raise still_in_use("EIPS")
        routes = region.all(tokens.ROUTE_ENTRY, nexthopId=record.id)
        if any(not route.hidden for route in routes):
            raise still_in_use("RouteEntry")
        region.remove(*routes)


class Eip(ResourceType):
    token = tokens.EIP
    terraform_type = "alicloud_eip_address"
    actions = Actions("AllocateEipAddress", "DescribeEipAddresses", "ModifyEipAddressAttribute", "ReleaseEipAddress")
    name_argument = "addressName"
    arguments: ClassVar = {
        "addressName": NAME,
        "bandwidth": Argument("5", computed=True),
        "paymentType": Argument("PayAsYouGo", force_new=True, computed=True, choices=("PayAsYouGo", "Subscription")),
        "internetChargeType": Argument(
            "PayByBandwidth",
            force_new=True,
            computed=True,
            choices=("PayByBandwidth", "PayByTraffic", "PayByDominantTraffic"),
        ),
        "deletionProtection": Argument(False, computed=True),
        "description": Argument(computed=True),
        "tags": MARKS["tags"],
    }

    def _create(self, region: Region, properties: Properties) -> Record:
        _check_bandwidth(properties)
        eips = region.all(self.token)
        check_quota(len(eips), region.limits.eips, "QuotaExceeded.Eip")
        taken = {eip.properties["ipAddress"] for eip in eips}
        while (address := str(_EIP_POOL[secrets.randbelow(_EIP_POOL.num_addresses)])) in taken:
            pass
        eip_id = new_id("eip")
        made = {"allocationId": eip_id, "ipAddress": address, "createTime": region.timestamp, "status": "Available"}
        return region.add(self.token, eip_id, properties | made)

    def _update(self, region: Region, record: Record, changes: Properties) -> Properties:
        _check_bandwidth(record.properties | changes)
        return changes

    def _release(self, region: Region, record: Record) -> None:
        _require_unprotected(record)
        _require_unbound(region, record)


class EipAssociation(ResourceType):
    token = tokens.EIP_ASSOCIATION
    terraform_type = "alicloud_eip_association"
    actions = Actions("AssociateEipAddress", "DescribeEipAddresses", "ModifyEipForwardMode", "UnassociateEipAddress")
    arguments: ClassVar = {
        "allocationId": FIXED,
        "instanceId": FIXED,
        "instanceType": Argument("Nat", force_new=True, computed=True, choices=("Nat",)),
    }
    id_parts = 2

    def _create(self, region: Region, properties: Properties) -> Record:
        eip = region.require(tokens.EIP, properties["allocationId"], "AllocationId", too_early="IncorrectEipStatus")
        gateway = region.require(
            tokens.NAT_GATEWAY, properties["instanceId"], "InstanceId", too_early="IncorrectStatus.NATGW"
        )
        _require_unbound(region, eip)
        charges = [bound.properties["internetChargeType"] for bound in eips_of(region, gateway)]
        check_quota(len(charges), region.limits.eips_per_gateway, "QuotaExceeded.Eip")
        if eip.properties["internetChargeType"] == "PayByTraffic":
            check_quota(charges.count("PayByTraffic"), region.limits.by_traffic_eips_per_gateway, "QuotaExceeded.Eip")
        region.change(eip, status="InUse")
        return region.add(self.token, f"{eip.id}:{gateway.id}", properties)

    def _release(self, region: Region, record: Record) -> None:
        eip = region.require(tokens.EIP, record.properties["allocationId"], "AllocationId")
        if any(eip.properties["ipAddress"] in _addresses(entry.properties) for entry in region.all(tokens.SNAT_ENTRY)):
            raise CloudError(
                "InvalidIpStatus.HasBeenUsedBySnatTable", "The removed IP address is used by a SNAT table."
            )
        region.change(eip, status="Available")


class SnatEntry(ResourceType):
    token = tokens.SNAT_ENTRY
    terraform_type = "alicloud_snat_entry"
    actions = Actions("CreateSnatEntry", "DescribeSnatTableEntries", "ModifySnatEntry", "DeleteSnatEntry")
    name_argument = "snatEntryName"
    arguments: ClassVar = {
        "snatEntryName": Argument(),
        "snatTableId": FIXED,
        "sourceVswitchId": Argument(force_new=True, computed=True),
        "snatIp": Argument(),
    }
    id_parts = 2

    def _create(self, region: Region, properties: Properties) -> Record:
        gateway = self._gateway(region, properties)
        vswitch = require_vswitch(region, properties["sourceVswitchId"], gateway.properties["vpcId"])
        entries = region.all(self.token, snatTableId=properties["snatTableId"])
        if any(entry.properties["sourceVswitchId"] == vswitch.id for entry in entries):
            raise CloudError("Forbidden.SourceVSwitchId.Duplicated", "The specified SourceCIDR is duplicated.")
        check_quota(len(entries), region.limits.snat_entries_per_gateway, "Forbidden.SnatEntryCountLimited")
        entry_id = new_id("snat")
        made = {"snatEntryId": entry_id, "sourceCidr": vswitch.properties["cidrBlock"], "status": "Available"}
        return region.add(self.token, f"{properties['snatTableId']}:{entry_id}", properties | made)

    def _update(self, region: Region, record: Record, changes: Properties) -> Properties:
        self._gateway(region, record.properties | changes)
        return changes

    def _release(self, region: Region, record: Record) -> None:
        pass

    @staticmethod
    def _gateway(region: Region, entry: Properties) -> Record:
        """The gateway of the entry's table, to which each of the entry's addresses must be bound."""
        gateways = region.all(tokens.NAT_GATEWAY, snatTableIds=entry["snatTableId"])
        if not gateways:
            raise not_found("SnatTableId")
        bound = {eip.properties["ipAddress"] for eip in eips_of(region, gateways[0])}
        for address in set(_addresses(entry)) - bound:
            if region.all(tokens.EIP, ipAddress=address):
                raise CloudError("EIP_NOT_IN_GATEWAY", "The specified SnatIp is not bound to the NAT gateway.")
            raise not_found("SnatIp")
        return gateways[0]


def _addresses(entry: Properties) -> list[str]:
    return str(entry["snatIp"]).split(",")


def _check_bandwidth(eip: Properties) -> None:
    if not eip["bandwidth"].isdigit() or int(eip["bandwidth"]) not in _BANDWIDTHS:
        raise CloudError("InvalidParameter", "Specified value of Bandwidth is not valid.")


def _require_unbound(region: Region, eip: Record) -> None:
    if region.all(tokens.EIP_ASSOCIATION, allocationId=eip.id):
        raise CloudError("IncorrectEipStatus", "Current elastic IP status does not support this operation.")


def _require_unprotected(record: Record) -> None:
    if record.properties["deletionProtection"]:
        raise CloudError("OperationDenied.DeletionProtection", "Deletion protection is enabled for the resource.")
