"""The changes that upstream forbids although they replace nothing precious. The guard holds them for approval."""

from collections.abc import Mapping
from typing import Any

from components.alicloud import names
from stacks.alicloud.models import InfrastructureConfig

# No precious resource has an input for these choices, so the security group, which every shoot has, records them.
_DUAL_STACK_TAG = "stackwright.dev/dual-stack"
_TAG_FIELDS = {
    "stackwright.dev/managed-nat-gateway": "networks.vpc.gardenerManagedNATGateway",
    "stackwright.dev/custom-route-table": "networks.vpc.useCustomRouteTable",
    _DUAL_STACK_TAG: "dualStack.enabled",
}


def layout_tags(config: InfrastructureConfig) -> dict[str, str]:
    vpc = config.networks.vpc
    choices = (vpc.manages_gateway, vpc.use_custom_route_table, config.dual_stack.enabled)
    return {tag: str(choice).lower() for tag, choice in zip(_TAG_FIELDS, choices, strict=True)}


def frozen_field(resource_type: str, path: str) -> str | None:
    """The frozen field of the config that an input which changes in place comes from."""
    if resource_type == names.SECURITY_GROUP:
        return next((field for tag, field in _TAG_FIELDS.items() if tag in path), None)
    return "networks.vpc.cidr" if (resource_type, path) == (names.VPC, "cidrBlock") else None


def is_frozen_change(resource_type: str, path: str, old: Any, new: Any) -> bool:
    if path == "tags" and isinstance(old, Mapping) and isinstance(new, Mapping):
        return any(is_frozen_change(resource_type, tag, value, new.get(tag)) for tag, value in old.items())
    # A cluster that we take over has none of our tags yet, and dual stack may always be turned on.
    if not old or old == new or (_DUAL_STACK_TAG in path and new == "true"):
        return False
    return frozen_field(resource_type, path) is not None
