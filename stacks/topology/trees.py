"""Nested JSON data."""

from collections.abc import Mapping, Sequence
from typing import Any

Manifest = dict[str, Any]


def dig(tree: Any, *path: str) -> Any:
    """The value at a path, or None."""
    for key in path:
        if not isinstance(tree, Mapping):
            return None
        tree = tree.get(key)
    return tree


def put(tree: Manifest, path: Sequence[str], value: Any) -> None:
    """Sets a value, making the mappings that lead to it."""
    for key in path[:-1]:
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    tree[path[-1]] = value


def copied(tree: Any) -> Any:
    """Unlike `copy.deepcopy`, it parts what YAML anchors have joined, so that a patch changes one place only."""
    if isinstance(tree, Mapping):
        return {key: copied(item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        return [copied(item) for item in tree]
    return tree


def without_nulls(tree: Any) -> Any:
    """A copy without the keys whose value is null, which is how the API server stores it."""
    if isinstance(tree, Mapping):
        return {key: without_nulls(item) for key, item in tree.items() if item is not None}
    if isinstance(tree, list | tuple):
        return [without_nulls(item) for item in tree]
    return tree


def compact(tree: Mapping[str, Any]) -> Manifest:
    """A copy without nulls and empty collections, which is how Cluster API writes its own kinds."""
    entries = ((key, compact(item) if isinstance(item, Mapping) else item) for key, item in tree.items())
    return {key: copied(item) for key, item in entries if item not in (None, {}, [], ())}


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7386."""
    if not isinstance(patch, Mapping):
        return patch
    merged = dict(target) if isinstance(target, Mapping) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged
