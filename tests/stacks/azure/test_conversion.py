"""From an ASO spec or an ARM body to the provider's inputs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from components.values import UNKNOWN
from stacks.errors import InputError
from tests.stacks.azure.support import (
    SUBSCRIPTION,
    arm_resource,
    aso,
    config_map,
    credential,
    group,
    inputs_of,
    network,
    offline_plan,
    reference,
    secret,
    storage,
    subnet,
)

GROUP_ID = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/rg"
NETWORK_ID = f"{GROUP_ID}/providers/Microsoft.Network/virtualNetworks/net"
IDENTITY = aso("managedidentity/UserAssignedIdentity", "me", "rg")
IDENTITY_ID = f"{GROUP_ID}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/me"
WORLD = [credential(), group(), network(), subnet(), IDENTITY, secret("s", {"k": "hush"}), config_map("c", {"k": "v"})]
HUSH = SecretStr("hush")
KEY = {"key": "k"}


def outside(path):
    return {"armId": f"{GROUP_ID}/providers/Microsoft.{path}"}


def converted(root):
    return inputs_of(root, WORLD)


def problems_of(root):
    with pytest.raises(InputError) as refused:
        converted(root)
    return [f"{problem.field}: {problem.message}. {problem.fix}" for problem in refused.value.problems]


def test_nothing_is_added_to_what_the_user_wrote():
    assert converted(aso("servicebus/Namespace", "bus", "rg", location="x")) == {
        "location": "x",
        "namespaceName": "bus",
        "resourceGroupName": "rg",
    }


CASES = {
    "a reference becomes an id": (
        aso("network/NetworkInterface", "x", "rg", ipConfigurations=[{"subnet": {"reference": reference(subnet())}}]),
        {"ipConfigurations": [{"subnet": {"id": f"{NETWORK_ID}/subnets/sub"}}]},
    ),
    "a named reference": (aso("web/Site", "x", "rg", serverFarmReference={"armId": "/a"}), {"serverFarmId": "/a"}),
    "identities": (
        storage(identity={"type": "UserAssigned", "userAssignedIdentities": [{"reference": reference(IDENTITY)}]}),
        {"identity": {"type": "UserAssigned", "userAssignedIdentities": [IDENTITY_ID]}},
    ),
    "a nested secret": (
        aso("compute/VirtualMachine", "x", "rg", osProfile={"adminPassword": {"name": "s", **KEY}}),
        {"osProfile": {"adminPassword": HUSH}},
    ),
    "a whole Secret": (
        aso(
            "compute/VirtualMachinesExtension",
            "x",
            outside("Compute/virtualMachines/vm"),
            protectedSettings={"name": "s"},
        ),
        {"protectedSettings": {"k": HUSH}, "vmName": "vm"},
    ),
    "a ConfigMap": (
        aso(
            "managedidentity/FederatedIdentityCredential",
            "x",
            "me",
            audiences=[],
            subject="s",
            issuerFromConfig={"name": "c", **KEY},
        ),
        {"issuer": "v", "resourceName": "me"},
    ),
    "spelling, but not of tags": (
        aso("insights/Component", "x", "rg", kind="web", Application_Type="web", tags={"Cost_Centre": "1"}),
        {"applicationType": "web", "tags": {"Cost_Centre": "1"}},
    ),
    "fields that the SDK renames": (
        storage(networkAcls={"defaultAction": "Deny", "ipRules": [{"value": "192.0.2.1"}]}),
        {"networkRuleSet": {"defaultAction": "Deny", "ipRules": [{"iPAddressOrRange": "192.0.2.1"}]}},
    ),
    "a union's wrapper, which implies the discriminator": (
        aso(
            "documentdb/DatabaseAccount",
            "x",
            "rg",
            databaseAccountOfferType="Standard",
            locations=[],
            backupPolicy={"continuous": {}},
        ),
        {"backupPolicy": {"type": "Continuous"}},
    ),
    "a union of classes": (
        aso("kusto/Database", "x", outside("Kusto/clusters/k"), readWriteDatabase={"hotCachePeriod": "P1D"}),
        {"kind": "ReadWrite", "hotCachePeriod": "P1D", "clusterName": "k"},
    ),
    "a fixed part of the path": (
        aso("network/DnsZonesTXTRecord", "x", outside("Network/dnszones/a.example"), azureName="@", TTL=60),
        {"recordType": "TXT", "relativeRecordSetName": "@", "zoneName": "a.example", "ttl": 60},
    ),
    "an extension resource": (
        aso("insights/DiagnosticSetting", "x", reference(network())),
        {"resourceUri": NETWORK_ID, "name": "x"},
    ),
    "a kind with no class": (
        aso("sql/ServersConnectionPolicy", "x", outside("Sql/servers/db"), connectionType="Proxy"),
        {"parentResourcePath": "servers/db", "resourceName": "default", "properties": {"connectionType": "Proxy"}},
    ),
    "an ArmResource's placeholders": (
        arm_resource(
            "x",
            "Microsoft.Network/virtualNetworks/things",
            reference(network()),
            body={
                "properties": {"a": [{"reference": reference(IDENTITY)}], "b": {"secretKeyRef": {"name": "s", **KEY}}}
            },
        ),
        {"properties": {"a": [IDENTITY_ID], "b": HUSH}, "resourceType": "things", "apiVersion": "2023-01-01"},
    ),
    "an ArmResource that extends another": (
        arm_resource("x", "Microsoft.Authorization/locks", reference(network())),
        {"parentResourcePath": "virtualNetworks/net/providers/Microsoft.Authorization", "resourceType": "locks"},
    ),
}


@pytest.mark.parametrize(("root", "expected"), CASES.values(), ids=CASES)
def test_conversion(root, expected):
    inputs = converted(root)

    assert {name: inputs.get(name) for name in expected} == expected


REFUSALS = {
    "a misspelt field": (storage(accesTier="Hot"), "spec.accesTier: unknown field in API version 2024-01-01"),
    "its nearest name": (storage(sku={"nam": "Standard_LRS"}), "Did you mean 'name'?"),
    "a missing field": (storage(kind=None), "spec.kind: is required"),
    "a number for a string": (storage(tags={"a": 1}), "spec.tags.a: must be a string. Put it in quotes."),
    "a closed enum": (storage(accessTier="Warm"), "must be one of Hot, Cool"),
    "a mapping for a list": (subnet("x", addressPrefixes={}), "spec.addressPrefixes: must be a list"),
    "another parent": (subnet("x", virtualNetworkName="other"), "is part of the resource's id"),
    "two forms of a field": (
        aso("web/Site", "x", "rg", serverFarmId="/a", serverFarmReference={"armId": "/b"}),
        "sets serverFarmId a second time",
    ),
    "half a reference": (
        aso("web/Site", "x", "rg", serverFarmReference={"kind": "A", "name": "b"}),
        "group, kind and name",
    ),
    "a Secret elsewhere": (
        aso("sql/Server", "x", "rg", administratorLoginPassword={"name": "s", "namespace": "theirs", **KEY}),
        "administratorLoginPassword.namespace: unknown field",
    ),
    "what the generic resource cannot send": (
        arm_resource("x", "Microsoft.Toys/boxes", body={"zones": ["1"]}),
        "spec.body.zones: unknown field",
    ),
    "properties that are no mapping": (
        arm_resource("x", "Microsoft.KeyVault/vaults", body={"properties": []}),
        "spec.body.properties: must be a mapping",
    ),
    "an ArmResource outside a resource group": (
        arm_resource("x", "Microsoft.Toys/boxes", {"armId": f"/subscriptions/{SUBSCRIPTION}"}),
        "inside a resource group",
    ),
    "a key for a ConfigMap": (storage(operatorSpec={"configMaps": {"key1": {"name": "a", **KEY}}}), "is secret"),
    "a secret in a ConfigMap's expression": (
        storage(operatorSpec={"configMapExpressions": [{"name": "a", "value": "secret.key1", **KEY}]}),
        "undeclared reference to 'secret",
    ),
    "a value that the kind lacks": (
        storage(operatorSpec={"secretExpressions": [{"name": "a", "value": "secret.key3", **KEY}]}),
        "no value named 'key3'",
    ),
    "one key twice": (
        storage(operatorSpec={"secrets": {"key1": {"name": "a", **KEY}, "key2": {"name": "a", **KEY}}}),
        "written twice",
    ),
    "an action that writes": (
        arm_resource("x", "Microsoft.Toys/boxes", exports={"key": "regenerateKey: value"}),
        "is not a recipe",
    ),
}


@pytest.mark.parametrize(("root", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(root, message):
    (problem,) = problems_of(root)

    assert message in problem


def test_every_problem_is_reported_at_once():
    assert len(problems_of(storage(accesTier="Hot", tags={"a": 1}, operatorSpec={"secret": {}}))) == 3


def test_offline_what_is_not_in_the_files_is_unknown_and_warned_of():
    plan = offline_plan(aso("sql/Server", "db", "rg", administratorLoginPassword={"name": "s", **KEY}))

    assert plan.decision.args.resource.inputs["administratorLoginPassword"] is UNKNOWN
    assert [warning.field for warning in plan.context.warnings] == ["spec.owner", "spec.administratorLoginPassword"]


_NAMES = st.sampled_from(["name", "key", "reference", "armId", "id", "sku", "properties", "type", "tags", "identity"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 9) | st.sampled_from(["", "a", "/"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=3),
    max_leaves=6,
)
_FIELDS = ["owner", "azureName", "operatorSpec", "identity", "properties", "inboundNatRules", "body", "location"]


@pytest.mark.parametrize(
    "root",
    [
        aso("keyvault/Vault", "x", "rg"),
        aso("network/LoadBalancer", "x", "rg"),
        arm_resource("x", "Microsoft.KeyVault/vaults"),
    ],
    ids=lambda root: root["kind"],
)
@given(fields=st.dictionaries(st.sampled_from(_FIELDS), _JSON, max_size=2))
def test_any_spec_converts_or_is_refused_with_a_place(root, fields):
    problems = ()
    try:
        inputs_of({**root, "spec": {**root["spec"], **fields}}, group())
    except InputError as error:
        problems = error.problems

    assert all(problem.field.startswith("spec") for problem in problems)
