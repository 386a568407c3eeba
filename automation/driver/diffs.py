"""Field-by-field differences between two sets of inputs, with paths in Pulumi's notation."""

import json
import re
from collections.abc import Iterator
from typing import Any

from stacks.manifests.document import FieldPath

_PLAIN_KEY = re.compile(r"[A-Za-z_][\w-]*")
_SEGMENT = re.compile(r'\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|([^.\[\]]+)')


def format_property_path(path: FieldPath) -> str:
    parts = (
        f".{part}" if isinstance(part, str) and _PLAIN_KEY.fullmatch(part) else f"[{json.dumps(part)}]" for part in path
    )
    return "".join(parts).removeprefix(".")


def parse_property_path(text: str) -> FieldPath:
    return tuple(
        int(index) if index else json.loads(quoted, strict=False) if quoted else plain
        for index, quoted, plain in _SEGMENT.findall(text)
    )


def overlap(first: FieldPath, second: FieldPath) -> bool:
    """Whether one path is the other, or lies inside it."""
    return first[: len(second)] == second[: len(first)]


def value_at(value: Any, path: FieldPath) -> Any:
    """None where the path is absent. A placeholder text on the way stands for everything inside it."""
    for part in path:
        if isinstance(value, dict):
            value = value.get(part)
        elif isinstance(value, list):
            value = value[part] if isinstance(part, int) and part < len(value) else None
    return value


def differing_paths(old: Any, new: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The deepest paths that differ. The bookkeeping that providers add under `__` keys is left out."""
    if isinstance(old, dict) and isinstance(new, dict):
        defaulted = old.get("__defaults") or ()
        for key in sorted(old.keys() | new.keys()):
            if not key.startswith("__") and (key in new or key not in defaulted):
                yield from differing_paths(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            yield from differing_paths(value_at(old, (index,)), value_at(new, (index,)), (*path, index))
    elif old != new:
        yield path
