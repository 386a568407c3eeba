"""The systems, by name. Each is imported only when it is asked for."""

import pkgutil
from collections.abc import Iterable

from stacks.errors import InputError, Problem
from stacks.system import AnySystem

SYSTEMS = {
    "alicloud": "stacks.alicloud.system:AlicloudSystem",
    "azure": "stacks.azure.system:AzureSystem",
    "garden": "stacks.garden.system:GardenSystem",
    "secret-sync": "stacks.secret_sync.system:SecretSyncSystem",
    "topology": "stacks.topology.system:TopologySystem",
}


def load_system(name: str) -> AnySystem:
    """A new instance, with its settings read from the environment."""
    if name not in SYSTEMS:
        raise InputError(Problem(message=f"there is no system named {name!r}", fix=f"Use one of {', '.join(SYSTEMS)}."))
    system: AnySystem = pkgutil.resolve_name(SYSTEMS[name])()
    return system


def load_systems(names: Iterable[str] | None = None) -> list[AnySystem]:
    return [load_system(name) for name in (SYSTEMS if names is None else names)]
