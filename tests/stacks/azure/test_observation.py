"""Sign-in, status, exports and the extension points, against the simulated Azure's HTTP API."""

import json
from dataclasses import replace

import pytest

from stacks.azure import annotations
from stacks.azure.errors import ArmError
from stacks.azure.exports.values import Exporter
from stacks.azure.extensions.registry import extension_for
from stacks.azure.replies import status_of
from stacks.errors import Remedy, StackwrightError
from stacks.passes import make_plan, perform_effects
from stacks.system import Mode, Wanted
from tests.stacks.azure.support import (
    Subscription,
    arm_resource,
    aso,
    azure_system,
    context_for,
    group,
    network,
    secret,
    storage,
)

pytestmark = pytest.mark.slow

NETWORK = "Network/virtualNetworks/net"


@pytest.fixture
def azure(clouds):
    made = Subscription(clouds)
    made.put()
    return made


def status_in(plan):
    return status_of(plan.observed.reply, plan.spec.row, plan.spec.payload)


def conclude(azure, plan):
    (effect,) = plan.decision.final_effects
    azure.system.perform(plan, effect)


def exported(azure, root):
    # With no cluster in these tests, the plan is made without the exports.
    spec = azure.system.load(context_for(azure.system, root, group(), azure.secret, mode=Mode.APPLY))
    plan = azure.plan({**root, "spec": {**root["spec"], "operatorSpec": None}}, group())
    (content,) = Exporter(spec, azure.system.reconciler.arm(spec), status_in(plan)).contents()
    return content.data


def test_a_wrong_secret_is_named_and_never_served_from_the_token_cache(azure):
    azure.plan(group())
    azure.secret = secret("aso-credential", {**azure.data, "AZURE_CLIENT_SECRET": "a-guess"})

    with pytest.raises(StackwrightError, match="Secret default/aso-credential: AADSTS7000215"):
        azure.plan(group())


def test_workload_identity(clouds, tmp_path):
    azure, token = Subscription(clouds, federated_token="projected"), tmp_path / "token"
    token.write_text("projected\n")
    azure.system = azure_system(clouds.url("azure"), federated_token_file=token, workload_identity_namespaces="default")

    plan = azure.plan(group())

    assert (plan.observed.looked, plan.decision.args.resource.provider.token_file) == (True, str(token))


@pytest.mark.parametrize("variables", [{"ARM_CLIENT_SECRET": "mine"}, {"ARM_USE_OIDC": "true", "ARM_OIDC_TOKEN": "ci"}])
def test_an_ambient_login_stays_out_of_the_providers_inputs(clouds, monkeypatch, variables):
    azure = Subscription(clouds, secret="mine", federated_token="ci")
    names = {key.replace("AZURE_", "ARM_"): value for key, value in azure.data.items() if key.endswith("_ID")}
    for name, value in {**names, **variables}.items():
        monkeypatch.setenv(name, value)

    plan = make_plan(azure.system, context_for(azure.system, group(), mode=Mode.APPLY, ambient_credentials=True))

    provider = plan.decision.args.resource.provider
    assert (plan.observed.looked, provider.subscription_id, provider.client_id) == (True, azure.id, None)


def test_throttling_waits_as_long_as_azure_asks(clouds, azure):
    clouds.fail("azure", "TooManyRequests", account=azure.id)

    with pytest.raises(ArmError) as throttled:
        azure.plan(group())

    assert (throttled.value.remedy, throttled.value.retry_after.total_seconds()) == (Remedy.WAIT, 1)


def test_status_is_flattened_at_every_depth_and_echoes_no_secret(azure):
    delegation = {"name": "d", "properties": {"serviceName": "Microsoft.Sql/servers"}}
    azure.put(NETWORK, properties={"subnets": [{"name": "sub", "properties": {"delegations": [delegation]}}]})
    azure.edit(NETWORK, tags={"note": "it is hush-hush", "properties": "kept"}, properties={"type": "inner"})

    status = status_in(
        azure.plan(network(tags={"note": {"name": "s", "key": "k"}}), group(), secret("s", {"k": "hush-hush"}))
    )

    assert status["subnets"][0]["delegations"] == [{"name": "d", "serviceName": "Microsoft.Sql/servers"}]
    assert (status["type"], status["properties_type"]) == ("Microsoft.Network/virtualNetworks", "inner")
    assert status["tags"] == {"properties": "kept"}


def test_a_type_that_can_only_be_checked_for_existence_has_no_status_and_concludes(azure):
    product = "ApiManagement/service/apis/products/gold"
    azure.control("put", id_=azure.path("ApiManagement/service/apis"), body={})
    for rest in (product, f"{product}/apis/orders"):
        azure.control("put", id_=azure.path(rest), body={})
    owner = {"armId": azure.path(product)}

    for root in (
        aso("apimanagement/ProductApi", "orders", owner),
        arm_resource("orders", "Microsoft.ApiManagement/service/products/apis", owner),
    ):
        plan = azure.plan(root)
        assert (plan.observed.reply, plan.decision.drifted) == ({}, False)
        conclude(azure, plan)


