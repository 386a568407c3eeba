"""Between the provider's flat properties and ARM's bodies.

The SDK does not record what was flattened or renamed, so this holds only the cases that matter to a client.
"""

from functools import cache
from typing import Any

from sandbox.azure.types import GENERIC, ResourceType

Body = dict[str, Any]

_ENVELOPE = {"id", "name", "type", "location", "tags", "sku", "kind", "identity", "zones", "plan", "managedBy"}
_OUTER_IN_LISTS = {"id", "name", "zones"}
_NETWORK_LISTS = {
    *("backendAddressPools", "delegations", "frontendIPConfigurations", "inboundNatPools", "inboundNatRules"),
    *("ipConfigurations", "loadBalancingRules", "manualPrivateLinkServiceConnections", "outboundRules"),
    *("privateLinkServiceConnections", "probes", "routes", "securityRules", "subnets", "virtualNetworkPeerings"),
}
_ARM_NAMES = {
    "applicationinsights:Component": {
        "applicationType": "Application_Type",
        "connectionString": "ConnectionString",
        "instrumentationKey": "InstrumentationKey",
    },
    "monitor:MetricAlert": {"odataType": "odata.type"},
    "redis:Redis": {"maxmemoryDelta": "maxmemory-delta", "maxmemoryPolicy": "maxmemory-policy"},
    "storage:StorageAccount": {
        "enableHttpsTrafficOnly": "supportsHttpsTrafficOnly",
        "networkRuleSet": "networkAcls",
        "iPAddressOrRange": "value",
    },
}


@cache
def input_names(type_: ResourceType) -> frozenset[str]:
    from sandbox.core.sdk_types import fields_of

    return frozenset(fields_of(type_.args_class))


@cache
def output_names(type_: ResourceType) -> frozenset[str]:
    from pulumi import _types

    return frozenset(_types.resource_types(type_.resource_class))


def to_body(type_: ResourceType, inputs: Body) -> Body:
    ignored = {*type_.parameters, "azureApiVersion", *(["apiVersion"] if type_.token == GENERIC else [])}
    flat = {key: value for key, value in inputs.items() if key in input_names(type_) and key not in ignored}
    if isinstance(listed := flat.get("identity", {}).get("userAssignedIdentities"), list):
        flat["identity"] = {**flat["identity"], "userAssignedIdentities": {id_: {} for id_ in listed}}
    flat = dict(_renamed(flat, _ARM_NAMES.get(type_.token.partition(":")[2], {})))
    if _keeps_properties(type_):
        return flat
    # An extension's `type` is its own, and not the resource type.
    return _nested(flat, _ENVELOPE - {"type"}, in_network=":network:" in type_.token)


def to_outputs(type_: ResourceType, body: Body) -> Body:
    names = {arm: sdk for sdk, arm in _ARM_NAMES.get(type_.token.partition(":")[2], {}).items()}
    flat = body
    if "properties" not in output_names(type_) or ("properties" in input_names(type_) and not _keeps_properties(type_)):
        flat = _hoisted(body, in_network=":network:" in type_.token)
    return {key: value for key, value in _renamed(flat, names).items() if key in output_names(type_)}


def as_inputs(type_: ResourceType, outputs: Body) -> Body:
    """The part of the outputs that can be written."""
    flat = {**outputs.get("properties", {}), **outputs} if "properties" not in input_names(type_) else outputs
    inputs = {key: v for key, v in flat.items() if key in input_names(type_) and key not in type_.parameters}
    if isinstance(properties := inputs.get("properties"), dict):
        inputs["properties"] = {key: value for key, value in properties.items() if key != "provisioningState"}
    if isinstance(identity := inputs.get("identity"), dict):
        identity = {key: value for key, value in identity.items() if key not in ("principalId", "tenantId")}
        if identity.get("userAssignedIdentities"):
            identity["userAssignedIdentities"] = list(identity["userAssignedIdentities"])
        inputs["identity"] = identity
    return inputs


def _keeps_properties(type_: ResourceType) -> bool:
    beside = input_names(type_) - {*type_.parameters, *_ENVELOPE, "apiVersion", "extendedLocation"}
    return beside == {"properties"}


def _nested(flat: Body, outer: set[str], *, in_network: bool) -> Body:
    inner = {key: value for key, value in flat.items() if key not in outer}
    for key in _NETWORK_LISTS & inner.keys() if in_network else ():
        inner[key] = [_nested(item, _OUTER_IN_LISTS, in_network=True) for item in inner[key]]
    return {**{key: value for key, value in flat.items() if key in outer}, **({"properties": inner} if inner else {})}


def _hoisted(body: Body, *, in_network: bool) -> Body:
    flat = {**{key: value for key, value in body.items() if key != "properties"}, **body.get("properties", {})}
    for key in _NETWORK_LISTS & flat.keys() if in_network else ():
        flat[key] = [_hoisted(item, in_network=True) for item in flat[key]]
    return flat


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict) and names:
        return {names.get(key, key): item if key == "tags" else _renamed(item, names) for key, item in value.items()}
    return [_renamed(item, names) for item in value] if isinstance(value, list) and names else value
