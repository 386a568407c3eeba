"""Several passes against an API server in memory."""

import pytest

from stacks.errors import InputError, StackwrightError
from stacks.kubernetes.cluster import ClusterError
from stacks.system import Door, Mode
from tests.stacks.topology.fakes import UID, MemoryCluster, finish_control_plane, manifests_of, plan, run_pass, running
from tests.stacks.topology.fleet import HOSTED, Files, add

pytestmark = pytest.mark.slow

WEB = "machineDeployments/web"


def rotated(done):
    return {str(slot) for slot in done.observed.rotated}


def test_only_a_change_of_spec_rotates_a_template():
    files = Files()
    cluster = running(files)
    template = files.of_kind("KubeadmConfigTemplate")
    template["metadata"].update(name="renamed", labels={"new": "label"})
    files.cluster_class["workers"]["machineDeployments"][0]["bootstrap"]["templateRef"]["name"] = "renamed"
    assert not rotated(run_pass(files, cluster=cluster))

    del template["spec"]["template"]["spec"]["preKubeadmCommands"]
    assert rotated(plan(files, cluster=cluster)) == {f"{WEB}/bootstrap", "machineDeployments/batch/bootstrap"}
    assert manifests_of(plan(files, cluster=cluster)) == manifests_of(run_pass(files, cluster=cluster))
    assert run_pass(files, cluster=cluster).decision.pending == []
    assert len(cluster.of_kind("KubeadmConfigTemplate")) == 2


def test_a_template_that_reads_anothers_name_rotates_in_the_same_pass():
    name = "builtin.machineDeployment.infrastructureRef.name"
    files = Files().patch("KubeadmConfigTemplate", add("secret", variable=name))
    cluster = running(files)
    files.deployments[0]["variables"] = {"overrides": [{"name": "machine", "value": {"size": "small"}}]}

    done = run_pass(files, cluster=cluster)

    objects = manifests_of(done)
    assert rotated(done) == {f"{WEB}/bootstrap", f"{WEB}/infrastructure"}
    secret = objects[f"{WEB}/bootstrap"]["spec"]["template"]["spec"]["secret"]
    assert secret == objects[f"{WEB}/infrastructure"]["metadata"]["name"]
    assert not rotated(plan(files, cluster=cluster))


@pytest.mark.parametrize(("status", "warnings"), [(422, 0), (403, 3)])
def test_a_refused_dry_run_still_finds_the_change(monkeypatch, status, warnings):
    def refuse(*_, **__):
        raise ClusterError("refused", status=status)

    files = Files()
    cluster = running(files)
    monkeypatch.setattr(cluster, "apply", refuse)
    files.template("ExampleMachineTemplate")["network"] = "public"
    done = plan(files, cluster=cluster, mode=Mode.PREVIEW)
    assert (len(rotated(done)), len(done.context.warnings)) == (3, warnings)


def test_a_deferred_worker_gets_no_write_and_the_pass_settles():
    files = Files()
    cluster = running(files)
    before = manifests_of(plan(files, cluster=cluster))
    files.topology["version"] = "v1.34.0"
    files.deployments[0].update(replicas=9, metadata={"annotations": {"topology.cluster.x-k8s.io/defer-upgrade": ""}})
    files.cluster_class["workers"]["machineDeployments"][0]["healthCheck"]["checks"]["nodeStartupTimeoutSeconds"] = 60
    for _ in range(3):
        done = run_pass(files, cluster=cluster)
        finish_control_plane(cluster)

    objects = manifests_of(done)
    held = {str(member.slot) for member in done.decision.args.objects if member.held}
    assert held == {WEB, f"{WEB}/bootstrap", f"{WEB}/infrastructure"}
    assert all(objects[slot] == before[slot] for slot in held)
    assert objects[f"{WEB}/healthCheck"]["spec"]["checks"]["nodeStartupTimeoutSeconds"] == 60
    assert objects["machineDeployments/batch"]["spec"]["template"]["spec"]["version"] == "v1.34.0"
    assert not done.decision.pending
    assert done.decision.notes == ["Kept from v1.34.0 by an annotation: MachineDeployment web"]


@pytest.mark.parametrize(("version", "refusal"), [("v1.33.0", "cannot go down"), ("v1.35.0", "cannot skip a minor")])
def test_an_unsafe_version_needs_upstreams_annotation(version, refusal):
    files = Files()
    cluster = running(files)
    files.topology["version"] = version
    with pytest.raises(InputError, match=refusal):
        plan(files, cluster=cluster)

    files.cluster["metadata"]["annotations"] = {"unsafe.topology.cluster.x-k8s.io/disable-update-version-check": ""}
    assert manifests_of(plan(files, cluster=cluster))["controlPlane"]["spec"]["version"] == version


def test_a_class_with_versions_upgrades_in_steps():
    files = Files()
    files.cluster_class["kubernetesVersions"] = ["v1.33.1", "v1.34.0", "v1.34.2", "v1.35.0"]
    cluster = running(files)
    files.topology["version"] = "v1.35.0"
    history = []
    for _ in range(4):
        objects = manifests_of(run_pass(files, cluster=cluster))
        history.append(
            (objects["controlPlane"]["spec"]["version"], objects[WEB]["spec"]["template"]["spec"]["version"])
        )
        finish_control_plane(cluster)
    assert history == [("v1.34.2", "v1.33.1"), ("v1.35.0", "v1.33.1"), ("v1.35.0", "v1.35.0"), ("v1.35.0", "v1.35.0")]


