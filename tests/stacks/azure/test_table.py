"""The kind table against the installed SDK, and rows of the user's own."""

import subprocess
import sys

import pytest

from stacks.azure import generic, ids, sdk
from stacks.azure.exports.recipes import Recipe
from stacks.azure.extensions.registry import EXTENSIONS
from stacks.azure.table import ANY_OWNER, ASO_VERSION, KindTable
from stacks.errors import InputError
from stacks.manifests.document import Document
from tests.stacks.azure.support import azure_system, group, inputs_of

TABLE = KindTable()
GROUPS = sorted({row.group for row in TABLE.rows()})

IP_GROUP_ROW = """
["network.azure.com".IpGroup]
token = "azure-native:network:IpGroup"
path = "Microsoft.Network/ipGroups/{ipGroupsName}"
owner = "ResourceGroup"
versions = ["v1api20240501"]
"""
IP_GROUP = {
    "apiVersion": "network.azure.com/v1api20240501",
    "kind": "IpGroup",
    "metadata": {"name": "offices"},
    "spec": {"owner": {"name": "rg"}, "ipAddresses": ["192.0.2.0/24"]},
}


def tokens_of(row):
    return [row.token] if row.token else list(row.variants.values())


def field_names(shape, seen):
    match shape:
        case sdk.ListOf(inner) | sdk.MapOf(inner):
            return field_names(inner, seen)
        case sdk.OneOf(variants):
            return set().union(*(field_names(variant, seen) for variant in variants))
        case sdk.Struct() if shape not in seen:
            seen.add(shape)
            return set(shape.fields).union(*(field_names(field.shape, seen) for field in shape.fields.values()))
    return set()


@pytest.mark.parametrize("group_name", GROUPS)
def test_each_row_fits_the_installed_sdk(group_name):
    for row in (TABLE.get(group_name, kind) for kind in TABLE.kind_names(group_name)):
        assert all(map(ASO_VERSION.fullmatch, row.versions)), row.kind
        assert all(map(Recipe.parse, row.exports.values())), row.kind
        for token in tokens_of(row):
            resource = sdk.resource_type(token)
            assert resource, token
            assert resource.api_version, token
            assert set(row.template.parameters) <= set(resource.inputs.fields), token
            if row.renamed:
                assert set(row.renamed.values()) <= field_names(resource.inputs, set()), token
        if not tokens_of(row):
            assert generic.id_inputs(row.template.child_of(row.template.unknown_parent(), "x"), row.api_version)


def test_each_owner_is_a_row_whose_path_leads_to_the_childs():
    for row in TABLE.rows():
        if row.owner not in (None, ANY_OWNER):
            owner = TABLE.get(*row.owner_kind).template
            owner_id = owner.child_of(owner.unknown_parent(), owner.fixed_name or "parent")
            child_id = row.template.child_of(owner_id, row.template.fixed_name or "child")
            assert row.template.match(child_id), row.kind
            assert ids.parent_of(child_id) == owner_id, row.kind


def test_the_table_is_wide_and_every_extension_is_for_a_type_in_it():
    assert len(TABLE.rows()) >= 280
    assert set(map(str.lower, EXTENSIONS)) <= {row.template.arm_type.lower() for row in TABLE.rows()}


@pytest.mark.slow
@pytest.mark.parametrize("module", ["storage", "keyvault", "redis", "monitor", "containerservice"])
def test_reading_the_sdk_agrees_with_importing_it(module):
    from sandbox.azure.types import resource_types
    from sandbox.core.sdk_types import fields_of

    tokens = [token for row in TABLE.rows() for token in tokens_of(row) if f":{module}:" in token]
    assert tokens
    for token in tokens:
        imported = fields_of(resource_types()[token].args_class)
        read = sdk.resource_type(token).inputs.fields
        assert set(read) == set(imported)
        # A field that Azure requires has to be written even where the SDK's constructor has a default for it.
        assert all(read[name].required for name, field in imported.items() if field.required)


@pytest.mark.slow
def test_sorting_manifests_loads_no_sdk_and_no_client():
    script = (
        "import sys; from stacks.azure.system import AzureSystem; AzureSystem().kinds();"
        "print([name for name in ('pulumi', 'pulumi_azure_native', 'httpx', 'cryptography') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("api_version", "kind", "expected"),
    [
        ("network.azure.com/v20990101preview", "VirtualNetwork", True),
        ("network.azure.com/v1api20240501", "IpGroup", True),
        ("newgroup.azure.com/v20250601", "Thing", True),
        ("karpenter.azure.com/v1beta1", "AKSNodeClass", False),
        ("v1", "Namespace", False),
    ],
)
def test_is_root(api_version, kind, expected):
    assert azure_system().is_root(Document({"apiVersion": api_version, "kind": kind})) is expected


def test_an_unmapped_kind_shows_both_ways_out():
    with pytest.raises(InputError, match=r"ArmResource of azure.stackwright.dev/v1alpha1.*KINDS_FILE"):
        inputs_of(IP_GROUP, group())


def test_a_user_adds_a_row_and_amends_another(tmp_path):
    file = tmp_path / "kinds.toml"
    file.write_text(f'{IP_GROUP_ROW}\n["cache.azure.com".Redis]\nversions = ["v20990101"]\n')
    system = azure_system(kinds_file=file, crd_pattern="*/ipgroup; cache.azure.com/Redis")

    inputs = inputs_of(IP_GROUP, group(), system=system)

    assert inputs == {"ipAddresses": ["192.0.2.0/24"], "resourceGroupName": "rg", "ipGroupsName": "offices"}
    served = {crd["metadata"]["name"]: crd["spec"]["versions"][0]["name"] for crd in system.crds()}
    assert served == {"redis.cache.azure.com": "v20990101", "ipgroups.network.azure.com": "v1api20240501"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("token =", "tokn =", "tokn"),
        ("network:IpGroup", "network:IpGrope", "the installed SDK does not have"),
        ("{ipGroupsName}", "{name}", "{name}, which is no input"),
        ("Microsoft.Network/ipGroups/{ipGroupsName}", "ipGroups", "must be an ARM path"),
        ('"network.azure.com"', "network.azure.com", "is not an API group"),
        ("[", "", "cannot read the kind table"),
    ],
)
def test_a_bad_row_names_its_fault(tmp_path, old, new, message):
    file = tmp_path / "kinds.toml"
    file.write_text(IP_GROUP_ROW.replace(old, new, 1))

    with pytest.raises(InputError, match=message):
        inputs_of(IP_GROUP, group(), system=azure_system(kinds_file=file))
