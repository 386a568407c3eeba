"""What Azure refuses."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sandbox.azure.bodies import Body
from sandbox.azure.services import short_type
from sandbox.azure.types import arm_type, last_name
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

_NEED_A_LOCATION = ("resources/resourcegroups", "network/virtualnetworks", "storage/storageaccounts")
_CHECKED_REFERENCE = re.compile(
    r"/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Network/"
    r"(virtualNetworks/[^/]+(/subnets/[^/]+)?|publicIPAddresses/[^/]+|networkSecurityGroups/[^/]+)",
    re.IGNORECASE,
)


def same_location(first: str, second: str) -> bool:
    return plain_location(first) == plain_location(second)


def plain_location(location: str) -> str:
    return location.replace(" ", "").lower()


def check_write(id_: str, body: Body, existing: Body | None, records: Sequence[Record]) -> None:
    type_, name = short_type(id_), last_name(id_)
    location, before = body.get("location"), (existing or {}).get("location")
    if not location and type_ in _NEED_A_LOCATION:
        raise CloudError("LocationRequired", "The location property is required for this definition.")
    if location and before and not same_location(location, before):
        code = "InvalidResourceGroupLocation" if type_ == "resources/resourcegroups" else "InvalidResourceLocation"
        raise CloudError(code, f"The resource '{name}' already exists in location '{before}'.", 409)
    if type_ == "storage/storageaccounts" and not re.fullmatch(r"[a-z0-9]{3,24}", name):
        raise CloudError("AccountNameInvalid", f"{name} is not a valid storage account name.")
    if type_.startswith("network/"):
        _check_references(id_, body, records)
    properties = body.get("properties") or {}
    if type_ == "authorization/roleassignments" and properties.get("principalType") == "User":
        principal = properties.get("principalId")
        if any(record.properties.get("principalId") == principal and record.id != id_ for record in records):
            message = f"The PrincipalId '{principal}' has type 'ServicePrincipal', which is different from 'User'."
            raise CloudError("UnmatchedPrincipalType", message)


def check_delete(doomed: Sequence[Record], records: Sequence[Record]) -> None:
    subnets = {record.id.lower() for record in doomed if short_type(record.id) == "network/virtualnetworks/subnets"}
    gone = {record.id for record in doomed}
    for user in records if subnets else ():
        if user.id not in gone and short_type(user.id).startswith("network/"):
            for subnet in _ids_in(user.private.get("body")):
                if subnet.lower() in subnets:
                    advice = "In order to delete the subnet, delete all the resources within the subnet."
                    message = f"Subnet {last_name(subnet)} is in use by {user.id} and cannot be deleted. {advice}"
                    raise CloudError("InUseSubnetCannotBeDeleted", message)


def not_found(id_: str) -> CloudError:
    where = f"under resource group '{id_.split('/')[4]}' " if id_.count("/") > 4 else ""
    message = f"The Resource '{arm_type(id_)}/{last_name(id_)}' {where}was not found."
    return CloudError("ResourceNotFound", f"{message} For more details please go to the help on ResourceNotFound", 404)


def _check_references(id_: str, body: Body, records: Sequence[Record]) -> None:
    existing = {record.id.lower() for record in records}
    for target in _ids_in(body.get("properties")):
        in_reach = target.split("/")[2:3] == id_.split("/")[2:3] and not target.lower().startswith(id_.lower())
        if in_reach and _CHECKED_REFERENCE.fullmatch(target) and target.lower() not in existing:
            message = f"Resource {target} referenced by resource {id_} was not found."
            raise CloudError("InvalidResourceReference", message)


def _ids_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _ids_in(item)
    elif isinstance(value, str) and value.startswith("/subscriptions/"):
        yield value
