"""The azure-native provider."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from cryptography.hazmat.primitives.serialization import pkcs12

from sandbox.azure import bodies, differences
from sandbox.azure.bodies import Body
from sandbox.azure.identities import Directory
from sandbox.azure.manager import Manager, OperationFailedError
from sandbox.azure.types import GENERIC, ResourceType, resource_types
from sandbox.core import caller
from sandbox.core.cloud import Cloud
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.provider import CheckError, Diff, Provider, ProviderError, Resource

T = TypeVar("T")

_GENERIC_VERSION = "2024-03-01"
_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
_RETRY_PAUSES = (0.02, 0.06, 0.12)  # a thousandth of the real ones
_LONGEST = {("storage:StorageAccount", "accountName"): 24, ("resources:ResourceGroup", "resourceGroupName"): 90}
_MAINTAINED = {
    "keyvault:Vault": ("accessPolicies",),
    "network:LoadBalancer": ("backendAddressPools", "inboundNatRules"),
    "network:NetworkSecurityGroup": ("securityRules",),
    "network:RouteTable": ("routes",),
    "network:VirtualNetwork": ("subnets", "virtualNetworkPeerings"),
}
_JSON_NAMES = {str: "a string", list: "an array", dict: "an object", bool: "a boolean"}


class AzureProvider(Provider):
    def __init__(self, cloud: Cloud, config: Properties) -> None:
        self._cloud = cloud
        self._config = config
        self._subscription = str(config.get("subscriptionId", ""))

    def check(self, new: Resource, old_inputs: Properties) -> Properties:
        from sandbox.core.sdk_types import mismatches

        type_, inputs = _type(new), dict(new.inputs)
        name = type_.parameters[-1]
        inputs.setdefault(name, old_inputs.get(name) or f"{new.name}{secrets.token_hex(4)}")
        failures = {}
        for fault in mismatches(type_.args_class, inputs):
            if fault.problem == "missing":
                failures[fault.path] = f"missing required property '{fault.path}'"
            elif fault.problem == "type" and not fault.expected.startswith("one of"):
                given = _JSON_NAMES.get(type(fault.value), "a number")
                failures[fault.path] = f"'{fault.path}' should be of type '{fault.expected}' but got {given}"
        limit, value = _LONGEST.get((_short(type_), name)), inputs[name]
        if limit and isinstance(value, str) and len(value) > limit:
            failures[name] = f"'{name}' is too long ({len(value)}): at most {limit} characters allowed"
        if failures:
            raise CheckError(failures)
        if "location" not in inputs and (location := self._default_location(type_, inputs, old_inputs)):
            inputs["location"] = location
        return {**inputs, "azureApiVersion": _default_version(type_)}

    def diff(self, old: Resource, inputs: Properties, ignored: Sequence[str]) -> Diff:
        found = differences.changes(_type(old), old.inputs, inputs, old.outputs)
        return Diff(found, delete_before_replace=any(change.replaces for change in found), against_inputs=True)

    def create(self, new: Resource, *, preview: bool) -> Resource:
        type_ = _type(new)
        if preview:
            return replace(new, outputs=_previewed(type_, new.inputs))
        id_ = type_.id_for(new.inputs, self._subscription)
        if not type_.implicit:
            try:
                # The generic resource ignores the user's API version here.
                exists = self._get(type_, id_, _default_version(type_)) is not None
            except CloudError as error:
                raw = json.dumps({"error": {"code": error.code, "message": error.message}}, separators=(",", ":"))
                message = f"cannot check existence of resource '{id_}': status code {error.status}, {raw}"
                raise ProviderError(message) from None
            if exists:
                raise ProviderError(f"cannot create already existing resource '{id_}'")
        return self._write(replace(new, id=id_), {})

    def read(self, old: Resource) -> Resource | None:
        type_ = _type(old)
        try:
            body = self._get(type_, old.id, _version(old))
        except CloudError as error:
            raise ProviderError(_worded(error)) from None
        if body is None or type_.head_only:
            return None if body is None else old
        outputs = _outputs(type_, body, old.inputs)
        before, now = (
            bodies.as_inputs(type_, _without_unset_lists(type_, o, old.inputs)) for o in (old.outputs, outputs)
        )
        return replace(old, inputs=differences.with_drift(old.inputs, before, now), outputs=outputs)

    def update(self, old: Resource, inputs: Properties, ignored: Sequence[str], *, preview: bool) -> Properties:
        type_ = _type(old)
        if preview:
            return _previewed(type_, inputs)
        # The URL is made anew, in the provider's current subscription.
        new = replace(old, id=type_.id_for(inputs, self._subscription), inputs=inputs)
        try:
            live = self._get(type_, new.id, _version(new)) if _short(type_) in _MAINTAINED else None
        except CloudError as error:
            raise ProviderError(_worded(error)) from None
        return self._write(new, (live or {}).get("properties", {})).outputs

    def delete(self, old: Resource) -> None:
        try:
            _retried(lambda: self._manager.delete(old.id, _version(old), reset=_type(old).implicit))
        except CloudError as error:
            if error.status != 404:
                raise ProviderError(_worded(error)) from None

    @cached_property
    def _manager(self) -> Manager:
        config = self._config
        proof: dict[str, Any]
        if path := config.get("clientCertificatePath"):
            password = str(config.get("clientCertificatePassword", "")).encode()
            proof = {"certificate": pkcs12.load_key_and_certificates(Path(path).read_bytes(), password or None)[1]}
        elif config.get("clientSecret"):
            proof = {"client_secret": config["clientSecret"]}
        elif config.get("useOidc") in (True, "true") and config.get("oidcTokenFilePath"):
            proof = {"client_assertion": Path(config["oidcTokenFilePath"]).read_text().strip()}
        elif config.get("clientId"):
            raise ProviderError("No way to sign in is configured.")
        else:
            # It runs apart from the engine and cannot see its variables, so it takes the user to be signed in.
            return Manager(self._cloud, Directory(self._cloud.store).ambient_token(self._subscription))
        try:
            token = Directory(self._cloud.store).sign_in(config.get("tenantId", ""), config.get("clientId", ""), proof)
        except CloudError as error:
            raise ProviderError(f"ClientSecretCredential authentication failed. {error.message}") from None
        return Manager(self._cloud, token)

    def _default_location(self, type_: ResourceType, inputs: Properties, old_inputs: Properties) -> Any:
        group = inputs.get("resourceGroupName")
        if type_.token == GENERIC or "location" not in bodies.input_names(type_):
            return None
        location = old_inputs.get("location") or self._config.get("location")
        if location is None and isinstance(group, str):
            with suppress(CloudError):
                path = f"/subscriptions/{self._subscription}/resourceGroups/{group}"
                location = self._manager.get(path, _GENERIC_VERSION)["location"]
        return location

    def _get(self, type_: ResourceType, id_: str, api_version: str) -> Body | None:
        try:
            return _retried(lambda: (self._manager.head if type_.head_only else self._manager.get)(id_, api_version))
        except CloudError as error:
            if error.status == 404:
                return None
            raise

    def _write(self, new: Resource, live: Body) -> Resource:
        type_ = _type(new)
        body = bodies.to_body(type_, new.inputs)
        for name in _MAINTAINED.get(_short(type_), ()):
            body["properties"] = {name: live.get(name, []), **body.get("properties", {})}
        try:
            stored = _retried(lambda: self._manager.put(new.id, _version(new), body, type_))
        except OperationFailedError as error:
            partial = replace(new, outputs=_outputs(type_, self._manager.head(new.id, _version(new)), new.inputs))
            raise ProviderError(_worded(error), partial=partial) from None
        except CloudError as error:
            raise ProviderError(_worded(error)) from None
        with suppress(CloudError):
            stored = self._get(type_, new.id, _version(new)) or stored
        return replace(new, id=stored["id"], outputs=_outputs(type_, stored, new.inputs))


def _type(resource: Resource) -> ResourceType:
    if type_ := resource_types().get(resource.type):
        return type_
    raise ProviderError(f"The sandbox does not simulate {resource.type}. Its generic resource takes any ARM type.")


def _short(type_: ResourceType) -> str:
    return type_.token.partition(":")[2]


@cache
def _default_version(type_: ResourceType) -> str:
    source = Path(type_.resource_class.__init__.__code__.co_filename).read_text()
    match = re.search(r"Uses Azure REST API version ([\w-]+)", source)
    return match[1] if match else _GENERIC_VERSION


def _version(resource: Resource) -> str:
    return str(resource.inputs["apiVersion"]) if resource.type == GENERIC else _default_version(_type(resource))


def _outputs(type_: ResourceType, body: Body, inputs: Properties) -> Properties:
    outputs = _without_unset_lists(type_, bodies.to_outputs(type_, body), inputs)
    return {**outputs, "azureApiVersion": _default_version(type_)}


def _without_unset_lists(type_: ResourceType, outputs: Properties, inputs: Properties) -> Properties:
    """A list of children that the inputs leave unset is someone else's."""
    lists = _MAINTAINED.get(_short(type_), ())
    kept = {key: value for key, value in outputs.items() if key not in lists or key in inputs}
    if lists and "properties" in kept:
        kept["properties"] = _without_unset_lists(type_, kept["properties"], inputs.get("properties", {}))
    return kept


def _previewed(type_: ResourceType, inputs: Properties) -> Properties:
    return {key: value for key, value in inputs.items() if key in bodies.output_names(type_)}


def _worded(error: CloudError) -> str:
    return f'Status={error.status} Code="{error.code}" Message="{error.message}"'


def _retried(request: Callable[[], T]) -> T:
    for seconds in _RETRY_PAUSES:
        try:
            return request()
        except CloudError as error:
            passing = error.status in _RETRIED_STATUSES or error.code == "AnotherOperationInProgress"
            if error.after_change or not passing:
                raise
        caller.pause(seconds)
    return request()
