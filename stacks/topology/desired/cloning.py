"""A cluster's own copies of the class's templates."""

from collections.abc import Mapping
from typing import Any

from components.topology.args import Slot
from stacks.topology.api import (
    CLONED_FROM_GROUP_KIND,
    CLONED_FROM_NAME,
    CLUSTER,
    LAST_APPLIED,
    WORKER_KINDS,
    owned_labels,
)
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.models.common import Metadata
from stacks.topology.trees import Manifest, copied, dig


def clone(blueprint: Blueprint, slot: Slot, name: str, extra: Metadata | None = None) -> Manifest:
    """Another template where the slot holds one, and otherwise the object that the template describes."""
    template = blueprint.template(slot)
    origin = template.body if slot.rotates else template.get("spec", "template", default={})
    api_version, kind = blueprint.type_of(slot)
    annotations = _strings(dig(origin, "metadata", "annotations")) | (extra.annotations if extra else {})
    annotations.pop(LAST_APPLIED, None)
    annotations |= {CLONED_FROM_NAME: template.name, CLONED_FROM_GROUP_KIND: f"{template.kind}.{template.ref.group}"}
    labels = _strings(dig(origin, "metadata", "labels")) | (extra.labels if extra else {})
    metadata = identity(blueprint, slot, name)
    metadata |= {"labels": labels | slot_labels(blueprint, slot), "annotations": annotations}
    body = {"spec": copied(origin["spec"])} if origin.get("spec") is not None else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def identity(blueprint: Blueprint, slot: Slot, name: str) -> Manifest:
    """Cluster API's controllers adopt the objects that the Cluster stands on. The pieces are given to it at once."""
    source = blueprint.source
    owner = {"apiVersion": blueprint.api.api_version, "kind": CLUSTER.kind, "name": source.name}
    return {"name": name, "namespace": source.namespace, **({"ownerReferences": [owner]} if slot.piece else {})}


def slot_labels(blueprint: Blueprint, slot: Slot) -> dict[str, str]:
    worker = {WORKER_KINDS[slot.role].label: slot.worker} if slot.worker else {}
    return owned_labels(blueprint.source.name) | worker


def merged_metadata(given: Metadata, from_class: Metadata) -> Metadata:
    return Metadata(labels=from_class.labels | given.labels, annotations=from_class.annotations | given.annotations)


def _strings(entries: Mapping[str, Any] | None) -> dict[str, str]:
    return {key: value or "" for key, value in (entries or {}).items()}
