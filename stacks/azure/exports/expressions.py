"""ASO's CEL expressions."""

from collections.abc import Collection, Mapping
from typing import Any

from stacks.azure import ids
from stacks.expressions import cel


def parse_resource_id(id_: str) -> dict[str, Any]:
    if not ids.is_id(id_):
        raise ValueError("the argument is not an ARM id")
    namespace, _, type_ = ids.type_of(id_).partition("/")
    parent = ids.parent_of(id_)
    return {
        "subscriptionId": ids.subscription_of(id_) or "",
        "resourceGroupName": ids.resource_group_of(id_) or "",
        "name": ids.name_of(id_),
        "resourceType": {"namespace": namespace, "type": type_, "types": type_.split("/")},
        **({"parent": parse_resource_id(parent)} if parent else {}),
    }


_FUNCTIONS = {"aso.parseResourceId": parse_resource_id}


def check(expression: str, *, secret: bool) -> None:
    cel.check(expression, ("self", "secret") if secret else ("self",), functions=_FUNCTIONS)


def secrets_used(expression: str, available: Collection[str]) -> Collection[str]:
    used = cel.fields_used(expression, "secret")
    return available if used is None else used


def evaluate(expression: str, self_: Mapping[str, Any], secrets: Mapping[str, str] | None) -> Any:
    variables = {"self": _with_escaped_names(self_, expression)}
    if secrets is not None:
        variables["secret"] = secrets
    return cel.evaluate(expression, variables, secret=bool(secrets), functions=_FUNCTIONS)


def _with_escaped_names(value: Any, expression: str) -> Any:
    """Only a schema could tell a field from a map's key, so a key is escaped if the expression names it that way."""
    if isinstance(value, list):
        return [_with_escaped_names(item, expression) for item in value]
    if not isinstance(value, Mapping):
        return value
    names = {key: escaped if (escaped := cel.escape_field(key)) in expression else key for key in value}
    return {names[key]: _with_escaped_names(item, expression) for key, item in value.items()}
