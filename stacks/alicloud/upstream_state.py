"""Reads the resource IDs in upstream's two kinds of state: Terraform's, and the FlowState that replaced it."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from components.alicloud.names import slot_of
from stacks.alicloud.models import PROVIDER_API_VERSION
from stacks.alicloud.resources import Rule
from stacks.errors import InputError
from stacks.manifests.document import Document, FieldPath
from stacks.manifests.lookup import Lookup

FLOW_STATE = "FlowState"
STACK_KEY = "Stackwright/Stack"
"""In a FlowState that we wrote, the stack that it belongs to."""
USER_OWNED_KEY = "Stackwright/UserOwned"
"""And the IDs in it that are the user's, so that no later edit of the config can make them ours."""

_STATE: FieldPath = ("status", "state")
_TERRAFORM_KEY = "terraform.tfstate"
_TERRAFORM_TYPES = (
    "alicloud_vpc",
    "alicloud_vswitch",
    "alicloud_nat_gateway",
    "alicloud_eip",
    "alicloud_eip_address",
    "alicloud_security_group",
)


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """What the object's state says exists."""

    made: Mapping[str, int | None] = field(default_factory=dict)
    """The IDs of resources that were made for this cluster, each with its zone's slot if it has one."""
    used: frozenset[str] = frozenset()
    """The IDs of the VPC and the gateways in a FlowState, which does not say whose they are."""
    user_owned: frozenset[str] = frozenset()
    rules: tuple[Rule, ...] = ()
    from_upstream: bool = False
    trusts_tags: bool = False
    """Upstream's flow also counts as the cluster's whatever carries its tag."""

    def ids(self, prefix: str) -> list[str]:
        return sorted(id_ for id_ in (*self.made, *self.used) if id_.startswith(prefix))


def terraform_config_map_name(infrastructure: Document) -> str:
    return f"{infrastructure.name}.infra.tf-state"


def flow_data(infrastructure: Document) -> dict[str, str] | None:
    """The entries of the object's FlowState, or None if its state is anything else."""
    state = infrastructure.get(*_STATE, default={})
    if not isinstance(state, Mapping) or (state.get("apiVersion"), state.get("kind")) != (
        PROVIDER_API_VERSION,
        FLOW_STATE,
    ):
        return None
    data = state.get("data") or {}
    if not isinstance(data, Mapping) or not all(isinstance(value, str) for value in data.values()):
        raise _unreadable(infrastructure, (*_STATE, "data"), "a FlowState's data")
    return {key: value for key, value in data.items() if value not in ("", "<deleted>")}


def live_terraform_state(infrastructure: Document, lookup: Lookup) -> tuple[Document, str] | None:
    """Terraformer's own copy, which is never older than the one in the status."""
    config_map = lookup.get("v1", "ConfigMap", terraform_config_map_name(infrastructure), infrastructure.namespace)
    text = str(config_map.get("data", _TERRAFORM_KEY, default="")) if config_map else ""
    return (config_map, text) if config_map and text.strip() else None


def terraformer_state(text: str) -> dict[str, str]:
    """Terraform's state in the form that it has in the status."""
    return {"data": base64.b64encode(text.encode()).decode(), "encoding": "base64"}


def read_recorded(infrastructure: Document, lookup: Lookup, stack: str, zones: Sequence[str]) -> Recorded:
    """State that cannot be read is an error: going on would build a second network, or delete nothing."""
    data = flow_data(infrastructure)
    if data is not None:
        return _from_flow(data, zones) if data.get(STACK_KEY, stack) == stack else Recorded()
    if live := live_terraform_state(infrastructure, lookup):
        config_map, text = live
        return _from_terraform(text, config_map, ("data", _TERRAFORM_KEY))
    text = _terraform_text(infrastructure)
    return _from_terraform(text, infrastructure, _STATE) if text.strip() else Recorded()


def _from_flow(data: Mapping[str, str], zones: Sequence[str]) -> Recorded:
    made: dict[str, int | None] = {data[key]: None for key in ("NodesSecurityGroup", "RouteTable") if key in data}
    for key, value in data.items():
        match key.split("/"):
            case ["Zones", zone, "VSwitch" | "NATGatewayElasticIP"]:
                slot = slot_of(data.get(f"Zones/{zone}/Suffix", ""))
                made[value] = zones.index(zone) if slot is None and zone in zones else slot
    used = frozenset(data[key] for key in ("VPC", "NatGateway", "IPV6Gateway") if key in data)
    upstream = STACK_KEY not in data
    user_owned = frozenset(filter(None, data.get(USER_OWNED_KEY, "").split(",")))
    return Recorded(made=made, used=used, user_owned=user_owned, from_upstream=upstream, trusts_tags=upstream)


def _terraform_text(infrastructure: Document) -> str:
    state = infrastructure.get(*_STATE, default={})
    try:
        if not state:
            return ""
        if "kind" not in state and state["encoding"] in ("base64", "none"):
            data = state.get("data") or ""
            return base64.b64decode(data, validate=True).decode() if state["encoding"] == "base64" else str(data)
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    raise _unreadable(infrastructure, _STATE, f"terraformer's state or a FlowState of {PROVIDER_API_VERSION}")


def _from_terraform(text: str, source: Document, path: FieldPath) -> Recorded:
    try:
        instances = _managed_instances(json.loads(text))
        made = {str(values["id"]): slot_of(name) for kind, name, values in instances if kind in _TERRAFORM_TYPES}
        rules = tuple(_rule(values) for kind, _, values in instances if kind == "alicloud_security_group_rule")
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise _unreadable(source, path, "Terraform state of version 3 or 4") from None
    return Recorded(made=made, rules=rules, from_upstream=bool(made))


def _managed_instances(state: Any) -> list[tuple[str, str, Mapping[str, Any]]]:
    """The type, name and attributes of each. Data sources describe what belongs to the user."""
    if state["version"] == 4:
        return [
            (resource["type"], resource["name"], instance.get("attributes") or instance["attributes_flat"])
            for resource in state.get("resources") or ()
            if resource["mode"] == "managed"
            for instance in resource.get("instances") or ()
        ]
    if state["version"] != 3:
        raise ValueError("unknown version")
    return [
        (entry["type"], address.split(".")[1], {**entry["primary"].get("attributes", {}), "id": entry["primary"]["id"]})
        for module in state.get("modules") or ()
        for address, entry in (module.get("resources") or {}).items()
        if not address.startswith("data.")
    ]


def _rule(values: Mapping[str, Any]) -> Rule:
    # Stored IDs come in several shapes, some of which crash the provider, so only the fields are used.
    return Rule(
        group_id=values.get("security_group_id", ""),
        protocol=values.get("ip_protocol", ""),
        ports=values.get("port_range", ""),
        cidr=values.get("cidr_ip", ""),
        priority=int(values.get("priority") or 1),
    )


def _unreadable(source: Document, path: FieldPath, expected: str) -> InputError:
    fix = "Restore it from a backup. Without it the cluster's resources cannot be told from other people's."
    return InputError(source.problem(path, f"cannot be read as {expected}", fix), code="UnreadableState")
