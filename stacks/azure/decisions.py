"""What a pass should do. Pure."""

from datetime import timedelta

from components.azure.args import AzureResourceArgs, ProviderArgs
from components.values import UNKNOWN
from stacks.azure import ids
from stacks.azure.annotations import Policy
from stacks.azure.effects import Conclude, CreateDirectly, RemoveExports
from stacks.azure.extensions.base import Block, Postpone
from stacks.azure.extensions.registry import extension_for
from stacks.azure.spec import FAILED_STATES, Observed, Spec, StackArgs, is_ready
from stacks.system import Decision, Effect

_IN_FLIGHT = ("accepted", "activating", "creating", "deleting", "inprogress", "provisioning", "scaling", "updating")
_CLOUDS = {
    "https://management.azure.com": "public",
    "https://management.usgovcloudapi.net": "usgovernment",
    "https://management.chinacloudapi.cn": "china",
}
_WHILE_BLOCKED = timedelta(seconds=10)


def decide(spec: Spec, observed: Observed, endpoint: str) -> Decision[StackArgs]:
    if spec.deleting:
        return _decide_deletion(spec, observed, endpoint)
    targets = observed.stale_exports if observed.looked else _export_targets(spec)
    conclude = [Conclude(targets)] if observed.looked or targets else []
    if spec.policy is Policy.SKIP:
        missing = observed.looked and observed.reply is None
        notes = [f"the reconcile policy is skip, so {spec.id} is only read{', and it does not exist' * missing}"]
        return Decision(args=None, final_effects=conclude, notes=notes)
    match pre_check(spec, observed):
        case Block(reason):
            return Decision(args=None, pending=[reason], look_again=_WHILE_BLOCKED, identity=_identity(spec))
        case Postpone(reason):
            return Decision(args=None, final_effects=conclude, notes=[reason], identity=_identity(spec))
    effects: list[Effect] = [*extension_for(spec.row).before_write(spec, observed)]
    if observed.must_create_directly:
        # The engine waits until the resource can be seen, and so be adopted.
        effects.append(CreateDirectly(spec.id))
        pending = ["the resource is being created"]
        return Decision(
            args=None, effects=effects, pending=pending, look_again=_WHILE_BLOCKED, identity=_identity(spec)
        )
    return Decision(
        args=_stack_args(spec, observed, endpoint),
        effects=effects,
        final_effects=conclude,
        drifted=observed.looked and observed.reply is None,
        rewrite=observed.property("provisioningState") in FAILED_STATES,
        identity=_identity(spec),
    )


def pre_check(spec: Spec, observed: Observed) -> Block | Postpone | None:
    if verdict := extension_for(spec.row).pre_check(spec, observed):
        return verdict
    # An operation that ASO or a killed run began is left to finish. A Ready object has none of ours.
    state = observed.property("provisioningState")
    if state and state.lower() in _IN_FLIGHT and not is_ready(spec.in_cluster):
        return Block(f"an operation on the resource has yet to finish, and its state is {state}")
    return None


def _decide_deletion(spec: Spec, observed: Observed, endpoint: str) -> Decision[StackArgs]:
    targets = _export_targets(spec)
    final = [RemoveExports(targets)] if targets else []
    if spec.policy is not Policy.MANAGE:
        notes = [f"the reconcile policy is {spec.policy}, so the resource stays in Azure"]
        return Decision(args=None, keep_resources=True, final_effects=final, notes=notes)
    if spec.credential is None and spec.saved_id:
        return Decision(args=None, final_effects=final)
    effects = extension_for(spec.row).before_delete(spec, observed)
    args = _stack_args(spec, observed, endpoint)
    return Decision(args=args, effects=effects, final_effects=final, identity=_identity(spec))


def _export_targets(spec: Spec) -> list[str]:
    return list(dict.fromkeys(export.target for export in spec.exports))


def _identity(spec: Spec) -> dict[str, str]:
    known = spec.credential and ids.resource_group_of(spec.id)
    return {"subscription": spec.subscription_id.lower()} if known else {}


def _stack_args(spec: Spec, observed: Observed, endpoint: str) -> StackArgs:
    inputs = spec.payload.inputs if spec.deleting else extension_for(spec.row).modify(spec, observed)
    credential = spec.credential
    explicit = credential if credential and not credential.ambient else None
    provider = ProviderArgs(
        subscription_id=UNKNOWN if spec.subscription_id == ids.UNKNOWN_SEGMENT else spec.subscription_id,
        tenant_id=explicit.tenant_id if explicit else None,
        client_id=explicit.client_id if explicit else None,
        client_secret=explicit.client_secret if explicit else None,
        token_file=explicit.token_file if explicit else None,
        environment=_CLOUDS.get(endpoint),
        metadata_host=None if endpoint in _CLOUDS else endpoint.partition("://")[2],
    )
    return StackArgs(
        name=spec.root.name,
        resource=AzureResourceArgs(
            provider=provider,
            token=spec.payload.resource.token,
            inputs=inputs,
            keep_on_delete=spec.policy is Policy.DETACH_ON_DELETE,
        ),
        certificate=explicit if explicit and explicit.certificate else None,
        children=observed.children,
    )
