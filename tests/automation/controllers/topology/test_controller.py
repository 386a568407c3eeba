"""The real commands: `wrap`, the controller, and a preview of the plain files against the controller's stack."""

import pytest

from stacks.manifests.reader import documents_from_text
from stacks.manifests.yaml_text import dump_documents
from stacks.topology.system import TopologySystem
from tests.stacks.topology.fleet import BASIC, STAND_IN_CRDS, Files, Providers

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: cloud, namespace: fleet}\nstringData: {password: hunter2}\n"


@pytest.mark.slow
def test_wrap_shares_a_class_and_leaves_secrets_out(stackwright):
    second = Files().cluster
    second["metadata"]["name"] = "second"

    done = stackwright("wrap", "-f", BASIC, "-f", "-", stdin=f"{SECRET}---\n{dump_documents([second])}")

    kinds = [document.kind for document in documents_from_text(done.stdout)]
    assert kinds == ["Namespace", "ConfigMap", "ClusterTopology", "ClusterTopology"]
    assert "hunter2" not in done.output
    assert "Left out: 1 Secret." in done.stderr


def test_controller_runs_a_wrapped_cluster(crds, cluster, namespace, controller, stackwright, kubectl, passes):
    crds.install(STAND_IN_CRDS, TopologySystem().crds())
    providers, files = Providers(cluster, namespace), Files(namespace)
    del files.deployments[1]
    running = controller("topology", STACKWRIGHT_WATCH_NAMESPACE=namespace, STACKWRIGHT_TOPOLOGY_POLL_SECONDS=1)

    def wrapper():
        return cluster.get("stackwright.dev/v1alpha1", "ClusterTopology", "shop", namespace)

    def reported(reason):
        def condition():
            found = wrapper()
            wanted = ("TopologyReconciled", reason, found.get("metadata", "generation"))
            conditions = found.get("status", "conditions", default=[])
            return next((c for c in conditions if (c["type"], c["reason"], c["observedGeneration"]) == wanted), None)

        return running.eventually(condition)

    def set_version(version):
        cluster.patch(wrapper(), {"spec": {"cluster": {"spec": {"topology": {"version": version}}}}})

    manifests = stackwright("wrap", "-f", "-", stdin=dump_documents(files)).stdout
    kubectl("apply", "-f", "-", stdin=manifests)
    assert reported("ReconcileSucceeded")["status"] == "True"
    providers.finish_all()
    preview = passes.preview(TopologySystem(), files)
    assert (list(preview.steps), list(preview.adopted), list(preview.effects)) == ([], [], [])

    set_version("v1.36.0")
    assert "cannot skip a minor version" in reported("ReconcileFailed")["message"]

    set_version("v1.34.0")
    assert "The control plane is upgrading to v1.34.0" in reported("ClusterUpgrading")["message"]
    providers.finish_control_plane()
    running.eventually(lambda: providers.machine_spec("web")["version"] == "v1.34.0")
    providers.finish_rollout("web")
    reported("ReconcileSucceeded")

    # The class goes first, as it does under `kubectl delete -f`.
    kubectl("delete", "--wait=false", "-f", "-", stdin=manifests)
    running.eventually(lambda: wrapper() is None and not providers.resource_versions())
    assert not passes.driver.stacks()
