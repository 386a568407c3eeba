"""Turns the fields of an ASO spec into the provider's inputs, led by the SDK's types.

It adds no default. A field that has no place is a problem, never dropped.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from components.values import UNKNOWN
from stacks.azure.matching import plain, reference_names, sdk_name, variant_for
from stacks.azure.sdk import Anything, ListOf, MapOf, OneOf, ResourceType, Scalar, Shape, Struct
from stacks.azure.sources import Sources, is_key_selector, is_placeholder, is_reference
from stacks.azure.table import Row
from stacks.manifests.document import FieldPath
from stacks.manifests.spelling import nearest

_FROM_CONFIG = "FromConfig"
_FROM_SECRET = "FromSecret"
_WRAPPERS = ("properties", "additionalProperties")
# Older API versions listed these among the inputs, though Azure never took them.
_READ_ONLY = ("etag", "provisioningState", "systemData")

_FITS: Mapping[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "a string"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
}


@dataclass(frozen=True)
class Entry:
    """A field of a manifest, which keeps its place there when a wrapper around it is taken away."""

    key: str
    value: Any
    path: FieldPath


def entries_of(value: Mapping[str, Any], path: FieldPath) -> list[Entry]:
    return [Entry(key, item, (*path, key)) for key, item in value.items() if item is not None]


class Converter:
    """Reports through `sources`, and carries on so that every problem is found at once."""

    def __init__(self, row: Row, resource: ResourceType, sources: Sources, extra_choices: Collection[str] = ()) -> None:
        self._row = row
        self._resource = resource
        self._sources = sources
        self._extra_choices = extra_choices

    def convert(self, entries: Sequence[Entry], path: FieldPath, id_inputs: Mapping[str, str]) -> dict[str, Any]:
        """`id_inputs` are those that make up the id. A field may repeat one, but not change it."""
        inputs = self._resource.inputs
        if "location" not in inputs.fields:
            for entry in entries:
                if entry.key == "location":
                    self._sources.warn(entry.path, f"is ignored, since a {self._row.kind} has no location of its own")
            entries = [entry for entry in entries if entry.key != "location"]
        for entry in entries:
            name = self._field_for(entry.key, inputs.fields)
            if name and name in id_inputs and entry.value != id_inputs[name]:
                self._sources.refuse(entry.path, "is part of the resource's id", "Use azureName and owner instead.")
        return {**self._struct(entries, inputs, path, supplied=id_inputs), **id_inputs}

    def _value(self, value: Any, shape: Shape, path: FieldPath) -> Any:
        if path[-1] in self._row.secret_maps and isinstance(value, Mapping) and set(value) == {"name"}:
            return self._sources.secret_map(path)
        match shape:
            case Scalar():
                return self._scalar(value, shape, path)
            case ListOf() if isinstance(value, list):
                return [self._value(item, shape.item, (*path, index)) for index, item in enumerate(value)]
            case ListOf() if path[-1] == "userAssignedIdentities" and isinstance(value, Mapping):
                return list(value)  # ARM's own form is a map from each id to nothing
            case MapOf() | Anything() if _is_identity_list(value):
                ids = [self._sources.reference((*path, index, "reference")) for index in range(len(value))]
                return UNKNOWN if UNKNOWN in ids else {id_: {} for id_ in ids}
            case Anything():
                return self._sources.fill(value, path)
            case MapOf() if isinstance(value, Mapping):
                return {e.key: self._value(e.value, shape.value, e.path) for e in entries_of(value, path)}
            case Struct() | OneOf() if isinstance(value, Mapping):
                return self._object(value, shape, path)
        return self._sources.refuse(path, f"must be a {'list' if isinstance(shape, ListOf) else 'mapping'}")

    def _scalar(self, value: Any, shape: Scalar, path: FieldPath) -> Any:
        if shape.name == "string" and isinstance(value, Mapping):
            if is_key_selector(value):
                return self._sources.secret(path)
            if is_reference(value):
                return self._sources.reference(path)
            if is_placeholder(value):
                return self._sources.fill(value, path)
        types, description = _FITS[shape.name]
        if type(value) not in types:
            quote = shape.name == "string" and isinstance(value, bool | int | float)
            return self._sources.refuse(path, f"must be {description}", "Put it in quotes." if quote else None)
        choices = (*shape.choices, *self._extra_choices)
        if shape.choices and value.lower() not in map(str.lower, choices):
            return self._sources.refuse(path, f"must be one of {', '.join(shape.choices)}")
        return value

    def _object(self, value: Mapping[str, Any], shape: Struct | OneOf, path: FieldPath) -> Any:
        entries = entries_of(value, path)
        variants = shape.variants if isinstance(shape, OneOf) else (shape,)
        if isinstance(shape, Struct) and "id" in shape.fields and is_reference(value) and "name" not in shape.fields:
            return {"id": self._sources.reference(path)}
        # ASO wraps the chosen variant of a union in a field that is named after it.
        for entry in entries:
            is_field = any(self._field_for(entry.key, variant.fields) for variant in variants)
            if isinstance(entry.value, Mapping) and not is_field:
                variant = variant_for(entry.value, variants, entry.key)
                if variant and (isinstance(shape, OneOf) or any(f.constant for f in variant.fields.values())):
                    others = [other for other in entries if other is not entry]
                    return self._struct([*others, *entries_of(entry.value, entry.path)], variant, entry.path)
        variant = variants[0] if len(variants) == 1 else variant_for(value, variants)
        if variant is None:
            names = ", ".join(variant.name.removesuffix("Args") for variant in variants)
            return self._sources.refuse(path, f"must hold exactly one of the variants {names}")
        return self._struct(entries, variant, path)

    def _struct(
        self, entries: Sequence[Entry], struct: Struct, path: FieldPath, supplied: Collection[str] = ()
    ) -> dict[str, Any]:
        fields = struct.fields
        result: dict[str, Any] = {}
        nested: list[Entry] = []
        explained: set[str | None] = set(supplied)
        inner = fields["properties"].shape if "properties" in fields else None
        for entry in _without_wrapper(entries, fields):
            name = self._field_for(entry.key, fields)
            if name is None and isinstance(inner, Struct) and self._field_for(entry.key, inner.fields):
                nested.append(entry)
            elif name is None:
                explained.add(self._unknown(entry, fields))
            elif name in result:
                self._sources.refuse(entry.path, f"sets {name} a second time", "Keep only one of the two fields.")
            elif entry.key.endswith(_FROM_CONFIG) and plain(entry.key) != plain(name):
                result[name] = self._sources.config(entry.path)
            else:
                result[name] = self._value(entry.value, fields[name].shape, entry.path)
        if nested and isinstance(inner, Struct):
            result["properties"] = {**result.get("properties", {}), **self._struct(nested, inner, path)}
        for name, field in fields.items():
            if field.constant:
                result.setdefault(name, field.constant)
            elif field.required and name not in result and name not in explained:
                self._sources.refuse(
                    (*path, name), "is required", f"API version {self._resource.api_version} needs it."
                )
        return result

    def _field_for(self, key: str, fields: Collection[str]) -> str | None:
        stem = key.removesuffix(_FROM_CONFIG).removesuffix(_FROM_SECRET)
        # Where flattening made two fields of one name, ASO marks the inner one.
        in_arm = (key, stem.removeprefix("properties_"), *reference_names(stem))
        return next((found for name in in_arm if (found := sdk_name(name, fields, self._row.renamed))), None)

    def _unknown(self, entry: Entry, fields: Collection[str]) -> str | None:
        """Reports a field that has no place, and returns the one that was probably meant."""
        version = f"API version {self._resource.api_version}, which the provider uses"
        if entry.key in (*_READ_ONLY, *self._row.retired):
            self._sources.warn(entry.path, f"is ignored, since Azure no longer takes it in {version}")
            return None
        meant = nearest(entry.key, fields, cutoff=0.75)
        fix = f"Did you mean {meant!r}?" if meant else "Remove it, or use an ArmResource with a version that has it."
        self._sources.refuse(entry.path, f"unknown field in {version}", fix)
        return meant


def _without_wrapper(entries: Sequence[Entry], fields: Collection[str]) -> Iterator[Entry]:
    """API versions differ in whether `properties` is flattened, and ASO gathers unlisted keys in a wrapper."""
    for entry in entries:
        if entry.key in _WRAPPERS and entry.key not in fields and isinstance(entry.value, Mapping):
            yield from entries_of(entry.value, entry.path)
        else:
            yield entry


def _is_identity_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(i, Mapping) and "reference" in i for i in value)
