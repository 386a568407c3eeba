"""Clusters on the real engine and API server, with the test playing Cluster API's other controllers."""

from datetime import timedelta

import pytest

from automation.driver.results import Outcome
from stacks.errors import StackwrightError
from stacks.system import Door, utc_now
from tests.stacks.topology.fleet import HOSTED, Files
from tests.support.waiting import eventually

HOOKS = (
    "BeforeClusterCreate",
    "AfterControlPlaneInitialized",
    "BeforeClusterUpgrade",
    "BeforeControlPlaneUpgrade",
    "AfterControlPlaneUpgrade",
    "BeforeWorkersUpgrade",
    "AfterWorkersUpgrade",
    "AfterClusterUpgrade",
    "BeforeClusterDelete",
)


class Operator:
    """Makes passes as a controller does: with the last fingerprint, and each a minute after the last."""

    def __init__(self, passes, system, *sources):
        self._passes, self._arguments = passes, (system, *sources)
        self._fingerprint = None
        self._now = utc_now()

    def up(self, **options):
        result = self._passes.up_once(*self._arguments, fingerprint=self._fingerprint, clock=self._later(), **options)
        self._fingerprint = result.fingerprint or self._fingerprint
        return result

    def destroy(self):
        return self._passes.destroy_once(*self._arguments, clock=self._later())

    def _later(self):
        now = self._now = self._now + timedelta(minutes=1)
        return lambda: now


def steps(result):
    return {step.name: step.op for step in result.steps}


