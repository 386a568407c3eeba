"""Resource Manager's front door, which the HTTP API and the provider both go through."""

from collections.abc import Iterator
from contextlib import contextmanager

from sandbox.azure.bodies import Body
from sandbox.azure.identities import Directory, Principal
from sandbox.azure.resources import Subscription
from sandbox.azure.services import BUILT_IN_ROLES, merged
from sandbox.azure.types import ResourceType, arm_type, type_at
from sandbox.core.cloud import Cloud
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

API_VERSIONS = "api-versions"
DOOMED_OPERATION = "doomed-operation"


class OperationFailedError(CloudError):
    """A write was accepted, and its long operation then failed."""


class Manager:
    """ARM as the holder of one token sees it."""

    def __init__(self, cloud: Cloud, token: str) -> None:
        self._cloud = cloud
        self._store = cloud.store
        self.principal: Principal = Directory(cloud.store).principal(token)

    def get(self, id_: str, api_version: str) -> Body:
        with self._request("GET", id_, api_version) as subscription:
            if id_.count("/") == 2:
                cancelled = subscription.record(f"{id_}/cancelled")
                return {"id": id_, "state": "Warned" if cancelled else "Enabled"}
            if type_at(id_).head_only:
                raise CloudError("MethodNotAllowed", "The requested resource does not support GET.", 405)
            return subscription.get(id_)

    def head(self, id_: str, api_version: str) -> Body:
        with self._request("HEAD", id_, api_version) as subscription:
            return subscription.get(id_)

    def list(self, collection: str, api_version: str, filter_: str) -> list[Body]:
        with self._request("GET", collection, api_version) as subscription:
            if collection.endswith("/Microsoft.Authorization/roleDefinitions"):
                return [
                    {"id": f"{collection}/{guid}", "properties": {"roleName": name, "type": "BuiltInRole"}}
                    for name, guid in BUILT_IN_ROLES.items()
                    if filter_.lower() in ("", f"rolename eq '{name.lower()}'")
                ]
            return list(subscription.list(collection))

    def put(self, id_: str, api_version: str, body: Body, type_: ResourceType | None = None) -> Body:
        with self._request("PUT", id_, api_version, write=True) as subscription:
            stored = subscription.put(id_, body, type_)
            if (doom := subscription.record(DOOMED_OPERATION)) and (record := subscription.record(id_)):
                self._store.delete(doom)
                subscription.save(
                    record, merged(record.private["body"], {"properties": {"provisioningState": "Failed"}})
                )
        if doom:
            raise OperationFailedError(doom.private["code"], "The operation did not complete.", 200)
        return stored

    def patch(self, id_: str, api_version: str, changes: Body) -> Body:
        with self._request("PATCH", id_, api_version, write=True) as subscription:
            return subscription.put(id_, merged(subscription.get(id_), changes))

    def delete(self, id_: str, api_version: str, *, reset: bool = False) -> None:
        """`reset` writes an implicit resource's default state, which is all that can be done to one."""
        with self._request("PUT" if reset else "DELETE", id_, api_version, write=True) as subscription:
            if not type_at(id_).implicit:
                subscription.delete(id_)
            elif not reset:
                raise CloudError("MethodNotAllowed", "The requested resource does not support DELETE.", 405)
            elif record := subscription.record(id_):
                self._store.delete(record)

    def post(self, path: str, api_version: str) -> Body:
        id_, _, action = path.rpartition("/")
        writes = action in ("purge", "cancel")
        with self._request(f"POST {action}", id_, api_version, write=writes) as subscription:
            if action == "cancel":
                mark = f"/subscriptions/{id_.split('/')[2]}/cancelled"
                self._store.put(Record(account=subscription.id, id=mark, type="cancellation", hidden=True))
                return {}
            return subscription.act(id_, action)

    @contextmanager
    def _request(self, action: str, id_: str, api_version: str, *, write: bool = False) -> Iterator[Subscription]:
        subscription = Subscription(self._store, self.principal.subscription)
        with self._cloud.call(subscription.id, action, id_, write=write):
            self._authorize(subscription, action, id_)
            offered = subscription.record(f"{API_VERSIONS}/{arm_type(id_)}")
            if offered and api_version not in offered.private["versions"]:
                where = f"for location 'global' and API version '{api_version}'"
                supported = f"The supported api-versions are '{', '.join(offered.private['versions'])}'."
                type_ = arm_type(id_).partition("/")[2]
                message = f"No registered resource provider found {where} for type '{type_}'. {supported}"
                raise CloudError("NoRegisteredProviderFound", message)
            yield subscription

    def _authorize(self, subscription: Subscription, action: str, id_: str) -> None:
        steps, role = id_.split("/"), self.principal.role
        target = steps[2] if steps[1] == "subscriptions" else subscription.id
        aliases = self._store.list(subscription.id, "azure-native:subscription:Alias")
        reachable = {subscription.id, *(alias.properties["properties"]["subscriptionId"] for alias in aliases)}
        if target not in reachable or role == "None" or (role == "Reader" and action not in ("GET", "HEAD")):
            client = f"The client '{self.principal.client_id}' does not have authorization"
            raise CloudError("AuthorizationFailed", f"{client} to perform action '{action}' over scope '{id_}'.", 403)
