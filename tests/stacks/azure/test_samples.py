"""ASO's own samples, unedited but for their namespace and subscription."""

import json
import random

import pytest

from stacks.manifests.reader import read_documents
from tests.stacks.azure.objects import Objects
from tests.stacks.azure.support import Subscription, azure_system, offline_plan, secret

SAMPLE_SUBSCRIPTION = "/subscriptions/00000000-0000-0000-0000-000000000000"
OTHER_IDENTITY = "managedidentity/v1api20230131/v1api20230131_userassignedidentity.yaml"
PASSWORD = secret("server-admin-pw", {"password": "a-sample-password"})
# An export that two others read, an extension resource and a payload modifier.
FEW = ("ResourceGroup", "UserAssignedIdentity", "RoleAssignment", "Vault")


@pytest.fixture
def folder(upstream):
    return upstream / "azure/samples"


@pytest.fixture
def samples(folder):
    """Two files define one identity, and this set has the one whose ConfigMap others read."""
    files = [file for file in sorted(folder.rglob("*.yaml")) if file != folder / OTHER_IDENTITY]
    return [document.body for document in read_documents(files)]


def shuffled_for(azure, namespace, manifests):
    text = json.dumps(manifests).replace(SAMPLE_SUBSCRIPTION, f"/subscriptions/{azure.id}")
    moved = [{**m, "metadata": {**m["metadata"], "namespace": namespace}} for m in json.loads(text)]
    random.Random(6).shuffle(moved)
    return moved


@pytest.mark.slow
def test_every_sample_converts_and_only_the_stray_locations_warn(samples):
    system = azure_system()
    plans = {each["kind"]: offline_plan(each, samples, PASSWORD, system=system) for each in samples}

    warned = sorted((kind, warning.field) for kind, plan in plans.items() for warning in plan.context.warnings)
    assert warned == [
        ("NetworkSecurityGroupsSecurityRule", "spec.location"),
        ("VirtualNetworksSubnet", "spec.location"),
    ]
    assignment = plans["RoleAssignment"].decision.args.resource.inputs
    assert assignment["roleAssignmentName"] == "b22e0569-82f7-5328-8b87-308f0cc665a6"
    assert "principalType" not in assignment
    assert "publicNetworkAccess" not in plans["Namespace"].decision.args.resource.inputs


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("kinds", [FEW, pytest.param(None, marks=pytest.mark.extended)], ids=["few", "all"])
def test_samples_through_the_command_line(kinds, samples, sandbox, namespace, stackwright, kube, tmp_path):
    azure = Subscription(sandbox)
    chosen = [each for each in samples if kinds is None or each["kind"] in kinds]
    file = tmp_path / "samples.json"
    items = shuffled_for(azure, namespace, [*chosen, PASSWORD, azure.secret])
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    stackwright("up", "-f", file, "--yes", "--timeout", 3000)
    # A setting that is left as Azure made it needs no write, and is not in the inventory.
    settings = sum(each["kind"] == "StorageAccountsBlobService" for each in chosen)
    assert len(azure.names()) == len(azure.writes()) == len(chosen) - settings

    mark = sandbox.mark()
    stackwright("preview", "-f", file, "--expect-no-changes")
    if kinds is None:
        stackwright("up", "-f", file, "--yes", "--timeout", 3000)
    assert azure.writes(mark) == []

    stackwright("destroy", "-f", file, "--yes", "--timeout", 3000)
    assert (azure.names(), stackwright("list", "-o", "json").json()) == ([], [])
    assert [kube.items(f"/api/v1/namespaces/{namespace}/{kind}") for kind in ("secrets", "configmaps")] == [[], []]


@pytest.mark.extended
@pytest.mark.timeout(3600)
def test_samples_through_the_controller(samples, folder, sandbox, namespace, kube, crds, controller):
    pattern = ";".join({f"{each['apiVersion'].partition('/')[0]}/{each['kind']}" for each in samples})
    crds.install(azure_system(crd_pattern=pattern).crds())
    azure, objects = Subscription(sandbox), Objects(kube, namespace)
    running = controller("azure", STACKWRIGHT_AZURE_CRD_PATTERN=pattern)

    def not_ready():
        conditions = {each["kind"]: objects.ready_condition(each) for each in samples}
        return {kind: condition for kind, condition in conditions.items() if condition.get("status") != "True"}

    objects.apply(*shuffled_for(azure, namespace, [*samples, PASSWORD, azure.secret]))
    running.eventually(lambda: not not_ready(), seconds=2400, every=3, describe=not_ready)
    assert len(set(azure.writes())) == len(samples) - 1

    objects.apply(*(document.body for document in read_documents([folder / OTHER_IDENTITY])))
    exported = running.eventually(lambda: kube.get(f"/api/v1/namespaces/{namespace}/secrets/umi-secret"))
    assert sorted(exported["data"]) == ["clientId", "principalId", "tenantId"]

    objects.delete(*samples)
    running.eventually(lambda: not any(map(objects.get, samples)), seconds=2400, every=3)
    assert azure.names() == []
