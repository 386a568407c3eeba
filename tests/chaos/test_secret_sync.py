"""The kill matrix on a lease: every write to the cluster, and every write to the simulated Infisical."""

import base64
from contextlib import closing

import pytest

from sandbox.core.faults import Effect
from stacks.secret_sync.system import SecretSyncSystem
from tests.chaos.cluster_proxy import ClusterProxy
from tests.chaos.matrix import WORKERS, Case, Matrix, Meanwhile, Subject
from tests.stacks.secret_sync.manifests import VERSION, consumer, dynamic, source, target
from tests.stacks.secret_sync.organization import Objects, Organization

pytestmark = pytest.mark.timeout(3600)


class LeasedSecret(Subject):
    """Revision 1 changes the source, and revision 2 adds a key. Without a proxy, Infisical's writes count."""

    def __init__(self, sandbox, kube, namespace, proxy):
        self._sandbox, self._kube, self._proxy = sandbox, kube, proxy
        self._infisical = Organization(sandbox)
        self._objects = Objects(kube, namespace)
        self._scope = f"/namespaces/{namespace}/"
        self._app = consumer("db", namespace)
        self._sync = None
        self._revisions = 0
        self._delivered = []
        for revision in range(2):
            self._infisical.set_dynamic_secret(f"db{revision}", data={"of": f"db{revision}", "password": "{random}"})
        kube.apply(self._infisical.login(namespace))
        kube.apply(self._app)

    def apply(self, revision):
        namespace = self._objects.namespace
        template = {"includeAllSecrets": True, "data": {"added": "x"} if revision == 2 else {}}
        owned = target("db", namespace, creationPolicy="Owner", template=template)
        self._sync = dynamic(
            namespace, dynamicSecret=source(secretName=f"db{min(revision, 1)}"), managedSecretReference=owned
        )
        self._kube.apply(self._sync)
        self._revisions += 1

    def delete(self):
        self._note_delivery()
        self._kube.delete(self._kube.path_of(self._sync))

    def is_ready(self):
        condition = self._objects.condition(self._sync, "Reconcile")
        generation = self._objects.live(self._sync)["metadata"]["generation"]
        return condition.get("status") == "True" and condition["observedGeneration"] == generation

    def is_gone(self):
        return self._objects.live(self._sync) is None

    def contents(self):
        values, leases, records = self._note_delivery(), self._infisical.leases(), self._objects.records()
        recorded = "".join(base64.b64decode(record["data"]["record.json"]).decode() for record in records)
        unrecorded = [lease for lease in leases if lease["id"] not in recorded]
        running = self._objects.live(self._app)["spec"]["template"]["metadata"].get("annotations", {})
        return {
            "source": values and (values["of"], sorted(values)),
            "valid": values and values["password"] in [lease["data"]["password"] for lease in leases],
            "restarted": values
            and [*running.values()] == [self._objects.secret("db")["metadata"]["annotations"][VERSION]],
            "needless restarts": max(self._objects.restarts(self._app) - self._revisions, 0),
            "records": len(records),
            # A lost reply leaves a lease whose credential nobody ever had, at most one for each strike.
            "leaked": [lease["id"] for lease in unrecorded if lease["data"]["password"] in self._delivered],
            "too many lost": len(unrecorded) > self._revisions,
        }

    def _note_delivery(self):
        values = self._objects.values("db")
        self._delivered += [values["password"]] if values else []
        return values

    def count_writes(self):
        if self._proxy:
            return self._proxy.count_writes(self._scope)
        return len(self._sandbox.writes("infisical", self._infisical.account))

    def trap(self, nth, effect):
        if self._proxy:
            return self._proxy.trap(self._scope, nth, effect)
        return self._sandbox.at_write("infisical", self._infisical.account, nth, effect)


@pytest.fixture
def matrix(request, sandbox, kube, crds, namespaces, controller, tmp_path):
    crds.install(SecretSyncSystem().crds())

    def is_counted(_method, path, _agent):
        return "/secrets" in path.partition("/namespaces/")[2] or "/deployments/" in path

    with closing(ClusterProxy(sandbox, tmp_path, is_counted)) as proxy:
        running = controller("secret-sync", KUBECONFIG=proxy.kubeconfig, **WORKERS)
        struck = proxy if request.param == "cluster" else None
        yield Matrix(running, lambda: LeasedSecret(sandbox, kube, namespaces.new(), struck))


@pytest.mark.parametrize("matrix", ["cluster"], indirect=True)
def test_a_kill_between_the_lease_and_its_target_leaks_nothing(matrix):
    assert matrix.check([Case(4, Effect.BLOCK_BEFORE), Case(3, Effect.BLOCK_AFTER)], wrap=True) == 6


@pytest.mark.extended
@pytest.mark.parametrize("matrix", ["cluster", "infisical"], indirect=True)
def test_every_write_survives_every_strike(matrix):
    trials = matrix.check(matrix.every_case())

    assert trials == 3 * sum(matrix.writes.values())
    print(f"Secret sync: {trials} of {trials} trials correct; writes {matrix.writes}")


@pytest.mark.extended
@pytest.mark.parametrize("matrix", ["cluster"], indirect=True)
@pytest.mark.parametrize(
    ("meanwhile", "phase"),
    [(Meanwhile.DELETE, "create"), (Meanwhile.LOSE_STATE_AND_EDIT, "update"), (Meanwhile.LOSE_STATE, "delete")],
)
def test_every_unanswered_write_survives_what_happens_meanwhile(matrix, meanwhile, phase):
    cases = [Case(nth, Effect.BLOCK_AFTER) for nth in range(1, matrix.writes[phase] + 1)]

    assert matrix.check(cases, meanwhile, [phase]) == len(cases)
