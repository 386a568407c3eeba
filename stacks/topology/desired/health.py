"""MachineHealthChecks."""

from collections.abc import Iterable

from components.topology.args import CONTROL_PLANE_SLOT, Piece, Slot
from stacks.topology.api import CONTROL_PLANE_LABEL, HEALTH_CHECK, OWNED_LABEL, Api, WorkerKind, owned_labels
from stacks.topology.desired.cloning import identity
from stacks.topology.desired.settings import overriding
from stacks.topology.durations import format_seconds
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.models.v1beta2 import ControlPlaneSettings, HealthCheck, UnhealthyCondition
from stacks.topology.trees import Manifest, compact

_NODE_STARTUP_SECONDS = 600


def is_defined(check: HealthCheck, api: Api) -> bool:
    remediation = check.remediation.wire()
    if api is Api.V1BETA1:
        # There it belongs to the rollout strategy.
        remediation.pop("maxInFlight", None)
    return bool(compact(check.checks.wire()) or compact(remediation))


def health_check(blueprint: Blueprint, target: Slot, name: str) -> Manifest | None:
    check = _chosen(blueprint, target)
    if check is None:
        return None
    source = blueprint.source
    machines = {WorkerKind.DEPLOYMENT.label: target.worker} if target.worker else {CONTROL_PLANE_LABEL: ""}
    rules = _v1beta1_rules(check, source.namespace) if blueprint.api is Api.V1BETA1 else _rules(check)
    metadata = identity(blueprint, target.with_piece(Piece.HEALTH_CHECK), name) | {"labels": owned_labels(source.name)}
    spec = {"clusterName": source.name, "selector": {"matchLabels": {OWNED_LABEL: "", **machines}}, **rules}
    return compact({"apiVersion": blueprint.api.api_version, "kind": HEALTH_CHECK, "metadata": metadata, "spec": spec})


def _chosen(blueprint: Blueprint, target: Slot) -> HealthCheck | None:
    """The topology's definition replaces the class's as a whole."""
    given: object
    from_class: object
    if target != CONTROL_PLANE_SLOT:
        given, from_class = blueprint.workers[target], blueprint.worker_class(target)
    elif blueprint.has_control_plane_machines:
        given, from_class = blueprint.topology.control_plane, blueprint.class_spec.control_plane
    else:
        return None
    checks = [side.health_check for side in (given, from_class) if isinstance(side, ControlPlaneSettings)]
    if not checks or checks[0].enabled is False:
        return None
    return next((check for check in checks if is_defined(check, blueprint.api)), None)


def _startup_seconds(check: HealthCheck) -> int:
    seconds = check.checks.node_startup_timeout_seconds
    return _NODE_STARTUP_SECONDS if seconds is None else seconds


def _rules(check: HealthCheck) -> Manifest:
    return {
        "checks": check.checks.wire() | {"nodeStartupTimeoutSeconds": _startup_seconds(check)},
        "remediation": check.remediation.wire() | {"maxInFlight": None},
    }


def _v1beta1_rules(check: HealthCheck, namespace: str) -> Manifest:
    def conditions(entries: Iterable[UnhealthyCondition] | None) -> list[Manifest]:
        return [
            {"type": c.type, "status": c.status, "timeout": format_seconds(c.timeout_seconds)} for c in entries or ()
        ]

    trigger, template = check.remediation.trigger_if, check.remediation.template_ref
    return {
        "nodeStartupTimeout": format_seconds(_startup_seconds(check)),
        "unhealthyConditions": conditions(check.checks.unhealthy_node_conditions),
        "unhealthyMachineConditions": conditions(check.checks.unhealthy_machine_conditions),
        "maxUnhealthy": overriding(trigger.unhealthy_less_than_or_equal_to, "100%"),
        "unhealthyRange": trigger.unhealthy_in_range,
        "remediationTemplate": template.wire() | {"namespace": namespace} if template else None,
    }
