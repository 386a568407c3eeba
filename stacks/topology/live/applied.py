"""What a field manager last applied to an object, read back from its managed fields."""

import json
from collections.abc import Mapping
from typing import Any

from stacks.manifests.document import Document
from stacks.manifests.lookup import Lookup
from stacks.topology.trees import Manifest, compact, copied

Fields = Mapping[str, Any]


def applied_version(live: Document, manager: str) -> str:
    entry = _entry(live, manager)
    return str(entry["apiVersion"]) if entry else live.api_version


def in_applied_version(cluster: Lookup, live: Document, manager: str) -> Document:
    version = applied_version(live, manager)
    return live if version == live.api_version else cluster.get(version, live.kind, live.name, live.namespace) or live


def applied_manifest(live: Document, manager: str) -> Manifest:
    """Applying it again changes nothing. Where the manager owns no field, it is all that a user could have set."""
    entry = _entry(live, manager)
    usable = entry and entry["apiVersion"] == live.api_version
    body = _owned(live.body, entry.get("fieldsV1") or {}) if entry and usable else copied(live.body)
    metadata = body.get("metadata", {})
    kept = {key: metadata.get(key) for key in ("labels", "annotations", *(["ownerReferences"] if usable else []))}
    return {
        "apiVersion": live.api_version,
        "kind": live.kind,
        "metadata": {"name": live.name, "namespace": live.namespace, **compact(kept)},
        **({"spec": body["spec"]} if "spec" in body else {}),
    }


def _entry(live: Document, manager: str) -> Fields | None:
    entries = live.get("metadata", "managedFields", default=[])
    applies = (entry for entry in entries if entry.get("operation") == "Apply" and not entry.get("subresource"))
    return next((entry for entry in applies if entry.get("manager") == manager), None)


def _owned(value: Any, fields: Fields) -> Any:
    children = {key: child for key, child in fields.items() if key != "."}
    if not children:
        return copied(value)
    if isinstance(value, Mapping):
        return {key: _owned(item, children[f"f:{key}"]) for key, item in value.items() if f"f:{key}" in children}
    if isinstance(value, list):
        return [_owned(item, child) for item in value for key, child in children.items() if _selects(key, item)]
    return value


def _selects(key: str, item: Any) -> bool:
    """An item of a list is named by its value (`v:`) or by some of its fields (`k:`)."""
    form, _, text = key.partition(":")
    selector = json.loads(text)
    if form == "k":
        return isinstance(item, Mapping) and all(item.get(name) == value for name, value in selector.items())
    return form == "v" and bool(item == selector)
