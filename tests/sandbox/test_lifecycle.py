import psutil
import pytest

from sandbox import lifecycle
from sandbox.client import Sandbox
from sandbox.core.errors import SandboxError
from sandbox.core.kube import Kube, KubeError
from tests.support.commands import is_alive
from tests.support.waiting import eventually

NOTE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}, "data": {"a": "b"}}


def crd_with(properties):
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "pebbles.sandbox.example"},
        "spec": {
            "group": "sandbox.example",
            "scope": "Namespaced",
            "names": {"plural": "pebbles", "kind": "Pebble"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }


@pytest.mark.private_sandbox
def test_the_cluster_outlives_restarts_and_stopping_leaves_no_process(sandbox, toolchain, kube):
    uid = kube.apply(NOTE)["metadata"]["uid"]
    path = kube.path_of(NOTE)

    sandbox.stop_api_server()
    with pytest.raises(KubeError, match="no answer"):
        kube.get(path)
    sandbox.start_api_server()
    assert kube.get(path)["metadata"]["uid"] == uid

    before = lifecycle.processes(sandbox.directory)
    assert {"etcd", "kube-apiserver"} <= {process.name() for process in before}
    assert lifecycle.stop(sandbox.directory)
    assert not any(map(is_alive, before))
    with pytest.raises(SandboxError, match="No sandbox is running"):
        Sandbox.connect(sandbox.directory)

    again = lifecycle.start(sandbox.directory, bin_dir=toolchain.bin_dir, stop_with_caller=True)
    assert Kube.from_kubeconfig(again.description.kubeconfig).get(path)["metadata"]["uid"] == uid

    orphans = lifecycle.processes(sandbox.directory)
    psutil.Process(int((sandbox.directory / "sandbox.pid").read_text())).kill()
    assert lifecycle.stop(sandbox.directory)
    assert not any(map(is_alive, orphans))


def test_another_definition_of_a_crd_takes_its_place(crds, kube, namespace):
    pebble = {
        "apiVersion": "sandbox.example/v1",
        "kind": "Pebble",
        "metadata": {"name": "one", "namespace": namespace, "finalizers": ["sandbox.example/held"]},
    }
    crds.install(crd_with({"colour": {"type": "string"}}))
    kube.apply({**pebble, "spec": {"colour": "grey"}})

    crds.install(crd_with({"size": {"type": "integer"}}))

    assert kube.get(kube.path_of(pebble)) is None
    assert kube.apply({**pebble, "spec": {"size": 3}})["spec"] == {"size": 3}


def test_deleting_a_namespace_finishes(kubectl, kube, namespace):
    kubectl("create", "configmap", "note", "-n", namespace)
    kubectl("delete", "namespace", namespace, "--wait=false")
    eventually(lambda: kube.get(f"/api/v1/namespaces/{namespace}") is None)
