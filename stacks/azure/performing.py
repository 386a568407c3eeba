"""Carries out the effects."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from stacks.azure import generic
from stacks.azure.annotations import Policy
from stacks.azure.effects import ArmAction
from stacks.azure.exports.store import ExportStore
from stacks.azure.exports.values import Exporter
from stacks.azure.extensions.registry import extension_for
from stacks.azure.observation import read_resource
from stacks.azure.replies import status_of
from stacks.azure.spec import FAILED_STATES, Observed, Spec, property_of
from stacks.errors import Remedy, StackwrightError
from stacks.system import Context

if TYPE_CHECKING:
    from stacks.azure.arm import Arm

NOT_FOUND = "AzureResourceNotFound"
POST_CHECK_FAILED = "PostReconciliationFailure"

_POLL_SECONDS = 2
_LONGEST_WAIT_SECONDS = 120


def act(action: ArmAction, arm: "Arm") -> None:
    arm.call("POST", action.path, action.api_version)
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while action.until_gone and arm.get(action.until_gone, action.api_version):
        if time.monotonic() > deadline:
            message = f"Azure has yet to {action.text}."
            raise StackwrightError(message, remedy=Remedy.WAIT, code="ReconciliationBlocked")
        time.sleep(_POLL_SECONDS)


def create_directly(spec: Spec, observed: Observed, arm: "Arm") -> None:
    body = generic.request_body(extension_for(spec.row).modify(spec, observed))
    arm.call("PUT", spec.id, spec.payload.api_version, _revealed(body))


def conclude(context: Context, spec: Spec, arm: "Arm") -> None:
    reply = read_resource(spec, arm)
    if reply is None:
        # A read may lag behind the write that has just succeeded.
        remedy = Remedy.RETRY if spec.policy is Policy.SKIP else Remedy.WAIT
        raise StackwrightError(f"{spec.id} does not exist in Azure.", remedy=remedy, code=NOT_FOUND)
    if property_of(reply, "provisioningState") in FAILED_STATES and spec.policy is not Policy.SKIP:
        message = f"Azure reports that the last operation on {spec.id} failed. Its activity log has the reason."
        raise StackwrightError(message, code=POST_CHECK_FAILED)
    status = status_of(reply, spec.row, spec.payload)
    if reason := extension_for(spec.row).post_check(status):
        raise StackwrightError(f"Not usable yet: {reason}.", remedy=Remedy.WAIT, code=POST_CHECK_FAILED)
    if spec.exports:
        ExportStore(context, spec).write(Exporter(spec, arm, status).contents())


def _revealed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _revealed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_revealed(item) for item in value]
    return value.get_secret_value() if isinstance(value, SecretStr) else value
