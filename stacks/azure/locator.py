"""Works out ARM ids from objects and their owners, with no call to Azure."""

import uuid
from dataclasses import dataclass

from stacks.azure import ids
from stacks.azure.annotations import CHILD_ID_OVERRIDE, RESOURCE_ID
from stacks.azure.credentials import Credentials
from stacks.azure.generic import arm_resource_row
from stacks.azure.models import ARM_RESOURCE, Naming
from stacks.azure.table import ANY_OWNER, KindTable, Row
from stacks.errors import InputError, MissingInputError
from stacks.manifests.document import Document, FieldPath, ObjectRef
from stacks.manifests.models import parse
from stacks.manifests.spelling import mistyped
from stacks.system import Context, Door, Mode

_UUID_NAMESPACE = uuid.UUID("9a329043-7ad7-4b1c-812f-9c7a93d6392a")
_RESOURCE_GROUP = ("resources.azure.com", "ResourceGroup")
_OWNER: FieldPath = ("spec", "owner")


@dataclass(frozen=True, kw_only=True)
class Placement:
    id: str
    owner: Document | None = None


class Locator:
    """An absent owner is an error, except offline and in a deletion, where it leaves unknown parts in the id."""

    def __init__(self, context: Context, table: KindTable, credentials: Credentials) -> None:
        self._context = context
        self._table = table
        self._credentials = credentials
        self._in_files = {document.ref for document in context.documents}

    def row_of(self, document: Document) -> Row:
        ref = document.ref
        if (ref.group, ref.kind) == (ARM_RESOURCE.group, ARM_RESOURCE.kind):
            return arm_resource_row(document)
        if row := self._table.get(ref.group, ref.kind):
            return row
        if meant := mistyped(ref.kind, self._table.kind_names(ref.group)):
            raise InputError(document.problem(("kind",), "unknown kind", f"Did you mean {meant!r}?"))
        fix = (
            f"Write it as kind {ARM_RESOURCE.kind} of {ARM_RESOURCE.api_version}, with the ARM type, apiVersion, "
            "owner and body in its spec, or add a row for it to the file that STACKWRIGHT_AZURE_KINDS_FILE names."
        )
        raise InputError(document.problem(("kind",), "is not in the table of Azure kinds", fix))

    def find(self, ref: ObjectRef) -> Document | None:
        api_version = self._api_version(ref, ask_cluster=ref not in self._in_files)
        return self._context.lookup.get(api_version, ref.kind, ref.name, ref.namespace)

    def in_cluster(self, document: Document) -> Document | None:
        """The cluster's copy, which has the UID, the saved id and the status."""
        cluster, ref = self._context.cluster, document.ref
        if self._context.door is Door.CONTROLLER:
            return document
        if cluster is None or not cluster.served_versions(ref.group, ref.kind):
            return None
        return cluster.get(self._api_version(ref, ask_cluster=True), ref.kind, ref.name, ref.namespace)

    def id_of(self, document: Document, descendants: tuple[ObjectRef, ...] = ()) -> str | None:
        """None while the controller has yet to take the object on."""
        if saved := saved_id(document):
            return saved
        return None if self._context.door is Door.CONTROLLER else self.place(document, descendants).id

    def place(self, document: Document, descendants: tuple[ObjectRef, ...] = ()) -> Placement:
        """Where the spec puts the resource, whatever id has been saved."""
        row, naming = self.row_of(document), parse(document, Naming, at=("spec",))
        owner_ref = self.owner_ref(document)
        owner = None
        if owner_ref is not None:
            owner, parent = self._owner(document, row, owner_ref, (*descendants, document.ref))
        elif naming.owner and naming.owner.arm_id:
            parent = naming.owner.arm_id
        else:
            parent = f"/subscriptions/{self._credentials.subscription_for(document)}"
            parent = parent if row.template.in_subscription else ""
        id_ = row.template.child_of(parent, self._name(document, row, naming, owner_ref))
        if row.template.match(id_) is None:
            message = f"is a {ids.type_of(parent)}, which cannot hold a {row.template.arm_type}"
            raise InputError(document.problem(_OWNER, message), code="Failed")
        return Placement(id=id_, owner=owner)

    def owner_ref(self, document: Document) -> ObjectRef | None:
        row, owner = self.row_of(document), parse(document, Naming, at=("spec",)).owner
        if (row.owner is None) != (owner is None):
            message = "is required" if owner is None else f"is not allowed, since a {row.kind} has no owner"
            raise InputError(document.problem(_OWNER, message))
        if owner is None or owner.name is None:
            return None
        if owner.group and owner.kind:
            group, kind = owner.group, owner.kind
        elif row.owner == ANY_OWNER and row.kind != ARM_RESOURCE.kind:
            raise InputError(document.problem(_OWNER, "needs group and kind, since any resource may be the owner"))
        else:
            group, kind = row.owner_kind or _RESOURCE_GROUP
        return ObjectRef(group, kind, document.namespace, owner.name)

    def _owner(
        self, document: Document, row: Row, ref: ObjectRef, descendants: tuple[ObjectRef, ...]
    ) -> tuple[Document | None, str]:
        if ref in descendants:
            raise InputError(document.problem(_OWNER, f"{ref} is owned by this object in turn"))
        owner = self.find(ref)
        if owner and (id_ := _annotated_id(owner, CHILD_ID_OVERRIDE) or self.id_of(owner, descendants)):
            return owner, id_
        state = "is not Ready" if owner else "does not exist"
        problem = document.problem(_OWNER, f"waiting for the owner {ref}, which {state}")
        if self._context.mode is not Mode.OFFLINE and not self._context.deleting:
            raise MissingInputError(problem, code="WaitingForOwner")
        if not self._context.deleting:
            self._context.warn(document.problem(_OWNER, f"{ref} is not in the files, so it must be in the cluster"))
        return None, self.stand_in_id(ref, fallback=row.template.unknown_parent())

    def stand_in_id(self, ref: ObjectRef, fallback: str = ids.UNKNOWN_SEGMENT) -> str:
        """What is known of the id of an object that cannot be read."""
        row = self._table.get(ref.group, ref.kind)
        if row is None:
            return fallback
        name = row.template.fixed_name or ref.name
        return row.template.child_of(row.template.unknown_parent(), name)

    def _name(self, document: Document, row: Row, naming: Naming, owner: ObjectRef | None) -> str:
        path, name, fixed = ("spec", "azureName"), naming.azure_name, row.template.fixed_name
        if fixed and name is not None and not ids.same_id(name, fixed):
            raise InputError(document.problem(path, f"is always {fixed!r} for a {row.kind}", "Remove it."))
        if selector := naming.azure_name_from_config:
            source = self._context.lookup.get("v1", "ConfigMap", selector.name, document.namespace)
            name = source.get("data", selector.key) if source else None
            name = ids.UNKNOWN_SEGMENT if name is None else str(name)
        if name is not None and not ids.is_name(name):
            raise InputError(document.problem(path, "must not be empty, or hold /, \\, ?, # or %"), code="Failed")
        if name or fixed or not row.uuid_name:
            return fixed or name or document.name
        # ASO's webhook writes the name into the cluster's copy, and not always by the stable rule.
        return str((self.in_cluster(document) or document).get("spec", "azureName") or _uuid_name(document, owner))

    def _api_version(self, ref: ObjectRef, *, ask_cluster: bool) -> str:
        row, cluster = self._table.get(ref.group, ref.kind), self._context.cluster
        known = [f"{ref.group}/{version}" for version in (row or ARM_RESOURCE).versions]
        served = cluster.served_versions(ref.group, ref.kind) if cluster and ask_cluster else ()
        return next((version for version in known if version in served), served[0] if served else known[0])


def saved_id(document: Document) -> str | None:
    return _annotated_id(document, RESOURCE_ID)


def _annotated_id(document: Document, annotation: str) -> str | None:
    id_ = document.annotations.get(annotation)
    if id_ and not ids.is_id(id_):
        problem = document.problem(("metadata", "annotations", annotation), "is not an ARM id", "Remove it.")
        raise InputError(problem, code="Failed")
    return id_ or None


def _uuid_name(document: Document, owner: ObjectRef | None) -> str:
    """ASO's rule, which adoption depends on."""
    try:
        uuid.UUID(document.name)
    except ValueError:
        ref, owner = document.ref, owner or ObjectRef("", "", "", "")
        owner_part = f"{owner.group}/{owner.kind}:{ref.namespace}/{owner.name}"
        return str(uuid.uuid5(_UUID_NAMESPACE, f"{owner_part}:{ref.kind}/{ref.group}:{ref.namespace}/{ref.name}"))
    return document.name
