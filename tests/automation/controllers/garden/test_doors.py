"""Whole Gardens, with observability, through each door. Each takes minutes of processor time."""

import functools
import json

import pytest

from stacks.manifests.reader import read_documents
from tests.stacks.garden import tasks
from tests.stacks.garden.landscape import DEPLOYMENTS, PATIENCE, Landscape, components_in
from tests.stacks.garden.manifests import CONFIRMATION, merged, with_every_option
from tests.support.waiting import eventually

pytestmark = [pytest.mark.extended, pytest.mark.private_sandbox, pytest.mark.timeout(3600)]


@pytest.fixture
def example(upstream, crds, kube):
    def install(release):
        crds.install(upstream / "garden" / release / "crd-gardens.yaml", upstream / "garden/v1.91.0/crd-etcds.yaml")
        *secrets, garden = (
            each.body for each in read_documents([upstream / "garden" / release / "example-garden.yaml"])
        )
        version = kube.get("/version")["gitVersion"].removeprefix("v").partition("-")[0]
        return [*secrets, merged(garden, {"spec": {"virtualCluster": {"kubernetes": {"version": version}}}})]

    return install


def written(folder, objects):
    (folder / "garden.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    return folder / "garden.yaml"


def assert_serves_kubectl(landscape, kubectl, folder):
    (folder / "virtual").write_text(landscape.kubeconfig())
    assert "garden" in kubectl("--kubeconfig", folder / "virtual", "get", "namespaces").stdout.split()


@pytest.mark.parametrize("release", ["v1.91.0", "head"])
def test_upstreams_example_succeeds_under_its_real_crd(
    example, kube, controller, stackwright, kubectl, tmp_path, release
):
    for each in ({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "garden"}}, *example(release)):
        # One example has a null field, which a server-side apply refuses.
        kube.request("POST", kube.path_of(each).rpartition("/")[0], each)
    running = controller("garden", STACKWRIGHT_LOG_LEVEL="debug")
    until = functools.partial(running.eventually, seconds=PATIENCE, every=1)
    landscape = Landscape(kube, stackwright, tmp_path, "local")
    until(landscape.has_succeeded)
    until(landscape.is_healthy)
    assert_serves_kubectl(landscape, kubectl, tmp_path)
    assert ("credentials" in landscape.status) == (release == "head")
    assert len(tasks.assert_in_order(components_in(running, "creating", "created"), tasks.creation_pairs())) >= 60

    earlier = len(components_in(running, "deleting", "deleted"))
    landscape.annotate(CONFIRMATION, "true")
    kube.delete(landscape.path)
    until(lambda: kube.get(landscape.path) is None)
    deleted = components_in(running, "deleting", "deleted")[earlier:]
    assert len(tasks.assert_in_order(deleted, tasks.deletion_pairs())) >= 50
    assert kube.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/etcds.druid.gardener.cloud")


def test_repeated_pulumi_up_gets_there_and_the_driver_agrees(kube, stackwright, pulumi, kubectl, landscape, tmp_path):
    file = written(tmp_path, with_every_option())
    stackwright("init", "-f", file)
    (stack,) = (path.name.removeprefix("Pulumi.").removesuffix(".yaml") for path in tmp_path.glob("Pulumi.*.yaml"))
    pulumi("stack", "select", "--create", stack)
    for _ in range(3):
        run = pulumi.start("up", "--yes", "--skip-preview", "--non-interactive")
        eventually(lambda run=run: not run.running, seconds=PATIENCE, every=1)
        assert run.wait() == 0
    assert not pulumi("stack", "output", "--json").json().get("pending")
    assert_serves_kubectl(landscape, kubectl, tmp_path)
    stackwright("preview", "-f", file, "--expect-no-changes")

    kube.delete(f"{DEPLOYMENTS}/virtual-garden-kube-apiserver")
    stackwright("destroy", "-f", file, "--yes")
    assert kube.items("/apis/apps/v1/deployments") == []
