"""How the provider compares inputs, and how its refresh turns drift into changed inputs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sandbox.azure.rules import same_location
from sandbox.azure.types import ResourceType
from sandbox.core.properties import UNKNOWN, Properties
from sandbox.core.provider import Change, ChangeKind

Path = tuple[str | int, ...]

_MESSAGING = {"enablePartitioning", "requiresDuplicateDetection", "requiresSession"}
# A name here forces a replacement at any depth.
_FORCE_NEW = {
    "authorization:RoleAssignment": {"principalId"},
    "cdn:Profile": {"location"},
    "containerservice:AgentPool": {"gpuInstanceProfile", "vmSize"},
    "containerservice:ManagedCluster": {
        *("diskEncryptionSetID", "dnsPrefix", "dnsServiceIP", "fqdnSubdomain", "linuxProfile", "location"),
        *("networkPlugin", "nodeResourceGroup", "podCidr", "serviceCidr", "windowsProfile"),
    },
    "dbforpostgresql:Server": {"administratorLogin", "location"},
    "managedidentity:UserAssignedIdentity": {"location"},
    "network:PrivateEndpoint": {"subnet"},
    "network:PublicIPAddress": {"location", "publicIPAddressVersion", "publicIPPrefix", "sku"},
    "network:VirtualNetwork": {"location"},
    "operationalinsights:Workspace": {"location"},
    "resources:ResourceGroup": {"location"},
    "servicebus:Queue": _MESSAGING,
    "servicebus:Topic": _MESSAGING,
    "storage:StorageAccount": {"isHnsEnabled", "location"},
    "web:WebApp": {"kind", "location"},
}


def changes(type_: ResourceType, old_inputs: Properties, inputs: Properties, outputs: Properties) -> list[Change]:
    force_new = _FORCE_NEW.get(type_.token.partition(":")[2], set())
    found = []
    for path, old, new in _differences(old_inputs, inputs, ()):
        if path == ("location",) and isinstance(old, str) and isinstance(new, str) and same_location(old, new):
            continue
        if path == ("azureApiVersion",) or (old is None and len(path) == 1 and _is_default(type_, path, new, outputs)):
            continue
        kind = ChangeKind.ADD if old is None else ChangeKind.DELETE if new is None else ChangeKind.UPDATE
        replaces = path[0] in type_.parameters or (path[0] != "tags" and any(step in force_new for step in path))
        found.append(Change(_written(path), kind, replaces))
    return found


def with_drift(inputs: Any, before: Any, now: Any) -> Any:
    """The inputs, changed in the way that the resource has changed since it was last read."""
    if before == now:
        return inputs
    if isinstance(before, list) and isinstance(now, list) and isinstance(inputs, list):
        same_length = len(before) == len(now) == len(inputs)
        return [with_drift(*items) for items in zip(inputs, before, now, strict=True)] if same_length else now
    if not (isinstance(before, dict) and isinstance(now, dict)):
        return now
    known = inputs if isinstance(inputs, dict) else {}
    drifted = {key: with_drift(known.get(key), before.get(key), now.get(key)) for key in {**known, **before, **now}}
    return {key: value for key, value in drifted.items() if value is not None} or (None if inputs is None else {})


def _is_default(type_: ResourceType, path: Path, new: Any, outputs: Properties) -> bool:
    """Writing down a force-new value that Azure had already chosen changes nothing."""
    return path[0] in _FORCE_NEW.get(type_.token.partition(":")[2], ()) and outputs.get(str(path[0])) == new


def _differences(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if not key.startswith("__"):
                yield from _differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            items = (side[index] if index < len(side) else None for side in (old, new))
            yield from _differences(next(items), next(items), (*path, index))
    elif old != new or new is UNKNOWN:
        yield path, old, new


def _written(path: Path) -> str:
    def step(part: str | int) -> str:
        return f".{part}" if isinstance(part, str) and re.fullmatch(r"\w+", part) else f"[{json.dumps(part)}]"

    return "".join(map(step, path)).removeprefix(".")
