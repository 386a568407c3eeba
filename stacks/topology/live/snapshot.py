"""All that is read before the desired state can be computed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from components.topology.args import CONTROL_PLANE_SLOT, Slot
from components.values import UNKNOWN, Unknown
from stacks.errors import Problem, Remedy, StackwrightError
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.kubernetes.crd import plural_of
from stacks.manifests.document import Document
from stacks.system import Context, Mode
from stacks.topology.api import GROUP, Api
from stacks.topology.desired.contract import contract_in, likely_contract
from stacks.topology.hooks.extensions import Extensions, find_extensions
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.live.current import Current, Keeper, read_current
from stacks.topology.live.machines import upgrading_deployments, upgrading_pools, version_of
from stacks.topology.live.refusals import not_ours, require_compatible, require_foundations
from stacks.topology.memory import Memory, Progress, claim_of_another, read_memory
from stacks.topology.upgrade.situation import WorkerState


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    contract: Api
    cluster_identifier: str | Unknown = UNKNOWN
    current: Current = field(default_factory=Current)
    workers: Mapping[Slot, WorkerState] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)
    extensions: Extensions | None = None
    """None offline."""


def take_snapshot(context: Context, blueprint: Blueprint) -> Snapshot:
    if context.mode is Mode.OFFLINE:
        return Snapshot(contract=likely_contract(blueprint.template(CONTROL_PLANE_SLOT).body, blueprint.api))
    cluster = context.require_cluster()
    current = read_current(cluster, blueprint)
    if current.keeper is Keeper.STRANGER or (current.keeper is Keeper.UPSTREAM and context.mode is Mode.APPLY):
        raise not_ours(blueprint.source, current.keeper)
    require_compatible(blueprint, current)
    require_foundations(current)
    if current.cluster and current.keeper is Keeper.UPSTREAM:
        memory = Memory(progress=Progress(version=current.cluster.get("spec", "topology", "version")))
    else:
        memory = read_memory(context)
        if refusal := claim_of_another(context, memory):
            raise refusal
    return Snapshot(
        contract=_contract(cluster, blueprint, current.objects.get(CONTROL_PLANE_SLOT)),
        cluster_identifier=cluster.identifier(),
        current=current,
        workers=_worker_states(context, blueprint, current, memory),
        memory=memory,
        extensions=find_extensions(context.lookup, blueprint.source.namespace),
    )


def _contract(cluster: Cluster, blueprint: Blueprint, live: Document | None) -> Api:
    if live and (shown := contract_in(live.body)):
        return shown
    likely = likely_contract(blueprint.template(CONTROL_PLANE_SLOT).body, blueprint.api)
    api_version, kind = blueprint.type_of(CONTROL_PLANE_SLOT)
    group, _, version = api_version.partition("/")
    try:
        crd = cluster.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural_of(kind)}.{group}")
    except ClusterError as error:
        if error.status != 403:
            raise
        return likely
    labels = crd.labels if crd else {}
    declared = [c for c in reversed(Api) if version in labels.get(f"{GROUP}/{c}", "").split("_")]
    return declared[0] if declared else likely


def _worker_states(context: Context, blueprint: Blueprint, current: Current, memory: Memory) -> dict[Slot, WorkerState]:
    cluster, workers = context.require_cluster(), current.workers
    upgrading = upgrading_deployments(cluster, blueprint, workers)
    try:
        upgrading |= upgrading_pools(cluster, blueprint, workers)
    except StackwrightError as error:
        reason = f"cannot read the Nodes of its MachinePools: {error}"
        is_at_rest = {version_of(worker) for worker in workers.values()} == {blueprint.topology.version}
        if context.mode is Mode.APPLY and (memory.progress.pending_hooks or not is_at_rest):
            message = f"Cluster {blueprint.source.name} cannot go on with its upgrade, since Stackwright {reason}"
            raise StackwrightError(message, remedy=Remedy.RETRY, code="WorkloadClusterUnreachable") from None
        context.warn(Problem(subject=str(context.root.ref), message=reason))
    return {s: WorkerState(version=version_of(live), upgrading=s in upgrading) for s, live in workers.items()}
