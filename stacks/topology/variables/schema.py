"""OpenAPI schemas as Kubernetes reads them. No message quotes a value, since variables may hold credentials."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from stacks.expressions import cel, cel_rules
from stacks.manifests.document import FieldPath
from stacks.manifests.spelling import nearest
from stacks.topology.trees import copied
from stacks.topology.variables.formats import fits_format

Schema = Mapping[str, Any]

_KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_INT_OR_STRING = "x-kubernetes-int-or-string"
_RULES = "x-kubernetes-validations"
_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}
_MESSAGES = {
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} fields",
    "maxProperties": "must have at most {} fields",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "uniqueItems": "must not repeat an item",
    "pattern": "must match {}",
    "format": "must have the format {}",
    "anyOf": "must fit one of the schemas under anyOf",
    "oneOf": "must fit exactly one of the schemas under oneOf",
    "not": "must not fit the schema under not",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_STRUCTURE = ("type", "properties", "additionalProperties", "required", "items", "allOf", "enum", "default")
_KEYWORDS = frozenset(
    {*_MESSAGES, *_BOUNDS, *_STRUCTURE, _KEEP_UNKNOWN, _INT_OR_STRING, _RULES, "description", "example", "x-metadata"}
)


@dataclass(frozen=True)
class Finding:
    path: FieldPath
    message: str
    fix: str | None = None
    is_warning: bool = False


def with_defaults(schema: Schema, value: Any) -> Any:
    """A copy with nested defaults, which fill in only below parents that exist."""
    if value is None and "default" in schema:
        value = schema["default"]
    if isinstance(value, list):
        return [with_defaults(schema.get("items") or {}, item) for item in value]
    if not isinstance(value, Mapping):
        return value
    absent = {name: None for name, child in (schema.get("properties") or {}).items() if "default" in child}
    return {name: with_defaults(_entry_schema(schema, name) or {}, item) for name, item in (absent | {**value}).items()}


def value_problems(schema: Schema, value: Any, old: Any = cel_rules.ABSENT) -> list[Finding]:
    """Paths lead through the value. `old` is its last accepted state, for the rules that read `oldSelf`."""
    findings = list(_unknown_fields(schema, value, ()))
    for error in _validator(json.dumps(schema)).iter_errors(value):
        findings.append(Finding(tuple(error.absolute_path), *_explain(error)))
    if findings:
        return findings
    return [Finding(failure.path, failure.message) for failure in cel_rules.check_rules(schema, value, old)]


def schema_problems(schema: Schema) -> tuple[Finding, ...]:
    """Paths lead through the schema."""
    return _schema_problems(json.dumps(schema))


@lru_cache(maxsize=512)
def _schema_problems(text: str) -> tuple[Finding, ...]:
    schema = json.loads(text)
    findings = [finding for path, node in _nodes(schema, ()) for finding in _node_problems(node, path)]
    if all(finding.is_warning for finding in findings):
        base = _validator_class()
        for error in base(base.META_SCHEMA).iter_errors(_as_draft4(schema)):
            findings.append(Finding(tuple(error.absolute_path), "is not valid in a schema"))
    if all(finding.is_warning for finding in findings):
        findings += [Finding(failure.path, failure.message) for failure in cel_rules.compile_problems(schema)]
    if all(finding.is_warning for finding in findings) and "default" in schema:
        faults = value_problems(schema, with_defaults(schema, None))
        findings += [replace(fault, path=("default", *fault.path)) for fault in faults]
    return tuple(findings)


def _nodes(schema: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    yield path, schema
    if not isinstance(schema, dict):
        return
    if isinstance(schema.get("properties"), dict):
        for name, child in schema["properties"].items():
            yield from _nodes(child, (*path, "properties", name))
    for keyword in ("items", "additionalProperties", "not"):
        if not isinstance(schema.get(keyword), bool | None):
            yield from _nodes(schema[keyword], (*path, keyword))
    for keyword in ("allOf", "anyOf", "oneOf"):
        if isinstance(schema.get(keyword), list):
            for index, child in enumerate(schema[keyword]):
                yield from _nodes(child, (*path, keyword, index))


def _node_problems(node: Any, path: FieldPath) -> Iterator[Finding]:
    if not isinstance(node, dict):
        yield Finding(path, "must be a schema, which is a mapping")
        return
    for keyword in sorted(node.keys() - _KEYWORDS):
        meant = nearest(keyword, _KEYWORDS, cutoff=0.8)
        fix = f"Did you mean {meant!r}?" if meant else None
        yield Finding((*path, keyword), "Cluster API does not know this keyword, and ignores it", fix, is_warning=True)
    if node.get("type") not in (None, "", *_TYPES):
        yield Finding((*path, "type"), f"must be one of {', '.join(_TYPES)}")
    rules = node.get(_RULES) or []
    if not isinstance(rules, list) or not all(isinstance(r, dict) and isinstance(r.get("rule"), str) for r in rules):
        yield Finding((*path, _RULES), "must be a list of mappings, each with a rule")
    try:
        if isinstance(node.get("pattern"), str):
            _matches("", node["pattern"])
    except cel.CelError:
        yield Finding((*path, "pattern"), "is not a regular expression in Go's syntax")


def _entry_schema(schema: Schema, name: str) -> Schema | None:
    properties, additional = schema.get("properties") or {}, schema.get("additionalProperties")
    if name in properties:
        known: Schema = properties[name]
        return known
    if additional is True:
        return {_KEEP_UNKNOWN: True}
    return additional if isinstance(additional, Mapping) else None


def _unknown_fields(schema: Schema, value: Any, path: FieldPath) -> Iterator[Finding]:
    if isinstance(value, list) and isinstance(schema.get("items"), Mapping):
        for index, item in enumerate(value):
            yield from _unknown_fields(schema["items"], item, (*path, index))
    if not isinstance(value, Mapping) or schema.get("type", "object") != "object":
        return
    for name, item in value.items():
        if (child := _entry_schema(schema, name)) is not None:
            yield from _unknown_fields(child, item, (*path, name))
        elif not schema.get(_KEEP_UNKNOWN):
            meant = nearest(name, schema.get("properties") or {})
            yield Finding((*path, name), "is not in the schema", f"Did you mean {meant!r}?" if meant else "Remove it.")


def _explain(error: Any) -> tuple[str, str | None]:
    keyword, rule = error.validator, error.validator_value
    if keyword == "type":
        types = [rule] if isinstance(rule, str) else rule
        needs_quotes = "string" in types and isinstance(error.instance, bool | int | float)
        return f"must be {' or '.join(_TYPES[name] for name in types)}", "Put it in quotes." if needs_quotes else None
    if keyword == "enum":
        return f"must be one of {', '.join(map(json.dumps, rule))}", None
    if keyword == "required":
        return f"must set {', '.join(name for name in rule if name not in error.instance)}", None
    if keyword == "minimum":
        return f"must be {'above' if error.schema.get('exclusiveMinimum') else 'at least'} {rule}", None
    if keyword == "maximum":
        return f"must be {'below' if error.schema.get('exclusiveMaximum') else 'at most'} {rule}", None
    return _MESSAGES[keyword].format(rule), None


def _as_draft4(schema: Schema) -> Schema:
    """Only what Cluster API knows. Above all no `$ref`, which would make the validator fetch a URL."""
    converted: Schema = copied(schema)
    for _, node in _nodes(converted, ()):
        for keyword, rule in list(node.items()):
            is_unset = rule is None or rule is False or rule in ("", [])
            if keyword not in _KEYWORDS or is_unset:
                del node[keyword]
        if node.get(_INT_OR_STRING):
            node["type"] = ["integer", "string"]
    return converted


@lru_cache(maxsize=512)
def _validator(schema_text: str) -> Any:
    return _validator_class()(_as_draft4(json.loads(schema_text)))


@cache
def _validator_class() -> Any:
    import jsonschema

    def check_pattern(_validator: Any, pattern: str, value: Any, _schema: Schema) -> Iterator[Any]:
        if isinstance(value, str) and not _matches(value, pattern):
            yield jsonschema.ValidationError("pattern")

    def check_format(_validator: Any, name: str, value: Any, _schema: Schema) -> Iterator[Any]:
        if isinstance(value, str) and not fits_format(name, value):
            yield jsonschema.ValidationError("format")

    extend: Any = jsonschema.validators.extend
    return extend(jsonschema.Draft4Validator, {"pattern": check_pattern, "format": check_format})


def _matches(text: str, pattern: str) -> bool:
    # CEL's matcher is RE2, so a pattern means what it means in Go and runs in linear time.
    return bool(cel.evaluate("text.matches(pattern)", {"text": text, "pattern": pattern}))
