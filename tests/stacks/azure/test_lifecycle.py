"""Whole passes on the real engine and API server, against the simulated Azure."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization

from automation.driver.results import EngineError, Outcome
from stacks.errors import StackwrightError
from tests.stacks.azure.certificate import self_signed
from tests.stacks.azure.support import (
    DETACH,
    SKIP,
    Subscription,
    arm_resource,
    aso,
    group,
    network,
    secret,
    storage,
    subnet,
)

NETWORK = "Network/virtualNetworks/net"


@pytest.fixture
def azure(sandbox):
    return Subscription(sandbox)


@pytest.fixture
def run(azure, passes, namespace):
    def one_pass(verb, root, *others, **settings):
        selector = f"{root['kind']}/{namespace}/{root['metadata']['name']}"
        sources = [root, azure.secret, *(other for other in (group(), *others) if other["kind"] != root["kind"])]
        return getattr(passes, verb)(azure.system, sources, root=selector, namespace=namespace, **settings)

    return one_pass


def test_a_network_is_adopted_repaired_updated_held_and_deleted(sandbox, azure, run):
    azure.put()
    azure.put(NETWORK, properties={"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}})
    azure.put(f"{NETWORK}/subnets/sub", properties={"addressPrefix": "10.0.1.0/24"})

    adopted = run("up", network())
    assert (len(adopted.adopted), adopted.effects, azure.writes()) == (1, [], [])
    assert run("up", network(), fingerprint=adopted.fingerprint).outcome is Outcome.SKIPPED

    azure.edit(NETWORK, properties={"addressSpace": {"addressPrefixes": ["10.9.0.0/16"]}})
    run("up", network(), fingerprint=adopted.fingerprint, refresh=True)
    assert azure.get(NETWORK)["properties"]["addressSpace"] == {"addressPrefixes": ["10.0.0.0/16"]}
    assert (azure.writes(), azure.names()) == (["PUT net"], ["net", "rg", "sub"])

    mark = sandbox.mark()
    held = run("up", network(location="eastus"), subnet())
    assert held.outcome is Outcome.HELD
    assert [(step.op, [cause.path for cause in step.causes]) for step in held.hold.steps] == [("replace", ["location"])]
    assert "Azure deletes with it: virtualNetworks/subnets sub." in held.hold.steps[0].meaning
    assert "subnets sub" in run("preview", network(), deleting=True).steps[0].meaning
    assert azure.writes(mark) == []

    run("destroy", network())
    assert azure.names() == ["rg"]


def test_a_location_that_the_provider_would_change_in_place_is_held_too(azure, run):
    azure.put()
    azure.put("Network/networkSecurityGroups/guard")

    held = run("up", aso("network/NetworkSecurityGroup", "guard", "rg", location="eastus"))

    assert (held.outcome, azure.writes()) == (Outcome.HELD, [])
    assert "cannot move" in held.hold.steps[0].meaning


def test_exported_keys_appear_only_in_their_secret(sandbox, azure, run, driver, kube, namespace):
    azure.put()
    exports = {
        "secrets": {"key1": {"name": "keys", "key": "key"}},
        "secretExpressions": [{"name": "keys", "key": "pair", "value": "self.spec.azureName + ':' + secret.key2"}],
        "configMaps": {"blobEndpoint": {"name": "places", "key": "blob"}},
    }
    account, path = storage(operatorSpec=exports), f"/api/v1/namespaces/{namespace}"

    def exported():
        return {key: base64.b64decode(text).decode() for key, text in kube.get(f"{path}/secrets/keys")["data"].items()}

    def keys():
        return [key["value"] for key in azure.control("keys", id_=azure.path("Storage/storageAccounts/store"))["keys"]]

    first = run("up", account)
    assert first.effects == ["write Secret keys, ConfigMap places"]
    assert exported() == {"key": keys()[0], "pair": f"store:{keys()[1]}"}
    assert kube.get(f"{path}/configmaps/places")["data"] == {"blob": "https://store.blob.core.windows.net/"}
    elsewhere = json.dumps(driver.export(first.stack)) + repr(first) + repr(first.plan)
    assert not any(key in elsewhere for key in (*keys(), azure.data["AZURE_CLIENT_SECRET"]))

    assert run("up", account, fingerprint=first.fingerprint).effects == []
    azure.control("regenerate_keys", id_=azure.path("Storage/storageAccounts/store"))
    assert run("up", account, fingerprint=first.fingerprint).effects == ["write Secret keys"]
    assert exported()["key"] == keys()[0]

    fewer = storage(operatorSpec={"secrets": exports["secrets"]})
    run("up", fewer, fingerprint=first.fingerprint)
    assert list(exported()) == ["key"]

    kube.apply(secret("theirs", {"key": "mine"}, namespace))
    with pytest.raises(StackwrightError, match="theirs exists and does not belong") as refused:
        run(
            "up",
            storage(operatorSpec={"secrets": {"key1": {"name": "theirs", "key": "key"}}}),
            fingerprint=first.fingerprint,
        )
    assert refused.value.code == "FailedWritingAdditionalKubernetesObjects"

    run("destroy", storage(operatorSpec=exports, annotations=DETACH))
    assert (azure.writes(), azure.names(), driver.export(first.stack)) == (["PUT store"], ["rg", "store"], None)
    assert [item["metadata"]["name"] for item in kube.items(f"{path}/secrets")] == ["theirs"]
    assert kube.get(f"{path}/configmaps/places") is None


def test_skip_only_reads(azure, run):
    azure.put()
    with pytest.raises(StackwrightError) as missing:
        run("up", network(annotations=SKIP))
    assert missing.value.code == "AzureResourceNotFound"

    azure.put(NETWORK)
    assert run("up", network(annotations=SKIP, location="eastus")).settled
    run("destroy", network(annotations=SKIP))

    assert (azure.writes(), azure.names()) == ([], ["net", "rg"])


def test_detach_on_delete_never_deletes_and_is_read_at_deletion_time(azure, run):
    azure.put()
    run("up", network(annotations=DETACH))
    moved = network(annotations=DETACH, location="eastus")
    hold = run("up", moved).hold
    assert "approval cannot help" in hold.steps[0].meaning

    with pytest.raises(EngineError, match="already existing"):
        run("up_once", moved, approvals=frozenset({hold.digest}))
    assert azure.writes() == ["PUT net"]

    run("up", network(annotations=DETACH))
    run("destroy", network())
    assert azure.names() == ["rg"]


def test_an_operation_that_fails_late_is_kept_in_state_and_tried_again(azure, run):
    azure.put()
    azure.control("fail_next_operation", subscription=azure.id, code="AllocationFailed")
    with pytest.raises(EngineError, match='Status=200 Code="AllocationFailed"'):
        run("up", network())

    again = run("up", network())

    assert ([step.op for step in again.steps], again.adopted) == (["update"], [])
    assert azure.get(NETWORK)["properties"]["provisioningState"] == "Succeeded"


def test_an_arm_resource_whose_type_lacks_the_providers_fixed_version(azure, run):
    azure.put()
    azure.control("offer_api_versions", subscription=azure.id, type_="Microsoft.Toys/boxes", versions=["2023-01-01"])
    password = secret("admin", {"password": "correct-horse"})

    def box(size):
        properties = {"size": size, "adminPassword": {"secretKeyRef": {"name": "admin", "key": "password"}}}
        return arm_resource("box", "Microsoft.Toys/boxes", body={"location": "westeurope", "properties": properties})

    created = run("up", box(1), password)
    assert created.effects == [f"create {azure.path('Toys/boxes/box')} through ARM, and adopt it"]
    assert azure.control("written_secrets", id_=azure.path("Toys/boxes/box")) == {"adminPassword": "correct-horse"}

    run("up", box(2), password, fingerprint=created.fingerprint)
    assert azure.get("Toys/boxes/box")["properties"]["size"] == 2

    run("destroy", box(2))
    assert azure.names() == ["rg"]


def test_a_certificate_signs_in_and_its_key_is_never_stored_in_clear(sandbox, passes, driver, namespace):
    certificate, key = self_signed()
    azure = Subscription(sandbox, certificate=certificate)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"sesame")
    ).decode()
    data = {**azure.data, "AZURE_CLIENT_CERTIFICATE": certificate + pem, "AZURE_CLIENT_CERTIFICATE_PASSWORD": "sesame"}

    result = passes.up(azure.system, group(), secret("aso-credential", data), namespace=namespace)

    assert azure.names() == ["rg"]
    state = json.dumps(driver.export(result.stack))
    assert "sesame" not in state
    assert pem.splitlines()[1] not in state


def test_plain_pulumi_shares_the_stack_and_writes_exports(azure, namespace, stackwright, pulumi, kube, tmp_path):
    azure.put()
    account = storage(owner={"armId": azure.path()}, operatorSpec={"secrets": {"key1": {"name": "keys", "key": "k"}}})
    (tmp_path / "store.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [account, azure.secret]})
    )
    stackwright("init", "-f", "store.json", "-n", namespace)
    (stack,) = (file.name.removeprefix("Pulumi.").removesuffix(".yaml") for file in tmp_path.glob("Pulumi.*.yaml"))

    pulumi("stack", "select", "--create", stack)
    pulumi("up", "--yes", "--skip-preview", "--skip-plugin-pre-install", "--non-interactive")

    assert (azure.writes(), list(kube.get(f"/api/v1/namespaces/{namespace}/secrets/keys")["data"])) == (
        ["PUT store"],
        ["k"],
    )
    stackwright("preview", "-f", "store.json", "-n", namespace, "--expect-no-changes")
