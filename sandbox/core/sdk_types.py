"""Reads a resource's input types from the real Pulumi SDK, and checks inputs against them."""

import enum
import functools
import inspect
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pulumi
from pulumi import _types

from sandbox.core.properties import UNKNOWN

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number"}


@dataclass(frozen=True)
class Field:
    type: Any
    required: bool


@dataclass(frozen=True)
class Mismatch:
    problem: Literal["unknown", "missing", "type"]
    path: str
    expected: str = ""
    value: Any = None


@functools.cache
def fields_of(args_class: type) -> Mapping[str, Field]:
    """The fields of an `…Args` class, by wire name."""
    parameters = inspect.signature(args_class).parameters
    wire_names = _types.input_type_py_to_pulumi_names(args_class)
    required = {wire_names.get(name, name) for name, given in parameters.items() if given.default is given.empty}
    return {name: Field(type_, name in required) for name, type_ in _types.input_type_types(args_class).items()}


def mismatches(args_class: type, inputs: Mapping[str, Any], prefix: str = "") -> Iterator[Mismatch]:
    fields = fields_of(args_class)
    for name, field in fields.items():
        if field.required and inputs.get(name) is None:
            yield Mismatch("missing", prefix + name)
    for name, value in inputs.items():
        if name in fields:
            yield from _check(fields[name].type, value, prefix + name)
        elif not name.startswith("__"):
            yield Mismatch("unknown", prefix + name)


def _check(type_: Any, value: Any, path: str) -> Iterator[Mismatch]:
    if value is None or value is UNKNOWN:
        return
    verdicts = [list(_check_one(choice, value, path)) for choice in _choices(type_)]
    if all(verdicts):
        yield from min(verdicts, key=len, default=())


def _choices(type_: Any) -> list[Any]:
    """The plain types behind unions, `Input` and `Optional`."""
    origin = typing.get_origin(type_)
    if origin is typing.Union:
        return [choice for member in typing.get_args(type_) for choice in _choices(member)]
    if type_ is type(None) or origin in (pulumi.Output, typing.get_origin(typing.Awaitable)):
        return []
    return [] if isinstance(type_, typing.ForwardRef) or typing.is_typeddict(type_) else [type_]


def _check_one(type_: Any, value: Any, path: str) -> Iterator[Mismatch]:
    origin = typing.get_origin(type_)
    if origin in (Sequence, list):
        if not isinstance(value, list):
            yield Mismatch("type", path, "array", value)
            return
        for index, item in enumerate(value):
            yield from _check(typing.get_args(type_)[0], item, f"{path}[{index}]")
    elif origin in (Mapping, dict) or _types.is_input_type(type_):
        if not isinstance(value, dict):
            yield Mismatch("type", path, "object", value)
        elif origin is None:
            yield from mismatches(type_, value, f"{path}.")
        else:
            for key, item in value.items():
                yield from _check(typing.get_args(type_)[1], item, f"{path}.{key}")
    elif expected := _unmet_scalar(type_, value):
        yield Mismatch("type", path, expected, value)


def _unmet_scalar(type_: Any, value: Any) -> str | None:
    if isinstance(type_, enum.EnumMeta):
        members: list[enum.Enum] = list(type_)
        allowed = [member.value for member in members]
        return None if value in allowed else f"one of {', '.join(map(str, allowed))}"
    fits = type(value) is type_ or (type_ is float and type(value) is int)
    return None if fits else _SCALARS.get(type_)
