"""The changes that upstream forbids although they replace nothing. The guard holds them for approval."""

from collections.abc import Mapping
from typing import Any

from components.alicloud import names
from stacks.alicloud.models import InfrastructureConfig

# Turning either on only adds resources, so the security group, which every shoot has, records the choice.
_TAG_FIELDS = {
    "stackwright.dev/managed-nat-gateway": "networks.vpc.gardenerManagedNATGateway",
    "stackwright.dev/custom-route-table": "networks.vpc.useCustomRouteTable",
}


def layout_tags(config: InfrastructureConfig) -> dict[str, str]:
    vpc = config.networks.vpc
    choices = (vpc.manages_gateway, vpc.use_custom_route_table)
    return {tag: str(choice).lower() for tag, choice in zip(_TAG_FIELDS, choices, strict=True)}


def frozen_field(resource_type: str, path: str) -> str | None:
    """The frozen field of the config that an input which changes in place comes from."""
    if resource_type == names.SECURITY_GROUP:
        return next((field for tag, field in _TAG_FIELDS.items() if tag in path), None)
    if (resource_type, path) == (names.VPC, "cidrBlock"):
        return "networks.vpc.cidr"
    return "dualStack.enabled" if resource_type in (names.VPC, names.VSWITCH) and path == "enableIpv6" else None


def is_frozen_change(resource_type: str, path: str, old: Any, new: Any) -> bool:
    """A first value is no change: dual stack may be turned on, and a cluster that we take over lacks our tags."""
    if path == "tags" and isinstance(old, Mapping) and isinstance(new, Mapping):
        return any(is_frozen_change(resource_type, tag, value, new.get(tag)) for tag, value in old.items())
    return bool(old) and old != new and frozen_field(resource_type, path) is not None