def test_a_transition_rule_sees_the_last_accepted_value():
    files = Files()
    cluster = running(files)
    files.topology["variables"][0]["value"] = "south"
    with pytest.raises(InputError, match="a cluster cannot move to another region"):
        plan(files, cluster=cluster)


def test_a_patch_that_reads_the_uid_gets_it_in_the_first_pass():
    files = Files().patch("KubeadmConfigTemplate", add("owner", variable="builtin.cluster.uid"))
    done = run_pass(files, cluster=MemoryCluster())
    assert manifests_of(done)[f"{WEB}/bootstrap"]["spec"]["template"]["spec"]["owner"] == UID


def test_pausing():
    files = Files()
    cluster = running(files)
    files.cluster["spec"]["paused"] = True
    del files.deployments[1]
    members = run_pass(files, cluster=cluster).decision.args.objects
    assert (len(members), [str(member.slot) for member in members if not member.held]) == (12, ["cluster"])

    del files.cluster["spec"]["paused"]
    assert len(run_pass(files, cluster=cluster).decision.args.objects) == 8

    cluster.of_kind("Cluster")[0]["spec"]["paused"] = True
    assert plan(files, cluster=cluster).decision.args is None


def test_the_control_plane_cannot_become_another_kind():
    files = Files()
    cluster = running(files)
    files.of_kind("KubeadmControlPlaneTemplate")["kind"] = "OtherTemplate"
    files.cluster_class["controlPlane"]["templateRef"]["kind"] = "OtherTemplate"
    with pytest.raises(InputError, match=r"is a KubeadmControlPlane\.\S+, and cannot become a Other\."):
        plan(files, cluster=cluster)


def test_a_control_plane_that_has_run_is_not_made_again():
    cluster = running(Files())
    cluster.delete(cluster.list("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane")[0])
    assert plan(Files(), cluster=cluster).decision.drifted

    cluster.of_kind("Cluster")[0]["status"] = {"initialization": {"controlPlaneInitialized": True}}
    with pytest.raises(StackwrightError, match="is gone"):
        plan(Files(), cluster=cluster)


@pytest.mark.parametrize(("kind", "name"), [("Cluster", "lab"), ("MachinePool", "lab-pool-jobs")])
def test_an_object_of_someone_else_is_not_taken_over(kind, name):
    stranger = {
        "apiVersion": "cluster.x-k8s.io/v1beta1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "fleet"},
    }
    with pytest.raises(StackwrightError) as raised:
        plan(HOSTED, cluster=MemoryCluster([stranger]))
    assert raised.value.code == "NotOwned"


def test_deleting_needs_no_class_and_lets_go_of_a_cluster_that_was_handed_over():
    files = Files()
    cluster = running(files)
    [effect] = plan(files.cluster, cluster=cluster, deleting=True).decision.effects
    assert effect.describe().startswith("Delete Cluster fleet/shop")

    cluster.of_kind("Cluster")[0]["spec"]["topology"] = files.topology
    decision = plan(files.cluster, cluster=cluster, deleting=True, door=Door.CONTROLLER).decision
    assert (decision.keep_resources, decision.effects) == (True, ())


def test_the_crds_labels_name_the_contract():
    metadata = {
        "name": "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io",
        "labels": {"cluster.x-k8s.io/v1beta1": "v1beta1_v1beta2"},
    }
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata}
    machines = manifests_of(plan(Files(), cluster=MemoryCluster([crd])))["controlPlane"]["spec"]["machineTemplate"]
    assert machines.keys() == {"metadata", "infrastructureRef"}


def test_pools_whose_nodes_cannot_be_read_hold_an_upgrade_but_nothing_else():
    files = Files(path=HOSTED)
    cluster = running(files)
    cluster.of_kind("MachinePool")[0]["status"] = {"nodeRefs": [{"name": "node"}]}
    [warning] = plan(files, cluster=cluster).context.warnings
    assert "no Secret fleet/lab-kubeconfig" in warning.message

    files.topology["version"] = "v1.33.0"
    with pytest.raises(StackwrightError, match="cannot go on with its upgrade"):
        plan(files, cluster=cluster)


@pytest.mark.parametrize(
    ("op", "name", "paths", "meaning"),
    [
        ("update", f"{WEB}/infrastructure", ["spec.template.spec.size"], "machine template changes (spec.template"),
        ("update", f"{WEB}/bootstrap", ["metadata.labels.a"], "No machine rolls."),
        ("update", WEB, ["spec.template.spec.failureDomain"], "web (2) roll, because their failure domain changes."),
        ("update", WEB, ["spec.template.spec.infrastructureRef.apiVersion"], "No machine rolls."),
        ("update", WEB, ["spec.template.metadata.labels.a"], "No machine rolls."),
        ("update", "controlPlane", ["spec.kubeadmConfigSpec.files[0]"], "their kubeadm configuration changes."),
        ("update", "controlPlane", ["spec.serverConfig"], "provider decides whether its machines roll"),
        ("delete", "machinePools/gone", [], "The machines of MachinePool gone are drained and deleted."),
    ],
)
def test_steps_are_explained(system, op, name, paths, meaning):
    assert meaning in system.explain(plan(Files()).decision.args, op, "", name, paths)
