"""A system whose root lists Kubernetes objects, so that the driver can be timed on those alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from stacks.kubernetes.adoption import find_object
from stacks.manifests.document import Document, Kind
from stacks.system import AnyPlan, Context, Decision, Found, System, Wanted

OBJECTS = Kind(group="bench.stackwright.dev", kind="Objects", versions=("v1",))


@dataclass(frozen=True)
class ObjectsArgs:
    cluster: str
    manifests: Sequence[Mapping[str, Any]]


class ObjectsSystem(System[Document, str, ObjectsArgs]):
    name = "objects"
    sdk_modules = ("components.kubernetes",)

    def kinds(self) -> Sequence[Kind]:
        return [OBJECTS]

    def is_root(self, document: Document) -> bool:
        return document.kind == OBJECTS.kind

    def load(self, context: Context) -> Document:
        return context.root

    def observe(self, context: Context, spec: Document) -> str:
        return context.require_cluster().identifier()

    def decide(self, spec: Document, observed: str, now: datetime) -> Decision[ObjectsArgs]:
        return Decision(args=ObjectsArgs(observed, spec.get("spec", "objects")), identity={"cluster": observed})

    def perform(self, plan: AnyPlan, effect: Any) -> None:
        """It decides on no effects."""

    @staticmethod
    def declare(args: ObjectsArgs) -> Mapping[str, Any]:
        import pulumi

        from components.kubernetes import KubernetesObject, cluster_provider

        options = pulumi.ResourceOptions(provider=cluster_provider("cluster", args.cluster))
        for manifest in args.manifests:
            KubernetesObject(manifest["metadata"]["name"], manifest, options)
        return {}

    def find(self, plan: AnyPlan, wanted: Wanted) -> Sequence[Found]:
        return find_object(plan.context.require_cluster(), wanted)
