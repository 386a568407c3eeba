"""The hooks that only answer a question, and so may be called in a preview."""

from collections.abc import Iterator

from stacks.errors import StackwrightError
from stacks.topology.hooks.extensions import Extensions, read_reply
from stacks.topology.hooks.names import Hook
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.models.extensions import UpgradePlanReply, VariablesReply
from stacks.topology.trees import Manifest
from stacks.topology.upgrade.plan import UpgradePlan, Versions
from stacks.topology.variables.schema import schema_problems
from stacks.topology.variables.values import Definition


def discover_variables(blueprint: Blueprint, extensions: Extensions) -> Iterator[Definition]:
    for patch in blueprint.class_spec.patches:
        if not (patch.external and (handler := patch.external.discover_variables_extension)):
            continue
        reply = extensions.call(Hook.DISCOVER_VARIABLES, handler, {"settings": patch.external.settings})
        for variable in read_reply(VariablesReply, reply, handler).variables:
            schema = variable.value_schema.open_api
            if fault := next((finding for finding in schema_problems(schema) if not finding.is_warning), None):
                message = f"Patch {patch.name!r}: the schema of variable {variable.name!r} is invalid: {fault.message}."
                raise StackwrightError(message, code="HookFailed")
            yield Definition(name=variable.name, origin=patch.name, required=variable.required, schema=schema)


def ask_upgrade_plan(extensions: Extensions, handler: str, cluster: Manifest, versions: Versions) -> UpgradePlan:
    request = {
        "cluster": cluster,
        "fromControlPlaneKubernetesVersion": versions.control_plane,
        "fromWorkersKubernetesVersion": versions.oldest_worker or "",
        "toKubernetesVersion": versions.target,
    }
    reply = read_reply(UpgradePlanReply, extensions.call(Hook.GENERATE_UPGRADE_PLAN, handler, request), handler)
    return UpgradePlan(
        tuple(step.version for step in reply.control_plane_upgrades),
        tuple(step.version for step in reply.workers_upgrades),
    )
