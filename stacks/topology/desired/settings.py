"""Settings that both a class and a topology may give."""

from typing import TypeVar

from stacks.topology.desired.contract import TIMEOUTS
from stacks.topology.models.v1beta2 import MachineSettings

T = TypeVar("T")


def overriding(given: T | None, from_class: T | None) -> T | None:
    return from_class if given is None else given


def timeouts(given: MachineSettings, from_class: MachineSettings) -> dict[str, int]:
    """Seconds, by the timeout's name in v1beta1."""
    merged = from_class.deletion.wire() | given.deletion.wire()
    return {name: merged[f"{name}Seconds"] for name in TIMEOUTS if f"{name}Seconds" in merged}


def machine_lists(given: MachineSettings, from_class: MachineSettings) -> dict[str, list[object]]:
    """The topology's list replaces the class's, even when it is empty."""
    merged = from_class.wire() | given.wire()
    return {field: merged[field] for field in ("readinessGates", "taints") if field in merged}
