"""What Azure deletes together with a resource."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from stacks.azure import ids
from stacks.azure.errors import ArmError
from stacks.azure.locator import Locator
from stacks.azure.sdk import resource_type
from stacks.azure.table import KindTable
from stacks.errors import InputError
from stacks.manifests.document import Document, ObjectRef
from stacks.system import Context

if TYPE_CHECKING:
    from stacks.azure.arm import Arm

_RESOURCE_GROUP = "microsoft.resources/resourcegroups"
_MOST_LISTINGS = 100


def children_in_files(context: Context, locator: Locator) -> list[Document]:
    """Every object that the root owns, directly or not."""
    found: dict[ObjectRef, Document] = {}
    owners = [context.root]
    while owners:
        owner = owners.pop()
        for document in context.documents:
            is_candidate = document.get("spec", "owner", "name") == owner.name and document.ref not in found
            if is_candidate and _is_owned_by(document, owner, locator):
                found[document.ref] = document
                owners.append(document)
    return list(found.values())


def children_in_azure(id_: str, arm: "Arm", table: KindTable, *, at_any_depth: bool) -> list[str]:
    """The ids of a resource group's resources, and of those children whose types are in the table."""
    found: dict[str, str] = {}
    waiting = deque(dict(_collections(id_, table)).items())
    for _ in range(_MOST_LISTINGS):
        if not waiting:
            break
        # Not every collection can be listed, by every credential or in every tier.
        with suppress(ArmError):
            for child in arm.list(*waiting.popleft()):
                child_id = str(child.get("id"))
                if ids.is_id(child_id) and child_id.lower() not in found:
                    found[child_id.lower()] = child_id
                    waiting.extend(dict(_collections(child_id, table)).items() if at_any_depth else ())
    return list(found.values())


def _is_owned_by(document: Document, owner: Document, locator: Locator) -> bool:
    try:
        return locator.owner_ref(document) == owner.ref
    except InputError:
        return False


def _collections(id_: str, table: KindTable) -> Iterator[tuple[str, str]]:
    own_type = ids.type_of(id_).lower()
    if own_type == _RESOURCE_GROUP:
        yield f"{id_}/resources", "2021-04-01"
        return
    depth = id_.count("/") + 1
    for row in table.rows():
        template = row.template
        # Settings come and go with their parent, and a server has hundreds of configurations.
        is_setting = template.fixed_name is not None or template.arm_type.endswith("/configurations")
        if is_setting or not template.arm_type.lower().startswith(f"{own_type}/"):
            continue
        steps = template.child_of(template.unknown_parent(), "child").split("/")[depth:-1]
        resource = resource_type(row.token or "")
        if ids.UNKNOWN_SEGMENT not in steps and resource and resource.api_version:
            yield "/".join([id_, *steps]), resource.api_version
