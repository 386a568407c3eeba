"""Deletes a cluster in upstream's order: the hook, then the Cluster, whose controller takes down the rest."""

from dataclasses import dataclass
from datetime import timedelta

from components.topology.args import CLUSTER_SLOT, ManagedClusterArgs
from stacks.system import Context, Decision, Door
from stacks.topology.effects import CallHook, CleanUp, Delete, Forget, TopologyEffect
from stacks.topology.hooks.extensions import Extensions, find_extensions
from stacks.topology.hooks.ledger import HookCall, HookLedger
from stacks.topology.hooks.names import Hook
from stacks.topology.hooks.payload import hook_cluster
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.live.current import Current, Keeper, keeper_of, read_cluster
from stacks.topology.live.refusals import not_ours
from stacks.topology.memory import Memory, claim_of_another, read_memory
from stacks.topology.upgrade.condition import blocking_lines


@dataclass(frozen=True, kw_only=True)
class Leaving:
    cluster_identifier: str
    current: Current
    is_ours: bool
    memory: Memory
    extensions: Extensions
    hooks: HookLedger


def observe_deletion(context: Context, source: ClusterSource) -> Leaving:
    cluster = context.require_cluster()
    live = read_cluster(cluster, source)
    keeper, memory = keeper_of(live), read_memory(context)
    refusal = claim_of_another(context, memory) if keeper is Keeper.US else not_ours(source, keeper)
    # A controller has nobody to ask, and its object must be able to go.
    if refusal and context.door is not Door.CONTROLLER:
        raise refusal
    must_ask = live is not None and not refusal and not live.get("metadata", "deletionTimestamp")
    extensions = find_extensions(context.lookup, source.namespace) if must_ask else Extensions()
    hooks = HookLedger.open(context, extensions.hooks, memory)
    hooks.allows(HookCall(Hook.BEFORE_CLUSTER_DELETE))
    return Leaving(
        cluster_identifier=cluster.identifier(),
        current=Current(objects={CLUSTER_SLOT: live} if live else {}),
        is_ours=refusal is None,
        memory=memory,
        extensions=extensions,
        hooks=hooks,
    )


def decide_deletion(source: ClusterSource, seen: Leaving, poll: timedelta) -> Decision[ManagedClusterArgs]:
    live, identity = seen.current.cluster, {"cluster": seen.cluster_identifier}
    if not seen.is_ours:
        note = f"Cluster {source.name} is not this stack's, so it is left as it is."
        return Decision(args=None, keep_resources=True, final_effects=[Forget()], notes=[note], identity=identity)
    clean_up = [CleanUp(seen.memory.progress.types)]
    if live is None:
        return Decision(args=None, final_effects=clean_up, identity=identity)

    hooks = seen.hooks
    effects: list[TopologyEffect] = [CallHook(call, seen.extensions, hook_cluster(source, live)) for call in hooks.due]
    if not hooks.blocking and not live.get("metadata", "deletionTimestamp"):
        effects.append(Delete(live, "so that Cluster API removes its workers, control plane and infrastructure"))
    return Decision(
        args=None,
        effects=effects,
        final_effects=clean_up,
        pending=blocking_lines(hooks) or [f"Cluster API is deleting {live.ref}"],
        look_again=hooks.next_look(poll),
        identity=identity,
    )
