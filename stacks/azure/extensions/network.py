"""Networks, whose children are also lists in their own body."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from stacks.azure.extensions.base import Extension
from stacks.azure.replies import in_sdk_shape
from stacks.azure.spec import Observed, Spec

if TYPE_CHECKING:
    from stacks.azure.arm import Arm


class KeepsChildren(Extension):
    """A PUT deletes the children that it does not list.

    The provider's typed classes copy a list from Azure if it is unset, but not if it is empty or holds some.
    """

    def __init__(self, *lists: str) -> None:
        self._lists = lists

    def modify(self, spec: Spec, observed: Observed) -> Mapping[str, Any]:
        inputs, live = dict(spec.payload.inputs), (observed.reply or {}).get("properties") or {}
        if spec.payload.is_generic:
            written = inputs.get("properties") or {}
            kept = {name: _joined(written.get(name) or [], live[name]) for name in self._lists if live.get(name)}
            return {**inputs, "properties": {**written, **kept}} if kept else inputs
        fields = spec.payload.resource.inputs.fields
        for name in self._lists:
            if written := inputs.pop(name, None):
                inputs[name] = _joined(written, in_sdk_shape(live.get(name) or [], fields[name].shape, spec.row))
        return inputs


class PrivateEndpoint(Extension):
    exported = ("primaryNicPrivateIpAddress",)

    def post_check(self, status: Mapping[str, Any]) -> str | None:
        waiting = [
            str(connection.get("name"))
            for connection in status.get("manualPrivateLinkServiceConnections") or ()
            if connection.get("privateLinkServiceConnectionState", {}).get("status") != "Approved"
        ]
        return f"the owner of the service has yet to approve the connection {', '.join(waiting)}" if waiting else None

    def export(self, name: str, spec: Spec, arm: "Arm", status: Mapping[str, Any]) -> str | None:
        interfaces = status.get("networkInterfaces")
        interface = arm.get(interfaces[0]["id"], spec.payload.api_version) if interfaces else None
        configurations = (interface or {}).get("properties", {}).get("ipConfigurations", ())
        settings = [configuration.get("properties", {}) for configuration in configurations]
        return next((each.get("privateIPAddress") for each in settings if each.get("primary")), None)


def _joined(written: list[Any], live: list[Any]) -> list[Any]:
    names = {str(child.get("name")).lower() for child in written if isinstance(child, Mapping)}
    others = [child for child in live if str(child.get("name")).lower() not in names]
    # An etag changes with every write, and would make each pass look like a change.
    return [*written, *({key: value for key, value in child.items() if key != "etag"} for child in others)]
