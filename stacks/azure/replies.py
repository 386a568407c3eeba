"""ARM's replies in the shapes that others need: ASO's status, and the provider's outputs."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import SecretStr

from stacks.azure.generic import ENVELOPE
from stacks.azure.matching import sdk_name, variant_for
from stacks.azure.payload import Payload
from stacks.azure.sdk import ANYTHING, ListOf, MapOf, OneOf, Shape, Struct
from stacks.azure.table import Row

_SHORTEST_SECRET_SOUGHT = 6


def status_of(reply: Mapping[str, Any], row: Row, payload: Payload) -> dict[str, Any]:
    """The reply with ARM's own keys, flattened where ASO flattens it, and without any secret that it echoes."""
    outputs = payload.resource.outputs
    inner = outputs if _is_flattened(reply, outputs) else outputs.fields["properties"].shape
    status = _flattened_fields(reply, outputs, row)
    if isinstance(properties := reply.get("properties"), Mapping):
        status["properties"] = (
            _flattened_fields(properties, inner, row)
            if isinstance(inner, Struct)
            else _flattened(properties, inner, row)
        )
    status = status if row.keeps_properties else _hoisted(status)
    if "conditions" in status:
        status["properties_conditions"] = status.pop("conditions")
    names = {key: status[key] for key in ("id", "name") if key in status}
    return {**_without(status, list(secrets_in(payload.inputs))), **names}


def in_sdk_shape(value: Any, shape: Shape, row: Row) -> Any:
    """The parts of a reply that a type of the SDK has, under its names."""
    match _resolved(shape, value), value:
        case ListOf(item), list() | Mapping():
            return [in_sdk_shape(each, item, row) for each in value]
        case MapOf(item), Mapping():
            return {key: in_sdk_shape(each, item, row) for key, each in value.items()}
        case Struct() as struct, Mapping():
            flat = _hoisted(value) if _is_flattened(value, struct) else value
            named = {
                sdk_name(key.removeprefix("properties_"), struct.fields, row.renamed): v for key, v in flat.items()
            }
            return {
                name: in_sdk_shape(each, struct.fields[name].shape, row)
                for name, each in named.items()
                if name and each is not None
            }
    return value


def adoption_outputs(reply: Mapping[str, Any], row: Row, payload: Payload) -> dict[str, Any]:
    """The outputs that the resource would have if it were as the manifest says.

    The provider's refresh takes whatever differs from the old outputs for drift. So it finds the fields that the
    user wrote and Azure has otherwise, and leaves Azure's defaults alone, some of which would force a replacement.
    """
    outputs = payload.resource.outputs
    live = _without(in_sdk_shape(reply, outputs, row), list(secrets_in(payload.inputs)))
    if "tags" in payload.inputs:
        live.pop("tags", None)  # they have no defaults, so one that the manifest lacks is drift
    written = {name: value for name, value in payload.inputs.items() if name in outputs.fields}
    # A write-only input cannot be compared, and counts as applied. A secret one is left to be sent again.
    unreadable = {name: None for name, v in payload.inputs.items() if name not in written and not any(secrets_in(v))}
    return {**unreadable, **_overlaid(live, written)}


def secrets_in(value: Any) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from secrets_in(item)


def _overlaid(live: Any, wanted: Any) -> Any:
    if isinstance(wanted, Mapping):
        base = live if isinstance(live, Mapping) else {}
        return {**base, **{key: _overlaid(base.get(key), item) for key, item in wanted.items()}}
    if isinstance(wanted, list):
        if isinstance(live, Mapping):  # identities go in as a list of ids, and come back as a map
            return {id_: live.get(id_, {}) for id_ in wanted if isinstance(id_, str)}
        items = live if isinstance(live, list) else []
        return [_overlaid(items[index] if index < len(items) else None, item) for index, item in enumerate(wanted)]
    return wanted if isinstance(wanted, str | int | float) else None


def _flattened(value: Any, shape: Shape, row: Row) -> Any:
    match _resolved(shape, value), value:
        case ListOf(item), list():
            return [_flattened(each, item, row) for each in value]
        case MapOf(item), Mapping():
            return {key: _flattened(each, item, row) for key, each in value.items()}
        case Struct() as struct, Mapping():
            return _flattened_fields(_hoisted(value) if _is_flattened(value, struct) else value, struct, row)
    return value


def _flattened_fields(value: Mapping[str, Any], struct: Struct, row: Row) -> dict[str, Any]:
    def shape_of(key: str) -> Shape:
        name = sdk_name(key, struct.fields, row.renamed)
        return struct.fields[name].shape if name else ANYTHING

    return {key: _flattened(item, shape_of(key), row) for key, item in value.items() if item is not None}


def _is_flattened(value: Mapping[str, Any], struct: Struct) -> bool:
    """A few types flatten ARM's `properties`, and then have a field of that name from inside it."""
    if "properties" not in struct.fields:
        return True
    inner, written = struct.fields["properties"].shape, value.get("properties")
    own = struct.fields.keys() - {*ENVELOPE, "id", "name", "properties", "type"}
    own -= inner.fields.keys() if isinstance(inner, Struct) else set()
    return isinstance(written, Mapping) and not isinstance(inner, OneOf) and not own.isdisjoint(written)


def _hoisted(value: Mapping[str, Any]) -> dict[str, Any]:
    inner = value.get("properties")
    if not isinstance(inner, Mapping):
        return dict(value)
    outer = {key: item for key, item in value.items() if key != "properties"}
    return outer | {f"properties_{key}" if key in outer else key: item for key, item in inner.items()}


def _resolved(shape: Shape, value: Any) -> Shape:
    if isinstance(shape, OneOf) and isinstance(value, Mapping):
        return variant_for(value, shape.variants) or ANYTHING
    return shape


def _without(value: Any, secrets: list[str]) -> Any:
    def tells(item: Any) -> bool:
        return isinstance(item, str) and any(
            secret == item or (len(secret) >= _SHORTEST_SECRET_SOUGHT and secret in item)
            for secret in secrets
            if secret
        )

    if isinstance(value, Mapping):
        return {key: _without(item, secrets) for key, item in value.items() if not tells(item)}
    return [_without(item, secrets) for item in value if not tells(item)] if isinstance(value, list) else value
