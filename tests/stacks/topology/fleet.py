"""The example's manifests as data that a test edits, and a stand-in for the providers' controllers."""

import json
import re
from copy import deepcopy
from functools import cache

from stacks.manifests.document import Document
from stacks.manifests.reader import read_documents
from stacks.topology.wrapping import wrap_cluster
from tests.stacks.topology.fakes import plan
from tests.support.names import EXAMPLES

BASIC = EXAMPLES / "topology" / "basic.yaml"
HOSTED = EXAMPLES / "topology" / "hosted-v1beta1.yaml"
STAND_IN_CRDS = EXAMPLES / "topology" / "sandbox" / "crds.yaml"

CORE = "cluster.x-k8s.io/v1beta2"
GROUPS = {"KubeadmControlPlane": "controlplane.", "ExampleControlPlane": "controlplane."}
GROUPS |= dict.fromkeys(("KubeadmConfigTemplate", "KubeadmConfig"), "bootstrap.")
GROUPS |= dict.fromkeys(("ExampleCluster", "ExampleMachineTemplate", "ExampleMachinePool"), "infrastructure.")
KINDS = ("Cluster", "MachineDeployment", "MachinePool", "MachineHealthCheck", *GROUPS)
DEPLOYMENT_NAME = "topology.cluster.x-k8s.io/deployment-name"


@cache
def _read(path):
    return [document.body for document in read_documents([path]) if document.kind != "Namespace"]


class Files(list):
    """A list of manifests, so a source for `passes`."""

    def __init__(self, namespace="fleet", path=BASIC):
        super().__init__(deepcopy(_read(path)))
        for body in self:
            body["metadata"]["namespace"] = namespace

    def of_kind(self, kind):
        return next(body for body in self if body["kind"] == kind)

    @property
    def cluster(self):
        return self.of_kind("Cluster")

    @property
    def topology(self):
        return self.cluster["spec"]["topology"]

    @property
    def deployments(self):
        return self.topology["workers"]["machineDeployments"]

    @property
    def cluster_class(self):
        return self.of_kind("ClusterClass")["spec"]

    def template(self, kind):
        return self.of_kind(kind)["spec"]["template"]["spec"]

    def patch(self, kind, *operations, **fields):
        """Adds a patch for every template of a kind."""
        resources = {"controlPlane": True, "infrastructureCluster": True, "machineDeploymentClass": {"names": ["*"]}}
        selector = {"apiVersion": self.of_kind(kind)["apiVersion"], "kind": kind, "matchResources": resources}
        definition = {"selector": selector, "jsonPatches": list(operations)}
        self.cluster_class.setdefault("patches", []).append({"name": "added", "definitions": [definition], **fields})
        return self


def add(field, **value):
    """An operation that sets a field of a template's spec from `value`, `variable` or `template`."""
    return {
        "op": "add",
        "path": f"/spec/template/spec/{field}",
        **(value if "value" in value else {"valueFrom": value}),
    }


class Providers:
    """Does by hand what Cluster API's other controllers do."""

    def __init__(self, cluster, namespace):
        self._cluster = cluster
        self._namespace = namespace

    def all(self, kind):
        return self._cluster.list(GROUPS.get(kind, "") + CORE, kind, self._namespace)

    def one(self, kind):
        [found] = self.all(kind)
        return found

    def deployment(self, name):
        return next(found for found in self.all("MachineDeployment") if found.labels[DEPLOYMENT_NAME] == name)

    def machine_spec(self, name):
        return self.deployment(name).get("spec", "template", "spec")

    def resource_versions(self):
        return {str(found.ref): found.get("metadata", "resourceVersion") for kind in KINDS for found in self.all(kind)}

    def set_status(self, kind, **status):
        self._cluster.patch(self.one(kind), {"status": status}, subresource="status")

    def finish_control_plane(self):
        spec = self.one("KubeadmControlPlane").get("spec")
        counts = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), spec["replicas"])
        self.set_status("KubeadmControlPlane", version=spec["version"], **counts)
        self.set_status("Cluster", conditions=[{"type": "ControlPlaneInitialized", "status": "True"}])

    def finish_rollout(self, name):
        """Leaves one MachineSet and one Machine, both of the deployment's present template."""
        deployment = self.deployment(name)
        metadata = {"name": deployment.name, "namespace": self._namespace, "labels": dict(deployment.labels)}
        machine = deployment.get("spec", "template", "spec")
        for kind, spec in (("MachineSet", {"template": {"spec": machine}}), ("Machine", machine)):
            self._cluster.apply({"apiVersion": CORE, "kind": kind, "metadata": metadata, "spec": spec}, manager="capi")

    def finish_all(self):
        self.finish_control_plane()
        for deployment in self.all("MachineDeployment"):
            self.finish_rollout(deployment.labels[DEPLOYMENT_NAME])

    def set_finalizers(self, target: Document, *finalizers):
        self._cluster.patch(target, {"metadata": {"finalizers": list(finalizers)}})


def wrapped(files):
    """The ConfigMap and the ClusterTopology."""
    return wrap_cluster(plan(files).spec.blueprint)


def with_every_setting(files):
    """Sets all that the control plane and a MachineDeployment can be given, in v1beta2."""
    timeouts = {"nodeDrainTimeoutSeconds": 90, "nodeVolumeDetachTimeoutSeconds": 0, "nodeDeletionTimeoutSeconds": 3600}
    remediation = {
        "triggerIf": {"unhealthyLessThanOrEqualTo": "40%", "unhealthyInRange": "[1-3]"},
        "templateRef": {"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "FixTemplate", "name": "fix"},
    }
    checks = {
        "nodeStartupTimeoutSeconds": 0,
        "unhealthyNodeConditions": [{"type": "Ready", "status": "False", "timeoutSeconds": 61}],
        "unhealthyMachineConditions": [{"type": "NodeReady", "status": "False", "timeoutSeconds": 5}],
    }
    common = {
        "readinessGates": [{"conditionType": "Patched", "polarity": "Positive"}],
        "taints": [{"key": "new", "effect": "NoSchedule", "propagation": "OnInitialization"}],
        "deletion": timeouts,
        "healthCheck": {"checks": checks, "remediation": remediation},
    }
    files.cluster_class["availabilityGates"] = [{"conditionType": "AddonsReady"}]
    files.cluster_class["controlPlane"].update(deepcopy(common))
    files.topology["controlPlane"]["rollout"] = {"after": "2030-01-01T00:00:00Z"}
    general = files.cluster_class["workers"]["machineDeployments"][0]
    general.update(deepcopy(common), failureDomain="a", minReadySeconds=7)
    general["deletion"]["order"] = "Oldest"
    general["healthCheck"]["remediation"]["maxInFlight"] = 2
    general["rollout"] = {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}}}
    return files


def with_v1beta1_cluster(files):
    """The Cluster and the kubeadm templates move to v1beta1, and the class stays in v1beta2."""
    moved = json.loads(
        re.sub(r"((?:bootstrap|controlplane)\.cluster\.x-k8s\.io)/v1beta2", r"\1/v1beta1", json.dumps(files))
    )
    files[:] = moved
    files.cluster["apiVersion"] = "cluster.x-k8s.io/v1beta1"
    files.topology["class"] = files.topology.pop("classRef")["name"]
    return files
