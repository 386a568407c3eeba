"""CustomResourceDefinitions from pydantic models.

The schemas describe types and keep unknown fields. The models stay the only judge of what is valid, so that a
misspelt field is reported on the object rather than pruned in silence, and defaults apply alike in every door.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from stacks.manifests.document import Kind

OUR_LABELS = {"app.kubernetes.io/managed-by": "stackwright"}
"""Tells our CRDs from those that an upstream operator installed."""

_KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_ANYTHING = {_KEEP_UNKNOWN: True}


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    json_path: str
    type: str = "string"


def condition_columns(condition_type: str = "Ready") -> list[Column]:
    condition = f'.status.conditions[?(@.type=="{condition_type}")]'
    return [Column("Ready", f"{condition}.status"), Column("Reason", f"{condition}.reason")]


def plural_of(kind: str) -> str:
    word = kind.lower()
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return f"{word}es"
    return f"{word[:-1]}ies" if word.endswith("y") and word[-2:-1] not in "aeiou" else f"{word}s"


def custom_resource_definition(
    kind: Kind,
    *,
    spec: type[BaseModel] | None = None,
    status: type[BaseModel] | None = None,
    plural: str | None = None,
    short_names: Sequence[str] = (),
    categories: Sequence[str] = (),
    columns: Sequence[Column] = (),
    has_status: bool = True,
) -> dict[str, Any]:
    """Serves every version of the kind with one schema, and stores the first. Without a model, anything goes."""
    plural = plural or plural_of(kind.kind)
    names = {
        "kind": kind.kind,
        "listKind": f"{kind.kind}List",
        "plural": plural,
        "singular": kind.kind.lower(),
        "shortNames": list(short_names),
        "categories": list(categories),
    }
    printed = [*columns, Column("Age", ".metadata.creationTimestamp", "date")]

    # Each version gets objects of its own, since YAML writers turn shared ones into anchors.
    def version(name: str) -> dict[str, Any]:
        properties = {"spec": structural_schema(spec), "status": structural_schema(status)}
        return {
            "name": name,
            "served": True,
            "storage": name == kind.versions[0],
            "schema": {"openAPIV3Schema": {"type": "object", "properties": properties, **_ANYTHING}},
            "subresources": {"status": {}} if has_status else {},
            "additionalPrinterColumns": [{"name": c.name, "jsonPath": c.json_path, "type": c.type} for c in printed],
        }

    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{kind.group}", "labels": dict(OUR_LABELS)},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": {key: value for key, value in names.items() if value},
            "versions": [version(name) for name in kind.versions],
        },
    }


def structural_schema(model: type[BaseModel] | None) -> dict[str, Any]:
    """The model's JSON schema within Kubernetes' rules: no references, no unions, and one type for each node."""
    if model is None:
        return {"type": "object", **_ANYTHING}
    schema = model.model_json_schema(by_alias=True)
    return _structural(schema, schema.get("$defs", {}), ())


def _structural(node: Any, definitions: Mapping[str, Any], enclosing: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(node, Mapping):
        return dict(_ANYTHING)
    described = {"description": node["description"]} if "description" in node else {}
    return {**_shape(node, definitions, enclosing), **described}


def _shape(node: Mapping[str, Any], definitions: Mapping[str, Any], enclosing: tuple[str, ...]) -> dict[str, Any]:
    def convert(child: Any) -> dict[str, Any]:
        return _structural(child, definitions, enclosing)

    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        recursive = name in enclosing
        return dict(_ANYTHING) if recursive else _structural(definitions[name], definitions, (*enclosing, name))
    if choices := node.get("anyOf") or node.get("oneOf"):
        return _union([convert(choice) for choice in choices if choice.get("type") != "null"])
    match node.get("type"):
        case "object" if node.get("properties"):
            properties = {name: convert(child) for name, child in node["properties"].items()}
            return {"type": "object", "properties": properties, **_ANYTHING}
        case "object":
            values = convert(node.get("additionalProperties"))
            return {"type": "object", **(_ANYTHING if values == _ANYTHING else {"additionalProperties": values})}
        case "array":
            return {"type": "array", "items": convert(node.get("items"))}
        case "string" | "integer" | "number" | "boolean":
            return {"type": node["type"]}
        case _:
            return dict(_ANYTHING)


def _union(choices: Sequence[dict[str, Any]]) -> dict[str, Any]:
    if choices and all(choice == choices[0] for choice in choices):
        return choices[0]
    if {choice.get("type") for choice in choices} == {"integer", "string"}:
        return {"x-kubernetes-int-or-string": True}
    return dict(_ANYTHING)
