"""Owners, ids, credentials and policies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacks.azure import annotations, ids
from stacks.azure.annotations import Policy
from stacks.azure.table import KindTable
from stacks.errors import Remedy, StackwrightError
from stacks.system import Door
from tests.stacks.azure.support import (
    DETACH,
    SKIP,
    SUBSCRIPTION,
    arm_resource,
    aso,
    azure_system,
    credential,
    group,
    load,
    network,
    offline_plan,
    reference,
    storage,
    subnet,
)

GROUP_ID = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/rg"
OPERATOR = "azureserviceoperator-system"
GLOBAL = credential("aso-controller-settings", OPERATOR)
FEDERATED = {"AUTH_MODE": "workloadidentity"}


def refusal(root, *others, **settings):
    with pytest.raises(StackwrightError) as refused:
        load(root, *others, **settings)
    return refused.value


def namespace_with(policy):
    metadata = {"name": "default", "annotations": {annotations.RECONCILE_POLICY: policy}}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def test_an_id_follows_the_azure_names_of_all_owners():
    account, service = storage(azureName="real"), aso("storage/StorageAccountsBlobService", "blobs", "store")
    container = aso("storage/StorageAccountsBlobServicesContainer", "logs", "blobs")

    spec = load(container, service, account, group(), credential())

    assert (
        spec.id == f"{GROUP_ID}/providers/Microsoft.Storage/storageAccounts/real/blobServices/default/containers/logs"
    )
    assert [ref.name for ref in spec.dependencies] == ["blobs"]


@given(row=st.sampled_from(KindTable().rows()), name=st.text("ab.-@ (é", min_size=1, max_size=4).filter(ids.is_name))
def test_an_id_and_the_providers_inputs_determine_each_other(row, name):
    template = row.template
    id_ = template.child_of(template.unknown_parent(), name)

    assert template.fill(template.match(id_), ids.UNKNOWN_SEGMENT) == id_
    assert template.match(id_.upper()) is not None
    assert ids.is_id(id_)


@pytest.mark.parametrize(
    ("root", "code", "message"),
    [
        (subnet(), "WaitingForOwner", "VirtualNetwork default/net, which does not exist"),
        (subnet(owner={"armId": GROUP_ID}), "Failed", "cannot hold a Microsoft.Network/virtualNetworks/subnets"),
        (network(owner={"armId": "/subscriptions/other/resourceGroups/rg"}), "Failed", "is in the subscription other"),
        (network(owner={"armId": "rg"}), "InvalidInput", "must be an ARM id"),
        (network(owner=None), "InvalidInput", "spec.owner: is required"),
        (network(azureName=""), "Failed", "must not be empty"),
        (network(azureName="a/../b"), "Failed", "or hold /"),
        (aso("insights/DiagnosticSetting", "x", "rg"), "InvalidInput", "needs group and kind"),
        (arm_resource("x", "A.B/c", reference(arm_resource("x", "A.B/c"))), "InvalidInput", "in turn"),
        (network(ddosProtectionPlan={"reference": reference(storage())}), "ReferenceNotFound", "does not exist"),
        (
            aso("sql/Server", "x", "rg", administratorLoginPassword={"name": "s", "key": "k"}),
            "SecretNotFound",
            "s does",
        ),
        (aso("sql/Server", "x", "rg", versionFromConfig={"name": "c", "key": "k"}), "ConfigMapNotFound", "c does not"),
        (
            group("x", annotations={annotations.RESOURCE_ID: "/subscriptions/a/resourceGroups/x"}),
            "SubscriptionMismatch",
            "is not in",
        ),
        ({**group("x"), "apiVersion": "resources.azure.com/v1"}, "InvalidInput", "is not a version of ASO"),
        ({**group("x"), "kind": "ResourceGrup"}, "InvalidInput", "Did you mean 'ResourceGroup'?"),
        (group("twin", azureName="RG"), "Failed", "ResourceGroup default/rg manages the same resource"),
    ],
)
def test_refusals_have_asos_reasons(root, code, message):
    error = refusal(root, group(), credential())

    assert (error.code, error.remedy is Remedy.WAIT) == (code, code.endswith(("NotFound", "Owner")))
    assert message in error.message


def test_the_controller_waits_for_the_owner_only_until_it_has_taken_the_object_on():
    claimed = group(annotations={annotations.RESOURCE_ID: GROUP_ID})
    child_id = f"{GROUP_ID}/providers/Microsoft.Network/virtualNetworks/net"

    assert "is not Ready" in refusal(network(), claimed, credential(), door=Door.CONTROLLER).message
    taken_on = network(annotations={annotations.RESOURCE_ID: child_id})
    assert load(taken_on, claimed, credential(), door=Door.CONTROLLER).id == child_id


def test_an_object_is_deletable_when_its_owner_and_inputs_are_gone():
    saved = f"{GROUP_ID}/providers/Microsoft.Sql/servers/db"
    server = aso(
        "sql/Server", "db", "rg", {annotations.RESOURCE_ID: saved}, administratorLoginPassword={"name": "s", "key": "k"}
    )

    spec = load(server, credential(), deleting=True, door=Door.CONTROLLER)

    assert (spec.id, spec.payload.inputs) == (saved, {"resourceGroupName": "rg", "serverName": "db"})


def test_the_reader_of_an_export_comes_after_its_exporter():
    exports = {"configMaps": {"principalId": {"name": "ids", "key": "id"}}}
    identity = aso("managedidentity/UserAssignedIdentity", "me", "rg", operatorSpec=exports)
    reader = aso("sql/Server", "db", "rg", versionFromConfig={"name": "ids", "key": "id"})

    spec = load(reader, identity, group(), credential())

    assert ([ref.name for ref in spec.dependencies], spec.awaited[0].code) == (["rg", "me"], "ConfigMapNotFound")


def test_offline_a_deletion_names_the_children_in_the_files():
    system = azure_system()
    args = offline_plan(group(), network(), subnet(), storage(owner="other"), system=system).decision.args

    meaning = system.explain(args, "delete", args.resource.token, "rg", [])

    assert meaning.endswith("Azure deletes with it: VirtualNetwork net, VirtualNetworksSubnet sub.")


@pytest.mark.parametrize(
    ("own", "secrets", "client"),
    [
        ({annotations.CREDENTIAL_FROM: "own"}, [credential("own"), credential(), GLOBAL], "own"),
        ({}, [credential("own"), credential(), GLOBAL], "aso-credential"),
        ({}, [credential(namespace="theirs"), GLOBAL], "aso-controller-settings"),
    ],
)
def test_the_narrowest_credential_wins(own, secrets, client):
    assert load(group(annotations=own), secrets).credential.client_id == client


@pytest.mark.parametrize(
    ("own", "secrets", "message"),
    [
        ({annotations.CREDENTIAL_FROM: "gone"}, [credential(), GLOBAL], "default/gone does not exist"),
        ({annotations.CREDENTIAL_FROM: "theirs/own"}, [credential("own", "theirs")], "own namespace"),
        ({}, [credential(namespace="theirs")], "has no Azure credential"),
        ({}, [credential(subscription=""), GLOBAL], "AZURE_SUBSCRIPTION_ID: is missing"),
        ({}, [credential(**FEDERATED)], "STACKWRIGHT_AZURE_WORKLOAD_IDENTITY_NAMESPACES"),
    ],
)
def test_a_credential_is_never_borrowed(own, secrets, message, tmp_path):
    system = azure_system(federated_token_file=tmp_path / "token", workload_identity_namespaces="theirs")

    assert message in refusal(group(annotations=own), secrets, system=system).message


def test_the_controller_never_uses_an_ambient_login(monkeypatch):
    monkeypatch.setenv("ARM_SUBSCRIPTION_ID", SUBSCRIPTION)

    assert load(group(), ambient_credentials=True).credential.ambient
    assert refusal(group(), ambient_credentials=True, door=Door.CONTROLLER).code == "SecretNotFound"


@pytest.mark.parametrize(
    ("own", "others", "default", "expected"),
    [
        ({}, [], None, Policy.MANAGE),
        ({}, [], "detach-on-delete", Policy.DETACH_ON_DELETE),
        ({}, [credential("aso-controller-settings", OPERATOR, DEFAULT_RECONCILE_POLICY="skip")], None, Policy.SKIP),
        ({}, [namespace_with("skip")], "detach-on-delete", Policy.SKIP),
        (DETACH, [namespace_with("skip")], None, Policy.DETACH_ON_DELETE),
        ({annotations.RECONCILE_POLICY: "skipp"}, [namespace_with("skip")], None, Policy.MANAGE),
    ],
)
def test_policy(own, others, default, expected):
    system = azure_system(default_reconcile_policy=default)

    assert load(group(annotations=own), credential(), others, system=system).policy is expected


@pytest.mark.parametrize("own", [SKIP, DETACH])
def test_letting_go_needs_no_credential(own):
    assert load(group(annotations={**own, annotations.RESOURCE_ID: GROUP_ID}), deleting=True).credential is None
