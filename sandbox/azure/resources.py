"""The resources of one subscription, as Resource Manager keeps them."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

from sandbox.azure import bodies, rules
from sandbox.azure.bodies import Body
from sandbox.azure.services import key_reply, short_type, with_defaults
from sandbox.azure.types import ResourceType, arm_type, last_name, parent_id, resource_types, type_at
from sandbox.core.errors import CloudError
from sandbox.core.store import Record, Store

EMBEDDED_CHILDREN = {
    "network/loadbalancers": ("inboundNatRules",),
    "network/networksecuritygroups": ("securityRules",),
    "network/routetables": ("routes",),
    "network/virtualnetworks": ("subnets", "virtualNetworkPeerings"),
}
"""These children are part of their parent's body too, so a PUT that leaves one out deletes it."""

_DELETED_VAULT = "deleted vault"
_LOWER_CASE_IDS = ("containerservice/managedclusters", "managedidentity/userassignedidentities")
_WRITE_ONLY = re.compile(r"password$|^secureValue$|^clientSecret$|protectedSettings$", re.IGNORECASE)
_BUILT_IN_RULES = ("rootmanagesharedaccesskey", "defaultfullsharedaccesssignature")


class Subscription:
    def __init__(self, store: Store, id_: str) -> None:
        self._store = store
        self.id = id_

    def get(self, id_: str) -> Body:
        record = self.record(id_)
        if record is None:
            self._require_parent(id_, "read")
            if not type_at(id_).implicit:
                raise rules.not_found(id_)
            return {"id": id_, "name": last_name(id_), "type": arm_type(id_), "properties": {}}
        body: Body = record.private["body"]
        embedded = {name: self.list(f"{id_}/{name}") for name in EMBEDDED_CHILDREN.get(short_type(id_), ())}
        return {**body, "properties": {**body["properties"], **embedded}}

    def list(self, collection: str) -> Sequence[Body]:
        parent, _, name = collection.rpartition("/")
        if name == "resources":
            found = [r for r in self._below(parent) if parent_id(r.id).lower() == parent.lower()]
        else:
            found = [r for r in self._below(collection) if r.id.count("/") == collection.count("/") + 1]
        return [record.private["body"] for record in found]

    def put(self, id_: str, body: Body, type_: ResourceType | None = None) -> Body:
        self._require_parent(id_, "write")
        record = self.record(id_)
        rules.check_write(id_, body, record.private["body"] if record else None, self._records())
        if record is None:
            if short_type(id_) in _LOWER_CASE_IDS:
                id_ = id_.replace("/resourceGroups/", "/resourcegroups/")
            self._claim_vault_name(id_, body)
            token = (type_ or type_at(id_)).token
            record = Record(account=self.id, id=id_, type=token, private={"seed": secrets.token_hex(8)})
        written: Body = {}
        body = with_defaults(record.id, _readable(body, written))
        children = {name: body["properties"].pop(name, []) for name in EMBEDDED_CHILDREN.get(short_type(id_), ())}
        body["properties"].pop("createMode", None)
        body["properties"]["provisioningState"] = "Succeeded"
        if "location" in body:
            body["location"] = rules.plain_location(body["location"])
        self._connect_endpoint(record, body)
        record.private["secrets"] = {**record.private.get("secrets", {}), **written}
        self.save(record, {**body, "id": record.id, "name": last_name(id_), "type": arm_type(id_)})
        for name, listed in children.items():
            self._replace_children(f"{record.id}/{name}", listed)
        return self.get(id_)

    def save(self, record: Record, body: Body) -> None:
        record.private["body"] = body
        record.properties = bodies.to_outputs(resource_types()[record.type], body)
        self._store.put(record)

    def delete(self, id_: str) -> None:
        record = self.record(id_)
        doomed = [*([record] if record else []), *self._below(id_)]
        rules.check_delete(doomed, self._records())
        for each in doomed:
            self._store.delete(each)
            body = each.private["body"]
            if short_type(each.id) == "keyvault/vaults" and body["properties"].get("enableSoftDelete", True):
                tomb = {"body": {"name": body["name"], "properties": {"vaultId": each.id}}}
                tomb_id = self._deleted_vault_id(each.id, body)
                self._store.put(Record(account=self.id, id=tomb_id, type=_DELETED_VAULT, private=tomb, hidden=True))

    def act(self, id_: str, action: str) -> Body:
        is_built_in_rule = last_name(id_).lower() in _BUILT_IN_RULES
        record = self.record(id_) or (self.record(parent_id(id_)) if is_built_in_rule else None)
        if record is None:
            raise rules.not_found(id_)
        if record.type == _DELETED_VAULT and action == "purge":
            self._store.delete(record)
            return {}
        return key_reply(id_, action, record.private["seed"])

    def record(self, id_: str) -> Record | None:
        return self._store.get(self.id, id_, ignore_case=True)

    def _records(self) -> Sequence[Record]:
        return [record for record in self._store.list(self.id) if not record.hidden]

    def _below(self, id_: str) -> Sequence[Record]:
        return [record for record in self._records() if record.id.lower().startswith(f"{id_.lower()}/")]

    def _require_parent(self, id_: str, operation: str) -> None:
        steps = id_.split("/")
        if len(steps) <= 5 or steps[3].lower() != "resourcegroups":
            return
        if self.record("/".join(steps[:5])) is None:
            raise CloudError("ResourceGroupNotFound", f"Resource group '{steps[4]}' could not be found.", 404)
        parent = parent_id(id_)
        while self.record(parent) is None and type_at(parent).implicit:
            parent = parent_id(parent)
        if self.record(parent) is None:
            type_ = arm_type(id_).partition("/")[2]
            failed = f"Failed to perform '{operation}' on resource(s) of type '{type_}'"
            message = f"{failed}, because the parent resource '{parent}' could not be found."
            raise CloudError("ParentResourceNotFound", message, 404)

    def _replace_children(self, collection: str, listed: Sequence[Body]) -> None:
        names = {child["name"].lower() for child in listed}
        for child in self.list(collection):
            if child["name"].lower() not in names:
                self.delete(child["id"])
        for child in listed:
            self.put(f"{collection}/{child['name']}", child)

    def _deleted_vault_id(self, id_: str, body: Body) -> str:
        location = rules.plain_location(body.get("location", ""))
        provider = f"/subscriptions/{self.id}/providers/Microsoft.KeyVault"
        return f"{provider}/locations/{location}/deletedVaults/{last_name(id_)}"

    def _claim_vault_name(self, id_: str, body: Body) -> None:
        if short_type(id_) != "keyvault/vaults":
            return
        tomb = self.record(self._deleted_vault_id(id_, body))
        recovering = body.get("properties", {}).get("createMode") == "recover"
        if tomb and not recovering:
            raise CloudError("ConflictError", "A vault with the same name already exists in deleted state.", 409)
        if recovering and not tomb:
            raise CloudError("SoftDeletedVaultDoesNotExist", "A soft deleted vault with the given name does not exist.")
        if tomb:
            self._store.delete(tomb)

    def _connect_endpoint(self, record: Record, body: Body) -> None:
        """A private endpoint gets an interface, and its manual connections wait for the service's owner."""
        if short_type(record.id) != "network/privateendpoints":
            return
        decision = "Approved" if record.private.get("approved") else "Pending"
        for connection in body["properties"].get("manualPrivateLinkServiceConnections", ()):
            connection.setdefault("properties", {})["privateLinkServiceConnectionState"] = {"status": decision}
        interface = f"{parent_id(record.id)}/providers/Microsoft.Network/networkInterfaces/{last_name(record.id)}.nic"
        settings = {"ipConfigurations": [{"properties": {"primary": True, "privateIPAddress": "10.0.0.4"}}]}
        private = {"body": {"id": interface, "properties": settings}}
        self._store.put(Record(account=self.id, id=interface, type="endpoint interface", private=private, hidden=True))
        body["properties"]["networkInterfaces"] = [{"id": interface}]


def _readable(value: Any, written: Body) -> Any:
    """A copy without what Azure never returns, which goes into `written`."""
    if isinstance(value, list):
        return [_readable(item, written) for item in value]
    if not isinstance(value, dict):
        return value
    hidden = {key for key, item in value.items() if _WRITE_ONLY.search(key) and not isinstance(item, bool)}
    written.update({key: value[key] for key in hidden})
    return {key: _readable(item, written) for key, item in value.items() if key not in hidden and item is not None}
