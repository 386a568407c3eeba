"""The topology system. What takes time to import is loaded when a Cluster is met."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from components.topology.args import ManagedClusterArgs
from stacks.manifests.document import Document, Kind, ObjectRef
from stacks.system import Context, Decision, Found, Owned, Plan, System, Wanted
from stacks.topology.api import CLUSTER, CLUSTER_CLASS, CLUSTER_TOPOLOGY, CONFIG_MAP, EXTENSION_CONFIG
from stacks.topology.settings import TopologySettings

if TYPE_CHECKING:
    from stacks.topology.deletion import Leaving
    from stacks.topology.effects import TopologyEffect
    from stacks.topology.inputs.loading import TopologySpec
    from stacks.topology.observe import Observed

TopologyPlan = Plan["TopologySpec", "Observed | Leaving", ManagedClusterArgs]


class TopologySystem(System["TopologySpec", "Observed | Leaving", ManagedClusterArgs]):
    name = "topology"
    sdk_modules = ("stacks.topology.program",)

    def __init__(self, settings: TopologySettings | None = None) -> None:
        self._settings = settings or TopologySettings()
        self._poll = timedelta(seconds=self._settings.poll_seconds)

    def kinds(self) -> Sequence[Kind]:
        return (CLUSTER, CLUSTER_TOPOLOGY, CLUSTER_CLASS, EXTENSION_CONFIG, CONFIG_MAP)

    def is_root(self, document: Document) -> bool:
        kind = (document.ref.group, document.kind)
        if kind == (CLUSTER.group, CLUSTER.kind):
            return document.get("spec", "topology") is not None
        return kind == (CLUSTER_TOPOLOGY.group, CLUSTER_TOPOLOGY.kind)

    def root_ref(self, document: Document) -> ObjectRef:
        return ObjectRef(CLUSTER.group, CLUSTER.kind, document.namespace, document.name)

    def crds(self) -> Sequence[Mapping[str, Any]]:
        from stacks.kubernetes.crd import Column, condition_columns, custom_resource_definition
        from stacks.topology.models.wrapper import ClusterTopologySpec
        from stacks.topology.upgrade.condition import CONDITION_TYPE

        columns = [Column("Version", ".spec.cluster.spec.topology.version"), *condition_columns(CONDITION_TYPE)]
        return [custom_resource_definition(CLUSTER_TOPOLOGY, spec=ClusterTopologySpec, columns=columns)]

    def load(self, context: Context) -> "TopologySpec":
        from stacks.topology.inputs.loading import load_topology

        return load_topology(context, self._settings)

    def observe(self, context: Context, spec: "TopologySpec") -> "Observed | Leaving":
        from stacks.topology.deletion import observe_deletion
        from stacks.topology.observe import observe

        if spec.blueprint is None:
            return observe_deletion(context, spec.source)
        return observe(context, spec.blueprint, spec.variables)

    def decide(
        self, spec: "TopologySpec", observed: "Observed | Leaving", now: datetime
    ) -> Decision[ManagedClusterArgs]:
        from stacks.topology.decide import decide
        from stacks.topology.deletion import Leaving, decide_deletion

        if isinstance(observed, Leaving):
            return decide_deletion(spec.source, observed, self._poll)
        assert spec.blueprint is not None
        return decide(spec.blueprint, observed, self._poll)

    def perform(self, plan: TopologyPlan, effect: "TopologyEffect") -> None:
        effect.perform(plan.context)

    @staticmethod
    def declare(args: ManagedClusterArgs) -> Mapping[str, Any]:
        from stacks.topology.program import declare

        return declare(args)

    def find(self, plan: TopologyPlan, wanted: Wanted) -> Sequence[Found]:
        from stacks.topology.recovery import find

        return find(plan.context, plan.observed.current, plan.decision.args, wanted)

    def owned(self, plan: TopologyPlan) -> Sequence[Owned]:
        from stacks.topology.recovery import undeclared

        return undeclared(plan.observed.current, plan.decision.args) if plan.decision.args else ()

    def explain(
        self, args: ManagedClusterArgs, op: str, resource_type: str, name: str, paths: Sequence[str]
    ) -> str | None:
        from stacks.topology.explain import explain_step

        return explain_step(args, op, name, paths)
