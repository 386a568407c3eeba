"""The kill matrix on a Cluster API cluster: every write of the provider, the record, and the Cluster's deletion."""

import json
import re
from contextlib import closing

import pytest

from sandbox.core.faults import Effect
from stacks.topology.system import TopologySystem
from tests.chaos.cluster_proxy import ClusterProxy
from tests.chaos.matrix import WORKERS, Case, Matrix, Meanwhile, Subject
from tests.stacks.topology.fleet import KINDS, STAND_IN_CRDS, Files, Providers, wrapped

pytestmark = pytest.mark.timeout(3600)


class WrappedCluster(Subject):
    """Each revision scales the worker, and rotates its machine template."""

    def __init__(self, cluster, namespace, proxy):
        self._cluster, self._namespace, self._proxy = cluster, namespace, proxy
        self._providers = Providers(cluster, namespace)
        self._scope = f"/namespaces/{namespace}/"

    def apply(self, revision):
        files = Files(self._namespace)
        del files.deployments[1]
        files.deployments[0]["replicas"] = 1 + revision
        files.topology["variables"].append({"name": "machine", "value": {"diskGiB": 40 + revision}})
        for manifest in wrapped(files):
            self._cluster.apply(manifest, manager="test")

    def delete(self):
        self._cluster.delete(self._wrapper())

    def is_ready(self):
        wrapper = self._wrapper()
        is_current = wrapper.get("status", "observedGeneration") == wrapper.get("metadata", "generation")
        is_true = wrapper.get("status", "conditions", 0, "status") == "True"
        return is_current and is_true and not wrapper.get("status", "pending")

    def is_gone(self):
        return self._wrapper() is None

    def contents(self):
        """Generated names differ between subjects, so a reference is replaced by the spec that it leads to."""
        objects = [found for kind in KINDS for found in self._providers.all(kind)]
        specs = {found.name: found.get("spec") for found in objects if found.kind != "MachineHealthCheck"}

        def resolved(spec):
            return re.sub(r'"(shop-[-\w]+)"', lambda name: resolved(specs.get(name[1])), json.dumps(spec))

        records = self._cluster.list("v1", "Secret", self._namespace)
        return sorted((found.kind, resolved(found.get("spec"))) for found in objects), len(records)

    def count_writes(self):
        return self._proxy.count_writes(self._scope)

    def trap(self, nth, effect):
        return self._proxy.trap(self._scope, nth, effect)

    def _wrapper(self):
        return self._cluster.get("stackwright.dev/v1alpha1", "ClusterTopology", "shop", self._namespace)


@pytest.fixture
def matrix(sandbox, cluster, crds, namespaces, controller, tmp_path):
    crds.install(STAND_IN_CRDS, TopologySystem().crds())

    def is_counted(_method, path, agent):
        # Not our own deletion of templates, which races with the garbage collector and so has no fixed count.
        return agent.startswith("pulumi") or "/secrets" in path or "/clusters/" in path

    with closing(ClusterProxy(sandbox, tmp_path, is_counted)) as proxy:
        running = controller("topology", KUBECONFIG=proxy.kubeconfig, **WORKERS)
        yield Matrix(running, lambda: WrappedCluster(cluster, namespaces.new(), proxy))


def test_a_kill_in_a_create_a_rotation_and_a_delete_loses_nothing(matrix):
    assert matrix.check([Case(7, Effect.BLOCK_AFTER)], wrap=True) == 3


@pytest.mark.extended
def test_every_write_survives_every_strike(matrix):
    trials = matrix.check(matrix.every_case())

    assert trials == 3 * sum(matrix.writes.values())
    print(f"Topology: {trials} of {trials} trials correct; writes {matrix.writes}")


@pytest.mark.extended
@pytest.mark.parametrize(
    ("meanwhile", "phase"),
    [
        (Meanwhile.LOSE_STATE_AND_DELETE, "create"),
        (Meanwhile.EDIT, "update"),
        (Meanwhile.LOSE_STATE_AND_EDIT, "update"),
    ],
)
def test_every_unanswered_write_survives_what_happens_meanwhile(matrix, meanwhile, phase):
    cases = [Case(nth, Effect.BLOCK_AFTER) for nth in range(1, matrix.writes[phase] + 1)]

    assert matrix.check(cases, meanwhile, [phase]) == len(cases)
