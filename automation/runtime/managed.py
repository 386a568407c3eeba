"""The Kubernetes objects that a stack holds, and how to tell from metadata alone that one has drifted."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from automation.driver.options import Checkpoint
from stacks.kubernetes.cluster import FIELD_MANAGER
from stacks.manifests.document import Document, ObjectRef, group_of

ABSENT = ""

_PROVIDER_TYPE = "pulumi:providers:kubernetes"


@dataclass(frozen=True, slots=True)
class Address:
    api_version: str
    kind: str
    namespace: str
    name: str

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(group_of(self.api_version), self.kind, self.namespace, self.name)


def mark_of(live: Document | None) -> str:
    """Changes when the object is replaced or deleted, or when someone changes a field that we set.

    Such a change takes the field out of our entry in `managedFields`. Status, and fields that others add, do not.
    """
    if live is None:
        return ABSENT
    entries = live.get("metadata", "managedFields", default=[])
    ours = [
        (entry.get("time"), entry.get("fieldsV1") or {})
        for entry in entries
        if entry.get("manager", "").startswith(FIELD_MANAGER) and entry.get("operation") == "Apply"
    ]
    # An adopted object has no entry of ours yet, and `stringData` is stored under another field.
    is_tracked = ours and not any("f:stringData" in fields for _, fields in ours)
    version = live.get("metadata", "generation") or live.get("metadata", "resourceVersion")
    identity = [live.get("metadata", "uid"), live.get("metadata", "deletionTimestamp")]
    return hashlib.sha256(json.dumps([identity, ours if is_tracked else version], sort_keys=True).encode()).hexdigest()[
        :8
    ]


def objects_in(checkpoint: Checkpoint | None, cluster_identifier: str) -> Iterator[Address]:
    """The objects in state whose provider is aimed at this cluster."""
    resources = (checkpoint or {}).get("deployment", {}).get("resources") or ()
    providers = {
        f"{resource['urn']}::{resource.get('id')}"
        for resource in resources
        if resource["type"] == _PROVIDER_TYPE
        and resource.get("inputs", {}).get("clusterIdentifier") == cluster_identifier
    }
    for resource in resources:
        if resource.get("provider") in providers and resource.get("id") and not resource.get("delete"):
            _, api_version, token_kind = resource["type"].split(":")
            # The token of a patch resource is not its object's kind.
            kind = resource.get("inputs", {}).get("kind")
            namespace, _, name = resource["id"].rpartition("/")
            yield Address(
                api_version.removeprefix("core/"), kind if isinstance(kind, str) else token_kind, namespace, name
            )


def pack(marks: Mapping[Address, str]) -> dict[str, dict[str, str]]:
    packed: dict[str, dict[str, str]] = {}
    for address, mark in marks.items():
        packed.setdefault(f"{address.api_version} {address.kind}", {})[f"{address.namespace}/{address.name}"] = mark
    return packed


def unpack(packed: Mapping[str, Mapping[str, str]]) -> dict[Address, str]:
    marks = {}
    for type_text, objects in packed.items():
        api_version, _, kind = type_text.partition(" ")
        for place, mark in objects.items():
            namespace, _, name = place.partition("/")
            marks[Address(api_version, kind, namespace, name)] = mark
    return marks
