"""What upstream's samples do not reach."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacks.topology.durations import duration_seconds, format_seconds
from tests.stacks.topology.fakes import manifests_of, plan
from tests.stacks.topology.fleet import HOSTED, Files, add, with_every_setting, with_v1beta1_cluster, wrapped

WEB = "machineDeployments/web"


def patched(files, **value):
    return manifests_of(plan(files.patch("ExampleClusterTemplate", add("result", **value))))["infrastructure"]["spec"]


def test_the_topology_overrides_the_class_setting_by_setting():
    files = with_every_setting(Files())
    files.deployments[0].update(
        failureDomain="b",
        minReadySeconds=0,
        taints=[],
        deletion={"nodeDrainTimeoutSeconds": 1},
        rollout={"strategy": {"type": "OnDelete"}},
    )
    objects = manifests_of(plan(files))
    spec = objects[WEB]["spec"]
    machine = spec["template"]["spec"]

    assert (machine["failureDomain"], machine["minReadySeconds"], machine.get("taints")) == ("b", 0, None)
    assert list(machine["deletion"].values()) == [1, 0, 3600]
    assert spec["rollout"] == {"strategy": {"type": "OnDelete"}}
    assert (spec["deletion"], spec["remediation"]) == ({"order": "Oldest"}, {"maxInFlight": 2})
    assert objects[f"{WEB}/healthCheck"]["spec"]["checks"]["nodeStartupTimeoutSeconds"] == 0
    assert objects["cluster"]["spec"]["availabilityGates"] == [{"conditionType": "AddonsReady"}]


def test_a_v1beta1_cluster_gets_v1beta1_fields():
    files = with_v1beta1_cluster(with_every_setting(Files()))
    files.deployments[1].update(strategy={"rollingUpdate": {"deletePolicy": "Newest"}}, nodeDrainTimeout="1.5h")
    objects = manifests_of(plan(files))

    assert objects[WEB]["spec"]["strategy"] == {
        "type": "RollingUpdate",
        "rollingUpdate": {"maxSurge": "25%", "deletePolicy": "Oldest"},
        "remediation": {"maxInFlight": 2},
    }
    batch = objects["machineDeployments/batch"]["spec"]
    assert batch["strategy"] == {"rollingUpdate": {"deletePolicy": "Newest"}}
    assert batch["template"]["spec"]["nodeDrainTimeout"] == "1h30m0s"
    assert objects["controlPlane"]["spec"]["machineTemplate"]["nodeDrainTimeout"] == "1m30s"
    assert objects["controlPlane/healthCheck"]["spec"]["remediationTemplate"]["namespace"] == "fleet"


def test_a_patch_cannot_change_what_the_topology_sets():
    operations = (add("version", value="v1.0.0"), add("machineTemplate", value={"spec": {"extra": 1}}))
    spec = manifests_of(plan(Files().patch("KubeadmControlPlaneTemplate", *operations)))["controlPlane"]["spec"]
    assert spec["version"] == "v1.33.1"
    assert spec["machineTemplate"]["spec"].keys() == {"extra", "infrastructureRef"}


@pytest.mark.parametrize(
    ("condition", "applies"), [("{{ eq .region `north` }}", True), ("yes", True), ('"true"', False)]
)
def test_only_true_enables_a_patch(condition, applies):
    files = Files().patch("ExampleClusterTemplate", add("result", value=1), enabledIf=condition)
    assert ("result" in manifests_of(plan(files))["infrastructure"]["spec"]) is applies


def test_a_variable_path_may_index_a_list():
    assert patched(Files(), variable="builtin.cluster.network.pods[0]")["result"] == "10.244.0.0/16"


@pytest.mark.parametrize(
    ("pods", "services", "family"),
    [
        ([], [], "IPv4"),
        (["fd00::/48"], [], "IPv6"),
        (["10.0.0.0/8", "fd00::/48"], ["10.1.0.0/16"], "DualStack"),
        (["10.0.0.0/8"], ["fd00::/108"], "Invalid"),
    ],
)
def test_ip_family(pods, services, family):
    files = Files(path=HOSTED)
    files.cluster["spec"]["clusterNetwork"] = {"pods": {"cidrBlocks": pods}, "services": {"cidrBlocks": services}}
    assert patched(files, variable="builtin.cluster.network.ipFamily")["result"] == family


def test_a_v1beta1_class_gets_the_later_builtins_that_it_names():
    assert patched(Files(path=HOSTED), variable="builtin.cluster.topology.classNamespace")["result"] == "fleet"


def test_an_empty_endpoint_is_left_to_the_provider():
    files = Files()
    files.template("ExampleClusterTemplate")["controlPlaneEndpoint"] = {"host": "", "port": 6443}
    assert manifests_of(plan(files))["infrastructure"]["spec"]["controlPlaneEndpoint"] == {"port": 6443}


def test_empty_lists_are_left_out_of_kubeadm_objects_but_for_a_nodes_taints():
    joining = {"nodeRegistration": {"taints": [], "kubeletExtraArgs": []}}
    files = Files().patch("KubeadmConfigTemplate", add("files", value=[]), add("joinConfiguration", value=joining))
    spec = manifests_of(plan(files))[f"{WEB}/bootstrap"]["spec"]["template"]["spec"]
    assert spec == {"preKubeadmCommands": ["swapoff -a"], "joinConfiguration": {"nodeRegistration": {"taints": []}}}


def test_long_names_are_cut_and_stay_apart():
    files = Files()
    files.cluster["metadata"]["name"] = "a" * 63
    files.cluster_class["controlPlane"]["naming"] = {"template": "{{ .cluster.name }}-control-plane"}
    objects = [body for slot, body in manifests_of(plan(files)).items() if not slot.endswith("healthCheck")]
    names = [body["metadata"]["name"] for body in objects]
    assert {len(name) for name in names} == {63}
    assert len(set(names)) == len(names)


def test_both_forms_are_one_stack_with_the_same_arguments():
    files = Files()
    for body in files[1:]:
        body["metadata"]["namespace"] = "classes"
    files.topology["classRef"]["namespace"] = "classes"
    files.cluster["metadata"].update(labels={"team": "a"}, annotations={"note": "b", "stackwright.dev/approve": "c"})

    plain, from_wrapper = plan(files), plan(*wrapped(files))

    assert (plain.context.stack, plain.decision.args) == (from_wrapper.context.stack, from_wrapper.decision.args)
    assert manifests_of(plain)["cluster"]["metadata"]["annotations"] == {"note": "b"}


@given(st.integers(0, 2**31 - 1))
def test_a_timeout_survives_the_trip_through_gos_notation(seconds):
    assert duration_seconds(format_seconds(seconds)) == seconds
