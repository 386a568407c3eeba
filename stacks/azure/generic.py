"""The provider's generic resource, which takes any ARM type inside a resource group."""

from collections.abc import Mapping
from typing import Any

from stacks.azure.models import ARM_RESOURCE, ArmResourceSpec
from stacks.azure.table import ANY_OWNER, Row
from stacks.manifests.document import Document
from stacks.manifests.models import parse

TOKEN = "azure-native:resources:Resource"
ENVELOPE = ("extendedLocation", "identity", "kind", "location", "managedBy", "plan", "sku", "tags")
"""The fields that stand beside `properties` in a body."""


def arm_resource_row(document: Document) -> Row:
    """An ArmResource carries its own row."""
    spec = parse(document, ArmResourceSpec, at=("spec",))
    namespace, *types = spec.type.split("/")
    steps = "/".join(f"{type_}/{{name{depth}}}" for depth, type_ in enumerate(types))
    return Row(
        group=ARM_RESOURCE.group,
        kind=ARM_RESOURCE.kind,
        versions=ARM_RESOURCE.versions,
        path=f"/{{scope}}/providers/{namespace}/{steps}",
        api_version=spec.api_version,
        owner=ANY_OWNER,
        keeps_properties=True,
        exports=spec.exports,
    )


def id_inputs(id_: str, api_version: str) -> dict[str, str] | None:
    """The inputs that name an id, or None if it is not inside a resource group."""
    match id_.split("/"):
        case ["", _, _, groups, group, _, namespace, *parents, type_, name] if groups.lower() == "resourcegroups":
            return {
                "apiVersion": api_version,
                "resourceGroupName": group,
                "resourceProviderNamespace": namespace,
                "parentResourcePath": "/".join(parents),
                "resourceType": type_,
                "resourceName": name,
            }
    return None


def request_body(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """What the provider would send for these inputs."""
    body = {key: inputs[key] for key in (*ENVELOPE, "properties") if key in inputs}
    if identities := body.get("identity", {}).get("userAssignedIdentities"):
        body["identity"] = {**body["identity"], "userAssignedIdentities": {id_: {} for id_ in identities}}
    return body
