"""Each system's life cycle with the chart's ServiceAccount token as the controller's only credential."""

import pytest

from automation.runtime.annotations import RECONCILE_NOW, last_pass
from stacks.registry import SYSTEMS, load_system
from tests.deploy.installation import switched_on
from tests.deploy.networks import ALICLOUD
from tests.support.names import EXAMPLES
from tests.support.passes import documents

pytestmark = [pytest.mark.private_sandbox, pytest.mark.timeout(3600)]

PATIENCE = 1500
TWO_ZONES = [{"name": "cn-beijing-f", "workers": "10.60.0.0/19"}, {"name": "cn-beijing-g", "workers": "10.60.32.0/19"}]
# A change to the first root object of each basic example.
CHANGES = {
    "alicloud": {"providerConfig": {"networks": {"zones": TWO_ZONES}}},
    "azure": {"tags": {"team": "payments"}},
    "garden": {"virtualCluster": {"kubernetes": {"kubeAPIServer": {"eventTTL": "2h"}}}},
    "secret-sync": {"managedSecretReference": {"secretName": "orders-db-new"}},
    "topology": {"cluster": {"spec": {"topology": {"controlPlane": {"replicas": 5}}}}},
}


def example(name, stackwright):
    path = EXAMPLES / name / "basic.yaml"
    return documents(stackwright("wrap", "-f", path).stdout if name == "topology" else path)


def definitions_for(system, objects):
    """Azure has hundreds of CRDs, so only those in use are installed."""
    kinds = {(each.ref.group, each.kind) for each in objects}
    if system.name == "azure":
        return [crd for crd in system.crds() if (crd["spec"]["group"], crd["spec"]["names"]["kind"]) in kinds]
    stand_ins = documents(EXAMPLES / "topology/sandbox/crds.yaml") if system.name == "topology" else []
    return [*system.crds(), *(each.body for each in stand_ins)]


@pytest.mark.parametrize(
    "names",
    [("secret-sync", "topology"), *(pytest.param((name,), marks=pytest.mark.extended) for name in SYSTEMS)],
    ids=" and ".join,
)
def test_create_change_refresh_and_delete(names, installation, sandbox, cluster, stackwright):
    roots, changes = [], []
    for system in map(load_system, names):
        objects = example(system.name, stackwright)
        sandbox.install(definitions_for(system, objects))
        own = [live for live in (cluster.apply(each.body, manager="owner") for each in objects) if system.is_root(live)]
        roots += own
        changes.append((own[0], CHANGES[system.name]))
    installation.install(switched_on(*names), ALICLOUD if "alicloud" in names else {})
    before = sandbox.inventory()
    pod = installation.start_pod()

    def live_roots():
        found = (cluster.get(root.api_version, root.kind, root.name, root.namespace) for root in roots)
        return [root for root in found if root]

    def is_settled(root):
        remembered = last_pass(root)
        wanted = ("settled", root.get("metadata", "generation"), root.annotations.get(RECONCILE_NOW))
        return remembered and (remembered.phase, remembered.generation, remembered.request) == wanted

    def until(check):
        def is_true_or_forbidden():
            return "forbidden" in pod.log().lower() or check()

        pod.eventually(is_true_or_forbidden, seconds=PATIENCE, every=0.5)
        assert "forbidden" not in pod.log().lower()

    until(lambda: all(map(is_settled, live_roots())))
    applied = len(pod.lines("applied"))
    for root, change in changes:
        cluster.patch(root, {"spec": change, "metadata": {"annotations": {RECONCILE_NOW: "once"}}})
    until(lambda: all(map(is_settled, live_roots())) and len(pod.lines("applied")) >= applied + len(changes))
    assert all(line["steps"] for line in pod.lines("applied")[applied : applied + 1])
    assert pod.metric("stackwright_failing_watches") == 0

    for root in reversed(roots):
        cluster.delete(root)
    until(lambda: not live_roots())
    assert len(pod.lines("destroyed")) == len(roots)
    assert [item for item in sandbox.inventory() if item not in before and "ServiceLinkedRole" not in item.type] == []
    assert pod.stop() == 0