def test_cluster_is_created_scaled_upgraded_rotated_and_deleted(passes, system, providers, namespace, extension):
    files = Files(namespace)
    extension.replies = {hook: {} for hook in HOOKS}
    operator = Operator(passes, system, files, extension.config())

    created = operator.up()
    order = [step.name for step in created.steps]
    assert len(order) == 12
    assert set(steps(created).values()) == {"create"}
    for earlier, later in [("cluster", "infrastructure"), ("infrastructure", "controlPlane")]:
        assert order.index(earlier) < order.index(later) < order.index("machineDeployments/web")
    live = providers.one("Cluster")
    assert "topology" not in live.get("spec")
    assert live.get("spec", "controlPlaneRef", "name") == providers.one("KubeadmControlPlane").name
    owners = {t.get("metadata", "ownerReferences", 0, "uid") for t in providers.all("ExampleMachineTemplate")}
    assert owners == {live.get("metadata", "uid")}
    assert not created.settled

    providers.finish_all()
    before = providers.resource_versions()
    assert operator.up().settled
    idle = operator.up(refresh=True)
    assert (list(idle.steps), list(idle.effects), providers.resource_versions()) == ([], [], before)

    files.deployments[0]["replicas"] = 5
    [scaled] = operator.up().steps
    assert scaled.meaning == "The machines of MachineDeployment web are scaled to 5, and none rolls."

    # A new version and an edited template come together, and a hook keeps both from the machines.
    extension.replies["BeforeClusterUpgrade"] = {"retryAfterSeconds": 30, "message": "backup is running"}
    files.topology["version"] = "v1.34.0"
    files.template("ExampleMachineTemplate")["network"] = "public"
    generations = {name: providers.deployment(name).get("metadata", "generation") for name in ("web", "batch")}
    before = providers.resource_versions()
    blocked = operator.up()
    assert "The hook BeforeClusterUpgrade blocks: backup is running" in blocked.plan.decision.pending
    assert steps(blocked) == {"cluster": "update"}
    assert [ref for ref, version in providers.resource_versions().items() if before[ref] != version] == [str(live.ref)]
    request = extension.last("BeforeClusterUpgrade")
    assert (request["fromKubernetesVersion"], request["toKubernetesVersion"]) == ("v1.33.1", "v1.34.0")
    assert request["cluster"]["spec"]["topology"]["version"] == "v1.34.0"

    extension.replies["BeforeClusterUpgrade"] = {}
    first_template = providers.one("KubeadmControlPlane").get("spec", "machineTemplate", "spec", "infrastructureRef")
    started = operator.up()
    assert steps(started) == {"cluster": "update", "controlPlane/infrastructure": "replace", "controlPlane": "update"}
    assert started.steps[-1].meaning == (
        "The machines of the control plane (3) roll, "
        "because the Kubernetes version changes and they get a new machine template."
    )
    assert not operator.up().steps
    assert first_template["name"] not in {template.name for template in providers.all("ExampleMachineTemplate")}

    providers.finish_control_plane()
    web_template = providers.machine_spec("web")["infrastructureRef"]["name"]
    web = operator.up()
    assert steps(web) == {"machineDeployments/web/infrastructure": "replace", "machineDeployments/web": "update"}
    waiting = operator.up()
    assert not waiting.steps
    assert "Waiting for v1.34.0: MachineDeployment batch" in waiting.plan.decision.pending
    assert web_template in {template.name for template in providers.all("ExampleMachineTemplate")}

    providers.finish_rollout("web")
    assert "machineDeployments/batch" in steps(operator.up())
    assert web_template not in {template.name for template in providers.all("ExampleMachineTemplate")}
    providers.finish_rollout("batch")
    finished = operator.up()
    assert (finished.settled, steps(finished)) == (True, {"cluster": "update"})
    for name, generation in generations.items():
        assert providers.deployment(name).get("metadata", "generation") == generation + 1
    specs = [template.get("spec", "template", "spec") for template in providers.all("ExampleMachineTemplate")]
    assert sorted((spec["image"], spec["network"]) for spec in specs) == [
        ("node-1.34.0", "public"),
        ("node-1.34.0", "public"),
        ("node-base", "public"),
    ]

    # Cluster API takes the workers, the control plane and the infrastructure down while the Cluster lingers.
    providers.set_finalizers(live, "cluster.cluster.x-k8s.io")
    extension.replies["BeforeClusterDelete"] = {"retryAfterSeconds": 30}
    assert not operator.destroy().settled
    assert not providers.one("Cluster").get("metadata", "deletionTimestamp")
    extension.replies["BeforeClusterDelete"] = {}
    before = providers.resource_versions()
    assert not operator.destroy().settled
    assert providers.one("Cluster").get("metadata", "deletionTimestamp")
    assert providers.resource_versions().keys() == before.keys()

    providers.set_finalizers(live)
    destroyed = operator.destroy()
    order = [step.name for step in destroyed.steps]
    assert destroyed.outcome is Outcome.DESTROYED
    assert order.index("machineDeployments/web") < order.index("controlPlane") < order.index("infrastructure")
    eventually(lambda: not providers.resource_versions())
    assert not providers._cluster.list("v1", "Secret", namespace)
    assert extension.called == list(HOOKS)


def test_removing_a_worker_needs_approval_even_after_state_is_lost(passes, system, providers, namespace):
    files = Files(namespace)
    first = passes.up(system, files)
    providers.finish_all()
    batch = providers.deployment("batch")
    passes.driver.forget(first.stack)

    del files.deployments[1]
    held = passes.up_once(system, files)
    assert held.outcome is Outcome.HELD
    assert [(step.op, step.id) for step in held.hold.steps] == [("delete", f"{namespace}/{batch.name}")]

    removed = passes.up(system, files, approvals=frozenset({held.hold.digest}))
    assert {step.op for step in removed.steps} == {"delete"}
    assert providers.one("MachineDeployment").name == providers.one("MachineHealthCheck").name != batch.name
    assert len(providers.all("KubeadmConfigTemplate")) == 2, "a MachineSet still uses the worker's templates"

    for machine_set in providers.all("MachineSet"):
        providers._cluster.delete(machine_set)
    passes.up(system, files, fingerprint=removed.fingerprint)
    assert (
        providers.one("KubeadmConfigTemplate").name == providers.machine_spec("web")["bootstrap"]["configRef"]["name"]
    )


