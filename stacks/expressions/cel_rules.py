"""The `x-kubernetes-validations` rules of an OpenAPI schema. A rule that cannot be evaluated fails."""

import base64
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from stacks.expressions import cel

Schema = Mapping[str, Any]
FieldPath = tuple[str | int, ...]

ABSENT: Final = object()
_RULES = "x-kubernetes-validations"


@dataclass(frozen=True, kw_only=True)
class RuleFailure:
    """`evaluated` is true when the value broke the rule, and false when the rule itself could not be run."""

    path: FieldPath
    message: str
    evaluated: bool


def check_rules(schema: Schema, value: Any, old: Any = ABSENT) -> list[RuleFailure]:
    """Checks a value that already fits the schema's types. Without `old`, transition rules do not apply."""
    return list(_check(schema, value, old, ()))


def compile_problems(schema: Schema, path: FieldPath = ()) -> list[RuleFailure]:
    """The rules that could never be evaluated. Each path leads through the schema, not through a value."""
    problems = []
    for index, rule in enumerate(schema.get(_RULES) or ()):
        for field in ("rule", "messageExpression"):
            try:
                if field == "rule" or rule.get(field):
                    cel.check(rule.get(field, ""), ("self", "oldSelf"))
            except cel.CelError as error:
                problems.append(RuleFailure(path=(*path, _RULES, index, field), message=str(error), evaluated=False))
    for name, child in (schema.get("properties") or {}).items():
        problems += compile_problems(child, (*path, "properties", name))
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), Mapping):
            problems += compile_problems(schema[keyword], (*path, keyword))
    for index, child in enumerate(schema.get("allOf") or ()):
        problems += compile_problems(child, (*path, "allOf", index))
    return problems


def _check(schema: Schema, value: Any, old: Any, path: FieldPath) -> Iterator[RuleFailure]:
    if value is None:
        return
    for rule in schema.get(_RULES) or ():
        yield from _check_rule(rule, schema, value, ABSENT if old is None else old, path)
    for part in schema.get("allOf") or ():
        yield from _check(part, value, old, path)
    if isinstance(value, Mapping):
        for name, item in value.items():
            old_item = old.get(name, ABSENT) if isinstance(old, Mapping) else ABSENT
            yield from _check(_schema_of_entry(schema, name), item, old_item, (*path, name))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _check(schema.get("items") or {}, item, _old_item(schema, item, old), (*path, index))


def _check_rule(rule: Schema, schema: Schema, value: Any, old: Any, path: FieldPath) -> Iterator[RuleFailure]:
    source = rule.get("rule", "")
    is_optional = bool(rule.get("optionalOldSelf"))
    if old is ABSENT and not is_optional and cel.uses(source, "oldSelf"):
        return

    def evaluate(expression: str) -> Any:
        variables = {"self": _typed(schema, value), "oldSelf": None if old is ABSENT else _typed(schema, old)}
        if is_optional:
            expression = f"cel.bind(oldSelf, oldSelf == null ? optional.none() : optional.of(oldSelf), {expression}\n)"
        return cel.evaluate(expression, variables)

    try:
        result = evaluate(source)
    except cel.CelError as error:
        yield RuleFailure(path=path, message=f"rule {source.strip()} {error}", evaluated=False)
        return
    if not isinstance(result, bool):
        yield RuleFailure(path=path, message=f"rule {source.strip()} does not give true or false", evaluated=False)
    elif not result:
        message = rule.get("message") or f"failed rule: {source.strip()}"
        # As in Kubernetes, a message expression that gives no single line falls back to the plain message.
        with contextlib.suppress(cel.CelError):
            computed = evaluate(rule["messageExpression"]) if rule.get("messageExpression") else None
            if isinstance(computed, str) and len(computed.strip().splitlines()) == 1:
                message = computed.strip()
        yield RuleFailure(path=path, message=message, evaluated=True)


def _schema_of_entry(schema: Schema, name: str) -> Schema:
    child = (schema.get("properties") or {}).get(name, schema.get("additionalProperties"))
    return child if isinstance(child, Mapping) else {}


def _old_item(schema: Schema, item: Any, old: Any) -> Any:
    """Only the items of a keyed list have a former self."""
    keys = schema.get("x-kubernetes-list-map-keys")
    if not keys or not isinstance(old, list | tuple) or not isinstance(item, Mapping):
        return ABSENT
    candidates = (former for former in old if isinstance(former, Mapping))
    return next((former for former in candidates if all(former.get(key) == item.get(key) for key in keys)), ABSENT)


def _typed(schema: Schema, value: Any) -> Any:
    """The value as a rule sees it: escaped property names, no null properties, and the schema's scalar types."""
    if isinstance(value, Mapping):
        properties = schema.get("properties") or {}
        typed = {}
        for name, item in value.items():
            if name not in properties:
                typed[name] = _typed(_schema_of_entry(schema, name), item)
            elif item is not None:
                typed[cel.escape_field(name)] = _typed(properties[name], item)
        return typed
    if isinstance(value, list | tuple):
        return [_typed(schema.get("items") or {}, item) for item in value]
    if isinstance(value, str):
        return _typed_text(schema.get("format"), value)
    if isinstance(value, float) and schema.get("type") == "integer" and value.is_integer():
        return int(value)
    if type(value) is int and schema.get("type") == "number":
        return float(value)
    return value


def _typed_text(text_format: str | None, text: str) -> Any:
    try:
        if text_format == "date":
            return datetime.fromisoformat(f"{text}T00:00:00Z")
        if text_format == "date-time":
            return datetime.fromisoformat(text)
        if text_format == "byte":
            return base64.b64decode(text, validate=True)
    except ValueError:
        raise cel.CelError(f"cannot be evaluated: a value is not in the format {text_format}") from None
    return cel.evaluate("duration(text)", {"text": text}) if text_format == "duration" else text
