"""Pulumi's encodings of secret and unknown values, in registrations, engine events and state."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from automation.driver.results import SECRET_TEXT, UNKNOWN_TEXT
from components.values import UNKNOWN
from stacks.manifests.document import FieldPath

SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"
UNKNOWN_SIGNATURE = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.get(SIGNATURE_KEY) == SECRET_SIGNATURE


def _convert(value: Any, secret: Callable[[dict[str, Any]], Any], unknown: Any) -> Any:
    if is_secret(value):
        return secret(value)
    if isinstance(value, dict):
        return {key: _convert(item, secret, unknown) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_convert(item, secret, unknown) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return unknown if value == UNKNOWN_SIGNATURE else value


def masked(value: Any) -> Any:
    """Fit to show: secrets and unknowns become their placeholder texts."""
    return _convert(value, lambda _: SECRET_TEXT, UNKNOWN_TEXT)


def revealed(value: Any) -> Any:
    """Plain values for a system's `find`. What is unknown or encrypted becomes `UNKNOWN`."""
    return _convert(value, lambda secret: revealed(secret.get("value", UNKNOWN_SIGNATURE)), UNKNOWN)


def for_program(stored: Any) -> Any:
    """State's values as a program receives them. Encrypted ones cannot be read here, and are unknown."""
    return _convert(stored, lambda _: UNKNOWN_SIGNATURE, UNKNOWN_SIGNATURE)


def for_state(value: Any) -> Any:
    """A program's values as an import takes them: unknowns left out, secrets for the engine to encrypt."""
    if is_secret(value):
        if "value" not in value:
            return value
        return {SIGNATURE_KEY: SECRET_SIGNATURE, "plaintext": json.dumps(for_state(value["value"]))}
    if isinstance(value, dict):
        return {key: for_state(item) for key, item in value.items() if not _is_unknown(item)}
    if isinstance(value, list):
        return [for_state(item) for item in value if not _is_unknown(item)]
    return value


def _is_unknown(value: Any) -> bool:
    return bool((value.get("value") if is_secret(value) else value) == UNKNOWN_SIGNATURE)


def has_unknowns(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_unknowns, value.values() if isinstance(value, dict) else value))
    return bool(value == UNKNOWN_SIGNATURE)


def secrets_by_path(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if is_secret(value):
        yield path, value.get("value")
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secrets_by_path(item, (*path, key))
