"""A small system and its controller, for the runtime's tests. A Widget becomes a ConfigMap."""

import time
from dataclasses import dataclass
from datetime import timedelta

from automation.runtime.annotations import last_pass
from automation.runtime.conditions import Condition
from automation.runtime.controller import Controller
from stacks.errors import InputError, MissingInputError
from stacks.kubernetes.adoption import find_object
from stacks.kubernetes.crd import custom_resource_definition
from stacks.manifests.document import Kind
from stacks.system import Decision, System

WIDGET = Kind(group="runtime.example.org", kind="Widget", versions=("v1",))
GADGET = Kind(group="runtime.example.org", kind="Gadget", versions=("v1",))
WIDGET_CRD = custom_resource_definition(WIDGET)


@dataclass(frozen=True)
class Args:
    cluster: str
    namespace: str
    name: str
    data: dict
    precious: bool


@dataclass(frozen=True)
class Chore:
    name: str

    def describe(self):
        return f"do the chore of {self.name}"


class WidgetSystem(System):
    name = "widget"
    sdk_modules = ("components.kubernetes",)

    def __init__(self):
        self.chores = []

    def kinds(self):
        return [WIDGET, GADGET]

    def is_root(self, document):
        return not document.get("spec", "foreign")

    def load(self, context):
        root = context.root
        data = root.get("spec", "data", default={})
        if root.get("spec", "invalid"):
            raise InputError(root.problem(("spec", "invalid"), "must not be set"))
        if bug := root.get("spec", "bug"):
            raise KeyError(bug)
        if name := root.get("spec", "source"):
            source = context.lookup.get("v1", "ConfigMap", name, root.namespace)
            if source is None:
                raise MissingInputError(root.problem(("spec", "source"), f"ConfigMap {name} does not exist"))
            data = {**data, **source.get("data", default={})}
        return root, data

    def observe(self, context, spec):
        return context.cluster.identifier()

    def decide(self, spec, observed, now):
        root, data = spec
        name = root.get("spec", "target", default=root.name)
        every = root.get("spec", "choreSeconds")
        args = Args(observed, root.namespace, name, data, root.get("spec", "precious", default=False))
        # A Widget without data has no stack, so that tests of the runtime alone start no engine.
        return Decision(
            args=args if data else None,
            keep_resources=not data,
            effects=[Chore(root.name)] if every else [],
            look_again=timedelta(seconds=every) if every else None,
            pending=root.get("spec", "pending", default=()),
        )

    def perform(self, plan, effect):
        self.chores.append((effect.name, time.monotonic()))

    @staticmethod
    def declare(args):
        import pulumi

        from components.kubernetes import KubernetesObject, cluster_provider

        metadata = {"name": args.name, "namespace": args.namespace}
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": args.data}
        options = pulumi.ResourceOptions(provider=cluster_provider("cluster", args.cluster), protect=args.precious)
        return {"uid": KubernetesObject("target", manifest, options).metadata.apply(lambda live: live.get("uid"))}

    def find(self, plan, wanted):
        return find_object(plan.context.cluster, wanted)


class WidgetController(Controller):
    def kinds(self):
        return self.system.kinds()

    def status(self, run, result):
        ready = Condition(type="Ready", status=result.settled, reason="Succeeded" if result.settled else "Pending")
        outputs = {} if result.outputs is None else {"uid": result.outputs.get("uid")}
        return {"observedGeneration": run.generation, "conditions": run.conditions(ready), **outputs}

    def failure_status(self, run, error):
        ready = Condition(type="Ready", status=False, reason=error.code, message=str(error))
        return {"observedGeneration": run.generation, "conditions": run.conditions(ready)}


class Widgets:
    """The Widgets of one namespace, as their owner sees them."""

    def __init__(self, cluster, namespace, kind=WIDGET):
        self.cluster = cluster
        self.namespace = namespace
        self.kind = kind

    def put(self, name, *, annotations=None, labels=None, **spec):
        metadata = {"name": name, "namespace": self.namespace, "annotations": annotations or {}, "labels": labels or {}}
        body = {"apiVersion": self.kind.api_version, "kind": self.kind.kind, "metadata": metadata, "spec": spec}
        return self.cluster.apply(body, manager="owner")

    def get(self, name):
        return self.cluster.get(self.kind.api_version, self.kind.kind, name, self.namespace)

    def annotate(self, name, annotation, value):
        self.cluster.patch(self.get(name), {"metadata": {"annotations": {annotation: value}}})

    def delete(self, name):
        self.cluster.delete(self.get(name))

    def in_phase(self, name, phase):
        """The Widget, once a pass over its present generation has ended in that phase."""
        widget = self.get(name)
        remembered = last_pass(widget)
        is_current = remembered and remembered.generation == widget.get("metadata", "generation")
        return widget if is_current and remembered.phase == phase else None

    def config_map(self, name):
        return self.cluster.get("v1", "ConfigMap", name, self.namespace)

    def put_config_map(self, name, **data):
        metadata = {"name": name, "namespace": self.namespace}
        self.cluster.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, manager="owner"
        )

    def data(self, name):
        found = self.config_map(name)
        return found and found.get("data", default={})

    def events(self, name, reason):
        events = self.cluster.list("v1", "Event", self.namespace)
        return [
            event for event in events if (event.get("involvedObject", "name"), event.get("reason")) == (name, reason)
        ]
