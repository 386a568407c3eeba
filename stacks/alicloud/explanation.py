"""Says what a step means for the shoot, and which field of the manifest causes it."""

from collections.abc import Sequence

from components.alicloud import names
from components.alicloud.args import NetworkArgs
from stacks.alicloud.frozen import frozen_field

_LOSSES = {
    names.VPC: "The shoot's whole network goes, and every node must be gone first.",
    names.VSWITCH: "The zone's nodes lose their subnet, and must be gone first.",
    names.GATEWAY: "No node can reach the internet until it has a gateway again.",
    names.SECURITY_GROUP: "Every node must leave the group first.",
    names.EIP: "This egress address is given up for good. Allow-lists that name it must change.",
    names.ROUTE_TABLE: "The vSwitches go back to the VPC's own route table, which has no pod routes.",
    names.IPV6_GATEWAY: "Nodes and pods can no longer reach the internet over IPv6.",
}


def explain(network: NetworkArgs | None, op: str, resource_type: str, name: str, paths: Sequence[str]) -> str | None:
    if op == "create":
        return "A new egress address, for allow-lists to name." if resource_type == names.EIP else None
    if op == "update":
        return _explain_update(resource_type, paths)
    loss = _LOSSES.get(resource_type)
    if op == "delete" or loss is None or network is None:
        return loss
    fields = [field for path in paths if (field := _source_field(network, resource_type, name, path))]
    return f"{' and '.join(fields)} changed. {loss}" if fields else loss


def _explain_update(resource_type: str, paths: Sequence[str]) -> str | None:
    if resource_type == names.SNAT_ENTRY and "snatIp" in paths:
        return "The zone's egress address changes. Open connections drop, and allow-lists must name the new one."
    fields = [field for path in paths if (field := frozen_field(resource_type, path))]
    # The first tags that a security group gets from us name every one of these fields, and change none.
    if resource_type == names.SECURITY_GROUP and any("stackwright.dev/stack" in path for path in paths):
        return None
    return f"{' and '.join(fields)} changed. The resource stays in place." if fields else None


def _source_field(network: NetworkArgs, resource_type: str, name: str, path: str) -> str | None:
    if path == "vpcId":
        return "networks.vpc"
    if (resource_type, path) == (names.GATEWAY, "vswitchId"):
        return "The zone that holds the gateway"
    index = next((index for index, zone in enumerate(network.zones) if zone.slot == names.slot_of(name)), None)
    field = {"cidrBlock": "workers", "zoneId": "name"}.get(path)
    return f"networks.zones[{index}].{field}" if field and index is not None else None
