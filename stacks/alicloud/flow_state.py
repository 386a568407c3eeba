"""Writes `status.state`: a FlowState that upstream can read, with our checkpoint under a key that it leaves alone."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from stacks.alicloud.models import PROVIDER_API_VERSION
from stacks.alicloud.upstream_state import FLOW_STATE, STACK_KEY, USER_OWNED_KEY, flow_data
from stacks.manifests.document import Document

CHECKPOINT_KEY = "Stackwright/Checkpoint"

_FORMAT = "v1"
# etcd holds 1.5 MiB an object, and Gardener gathers the states of all of a shoot's extensions in one.
_LONGEST_PACKED = 256 * 1024
_LONGEST_UNPACKED = 32 * 1024 * 1024
_ID_KEYS = {
    "VPC": "vpcId",
    "NatGateway": "natGatewayId",
    "IPV6Gateway": "ipv6GatewayId",
    "NodesSecurityGroup": "securityGroupId",
    "RouteTable": "routeTableId",
}


def flow_state(
    infrastructure: Document,
    stack: str,
    *,
    outputs: Mapping[str, Any] | None = None,
    checkpoint: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The object's FlowState with the IDs in the stack's outputs, and the checkpoint, in place of the old ones."""
    data = flow_data(infrastructure) or {}
    if outputs is not None:
        data = {key: value for key, value in data.items() if key not in _ID_KEYS and not key.startswith("Zones/")}
        data |= _ids(outputs)
    if checkpoint is not None:
        data[CHECKPOINT_KEY] = _pack(checkpoint)
    data[STACK_KEY] = stack
    return {"apiVersion": PROVIDER_API_VERSION, "kind": FLOW_STATE, "data": {k: v for k, v in data.items() if v}}


def has_checkpoint(infrastructure: Document) -> bool:
    return carried_checkpoint(infrastructure) is not None


def carried_checkpoint(infrastructure: Document) -> Mapping[str, Any] | None:
    """One that is damaged or in a later format counts as absent, since the IDs and the marks can rebuild it."""
    version, _, packed = (flow_data(infrastructure) or {}).get(CHECKPOINT_KEY, "").partition(":")
    if version != _FORMAT:
        return None
    try:
        checkpoint = json.loads(zlib.decompressobj().decompress(base64.b64decode(packed), _LONGEST_UNPACKED))
    except (RecursionError, ValueError, zlib.error):
        return None
    return checkpoint if isinstance(checkpoint, dict) and isinstance(checkpoint.get("deployment"), dict) else None


def _pack(checkpoint: Mapping[str, Any]) -> str:
    """Empty if it is too large to travel."""
    text = json.dumps(checkpoint, separators=(",", ":"), sort_keys=True)
    packed = base64.b64encode(zlib.compress(text.encode(), 9)).decode()
    return f"{_FORMAT}:{packed}" if len(packed) <= _LONGEST_PACKED else ""


def _ids(outputs: Mapping[str, Any]) -> dict[str, str]:
    ids = {key: outputs.get(output, "") for key, output in _ID_KEYS.items()}
    ids[USER_OWNED_KEY] = ",".join(outputs["userOwnedIds"])
    # Upstream has room for one entry a zone name, and keeps the first.
    for zone in reversed(outputs["zones"]):
        prefix = f"Zones/{zone['name']}"
        ids[f"{prefix}/Suffix"] = f"z{int(zone['slot'])}"
        ids[f"{prefix}/VSwitch"] = zone["vswitchId"]
        ids[f"{prefix}/NATGatewayElasticIP"] = "" if zone["eipId"] in outputs["userOwnedIds"] else zone["eipId"]
        ids[f"{prefix}/NATGatewayElasticIPAddress"] = zone["egressAddress"]
    return ids
