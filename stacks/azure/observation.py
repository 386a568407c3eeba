"""Looks at Azure and at the exported objects, and changes nothing."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from stacks.azure import ids
from stacks.azure.annotations import Policy
from stacks.azure.errors import ArmError
from stacks.azure.exports.store import ExportStore
from stacks.azure.exports.values import Exporter
from stacks.azure.extensions.registry import extension_for
from stacks.azure.replies import status_of
from stacks.azure.spec import Observed, Spec
from stacks.errors import InputError, StackwrightError
from stacks.system import Context, Door

if TYPE_CHECKING:
    from stacks.azure.arm import Arm

_GENERIC_CHECK_VERSION = "2024-03-01"
_WRONG_VERSION = ("NoRegisteredProviderFound", "InvalidApiVersionParameter", "InvalidResourceType")


def read_resource(spec: Spec, arm: "Arm", id_: str | None = None) -> Mapping[str, Any] | None:
    """ARM's reply, which is empty for a type that can only be checked for existence."""
    id_, api_version = id_ or spec.id, spec.payload.api_version
    if spec.row.read == "GET":
        try:
            return arm.get(id_, api_version)
        except ArmError as error:
            if error.refusal.status != 405:
                raise
    return {} if arm.exists(id_, api_version) else None


def observe_resource(context: Context, spec: Spec, arm: "Arm") -> Observed:
    _refuse_a_move(spec, arm)
    try:
        reply = read_resource(spec, arm)
    except ArmError as error:
        # A name that Azure refuses, or a credential with no rights, must not make an object undeletable.
        if spec.deleting and not spec.was_seen_in_azure and error.refusal.status in (400, 401, 403):
            context.warn(spec.root.problem((), f"only what its state records is deleted. {error}"))
            return Observed()
        raise
    observed = Observed(looked=True, reply=reply)
    if spec.policy is not Policy.SKIP and (reply is not None or not spec.deleting):
        observed = replace(observed, facts=extension_for(spec.row).look_up(spec, arm, reply))
    if spec.deleting:
        return observed
    # Plain `pulumi up` cannot adopt, so there the provider has to try by itself.
    is_new_generic = reply is None and spec.payload.is_generic and context.door is not Door.PULUMI
    return replace(
        observed,
        stale_exports=_stale_exports(context, spec, arm, reply),
        must_create_directly=is_new_generic and spec.policy is not Policy.SKIP and _provider_cannot_check(spec, arm),
    )


def _refuse_a_move(spec: Spec, arm: "Arm") -> None:
    saved = spec.saved_id
    if saved is None or ids.same_id(saved, spec.id):
        return
    try:
        exists = read_resource(spec, arm, saved) is not None
    except ArmError as error:
        if spec.was_seen_in_azure or error.refusal.status != 400:
            raise
        exists = False
    if exists:
        message = f"azureName and owner cannot change once the resource exists, and it is {saved}"
        raise InputError(
            spec.root.problem(("spec",), message, "Change them back, or make a new object."), code="Failed"
        )


def _provider_cannot_check(spec: Spec, arm: "Arm") -> bool:
    try:
        arm.get(spec.id, _GENERIC_CHECK_VERSION)
    except ArmError as error:
        if error.code in _WRONG_VERSION or error.refusal.status == 405:
            return True
        raise
    return False


def _stale_exports(context: Context, spec: Spec, arm: "Arm", reply: Mapping[str, Any] | None) -> list[str]:
    if not spec.exports:
        return []
    store = ExportStore(context, spec)
    if reply is None:
        return list(dict.fromkeys(export.target for export in spec.exports))
    # The update may be what makes an export possible, so a failure counts only after it.
    with suppress(StackwrightError):
        contents = Exporter(spec, arm, status_of(reply, spec.row, spec.payload)).contents()
        return [f"{content.kind} {content.name}" for content in store.stale(contents)]
    context.warn(spec.root.problem(("spec", "operatorSpec"), "the exports could not be checked ahead of the update"))
    return []
