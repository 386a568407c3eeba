"""Patches that a Runtime SDK extension generates."""

import base64
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, Piece, Role, Slot
from stacks.errors import StackwrightError
from stacks.topology.api import Api
from stacks.topology.desired.contract import contract_in, machine_path
from stacks.topology.hooks.names import Hook
from stacks.topology.models.common import Patch
from stacks.topology.patches.inline import PatchError, apply_operation
from stacks.topology.trees import Manifest, copied, dig, merge_patch, put
from stacks.topology.variables.values import BUILTIN, Variables, values_in

CallHandler = Callable[[Hook, str, Mapping[str, Any]], Mapping[str, Any]]
"""Sends a request to the handler of a name, and returns its reply."""

_CHANGEABLE = (("spec",), ("metadata", "labels"), ("metadata", "annotations"))


@dataclass(frozen=True)
class ExternalPatcher:
    call: CallHandler
    objects: Mapping[Slot, Manifest]
    variables: Variables
    builtins: Mapping[Slot, Manifest]

    def generate(self, patch: Patch, templates: Mapping[Slot, Manifest]) -> None:
        """Changes the templates in place."""
        handler = patch.external and patch.external.generate_patches_extension
        if not handler:
            return
        request = self._request(patch, templates)
        by_uid = {str(slot): template for slot, template in templates.items()}
        request["items"] = [{"uid": uid, **item} for uid, item in zip(by_uid, request["items"], strict=True)]
        for item in self._send(patch, Hook.GENERATE_PATCHES, handler, request).get("items") or ():
            try:
                _apply(by_uid[item["uid"]], item["patchType"], base64.b64decode(item.get("patch") or ""))
            except PatchError as error:
                raise _failed(patch, f"{handler} sent a patch for {item['uid']} that fails: {error}") from None
            except (KeyError, TypeError, ValueError, AttributeError):
                raise _failed(patch, f"{handler} sent an item with an unknown uid or a malformed patch") from None

    def validate(self, patch: Patch, templates: Mapping[Slot, Manifest]) -> None:
        if handler := patch.external and patch.external.validate_topology_extension:
            self._send(patch, Hook.VALIDATE_TOPOLOGY, handler, self._request(patch, templates))

    def _send(self, patch: Patch, hook: Hook, handler: str, request: Manifest) -> Mapping[str, Any]:
        try:
            return self.call(hook, handler, request)
        except StackwrightError as error:
            raise _failed(patch, error.message.removesuffix(".")) from None

    def _request(self, patch: Patch, templates: Mapping[Slot, Manifest]) -> Manifest:
        items = [
            {
                "holderReference": self._holder_reference(slot),
                "object": template,
                "variables": self._variables(patch, slot.holder),
            }
            for slot, template in templates.items()
        ]
        settings = patch.external.settings if patch.external else {}
        return {"settings": settings, "variables": self._variables(patch, CLUSTER_SLOT), "items": items}

    def _variables(self, patch: Patch, scope: Slot) -> list[Manifest]:
        builtin = {BUILTIN: self.builtins[scope]} if self.builtins[scope] else {}
        values = {**values_in(self.variables, scope, patch.name), **builtin}
        return [{"name": name, "value": value} for name, value in values.items()]

    def _holder_reference(self, slot: Slot) -> Manifest:
        if slot.piece is None:
            field = "spec.controlPlaneRef" if slot == CONTROL_PLANE_SLOT else "spec.infrastructureRef"
        elif slot.role is Role.CONTROL_PLANE:
            contract = contract_in(self.objects[slot.holder]) or Api.V1BETA1
            field = ".".join(machine_path(contract, "infrastructureRef"))
        elif slot.piece is Piece.BOOTSTRAP:
            field = "spec.template.spec.bootstrap.configRef"
        else:
            field = "spec.template.spec.infrastructureRef"
        holder = self.objects[slot.holder if slot.piece else CLUSTER_SLOT]
        names = {key: holder["metadata"][key] for key in ("namespace", "name")}
        return {"apiVersion": holder["apiVersion"], "kind": holder["kind"], **names, "fieldPath": field}


def _apply(template: Manifest, patch_type: str, encoded: bytes) -> None:
    if not encoded:
        return
    content, patched = json.loads(encoded), copied(template)
    if patch_type == "JSONMergePatch":
        patched = merge_patch(patched, content)
    elif patch_type == "JSONPatch":
        for operation in content or ():
            apply_operation(patched, operation, ())
    else:
        raise ValueError(patch_type)
    for field in _CHANGEABLE:
        if (value := dig(patched, *field)) is not None:
            put(template, field, value)


def _failed(patch: Patch, reason: str) -> StackwrightError:
    return StackwrightError(f"Patch {patch.name!r}: {reason}.", code="ExternalPatchFailed")
