"""Puts together what the rollout is decided from, and what must be remembered of it."""

import json
from collections.abc import Mapping
from dataclasses import replace

from components.topology.args import CONTROL_PLANE_SLOT, INFRASTRUCTURE_SLOT, Slot
from stacks.system import Context
from stacks.topology.api import BEFORE_UPGRADE_PREFIX, UPGRADE_CONCURRENCY
from stacks.topology.hooks.ledger import HookCall, HookLedger
from stacks.topology.hooks.names import Hook
from stacks.topology.hooks.payload import hook_cluster
from stacks.topology.hooks.queries import ask_upgrade_plan
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.live.current import Keeper
from stacks.topology.live.snapshot import Snapshot
from stacks.topology.memory import Progress
from stacks.topology.trees import Manifest
from stacks.topology.upgrade.checks import checks_version, require_reachable
from stacks.topology.upgrade.plan import UpgradePlan, Versions, completed, direct_plan, plan_through
from stacks.topology.upgrade.situation import Situation, control_plane_state, deferred_workers
from stacks.topology.variables.values import Definition, Variables
from stacks.topology.versions import Version


def situation_of(blueprint: Blueprint, snapshot: Snapshot, variables: Variables) -> Situation:
    topology, current = blueprint.topology, snapshot.current
    live = current.objects.get(CONTROL_PLANE_SLOT)
    annotations = {*blueprint.source.annotations, *(current.cluster.annotations if current.cluster else ())}
    blockers = [key for key in sorted(annotations) if key.startswith(BEFORE_UPGRADE_PREFIX)]
    has_replicas = topology.control_plane.replicas is not None
    situation = Situation(
        target=topology.version,
        in_steps=blueprint.upgrades_in_steps,
        control_plane=control_plane_state(live, has_replicas=has_replicas) if live else None,
        workers=snapshot.workers,
        wanted=tuple(blueprint.workers),
        deferred=deferred_workers(blueprint),
        first_workers=frozenset(s for s in blueprint.workers if str(s) in snapshot.memory.progress.first_workers),
        concurrency=int(blueprint.source.annotations.get(UPGRADE_CONCURRENCY, 1)),
        upgrade_blockers=blockers,
    )
    versions = situation.versions
    if versions is None or versions.are_reached:
        return situation
    return replace(situation, plan=_plan(blueprint, snapshot, variables, versions))


def _plan(blueprint: Blueprint, snapshot: Snapshot, variables: Variables, versions: Versions) -> UpgradePlan:
    if checks_version(blueprint):
        require_reachable(blueprint, versions.control_plane)
    goes_back = Version.parse(versions.target).precedence < Version.parse(versions.control_plane).precedence
    if goes_back or not blueprint.plans_upgrades:
        return direct_plan(versions)
    handler = blueprint.class_spec.upgrade.external.generate_upgrade_plan_extension
    if handler and snapshot.extensions:
        cluster = hook_cluster(blueprint.source, snapshot.current.cluster, variables)
        return completed(ask_upgrade_plan(snapshot.extensions, handler, cluster, versions), versions)
    return plan_through(blueprint.class_spec.kubernetes_versions, versions)


def open_ledger(context: Context, snapshot: Snapshot) -> HookLedger:
    """A ledger in which the hooks around creation are settled. Those of an upgrade are the rollout's."""
    current, extensions = snapshot.current, snapshot.extensions
    handled = extensions.hooks if extensions and current.keeper is Keeper.US else ()
    hooks = HookLedger.open(context, handled, snapshot.memory)
    if not current.objects.keys() & {INFRASTRUCTURE_SLOT, CONTROL_PLANE_SLOT}:
        hooks.pending.clear()
        if hooks.allows(HookCall(Hook.BEFORE_CLUSTER_CREATE)):
            hooks.expect(Hook.AFTER_CONTROL_PLANE_INITIALIZED, "")
        return hooks
    conditions = current.cluster.get("status", "conditions", default=[]) if current.cluster else []
    is_initialized = any((c.get("type"), c.get("status")) == ("ControlPlaneInitialized", "True") for c in conditions)
    if is_initialized or Hook.AFTER_CONTROL_PLANE_INITIALIZED not in hooks.handled:
        hooks.discharge(HookCall(Hook.AFTER_CONTROL_PLANE_INITIALIZED, can_block=False))
    return hooks


def next_progress(
    blueprint: Blueprint,
    snapshot: Snapshot,
    hooks: HookLedger,
    objects: Mapping[Slot, Manifest],
    *,
    definitions: list[Definition],
    variables: Variables,
) -> Progress:
    before = snapshot.memory.progress
    is_new = CONTROL_PLANE_SLOT not in snapshot.current.objects
    types = {(manifest["apiVersion"], manifest["kind"]) for manifest in objects.values()}
    has_transition_rules = any("oldSelf" in json.dumps(definition.schema) for definition in definitions)
    return Progress(
        version=blueprint.topology.version,
        variables=dict(variables) if has_transition_rules else {},
        first_workers=tuple(map(str, blueprint.workers)) if is_new else before.first_workers,
        types=tuple(sorted({*before.types, *types})),
        pending_hooks=hooks.pending,
    )
