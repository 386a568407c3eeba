"""How the provider checks inputs and plans changes. Like Terraform, it compares inputs with the old outputs."""

import functools
import importlib
import json
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from sandbox.alicloud.resources.base import ResourceType
from sandbox.core.properties import UNKNOWN, Properties
from sandbox.core.provider import Change, ChangeKind, CheckError, Resource

_DEFAULTS = "__defaults"
_AUTO_NAMED = "name"

# The SDK loads its modules lazily, and not safely for threads.
_sdk_lock = threading.Lock()


def checked_inputs(kind: ResourceType, new: Resource, old_inputs: Properties) -> Properties:
    inputs = {name: value for name, value in new.inputs.items() if value is not None and name != _DEFAULTS}
    if failures := _sdk_failures(kind, inputs) or _value_failures(kind, inputs):
        raise CheckError(failures)
    defaults = {name: argument.initial for name, argument in kind.arguments.items() if argument.default}
    if _AUTO_NAMED in kind.arguments:
        was_generated = _AUTO_NAMED in old_inputs.get(_DEFAULTS, ())
        defaults[_AUTO_NAMED] = old_inputs[_AUTO_NAMED] if was_generated else f"{new.name}-{secrets.token_hex(4)[:7]}"
    return {**defaults, **inputs, _DEFAULTS: sorted(defaults.keys() - inputs.keys())}


def changed_values(kind: ResourceType, outputs: Properties, inputs: Properties, ignored: Sequence[str]) -> Properties:
    """The new value of each argument that differs."""
    changed = {}
    for name, argument in kind.arguments.items():
        if name in ignored or (argument.computed and inputs.get(name) is None):
            continue
        old, new = _or(outputs.get(name), argument.initial), _or(inputs.get(name), argument.initial)
        if isinstance(new, dict):
            kept = {key for key in old | new if {_key_path(name, key), f"{name}[{json.dumps(key)}]"} & set(ignored)}
            new = {key: new[key] for key in new.keys() - kept} | {key: old[key] for key in old.keys() & kept}
        if new != old:
            changed[name] = new
    return changed


def describe_changes(kind: ResourceType, outputs: Properties, changed: Properties) -> Iterator[Change]:
    for name, new in changed.items():
        old = outputs.get(name)
        if isinstance(new, dict) and old:
            keys = (key for key in old | new if old.get(key) != new.get(key))
            yield from (Change(_key_path(name, key), _kind_of(old.get(key), new.get(key))) for key in keys)
        else:
            yield Change(name, _kind_of(old, new), kind.arguments[name].force_new)


def _or(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value


def _kind_of(old: Any, new: Any) -> ChangeKind:
    if old in (None, "", {}):
        return ChangeKind.ADD
    return ChangeKind.DELETE if new in (None, "") else ChangeKind.UPDATE


def _key_path(name: str, key: str) -> str:
    return f"{name}.{key}" if re.fullmatch(r"[A-Za-z_]\w*", key) else f"{name}[{json.dumps(key)}]"


def _sdk_failures(kind: ResourceType, inputs: Properties) -> dict[str, str]:
    from sandbox.core.sdk_types import mismatches

    wording = {
        "unknown": "Invalid or unknown key",
        "missing": "Missing required argument. The argument {path!r} is required, but no definition was found",
        "type": "Attribute must be a {expected}",
    }
    with _sdk_lock:
        found = list(mismatches(args_class(kind.token), inputs))
    return {each.path: wording[each.problem].format(path=each.path, expected=each.expected) for each in found}


def _value_failures(kind: ResourceType, inputs: Properties) -> dict[str, str]:
    failures = {}
    for name, value in inputs.items():
        argument = kind.arguments.get(name)
        if argument is None:
            failures[name] = f"The sandbox does not simulate {name} of {kind.token}"
        elif argument.choices and value is not UNKNOWN and value not in argument.choices:
            failures[name] = f"expected {name} to be one of [{' '.join(argument.choices)}], got {value}"
    return failures


@functools.cache
def args_class(token: str) -> type:
    _, path, name = token.split(":")
    found: type = getattr(importlib.import_module(f"pulumi_alicloud.{path.partition('/')[0]}"), f"{name}Args")
    return found
