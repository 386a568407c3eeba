"""Identities, roles and subscriptions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from components.values import UNKNOWN
from stacks.azure import ids
from stacks.azure.annotations import CHILD_ID_OVERRIDE
from stacks.azure.effects import ArmAction
from stacks.azure.extensions.base import Extension
from stacks.azure.spec import Observed, Spec, property_of
from stacks.errors import InputError

if TYPE_CHECKING:
    from stacks.azure.arm import Arm


class Identity(Extension):
    exported = ("subscriptionId",)

    def export(self, name: str, spec: Spec, arm: "Arm", status: Mapping[str, Any]) -> str | None:
        return ids.subscription_of(spec.id)


class RoleAssignment(Extension):
    """Resolves `wellKnownName`, the name of a built-in role."""

    def look_up(self, spec: Spec, arm: "Arm", reply: Mapping[str, Any] | None) -> Mapping[str, Any]:
        if (name := _role_name(spec)) is None:
            return {}
        path = f"/subscriptions/{spec.subscription_id}/providers/Microsoft.Authorization/roleDefinitions"
        quoted = name.replace("'", "''")
        for role in arm.list(path, "2022-04-01", {"$filter": f"roleName eq '{quoted}'"}):
            # Anyone who may define roles could give a custom one a well-known name.
            if property_of(role, "type") == "BuiltInRole":
                return {"role": role["id"]}
        at = ("spec", "roleDefinitionReference", "wellKnownName")
        raise InputError(spec.root.problem(at, f"Azure has no built-in role named {name!r}"), code="Failed")

    def modify(self, spec: Spec, observed: Observed) -> Mapping[str, Any]:
        if (name := _role_name(spec)) is None:
            return spec.payload.inputs
        # Offline the name is kept in sight, since it is what a reviewer must see.
        return {**spec.payload.inputs, "roleDefinitionId": observed.facts.get("role") or f"{UNKNOWN.value} ({name})"}


class SubscriptionAlias(Extension):
    """Deleting an alias would leave its subscription running."""

    def look_up(self, spec: Spec, arm: "Arm", reply: Mapping[str, Any] | None) -> Mapping[str, Any]:
        subscription = property_of(reply, "subscriptionId")
        return {"subscription": arm.get(f"/subscriptions/{subscription}", "2022-12-01")} if subscription else {}

    def on_success(self, status: Mapping[str, Any]) -> Mapping[str, str]:
        subscription = property_of(status, "subscriptionId")
        return {CHILD_ID_OVERRIDE: f"/subscriptions/{subscription}"} if subscription else {}

    def before_delete(self, spec: Spec, observed: Observed) -> Sequence[ArmAction]:
        subscription = observed.facts.get("subscription")
        if not subscription or subscription.get("state") in ("Disabled", "Warned", "Deleted"):
            return ()
        path = f"{subscription['id']}/providers/Microsoft.Subscription/cancel"
        text = f"cancel the subscription {ids.name_of(subscription['id'])}"
        return [ArmAction(text=text, path=path, api_version="2021-10-01")]


def _role_name(spec: Spec) -> str | None:
    name = spec.root.get("spec", "roleDefinitionReference", "wellKnownName")
    return name if isinstance(name, str) else None
