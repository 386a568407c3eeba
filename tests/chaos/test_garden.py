"""The kill matrix on a Garden, and a kill in every phase of a rotation. A cluster holds one, so trials take turns."""

import functools
from contextlib import closing

import pytest

from stacks.garden.system import GardenSystem
from tests.chaos.cluster_proxy import ClusterProxy
from tests.chaos.matrix import Matrix, Meanwhile, Subject
from tests.stacks.garden.landscape import PATIENCE, SECRETS, Landscape, logged
from tests.stacks.garden.manifests import OPERATION, garden

pytestmark = [pytest.mark.extended, pytest.mark.private_sandbox, pytest.mark.timeout(7200)]

COMPONENT = "stackwright.dev/garden-component"
KINDS = (
    "/apis/apps/v1/deployments",
    "/api/v1/configmaps",
    "/api/v1/secrets",
    "/api/v1/services",
    "/api/v1/serviceaccounts",
    "/apis/policy/v1/poddisruptionbudgets",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
)


@pytest.fixture
def landscape(crds, kube, stackwright, tmp_path):
    crds.install(GardenSystem().crds())
    return Landscape(kube, stackwright, tmp_path)


class OneGarden(Subject):
    """Each revision gives the scheduler another configuration, and so another ConfigMap."""

    def __init__(self, landscape, proxy):
        self._landscape, self._kube, self._proxy = landscape, landscape.kube, proxy

    def apply(self, revision):
        self._kube.apply(garden(gardener={"gardenerScheduler": {"logLevel": ("info", "debug", "error")[revision]}}))

    def delete(self):
        self._kube.delete(self._landscape.path)

    def is_ready(self):
        return self._landscape.has_succeeded()

    def is_gone(self):
        return self._kube.get(self._landscape.path) is None

    def contents(self):
        listings = {kind: f"{kind}?labelSelector={COMPONENT}" for kind in KINDS}
        listings["keys"] = f"{SECRETS}?labelSelector=managed-by=secrets-manager"
        return {
            kind: sorted(each["metadata"]["name"] for each in self._kube.items(path)) for kind, path in listings.items()
        }

    def count_writes(self):
        return self._proxy.count_writes("/")

    def trap(self, nth, effect):
        return self._proxy.trap("/", nth, effect)


@pytest.fixture
def matrix(sandbox, landscape, controller, tmp_path):
    with closing(ClusterProxy(sandbox, tmp_path)) as proxy:
        yield Matrix(controller("garden", KUBECONFIG=proxy.kubeconfig), lambda: OneGarden(landscape, proxy))


@pytest.mark.parametrize("strike", range(3))
def test_a_strike_in_a_create_an_update_and_a_delete(matrix, strike):
    assert matrix.check([matrix.sample(seed=8)[strike]], wrap=True) == 3


def test_what_an_edit_drops_while_state_is_lost_is_not_left_behind(matrix):
    assert matrix.check(matrix.sample(seed=8)[1:2], Meanwhile.LOSE_STATE_AND_EDIT, ["update"], wrap=True) == 1


def test_a_kill_in_every_phase_of_a_rotation_loses_no_key_and_makes_no_second_one(kube, landscape, controller):
    running = controller("garden", STACKWRIGHT_LOG_LEVEL="debug")
    until = functools.partial(running.eventually, seconds=PATIENCE)
    kube.apply(garden())
    until(landscape.has_succeeded)
    with closing(landscape.client(landscape.kubeconfig())) as virtual:
        for number in range(100):
            secret = {"metadata": {"name": f"kept-{number}"}, "stringData": {"a": "b"}}
            virtual.request("POST", "/api/v1/namespaces/default/secrets", secret)

    def lines():
        return logged(running, "effect", "step started")

    def rotate(operation, phase, *moments):
        seen = len(lines())
        landscape.annotate(OPERATION, operation)
        for moment in moments:
            until(lambda seen=seen, moment=moment: any(moment in line for line in lines()[seen:]), every=0.1)
            running.kill()
            seen = len(lines())
            running.start()
        until(lambda: landscape.has_succeeded() and landscape.phases() == [phase] * 3)

    def versions():
        return {len(landscape.keys(purpose)) for purpose in landscape.record()["keys"]}

    (old_key,) = landscape.encryption_keys()
    rollout = "updating Deployment kube-apiserver/"
    rotate(
        "rotate-credentials-start",
        "Prepared",
        "Generate Secret garden/ca-etcd-",
        rollout,
        "knows the new",
        "Rewrite all",
    )
    new_key, kept_key = landscape.encryption_keys()
    assert (kept_key, versions()) == (old_key, {2})
    assert set(landscape.stored_with("secrets").values()) == {new_key}

    rotate("rotate-credentials-complete", "Completed", rollout, "Remove the rewrite label")
    assert (landscape.encryption_keys(), versions()) == ([new_key], {1})
    with closing(landscape.client(landscape.kubeconfig())) as virtual:
        assert [each["data"] for each in virtual.items("/api/v1/namespaces/default/secrets")] == [{"a": "Yg=="}] * 100
