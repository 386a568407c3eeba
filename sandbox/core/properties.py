"""Property values of Pulumi's provider protocol, as plain data."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Properties = dict[str, Any]

_SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
_SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"


class Unknown(enum.Enum):
    """A value that a preview cannot know."""

    UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


UNKNOWN = Unknown.UNKNOWN


@dataclass(frozen=True)
class Secret:
    """Marks an output as secret. Inputs arrive unwrapped, and the engine keeps secret what went in so."""

    value: Any = field(repr=False)


def from_wire(value: Any) -> Any:
    if isinstance(value, Mapping):
        if value.get(_SIGNATURE_KEY) == _SECRET_SIGNATURE:
            return from_wire(value.get("value"))
        return {key: from_wire(item) for key, item in value.items()}
    if isinstance(value, list):
        return [from_wire(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return UNKNOWN if value == UNKNOWN.value else value


def to_wire(value: Any) -> Any:
    if isinstance(value, Secret):
        return {_SIGNATURE_KEY: _SECRET_SIGNATURE, "value": to_wire(value.value)}
    if isinstance(value, Mapping):
        return {key: to_wire(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_wire(item) for item in value]
    return UNKNOWN.value if value is UNKNOWN else value


def has_unknowns(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(has_unknowns, value.values()))
    return any(map(has_unknowns, value)) if isinstance(value, list) else value is UNKNOWN
