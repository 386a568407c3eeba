"""MachineDeployments and MachinePools."""

from components.topology.args import Slot
from stacks.topology.api import DEFER_UPGRADE, HOLD_UPGRADE_SEQUENCE, WORKER_KINDS, Api
from stacks.topology.desired.cloning import identity, merged_metadata, slot_labels
from stacks.topology.desired.settings import machine_lists, overriding, timeouts
from stacks.topology.durations import format_seconds
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.models.v1beta2 import DeploymentSettings, PoolSettings
from stacks.topology.trees import Manifest, compact


def worker(
    blueprint: Blueprint, slot: Slot, *, name: str, version: str, bootstrap_ref: Manifest, machine_ref: Manifest
) -> Manifest:
    api, given, from_class = blueprint.api, blueprint.workers[slot], blueprint.worker_class(slot)
    merged = merged_metadata(given.metadata, from_class.metadata)
    metadata = {
        "labels": merged.labels | slot_labels(blueprint, slot),
        "annotations": {k: v for k, v in merged.annotations.items() if k not in (DEFER_UPGRADE, HOLD_UPGRADE_SEQUENCE)},
    }
    machine: Manifest = {
        "clusterName": blueprint.source.name,
        "version": version,
        "bootstrap": {"configRef": bootstrap_ref},
        "infrastructureRef": machine_ref,
        **machine_lists(given, from_class),
    }
    # Unset replicas stay unset, so that an autoscaler can own them.
    spec: Manifest = {"clusterName": blueprint.source.name, "replicas": given.replicas}

    min_ready = overriding(given.min_ready_seconds, from_class.min_ready_seconds)
    limits = timeouts(given, from_class)
    if api is Api.V1BETA1:
        spec["minReadySeconds"] = min_ready
        machine |= {timeout: format_seconds(seconds) for timeout, seconds in limits.items()}
    else:
        machine["minReadySeconds"] = min_ready
        machine["deletion"] = {f"{timeout}Seconds": seconds for timeout, seconds in limits.items()}

    if isinstance(given, DeploymentSettings) and isinstance(from_class, DeploymentSettings):
        machine["failureDomain"] = given.failure_domain or from_class.failure_domain
        spec["selector"] = {"matchLabels": slot_labels(blueprint, slot)}
        spec |= _v1beta1_rollout(given, from_class) if api is Api.V1BETA1 else _rollout(given, from_class)
    elif isinstance(given, PoolSettings) and isinstance(from_class, PoolSettings):
        spec["failureDomains"] = overriding(given.failure_domains, from_class.failure_domains)

    return compact(
        {
            "apiVersion": api.api_version,
            "kind": WORKER_KINDS[slot.role].value,
            "metadata": identity(blueprint, slot, name) | metadata,
            "spec": spec | {"template": {"metadata": metadata, "spec": machine}},
        }
    )


def _rollout(given: DeploymentSettings, from_class: DeploymentSettings) -> Manifest:
    max_in_flight = overriding(*(side.health_check.remediation.max_in_flight for side in (given, from_class)))
    return {
        "rollout": compact(given.rollout.wire()) or from_class.rollout.wire(),
        "deletion": {"order": given.deletion.order or from_class.deletion.order},
        "remediation": {"maxInFlight": max_in_flight},
    }


def _v1beta1_rollout(given: DeploymentSettings, from_class: DeploymentSettings) -> Manifest:
    """v1beta1 keeps these in one `strategy`, which the topology replaces as a whole."""
    return {"rolloutAfter": given.rollout.after, "strategy": _strategy(given) or _strategy(from_class)}


def _strategy(settings: DeploymentSettings) -> Manifest:
    strategy = settings.rollout.strategy.wire() if settings.rollout.strategy else {}
    strategy["rollingUpdate"] = {**strategy.get("rollingUpdate", {}), "deletePolicy": settings.deletion.order}
    return compact(strategy | {"remediation": {"maxInFlight": settings.health_check.remediation.max_in_flight}})
