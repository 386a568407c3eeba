"""A small system for the driver's own tests: a Bundle lists Kubernetes objects, and may ask for effects."""

from dataclasses import dataclass

from pydantic import SecretStr

from stacks.kubernetes.adoption import find_object, owned_object
from stacks.manifests.document import Kind
from stacks.system import Decision, System

LABEL = "example.org/bundle"


def bundle(namespace, objects, **spec):
    metadata = {"name": "bundle", "namespace": namespace}
    return {
        "apiVersion": "example.org/v1",
        "kind": "Bundle",
        "metadata": metadata,
        "spec": {"objects": objects, **spec},
    }


@dataclass(frozen=True)
class Args:
    cluster: str
    manifests: dict
    precious: tuple
    slow: tuple


@dataclass(frozen=True)
class Chore:
    text: str

    def describe(self):
        return self.text


class BundleSystem(System):
    name = "bundle"
    sdk_modules = ("components.kubernetes",)

    def __init__(self):
        self.performed = []

    def kinds(self):
        return [Kind(group="example.org", kind="Bundle", versions=("v1",))]

    def is_root(self, document):
        return document.kind == "Bundle"

    def load(self, context):
        return context.root

    def observe(self, context, spec):
        return spec.get("spec", "cluster") or (context.cluster.identifier() if context.cluster else "offline")

    def decide(self, spec, observed, now):
        objects = spec.get("spec", "objects")
        args = Args(
            cluster=observed,
            manifests={name: _manifest(spec.namespace, name, fields) for name, fields in objects.items()},
            precious=tuple(spec.get("spec", "precious", default=())),
            slow=tuple(spec.get("spec", "awaited", default=())),
        )
        effects = [Chore(text) for text in spec.get("spec", "chores", default=())]
        return Decision(args=args, effects=effects, identity={"cluster": observed})

    def perform(self, plan, effect):
        self.performed.append(effect.text)

    @staticmethod
    def declare(args):
        import pulumi

        from components.kubernetes import KubernetesObject, cluster_provider

        provider = cluster_provider("cluster", args.cluster)
        group = pulumi.ComponentResource("example:index:Bundle", "bundle")
        made = {
            name: KubernetesObject(
                name,
                manifest,
                pulumi.ResourceOptions(parent=group, provider=provider, protect=name in args.precious),
                await_ready=name in args.slow,
            )
            for name, manifest in args.manifests.items()
        }
        return {"uids": {name: resource.metadata["uid"] for name, resource in made.items()}}

    def find(self, plan, wanted):
        return find_object(plan.context.cluster, wanted)

    def owned(self, plan):
        labelled = plan.context.cluster.list("v1", "ConfigMap", plan.spec.namespace, {LABEL: "true"})
        return [owned_object(live) for live in labelled]


def _manifest(namespace, name, fields):
    metadata = {"name": name, "namespace": namespace, "labels": {LABEL: "true"}, **fields.get("metadata", {})}
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", **fields, "metadata": metadata}
    if "stringData" in manifest:
        manifest["stringData"] = {key: SecretStr(value) for key, value in manifest["stringData"].items()}
    return manifest