def test_adoption_keeps_azures_defaults_and_stores_no_secret(azure):
    azure.put("Compute/virtualMachines/vm", tags={"old": "x"}, properties={"osProfile": {"computerName": "theirs"}})
    profile = {"adminUsername": "ours", "adminPassword": {"name": "s", "key": "k"}}
    root = aso("compute/VirtualMachine", "vm", "rg", osProfile=profile, tags={"new": "y"})
    plan = azure.plan(root, group(), secret("s", {"k": "hush-hush"}))
    resource = plan.decision.args.resource

    (found,) = azure.system.find(plan, Wanted(type=resource.token, name="vm", inputs=resource.inputs))

    assert found.outputs["osProfile"] == {"computerName": "theirs", "adminUsername": "ours", "adminPassword": None}
    assert found.outputs["tags"] == {"new": "y"}
    assert "hush" not in json.dumps(found.outputs)


def test_a_deletion_names_every_child_in_azure_across_pages(azure):
    for index in range(21):
        azure.put(f"Toys/boxes/box{index:02}")

    azure.put(NETWORK, properties={"subnets": [{"name": "sub"}]})
    azure.put("Storage/storageAccounts/store")
    azure.put("Storage/storageAccounts/store/blobServices/default/containers/logs")

    children = azure.plan(group(), deleting=True, mode=Mode.PREVIEW).decision.args.children

    assert children == [
        *(f"boxes box{index:02}" for index in range(21)),
        "storageAccounts store",
        "storageAccounts/blobServices/containers logs",
        "virtualNetworks net",
        "virtualNetworks/subnets sub",
    ]
    assert azure.plan(group()).decision.args.children == ()


def test_a_name_may_be_corrected_until_the_resource_exists(azure):
    renamed = network(azureName="better", annotations={annotations.RESOURCE_ID: azure.path(NETWORK)})
    assert azure.plan(renamed, group()).spec.id.endswith("/better")

    azure.put(NETWORK)
    with pytest.raises(StackwrightError, match="cannot change once the resource exists"):
        azure.plan(renamed, group())


def test_what_was_never_seen_can_be_deleted_without_any_rights(clouds):
    plan = Subscription(clouds, role="None").plan(group(), deleting=True)

    assert (plan.observed.looked, plan.decision.pending) == (False, ())


def test_only_the_keys_that_are_used_are_fetched(clouds, azure):
    azure.put("ContainerService/managedClusters/aks")
    exports = {"secrets": {"userCredentials": {"name": "a", "key": "config"}}}

    data = exported(azure, aso("containerservice/ManagedCluster", "aks", "rg", operatorSpec=exports))

    assert data["config"].startswith("kind: Config")
    actions = [call.action for call in clouds.calls("azure", azure.id) if call.action.startswith("POST")]
    assert actions == ["POST listClusterUserCredential"]


@pytest.mark.parametrize(
    ("key", "expression", "expected"),
    [
        ("k", "aso.parseResourceId(self.status.id).parent.name", {"k": "rg"}),
        ("k", "self.status.redisConfiguration.maxmemory__dash__policy", {"k": "noeviction"}),
        (None, "self.status.redisConfiguration", {"maxmemory-policy": "noeviction"}),
        ("k", "self.status.?missing.orValue('none')", {"k": "none"}),
        ("k", "self.status.port", "must give a string"),
        (None, "self.metadata.name", "a map of strings"),
        ("k", "secret.primaryKey + self.status.missing", "cannot be evaluated"),
    ],
)
def test_expressions(azure, key, expression, expected):
    azure.put("Cache/redis/cache", properties={"redisConfiguration": {"maxmemory-policy": "noeviction"}})
    exports = {"secretExpressions": [{"name": "a", "key": key, "value": expression}]}
    root = aso("cache/Redis", "cache", "rg", sku={"name": "Basic", "family": "C", "capacity": 0}, operatorSpec=exports)

    if isinstance(expected, dict):
        assert exported(azure, root) == expected
    else:
        with pytest.raises(StackwrightError, match=expected):
            exported(azure, root)


def test_a_database_waits_for_its_server_and_a_backup_is_taken_once(azure):
    server = "DBforPostgreSQL/flexibleServers/db"
    azure.put(server)
    azure.control("put", id_=azure.path(f"{server}/backups/monday"), body={})
    azure.edit(server, properties={"state": "Stopped"})
    owner = {"armId": azure.path(server)}

    blocked = azure.plan(aso("dbforpostgresql/FlexibleServersDatabase", "orders", owner)).decision
    postponed = azure.plan(aso("dbforpostgresql/FlexibleServersBackup", "monday", owner)).decision

    assert (blocked.args, blocked.pending[0].endswith("db is in the state Stopped")) == (None, True)
    assert (postponed.args, postponed.pending, len(postponed.final_effects)) == (None, (), 1)