def test_another_environment_neither_adopts_nor_deletes_the_cluster(
    passes, system, providers, namespace, cluster, environment
):
    files = Files(namespace, HOSTED)
    first = passes.up(system, files)
    before = providers.resource_versions()

    for attempt in (passes.preview, passes.up_once, passes.destroy_once):
        with pytest.raises(StackwrightError, match=f"managed in the environment '{environment}', and this is 'other'"):
            attempt(system, files, environment="other")
    assert passes.destroy_once(system, files, environment="other", door=Door.CONTROLLER).outcome is Outcome.DESTROYED
    assert providers.resource_versions() == before

    passes.driver.forget(first.stack)
    [record] = cluster.list("v1", "Secret", namespace)
    cluster.delete(record)
    moved = passes.up(system, files, environment="other")
    assert moved.adopted
    assert {step.op for step in moved.steps} <= {"update"}


def test_moving_to_v1beta2_keeps_every_object(passes, system, providers, namespace):
    files = Files(namespace, HOSTED)
    passes.up(system, files)
    providers.set_status("ExampleControlPlane", version="v1.32.4")
    uids = {kind: providers.one(kind).get("metadata", "uid") for kind in ("Cluster", "MachinePool", "ExampleCluster")}
    assert providers.one("MachinePool").name == "lab-pool-jobs"

    def holder(kind):
        return {"templateRef": {"apiVersion": files.of_kind(kind)["apiVersion"], "kind": kind, "name": "hosted"}}

    for body in files:
        body["apiVersion"] = body["apiVersion"].replace("v1beta1", "v1beta2")
    pool = {"bootstrap": holder("KubeadmConfigTemplate"), "infrastructure": holder("ExampleMachinePoolTemplate")}
    files.of_kind("ClusterClass")["spec"] = {
        "infrastructure": holder("ExampleClusterTemplate"),
        "controlPlane": holder("ExampleControlPlaneTemplate"),
        "workers": {"machinePools": [{"class": "spot", **pool}]},
    }
    files.topology["classRef"] = {"name": files.topology.pop("class")}
    del files.topology["workers"]["machinePools"][0]["nodeDrainTimeout"]

    moved = passes.up(system, files)
    assert moved.outcome is Outcome.APPLIED
    assert {step.op for step in moved.steps} == {"update"}
    assert {kind: providers.one(kind).get("metadata", "uid") for kind in uids} == uids
    assert not passes.preview(system, files).steps


def test_cluster_that_upstream_manages_is_previewed_and_never_written(passes, system, providers, namespace, cluster):
    files = Files(namespace)
    for member in passes.render(system, files).plan.decision.args.objects:
        body = {**member.manifest, "metadata": {**member.manifest["metadata"], "ownerReferences": []}}
        if body["kind"] == "Cluster":
            body["spec"] = {**body["spec"], "topology": files.topology}
        cluster.apply(body, manager="capi-topology")
    providers.finish_all()
    before = providers.resource_versions()
    assert not passes.preview(system, files).steps

    del files.template("ExampleClusterTemplate")["loadBalancer"]
    files.template("KubeadmConfigTemplate")["preKubeadmCommands"].append("modprobe overlay")
    del files.deployments[1]
    preview = passes.preview(system, files)
    planned = {step.name: step for step in preview.steps}
    assert planned["infrastructure"].paths == ["spec.loadBalancer"]
    assert planned["machineDeployments/web/bootstrap"].op == "replace"
    assert planned["machineDeployments/web"].meaning == (
        "The machines of MachineDeployment web (2) roll, because they get a new bootstrap template."
    )
    assert sorted(step.op for step in preview.steps) == ["delete", "delete", "replace", "update", "update"]
    assert not preview.effects

    for write in (passes.up_once, passes.destroy_once):
        with pytest.raises(Exception, match="own topology controller manages it") as refusal:
            write(system, files)
        assert refusal.value.code == "ManagedByClusterAPI"
    assert providers.resource_versions() == before
    assert not passes.driver.stacks()
