"""The Garden system."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from components.garden import names
from components.garden.args import GardenArgs
from stacks.garden import access, decision, observation, strays
from stacks.garden.arguments import PROGRAM_VERSION
from stacks.garden.models import GARDEN, GardenModel
from stacks.garden.observation import Observed
from stacks.garden.settings import GardenSettings
from stacks.garden.spec import GardenSpec, load_spec
from stacks.kubernetes.adoption import find_object
from stacks.kubernetes.crd import Column, custom_resource_definition
from stacks.manifests.document import Document, Kind
from stacks.manifests.secrets import SECRET
from stacks.system import Context, Decision, Found, Owned, Plan, System, Wanted

GardenPlan = Plan[GardenSpec, Observed, GardenArgs]

_CONFIG_MAP = Kind(group="", kind="ConfigMap", versions=("v1",))
_COLUMNS = (
    Column("Version", ".spec.virtualCluster.kubernetes.version"),
    Column("Last Operation", ".status.lastOperation.state"),
    Column("Progress", ".status.lastOperation.progress", "integer"),
)


class GardenSystem(System[GardenSpec, Observed, GardenArgs]):
    name = "garden"
    program_version = PROGRAM_VERSION
    sdk_modules = ("stacks.garden.program",)

    def __init__(self, settings: GardenSettings | None = None) -> None:
        self.settings = settings or GardenSettings()

    def kinds(self) -> Sequence[Kind]:
        return (GARDEN, SECRET, _CONFIG_MAP)

    def is_root(self, document: Document) -> bool:
        return (document.ref.group, document.kind) == (GARDEN.group, GARDEN.kind)

    def crds(self) -> Sequence[Mapping[str, Any]]:
        return (custom_resource_definition(GARDEN, spec=GardenModel, short_names=["grdn"], columns=_COLUMNS),)

    def load(self, context: Context) -> GardenSpec:
        return load_spec(context)

    def observe(self, context: Context, spec: GardenSpec) -> Observed:
        return observation.observe(context, spec, self.settings)

    def decide(self, spec: GardenSpec, observed: Observed, now: datetime) -> Decision[GardenArgs]:
        return decision.decide(spec, observed, now, self.settings)

    def perform(self, plan: GardenPlan, effect: Any) -> None:
        from stacks.garden.performer import Performer

        Performer(plan, self.settings).perform(effect)

    @staticmethod
    def declare(args: GardenArgs) -> Mapping[str, Any]:
        from stacks.garden.program import declare

        return declare(args)

    def find(self, plan: GardenPlan, wanted: Wanted) -> Sequence[Found]:
        """Names are fixed, and a Garden that another tool manages was refused, so whatever has the name is ours."""
        observed = plan.observed
        if names.is_virtual(wanted.name):
            if observed.kubeconfig is None or observed.virtual.unreachable:
                return ()
            with access.connect(observed.kubeconfig) as virtual:
                return find_object(virtual, wanted, lambda _: True)
        # The namespace is made ahead of the stack, for the keys. It is still shown as created, as the preview said.
        made_ahead = names.component_of(wanted.name) == "namespace"
        cluster = plan.context.require_cluster()
        return find_object(cluster, wanted, lambda live: not made_ahead or names.COMPONENT_LABEL in live.labels)

    def owned(self, plan: GardenPlan) -> Sequence[Owned]:
        return strays.disposable_objects(plan.context.require_cluster()) if plan.decision.args else ()

    def explain(self, args: GardenArgs, op: str, resource_type: str, name: str, paths: Sequence[str]) -> str | None:
        if resource_type.endswith(":Etcd") and op != "create":
            if op != "update":
                return "The virtual cluster loses its etcd, and with it every object that is not in a backup."
            return (
                "etcd restarts, one member at a time."
                if args.highly_available
                else "etcd restarts, and requests wait for it."
            )
        if (
            op == "update"
            and resource_type.endswith(":Deployment")
            and any(p.startswith("spec.template") for p in paths)
        ):
            return "Rolls out. Each old pod serves until its successor is ready."
        if op == "delete" and name.endswith("gardener.cloud:system:seeds"):
            return "Seeds lose their blanket access, and the Seed authorizer decides for them."
        return None