def test_a_private_endpoint_waits_for_approval_and_exports_its_address(azure):
    endpoint = "Network/privateEndpoints/link"
    azure.put(endpoint, properties={"manualPrivateLinkServiceConnections": [{"name": "partner"}]})
    plan = azure.plan(aso("network/PrivateEndpoint", "link", "rg"), group())
    with pytest.raises(StackwrightError, match="yet to approve the connection partner"):
        conclude(azure, plan)

    azure.control("approve_endpoint", id_=azure.path(endpoint))
    conclude(azure, plan)
    exports = {"configMaps": {"primaryNicPrivateIpAddress": {"name": "a", "key": "ip"}}}
    assert exported(azure, aso("network/PrivateEndpoint", "link", "rg", operatorSpec=exports)) == {"ip": "10.0.0.4"}


def test_a_deleted_vault_is_recovered_or_purged(azure):
    def plan_with(mode):
        properties = {"createMode": mode, "tenantId": "t", "sku": {"family": "A", "name": "standard"}}
        return azure.plan(aso("keyvault/Vault", "safe", "rg", location="West Europe", properties=properties), group())

    def mode_in(plan):
        return plan.decision.args.resource.inputs["properties"].get("createMode")

    assert mode_in(plan_with("createOrRecover")) is None
    azure.put("KeyVault/vaults/safe")
    azure.control("delete", id_=azure.path("KeyVault/vaults/safe"))
    assert mode_in(plan_with("createOrRecover")) == "recover"
    assert azure.writes() == []

    purged = perform_effects(azure.system, plan_with("purgeThenCreate"))

    assert (azure.writes(), mode_in(purged), purged.decision.effects) == (["POST purge safe"], None, [])


def test_children_that_the_provider_would_drop_are_kept(azure):
    azure.put(NETWORK, properties={"subnets": [{"name": "sub", "properties": {"addressPrefix": "10.0.1.0/24"}}]})
    azure.put(
        "Network/loadBalancers/lb", properties={"inboundNatRules": [{"name": "ssh", "properties": {"backendPort": 22}}]}
    )

    def inputs(root):
        return azure.plan(root, group()).decision.args.resource.inputs

    generic = inputs(arm_resource("net", "Microsoft.Network/virtualNetworks", body={"location": "westeurope"}))
    assert [child["name"] for child in generic["properties"]["subnets"]] == ["sub"]
    assert "subnets" not in inputs(network(subnets=[]))
    rules = inputs(aso("network/LoadBalancer", "lb", "rg", inboundNatRules=[{"name": "web"}]))["inboundNatRules"]
    assert [(rule["name"], rule.get("backendPort")) for rule in rules] == [("web", None), ("ssh", 22)]


def test_a_role_is_found_by_its_well_known_name(azure):
    def assignment(name):
        role = {"wellKnownName": name}
        return aso(
            "authorization/RoleAssignment", "x", {"armId": azure.path()}, principalId="p", roleDefinitionReference=role
        )

    inputs = azure.plan(assignment("reader")).decision.args.resource.inputs

    assert inputs["roleDefinitionId"].endswith("/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7")
    with pytest.raises(StackwrightError, match="no built-in role named 'Emperor'"):
        azure.plan(assignment("Emperor"))


def test_an_alias_lends_its_subscription_to_children_and_cancels_it_once(azure):
    alias = aso("subscription/Alias", "team")
    spec = azure.plan(alias).spec
    azure.system.reconciler.arm(spec).call("PUT", spec.id, "2021-10-01", {})
    recorded = extension_for(spec.row).on_success(status_in(azure.plan(alias)))
    subscription = recorded[annotations.CHILD_ID_OVERRIDE]

    owner = {"group": "subscription.azure.com", "kind": "Alias", "name": "team"}
    child = azure.plan(
        aso("insights/DiagnosticSetting", "logs", owner), aso("subscription/Alias", "team", annotations=recorded)
    )
    assert child.spec.id == f"{subscription}/providers/Microsoft.Insights/diagnosticSettings/logs"

    deleting = azure.plan(alias, deleting=True)
    assert [effect.describe() for effect in deleting.decision.effects] == [
        f"cancel the subscription {subscription[15:]}"
    ]
    assert not perform_effects(azure.system, deleting).decision.effects


def test_an_export_that_has_yet_to_be_made_previews_but_does_not_apply(azure):
    exporter = storage(operatorSpec={"configMaps": {"blobEndpoint": {"name": "c", "key": "k"}}})
    reader = aso("sql/Server", "db", "rg", versionFromConfig={"name": "c", "key": "k"})
    preview = azure.plan(reader, exporter, group(), mode=Mode.PREVIEW)

    with pytest.raises(StackwrightError, match="ConfigMap default/c does not exist"):
        make_plan(azure.system, replace(preview.context, mode=Mode.APPLY))
