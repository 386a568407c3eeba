"""What a pass knows of one object, before and after it has looked at Azure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from components.azure.args import AzureResourceArgs
from stacks.azure import ids
from stacks.azure.annotations import Policy
from stacks.azure.credentials import Credential
from stacks.azure.payload import Payload
from stacks.azure.table import Row
from stacks.errors import MissingInputError
from stacks.manifests.document import Document, FieldPath, ObjectRef

FAILED_STATES = ("Failed", "Canceled")
"""The provisioning states of a resource whose last write did not take effect."""


@dataclass(frozen=True, kw_only=True)
class Export:
    """One entry of `operatorSpec`: a value of the kind by its name, or an expression."""

    kind: str
    name: str
    key: str | None
    path: FieldPath
    value_name: str | None = None
    expression: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True, kw_only=True)
class Spec:
    root: Document
    in_cluster: Document | None
    row: Row
    id: str
    saved_id: str | None
    owner: Document | None
    policy: Policy
    deleting: bool
    credential: Credential | None
    """None offline, and in the deletion of what was never created."""
    subscription_id: str
    payload: Payload
    exports: Sequence[Export] = ()
    dependencies: Sequence[ObjectRef] = ()
    awaited: Sequence[MissingInputError] = ()
    """Inputs that a dependency has yet to export. They are `UNKNOWN` in the payload, which cannot be applied."""

    @property
    def is_located(self) -> bool:
        return ids.UNKNOWN_SEGMENT not in self.id

    @property
    def was_seen_in_azure(self) -> bool:
        return self.in_cluster is not None and self.in_cluster.get("status", "id") is not None


@dataclass(frozen=True, kw_only=True)
class Observed:
    looked: bool = False
    """Whether Azure was asked and answered."""
    reply: Mapping[str, Any] | None = field(default=None, repr=False)
    """None if the resource does not exist. Empty for a type that can only be checked for existence."""
    facts: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What the type's extension looked up."""
    children: Sequence[str] = ()
    stale_exports: Sequence[str] = ()
    must_create_directly: bool = False

    def property(self, name: str) -> str | None:
        return property_of(self.reply, name)


@dataclass(frozen=True, kw_only=True)
class StackArgs:
    name: str
    resource: AzureResourceArgs
    certificate: Credential | None = None
    """A credential whose certificate must be put in a file for the provider."""
    children: Sequence[str] = ()
    """What Azure would delete with the resource. It is filled in only where a report may need it."""


def property_of(reply: Mapping[str, Any] | None, name: str) -> str | None:
    properties = (reply or {}).get("properties")
    value = properties.get(name) if isinstance(properties, Mapping) else None
    return value if isinstance(value, str) else None


def is_ready(document: Document | None) -> bool:
    """Whether the object is Ready at its current generation."""
    if document is None:
        return False
    generation = document.get("metadata", "generation")
    return any(
        (condition.get("type"), condition.get("status")) == ("Ready", "True")
        and condition.get("observedGeneration", generation) == generation
        for condition in document.get("status", "conditions", default=[])
    )
