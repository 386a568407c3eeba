"""A key vault's name stays taken for a while after its deletion."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from stacks.azure import ids
from stacks.azure.effects import ArmAction
from stacks.azure.extensions.base import Block, Extension
from stacks.azure.spec import Observed, Spec, property_of

if TYPE_CHECKING:
    from stacks.azure.arm import Arm

_RECOVER, _PURGE = "createOrRecover", "purgeThenCreate"


class Vault(Extension):
    extra_choices = (_RECOVER, _PURGE)

    def look_up(self, spec: Spec, arm: "Arm", reply: Mapping[str, Any] | None) -> Mapping[str, Any]:
        if reply is not None or _mode(spec) not in self.extra_choices or "location" not in spec.payload.inputs:
            return {}
        return {"deleted": arm.get(_deleted_vault(spec), spec.payload.api_version)}

    def pre_check(self, spec: Spec, observed: Observed) -> Block | None:
        former_id = property_of(observed.facts.get("deleted"), "vaultId")
        if former_id and _mode(spec) == _RECOVER and not ids.same_id(former_id, spec.id):
            return Block(f"a deleted vault of this name can be recovered only as {former_id}")
        return None

    def modify(self, spec: Spec, observed: Observed) -> Mapping[str, Any]:
        inputs = spec.payload.inputs
        if _mode(spec) not in self.extra_choices:
            return inputs
        properties = {key: value for key, value in inputs["properties"].items() if key != "createMode"}
        if _mode(spec) == _RECOVER and observed.facts.get("deleted"):
            properties["createMode"] = "recover"
        return {**inputs, "properties": properties}

    def before_write(self, spec: Spec, observed: Observed) -> Sequence[ArmAction]:
        if _mode(spec) != _PURGE or not observed.facts.get("deleted"):
            return ()
        path, text = _deleted_vault(spec), f"purge the deleted vault {ids.name_of(spec.id)} and its contents for good"
        return [ArmAction(text=text, path=f"{path}/purge", api_version=spec.payload.api_version, until_gone=path)]


def _mode(spec: Spec) -> Any:
    return spec.payload.inputs.get("properties", {}).get("createMode")


def _deleted_vault(spec: Spec) -> str:
    location = str(spec.payload.inputs["location"]).replace(" ", "")
    provider = f"/subscriptions/{spec.subscription_id}/providers/Microsoft.KeyVault"
    return f"{provider}/locations/{location}/deletedVaults/{ids.name_of(spec.id)}"
