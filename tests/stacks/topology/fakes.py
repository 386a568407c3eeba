"""An API server in memory, for the tests that need no engine."""

from copy import deepcopy

import pytest

from stacks.errors import InputError
from stacks.manifests.document import Document, group_of
from stacks.manifests.lookup import DocumentLookup
from stacks.passes import make_plan, perform_effects
from stacks.system import Mode
from stacks.topology.system import TopologySystem
from tests.support.passes import make_context

UID = "00000000-0000-0000-0000-000000000001"
VERSIONS = ("v1beta2", "v1beta1")


class MemoryCluster:
    """It serves every kind, converts nothing and defaults nothing."""

    def __init__(self, bodies=()):
        self.bodies = {}
        for body in bodies:
            self.create(body)

    def identifier(self):
        return "memory"

    def served_versions(self, group, kind):
        stored = [
            b["apiVersion"] for b in self.bodies.values() if (group_of(b["apiVersion"]), b["kind"]) == (group, kind)
        ]
        return [*stored, *(f"{group}/{version}" for version in VERSIONS)]

    def get(self, *arguments):
        return self._lookup().get(*arguments)

    def list(self, *arguments):
        return self._lookup().list(*arguments)

    def create(self, body):
        self.bodies[Document(body).ref] = deepcopy(body)
        return Document(body)

    replace = create

    def apply(self, body, *, manager="stackwright", dry_run=False):
        stored = self.bodies.get(Document(body).ref, {})
        entry = {"manager": manager, "operation": "Apply", "apiVersion": body["apiVersion"], "fieldsV1": _fields(body)}
        applied = {**stored, **body, "metadata": {"uid": UID, **body["metadata"], "managedFields": [entry]}}
        return Document(applied) if dry_run else self.create(applied)

    def delete(self, target):
        self.bodies.pop(target.ref, None)

    def of_kind(self, kind):
        return [body for body in self.bodies.values() if body["kind"] == kind]

    def _lookup(self):
        return DocumentLookup(Document(body) for body in self.bodies.values())


def _fields(value):
    return {f"f:{key}": _fields(item) for key, item in value.items()} if isinstance(value, dict) else {}


def plan(*sources, cluster=None, **settings):
    """Offline without a cluster, and otherwise as for an update."""
    system = TopologySystem()
    live = {} if cluster is None else {"cluster": cluster, "mode": Mode.APPLY}
    return make_plan(system, make_context(system, _unparsed(sources), **{**live, **settings}))


def _unparsed(source):
    """Spares data the trip through text, which only gives it line numbers."""
    if isinstance(source, list | tuple):
        return [_unparsed(each) for each in source]
    return Document(source, "<data>") if isinstance(source, dict) else source


def manifests_of(plan):
    return {str(member.slot): member.manifest for member in plan.decision.args.objects}


def run_pass(*sources, cluster, **settings):
    """One pass, in which applying the arguments stands in for the engine."""
    done = perform_effects(TopologySystem(), plan(*sources, cluster=cluster, **settings))
    for member in done.decision.args.objects if done.decision.args else ():
        if not member.held:
            cluster.apply(member.manifest)
    return done


def problems(*sources, **settings):
    with pytest.raises(InputError) as raised:
        plan(*sources, **settings)
    return [str(problem) for problem in raised.value.problems]


def running(files):
    cluster = MemoryCluster()
    run_pass(files, cluster=cluster)
    finish_control_plane(cluster)
    return cluster


def finish_control_plane(cluster):
    [plane] = cluster.of_kind("KubeadmControlPlane") or cluster.of_kind("ExampleControlPlane")
    plane["status"] = {"version": plane["spec"]["version"]}
