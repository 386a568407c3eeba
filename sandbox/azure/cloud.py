"""The simulated Azure, as the sandbox sees it."""

import secrets
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sandbox.azure import api
from sandbox.azure.bodies import Body
from sandbox.azure.identities import TENANT, Directory
from sandbox.azure.manager import API_VERSIONS, DOOMED_OPERATION
from sandbox.azure.provider import AzureProvider
from sandbox.azure.resources import Subscription
from sandbox.azure.rules import not_found
from sandbox.azure.services import merged
from sandbox.core import seeds
from sandbox.core.cloud import Cloud, Manifest
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.provider import Provider
from sandbox.core.store import Record
from sandbox.core.web import Request, Response

DEMO_SUBSCRIPTION = "00000000-0000-0000-0000-000000000000"
"""The one that ASO's samples name."""

_DEMO_CLIENT = "22222222-2222-2222-2222-222222222222"
_OPERATOR_NAMESPACE = "azureserviceoperator-system"
_EXAMPLES_NAMESPACE = "shop"
_STATUSES = {
    **dict.fromkeys(("AuthorizationFailed", "LinkedAuthorizationFailed", "RequestDisallowedByPolicy"), 403),
    **dict.fromkeys(("NotFound", "ParentResourceNotFound", "ResourceGroupNotFound", "ResourceNotFound"), 404),
    **dict.fromkeys(("AnotherOperationInProgress", "Conflict", "MissingSubscriptionRegistration"), 409),
    **dict.fromkeys(("TooManyRequests", "Throttling"), 429),
    **dict.fromkeys(("InternalError", "InternalServerError"), 500),
    "ServiceUnavailable": 503,
    "GatewayTimeout": 504,
}


class AzureCloud(Cloud):
    """A subscription is an account."""

    name = "azure"
    pulumi_package = "azure-native"
    pulumi_version = "3.29.0"

    def handle(self, request: Request) -> Response:
        return api.handle(self, request)

    def configure(self, config: Properties) -> Provider:
        return AzureProvider(self, config)

    def environment(self) -> Mapping[str, str]:
        return {"STACKWRIGHT_AZURE_AUTHORITY_HOST": self.url, "STACKWRIGHT_AZURE_RESOURCE_MANAGER_ENDPOINT": self.url}

    def install_demo(self) -> Sequence[Manifest]:
        data = self._new_credential(DEMO_SUBSCRIPTION, _DEMO_CLIENT, secret="sandbox-client-secret")
        return [
            seeds.namespace(_EXAMPLES_NAMESPACE),
            seeds.namespace(_OPERATOR_NAMESPACE),
            seeds.secret(_OPERATOR_NAMESPACE, "aso-controller-settings", data),
        ]

    def controls(self) -> Mapping[str, Callable[..., Any]]:
        return {
            "new_credential": self._new_credential,
            "get": lambda id_: self._subscription(id_).get(id_),
            "put": lambda id_, body: self._subscription(id_).put(id_, body),
            "delete": lambda id_: self._subscription(id_).delete(id_),
            "edit": self._edit,
            "keys": lambda id_, action="listKeys": self._subscription(id_).act(id_, action),
            "regenerate_keys": self._regenerate_keys,
            "written_secrets": lambda id_: self._record(id_).private["secrets"],
            "approve_endpoint": self._approve_endpoint,
            "offer_api_versions": self._offer_api_versions,
            "fail_next_operation": self._fail_next_operation,
        }

    def fault_error(self, code: str) -> CloudError:
        status = int(code) if code.isdigit() else _STATUSES.get(code, 400)
        return CloudError(code, "The sandbox was told to fail this call.", status)

    def _new_credential(
        self,
        subscription: str | None = None,
        client_id: str | None = None,
        role: str = "Contributor",
        **proofs: str,
    ) -> dict[str, str]:
        """The data of a credential Secret, for a new subscription unless one is named."""
        subscription, client_id = subscription or str(uuid.uuid4()), client_id or str(uuid.uuid4())
        proofs = proofs or {"secret": secrets.token_urlsafe()}
        Directory(self.store).register(client_id, subscription, role, **proofs)
        data = {"AZURE_SUBSCRIPTION_ID": subscription, "AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": client_id}
        return data | ({"AZURE_CLIENT_SECRET": proofs["secret"]} if "secret" in proofs else {})

    def _edit(self, id_: str, changes: Body) -> None:
        """Changes a body with no checks, and so reaches read-only fields such as the provisioning state."""
        record = self._record(id_)
        self._subscription(id_).save(record, merged(record.private["body"], changes))

    def _regenerate_keys(self, id_: str) -> None:
        record = self._record(id_)
        record.private["seed"] = secrets.token_hex(8)
        self.store.put(record)

    def _approve_endpoint(self, id_: str) -> None:
        record = self._record(id_)
        record.private["approved"] = True
        self.store.put(record)
        self._subscription(id_).put(id_, record.private["body"])

    def _offer_api_versions(self, subscription: str, type_: str, versions: list[str]) -> None:
        """Any other type takes every version."""
        self._note(subscription, f"{API_VERSIONS}/{type_}", versions=versions)

    def _fail_next_operation(self, subscription: str, code: str) -> None:
        self._note(subscription, DOOMED_OPERATION, code=code)

    def _note(self, subscription: str, id_: str, **private: Any) -> None:
        self.store.put(Record(account=subscription, id=id_, type="note", private=private, hidden=True))

    def _subscription(self, id_: str) -> Subscription:
        return Subscription(self.store, id_.split("/")[2])

    def _record(self, id_: str) -> Record:
        if record := self._subscription(id_).record(id_):
            return record
        raise not_found(id_)
