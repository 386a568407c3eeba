"""The effects whose outcome depends on how a real API server behaves."""

import pytest

from stacks.errors import StackwrightError
from stacks.garden import effects, virtual_work
from stacks.garden.observation import Observed
from stacks.garden.system import GardenSystem
from stacks.kubernetes.cluster import ClusterError
from stacks.system import Mode, Plan
from tests.stacks.garden.manifests import OPERATION, garden
from tests.support.passes import make_context


def perform(cluster, effect, **observed):
    system = GardenSystem()
    context = make_context(system, garden(), mode=Mode.APPLY, cluster=cluster)
    system.perform(Plan(context=context, spec=None, observed=Observed(stack="s", **observed), decision=None), effect)


def test_a_claimed_deployment_loses_what_only_its_previous_manager_declared(cluster, kube, namespace):
    def deployment(*volumes):
        pod = {"containers": [{"name": "a", "image": "a"}], "volumes": [{"name": name} for name in volumes]}
        spec = {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": pod}}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "a", "namespace": namespace},
            "spec": spec,
        }

    path = f"/apis/apps/v1/namespaces/{namespace}/deployments?fieldManager=gardener-operator"
    kube.request("POST", path, deployment("theirs", "shared"))
    perform(cluster, effects.ClaimFields(cluster.get("apps/v1", "Deployment", "a", namespace)))
    volumes = cluster.apply(deployment("shared")).get("spec", "template", "spec", "volumes")
    assert [volume["name"] for volume in volumes] == ["shared"]


def test_an_operation_that_replaced_the_one_observed_is_not_removed(cluster, namespace):
    metadata = {"name": "a", "namespace": namespace, "annotations": {OPERATION: "rotate-ca-start"}}
    live = cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    for operation, left in (("reconcile", live.annotations), ("rotate-ca-start", {})):
        perform(cluster, effects.RemoveOperation(operation), live=live)
        assert cluster.get("v1", "ConfigMap", "a", namespace).annotations == left


def test_a_rewrite_reaches_every_page_and_passes_over_a_kind_that_is_not_installed(cluster, namespace, monkeypatch):
    monkeypatch.setattr(virtual_work, "_PAGE_SIZE", "2")
    for number in range(5):
        cluster.create(
            {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": f"n{number}", "namespace": namespace}}
        )
    for key_name in ("key", None):
        virtual_work.relabel(cluster, "limitranges", key_name)
        labels = [each.labels.get(effects.REWRITE_LABEL) for each in cluster.list("v1", "LimitRange", namespace)]
        assert labels == [key_name] * 5
    virtual_work.relabel(cluster, "widgets.absent.example", "key")
    with pytest.raises(ClusterError):
        virtual_work.relabel(cluster, "shootstates.core.gardener.cloud", "key")
    with pytest.raises(StackwrightError, match=r"Cannot rewrite limitranges \S+/n0"):
        virtual_work.relabel(cluster, "limitranges", "not a label value")
