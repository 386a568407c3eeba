"""Reads a cluster and works out what it should be.

The desired state is computed here, though by pure functions, because external patches and dry runs are calls.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, Piece, Slot
from stacks.manifests.document import Document
from stacks.system import Context, Mode
from stacks.topology.api import PAUSED
from stacks.topology.desired.contract import referenced_group
from stacks.topology.desired.names import choose_names
from stacks.topology.desired.state import Choices, unpatched_objects
from stacks.topology.desired.writable import writable
from stacks.topology.hooks.ledger import HookLedger
from stacks.topology.hooks.names import Hook
from stacks.topology.hooks.queries import discover_variables
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.live.applied import applied_manifest, in_applied_version
from stacks.topology.live.comparison import Comparison
from stacks.topology.live.current import Current, Keeper
from stacks.topology.live.leftovers import unused_pieces
from stacks.topology.live.refusals import require_room
from stacks.topology.live.snapshot import Snapshot, take_snapshot
from stacks.topology.memory import Progress
from stacks.topology.patches.engine import apply_patches
from stacks.topology.rotation import Objects, rotate
from stacks.topology.trees import Manifest, dig
from stacks.topology.upgrade.progress import next_progress, open_ledger, situation_of
from stacks.topology.upgrade.rollout import Rollout, plan_rollout
from stacks.topology.upgrade.situation import Situation
from stacks.topology.variables.values import Definition, Variables, inline_definitions, resolve_variables


@dataclass(frozen=True, kw_only=True)
class Observed:
    snapshot: Snapshot
    variables: Variables = field(repr=False)
    situation: Situation
    rollout: Rollout
    hooks: HookLedger
    progress: Progress
    """What the record should say from now on."""
    desired: Mapping[Slot, Manifest] = field(repr=False)
    """Every object, as if none were held."""
    rotated: frozenset[Slot] = frozenset()
    held: Mapping[Slot, Manifest | None] = field(default_factory=dict, repr=False)
    """What gets no write, as it was last applied. None for an object that does not exist yet."""
    unused: Sequence[Document] = ()
    still_used: Sequence[Document] = ()
    """Former templates that a MachineSet refers to."""
    is_offline: bool = False

    @property
    def current(self) -> Current:
        return self.snapshot.current


def observe(context: Context, blueprint: Blueprint, inline_variables: Variables | None) -> Observed:
    snapshot = take_snapshot(context, blueprint)
    current = snapshot.current
    definitions, variables = _variables(context, blueprint, snapshot, inline_variables)
    situation = situation_of(blueprint, snapshot, variables)
    hooks = open_ledger(context, snapshot)
    rollout = plan_rollout(situation, hooks)
    is_upgrading = situation.plan.control_plane or situation.plan.workers or Hook.AFTER_CLUSTER_UPGRADE in hooks.pending

    def compute(names: Mapping[Slot, str]) -> Objects:
        choices = Choices(
            names=names,
            versions=rollout.versions,
            contract=snapshot.contract,
            references=current.references,
            upgrade_step=rollout.versions[CONTROL_PLANE_SLOT] if situation.in_steps and is_upgrading else None,
        )
        uid = current.cluster.get("metadata", "uid") if current.cluster else None
        call = snapshot.extensions.call if snapshot.extensions else None
        patched = apply_patches(blueprint, variables, unpatched_objects(blueprint, choices), uid=uid, call=call)
        return writable(blueprint, patched)

    desired = compute(choose_names(blueprint, current.names))
    observed = Observed(
        snapshot=snapshot,
        variables=variables,
        situation=situation,
        rollout=rollout,
        hooks=hooks,
        progress=next_progress(blueprint, snapshot, hooks, desired, definitions=definitions, variables=variables),
        desired=desired,
        is_offline=context.mode is Mode.OFFLINE,
    )
    if observed.is_offline:
        return observed

    comparison = Comparison(context.require_cluster(), current.manager, context.warn)
    held_holders = _held_holders(blueprint, observed)
    desired, rotated = rotate(
        blueprint,
        desired,
        held_holders,
        is_outdated=lambda slot, template: _is_outdated(comparison, current, slot, template),
        compute=compute,
    )
    require_room(context, current, desired)
    observed = replace(observed, desired=desired, rotated=rotated)
    observed = replace(observed, held=_held(blueprint, comparison, observed, held_holders))
    if current.keeper is Keeper.UPSTREAM:
        return observed
    types = observed.progress.types
    unused, still_used = unused_pieces(comparison.cluster, blueprint.source, types, current, desired, held_holders)
    return replace(observed, unused=unused, still_used=still_used)


def is_paused(cluster: Mapping[str, object]) -> bool:
    return bool(dig(cluster, "spec", "paused")) or PAUSED in (dig(cluster, "metadata", "annotations") or {})


def _variables(
    context: Context, blueprint: Blueprint, snapshot: Snapshot, inline_variables: Variables | None
) -> tuple[list[Definition], Variables]:
    definitions = inline_definitions(blueprint)
    if snapshot.extensions is None:
        for index, patch in enumerate(blueprint.class_spec.patches):
            if patch.external:
                message = f"patch {patch.name!r} is left out, since its extension is not called offline"
                context.warn(blueprint.cluster_class.document.problem(("spec", "patches", index), message))
    else:
        definitions += discover_variables(blueprint, snapshot.extensions)
    previous = snapshot.memory.progress.variables if snapshot.current.cluster else None
    if inline_variables is not None and not previous:
        return definitions, inline_variables
    return definitions, resolve_variables(blueprint, definitions, previous, partial=snapshot.extensions is None)


def _held_holders(blueprint: Blueprint, observed: Observed) -> frozenset[Slot]:
    if is_paused(blueprint.source.manifest()):
        slots = (*observed.desired, *observed.current.objects)
        return frozenset(slot.holder for slot in slots) - {CLUSTER_SLOT}
    return observed.rollout.held


def _is_outdated(comparison: Comparison, current: Current, slot: Slot, template: Manifest) -> bool:
    wanted, ref = Document(template), current.references.get(slot)
    if ref and (referenced_group(ref), ref.get("kind")) != (wanted.ref.group, wanted.kind):
        return True
    # Without a holder, the name may still be taken: by a run that was cut short, or by a worker that was removed.
    live = current.objects.get(slot) or comparison.cluster.get(
        wanted.api_version, wanted.kind, wanted.name, wanted.namespace
    )
    return live is not None and comparison.spec_differs(live, template)


def _held(
    blueprint: Blueprint, comparison: Comparison, observed: Observed, holders: frozenset[Slot]
) -> dict[Slot, Manifest | None]:
    current, paused = observed.current, is_paused(blueprint.source.manifest())

    def is_held(slot: Slot) -> bool:
        # The health check of an object that waits for its upgrade is still kept up to date.
        if slot.holder in holders and (paused or slot.piece is not Piece.HEALTH_CHECK):
            return True
        if slot.holder in holders and slot.holder not in current.objects:
            return True
        return current.keeper is Keeper.UPSTREAM and _upstream_leaves_alone(comparison, observed, slot)

    def as_applied(live: Document | None) -> Manifest | None:
        manager = comparison.manager
        return applied_manifest(in_applied_version(comparison.cluster, live, manager), manager) if live else None

    return {s: as_applied(current.objects.get(s)) for s in (*observed.desired, *current.objects) if is_held(s)}


def _upstream_leaves_alone(comparison: Comparison, observed: Observed, slot: Slot) -> bool:
    """Its templates carry the server's defaults, which the files lack. Those must not show as changes."""
    live, manifest = observed.current.objects.get(slot), observed.desired.get(slot)
    if live is None or manifest is None or slot in observed.rotated:
        return False
    return slot == CLUSTER_SLOT or not (
        comparison.metadata_differs(live, manifest) or comparison.spec_differs(live, manifest)
    )
