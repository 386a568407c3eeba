"""The simulated azure-native provider behaves, and fails, as the real one does."""

from dataclasses import replace

import pytest

from sandbox.azure.cloud import AzureCloud
from sandbox.core.cloud import World
from sandbox.core.provider import CheckError, ProviderError, Resource

pytestmark = pytest.mark.slow

IN_GROUP = {"resourceGroupName": "rg", "location": "westeurope"}
NETWORK = {**IN_GROUP, "virtualNetworkName": "net"}
SUBNET = {"resourceGroupName": "rg", "virtualNetworkName": "net", "subnetName": "sub"}
ACCOUNT = {**IN_GROUP, "accountName": "store", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}


class Azure:
    def __init__(self):
        self.cloud = AzureCloud(World(), "http://127.0.0.1:1")
        self.controls = self.cloud.controls()
        self.provider = self.provider_for(self.controls["new_credential"]("s"))
        self.group = self.create("resources:ResourceGroup", IN_GROUP)

    def provider_for(self, data):
        names = {"subscriptionId": "SUBSCRIPTION_ID", "tenantId": "TENANT_ID", "clientId": "CLIENT_ID"}
        names["clientSecret"] = "CLIENT_SECRET"
        return self.cloud.configure({name: data[f"AZURE_{key}"] for name, key in names.items()})

    def create(self, type_, inputs):
        new = Resource(type=f"azure-native:{type_}", name="x", inputs=inputs)
        return self.provider.create(replace(new, inputs=self.provider.check(new, {})), preview=False)

    def names(self):
        return [record.id.rpartition("/")[2] for record in self.cloud.store.list("s")]


@pytest.fixture
def azure():
    return Azure()


@pytest.mark.parametrize(
    ("type_", "inputs", "text"),
    [
        (
            "resources:ResourceGroup",
            IN_GROUP,
            "cannot create already existing resource '/subscriptions/s/resourceGroups/rg'",
        ),
        ("network:Subnet", SUBNET, 'Status=404 Code="ParentResourceNotFound" Message="Failed to perform \'write\''),
        ("network:VirtualNetwork", {**NETWORK, "resourceGroupName": "no"}, "Resource group 'no' could not be found."),
        (
            "storage:StorageAccount",
            {**ACCOUNT, "accountName": "x" * 25},
            r"'accountName' is too long \(25\): at most 24",
        ),
        ("storage:StorageAccount", {**ACCOUNT, "kind": None}, "missing required property 'kind'"),
        ("storage:StorageAccount", {**ACCOUNT, "isHnsEnabled": "yes"}, "should be of type 'boolean' but got a string"),
    ],
)
def test_error_texts(azure, type_, inputs, text):
    with pytest.raises((ProviderError, CheckError), match=text):
        azure.create(type_, inputs)


def test_a_permission_error_on_create_has_its_code_only_inside_json(azure):
    azure.provider = azure.provider_for(azure.controls["new_credential"]("s", role="None"))

    with pytest.raises(ProviderError, match=r'cannot check existence.*status code 403, \{"error":\{"code":"Authoriz'):
        azure.create("network:VirtualNetwork", NETWORK)


def test_unset_children_are_kept_and_hidden_but_an_empty_list_removes_them(azure):
    network = azure.create("network:VirtualNetwork", NETWORK)
    azure.create("network:Subnet", SUBNET)

    assert azure.provider.read(network).inputs == network.inputs
    azure.provider.update(network, {**network.inputs, "tags": {"a": "b"}}, (), preview=False)
    assert azure.names() == ["rg", "net", "sub"]
    azure.provider.update(network, {**network.inputs, "subnets": []}, (), preview=False)
    assert azure.names() == ["rg", "net"]


def test_a_subnet_in_use_stays_until_its_group_goes(azure):
    azure.create("network:VirtualNetwork", NETWORK)
    subnet = azure.create("network:Subnet", SUBNET)
    azure.create("network:NetworkInterface", {**IN_GROUP, "ipConfigurations": [{"subnet": {"id": subnet.id}}]})

    with pytest.raises(ProviderError, match="InUseSubnetCannotBeDeleted"):
        azure.provider.delete(subnet)
    azure.provider.delete(azure.group)
    azure.provider.delete(subnet)
    assert (azure.names(), azure.provider.read(subnet)) == ([], None)


@pytest.mark.parametrize(
    ("change", "replaces"),
    [({"location": "West Europe"}, []), ({"location": "eastus"}, [True]), ({"accessTier": "Hot"}, [False])],
)
def test_force_new_fields(azure, change, replaces):
    account = azure.create("storage:StorageAccount", ACCOUNT)

    diff = azure.provider.diff(account, {**account.inputs, **change}, ())

    assert ([each.replaces for each in diff.changes], diff.delete_before_replace) == (replaces, any(replaces))


def test_a_singleton_needs_no_existence_check_and_is_reset_by_a_delete(azure):
    azure.create("storage:StorageAccount", ACCOUNT)
    inputs = {
        "resourceGroupName": "rg",
        "accountName": "store",
        "blobServicesName": "default",
        "isVersioningEnabled": True,
    }
    service = azure.create("storage:BlobServiceProperties", inputs)

    azure.provider.delete(service)

    assert "isVersioningEnabled" not in azure.provider.read(service).inputs


def test_identities_come_back_as_a_map_and_unknown_inputs_are_dropped(azure):
    identity = {"type": "UserAssigned", "userAssignedIdentities": ["/a"]}

    account = azure.create("storage:StorageAccount", {**ACCOUNT, "identity": identity, "nonsense": 1})

    assert list(account.outputs["identity"]["userAssignedIdentities"]["/a"]) == ["clientId", "principalId"]
    assert "nonsense" not in str(azure.controls["get"](account.id))


def test_the_generic_resource_checks_existence_with_its_own_api_version(azure):
    azure.controls["offer_api_versions"]("s", "Microsoft.Toys/boxes", ["2023-01-01"])
    path = {"resourceProviderNamespace": "Microsoft.Toys", "parentResourcePath": "", "resourceType": "boxes"}

    with pytest.raises(ProviderError, match=r"NoRegisteredProviderFound.*API version '2024-03-01'"):
        azure.create("resources:Resource", {**IN_GROUP, **path, "apiVersion": "2023-01-01"})
