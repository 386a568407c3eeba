"""What is sent for an object: the provider's class, and its inputs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stacks.azure import generic, sdk
from stacks.azure.conversion import Converter, Entry, entries_of
from stacks.azure.models import ARM_RESOURCE
from stacks.azure.sources import Sources, is_placeholder
from stacks.azure.table import Row
from stacks.errors import InputError
from stacks.manifests.document import Document, FieldPath

_OPERATOR_FIELDS = ("azureName", "azureNameFromConfig", "operatorSpec", "owner", "originalVersion", "$propertyBag")
_SPEC: FieldPath = ("spec",)


@dataclass(frozen=True, kw_only=True)
class Payload:
    resource: sdk.ResourceType
    api_version: str
    """The one that is sent, which for a typed class is the provider's and not the manifest's."""
    inputs: Mapping[str, Any] = field(repr=False)

    @property
    def is_generic(self) -> bool:
        return self.resource.token == generic.TOKEN


def bare_payload(root: Document, row: Row, id_: str) -> Payload:
    """With only the inputs that name the resource, which is all that a deletion needs."""
    token = row.token or generic.TOKEN
    if row.variants:
        _, token = _variant(root, row)
    resource = sdk.resource_type(token)
    if resource is None:
        message = f"its row in the kind table names {token}, which the installed SDK does not have"
        raise InputError(root.problem(("kind",), message))
    api_version = str(row.api_version if token == generic.TOKEN else resource.api_version)
    inputs = generic.id_inputs(id_, api_version) if token == generic.TOKEN else row.template.match(id_)
    if inputs is None:
        message = f"the id {id_} is not that of a {row.template.arm_type} inside a resource group"
        fix = "For a type of a subscription or tenant, add a row with the provider's class to the kind table."
        raise InputError(root.problem((*_SPEC, "owner"), message, fix), code="Failed")
    if strangers := [name for name in inputs if name not in resource.inputs.fields]:
        message = f"the path in its row of the kind table has {{{strangers[0]}}}, which is no input of {token}"
        raise InputError(root.problem(("kind",), message))
    return Payload(resource=resource, api_version=api_version, inputs=inputs)


def full_payload(root: Document, row: Row, bare: Payload, sources: Sources, extra_choices: Collection[str]) -> Payload:
    converter = Converter(row, bare.resource, sources, extra_choices)
    if row.kind == ARM_RESOURCE.kind:
        path = (*_SPEC, "body")
        properties = root.get(*path, "properties", default={})
        if not isinstance(properties, Mapping) or is_placeholder(properties):
            sources.refuse((*path, "properties"), "must be a mapping")
        return replace(bare, inputs=converter.convert(entries_of(root.get(*path, default={}), path), path, bare.inputs))
    entries = [entry for entry in entries_of(root.get(*_SPEC, default={}), _SPEC) if entry.key not in _OPERATOR_FIELDS]
    if row.variants:
        wrapper = next(entry for entry in entries if entry.key == _variant(root, row)[0])
        entries = [*(entry for entry in entries if entry is not wrapper), *entries_of(wrapper.value, wrapper.path)]
    elif bare.is_generic and not row.keeps_properties:
        inner = {entry.key: entry.value for entry in entries if entry.key not in generic.ENVELOPE}
        entries = [*(entry for entry in entries if entry.key not in inner), Entry("properties", inner, _SPEC)]
    return replace(bare, inputs=converter.convert(entries, _SPEC, bare.inputs))


def _variant(root: Document, row: Row) -> tuple[str, str]:
    """The wrapper's key and its class. Later versions of ASO add the kind to the key, as in `readWriteDatabase`."""
    chosen = [
        (key, token)
        for name, token in row.variants.items()
        for key in (name, f"{name}{row.kind}")
        if isinstance(root.get(*_SPEC, key), Mapping)
    ]
    if len(chosen) != 1:
        raise InputError(root.problem(_SPEC, f"must hold exactly one of {', '.join(row.variants)}"))
    return chosen[0]
