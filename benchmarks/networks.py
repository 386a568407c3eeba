"""The Alicloud stacks that the benchmarks use, and the plain Automation API as their peer."""

import copy
import functools
from collections.abc import Mapping
from pathlib import Path

from pulumi import automation as auto

from benchmarks.bench import Bench, Manifest
from stacks.alicloud.system import AlicloudSystem
from stacks.manifests.reader import read_documents
from stacks.naming import PROJECT
from stacks.passes import make_plan, perform_effects
from stacks.stack_program import StackProgram

_EXAMPLES = Path(__file__).parent.parent / "examples/alicloud"


@functools.cache
def _example(name: str) -> Mapping[str, Manifest]:
    return {document.kind: dict(document.body) for document in read_documents([_EXAMPLES / f"{name}.yaml"])}


def network(namespace: str, example: str = "basic", *, revision: int = 0) -> list[Manifest]:
    """A Secret, a Cluster and an Infrastructure in an account of their own. A revision changes the pod range."""
    parts = copy.deepcopy(_example(example))
    secret, cluster, root = parts["Secret"], parts["Cluster"], parts["Infrastructure"]
    secret["stringData"]["accessKeyID"] = f"BenchmarkKeyFor.{namespace.replace('-', '.')}"
    cluster["metadata"]["name"] = namespace
    cluster["spec"]["shoot"]["spec"]["networking"]["pods"] = f"100.{96 + revision % 32}.0.0/16"
    for place in (secret["metadata"], root["metadata"], root["spec"]["secretRef"]):
        place["namespace"] = namespace
    return [secret, cluster, root]


def decided(bench: Bench, manifests: list[Manifest]) -> tuple[str, StackProgram]:
    """The stack's name and program. The peer is handed these: observing and effects are not counted against it."""
    system = AlicloudSystem()
    plan = perform_effects(system, make_plan(system, bench.context(manifests)))
    return plan.context.stack, StackProgram.of(system, plan)


def plain_create(stack: str, program: StackProgram) -> None:
    auto.create_stack(stack, PROJECT, program.run).up()


def plain_up(stack: str, program: StackProgram, refresh: bool = False) -> None:
    auto.select_stack(stack, PROJECT, program.run).up(refresh=refresh or None)
