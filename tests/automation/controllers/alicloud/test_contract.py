"""Gardener's contract, with the controller on a real API server under upstream's own CRDs."""

import base64
import json
import zlib
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta

import pytest

from automation.controllers.alicloud.controller import AlicloudController
from automation.driver.driver import Driver
from automation.driver.settings import DriverSettings
from automation.runtime.manager import Manager
from automation.runtime.settings import RuntimeSettings
from sandbox.alicloud import tokens
from sandbox.client import PASSPHRASE
from stacks.alicloud.settings import AlicloudSettings
from stacks.alicloud.system import AlicloudSystem
from tests.stacks.alicloud.shoots import EXTENSIONS, PROVIDER, Account, terraformer_state, with_eip, zone
from tests.support.passes import documents
from tests.support.waiting import eventually

OPERATION = "gardener.cloud/operation"
FINALIZER = "extensions.gardener.cloud/infrastructure"
MARKING = {"ModifySecurityGroupRule", "ModifySnatEntry", "TagResources"}


class Gardenlet:
    """Does to one Infrastructure what gardenlet does, through no code of the product."""

    def __init__(self, kube, namespace, name="network"):
        self.kube = kube
        self.path = f"/apis/{EXTENSIONS}/namespaces/{namespace}/infrastructures/{name}"

    def apply(self, *manifests):
        for manifest in manifests:
            self.kube.apply(manifest)

    def get(self):
        return self.kube.get(self.path)

    def status(self):
        return self.get().get("status", {})

    def set_status(self, **status):
        self.kube.merge(f"{self.path}/status", {"status": status})

    def ask(self, operation):
        self.kube.merge(self.path, {"metadata": {"annotations": {OPERATION: operation}}})

    def wait_for(self, operation, state="Succeeded"):
        def reached():
            live = self.get()
            status = live.get("status", {})
            last = status.get("lastOperation", {})
            assert (last.get("type"), last.get("state")) == (operation, state)
            assert status["observedGeneration"] == live["metadata"]["generation"]
            if state == "Succeeded":
                assert OPERATION not in live["metadata"].get("annotations", {})
                assert (last["progress"], status.get("lastError")) == (100, None)
            return status

        return eventually(reached, seconds=90, describe=lambda: json.dumps(self.status().get("lastOperation")))

    def delete(self):
        self.kube.delete(self.path)
        eventually(lambda: self.get() is None, describe=lambda: json.dumps(self.status().get("lastOperation")))


@pytest.fixture
def account(sandbox):
    return Account(sandbox)


@pytest.fixture
def own_crds(crds):
    crds.install(AlicloudSystem().crds())


@pytest.fixture
def seed(sandbox, cluster, toolchain, tmp_path_factory, namespaces):
    """`with seed(namespace)` runs a controller whose state backend starts empty."""

    @contextmanager
    def run(namespace, passphrase=PASSPHRASE, **settings):
        backend = DriverSettings(backend_url=f"file://{tmp_path_factory.mktemp('seed')}", passphrase=passphrase)
        controller = AlicloudController(AlicloudSystem(AlicloudSettings(retry_seconds=0, **settings)))
        with ExitStack() as running:
            driver = running.enter_context(closing(Driver(backend, toolchain)))
            running.enter_context(Manager([controller], cluster, driver, RuntimeSettings(watch_namespace=namespace)))
            yield driver

    return run


def test_upstreams_example_under_upstreams_crds(sandbox, upstream, crds, kube, namespaces, account, seed):
    crds.install(*(upstream / "alicloud").glob("10-crd-*.yaml"))
    _, secret, cluster, infrastructure = (dict(d.body) for d in documents(upstream / "alicloud/30-infrastructure.yaml"))
    namespace = namespaces.new(secret["metadata"]["namespace"])
    gardenlet = Gardenlet(kube, namespace, infrastructure["metadata"]["name"])
    gardenlet.apply({**secret, "stringData": account.shoot().key}, cluster, infrastructure)

    with seed(namespace):
        status = gardenlet.wait_for("Create")
        vpc, vswitch, eip, group, gateway = map(
            account.only, (tokens.VPC, tokens.VSWITCH, tokens.EIP, tokens.SECURITY_GROUP, tokens.NAT_GATEWAY)
        )
        assert gardenlet.get()["metadata"]["finalizers"] == [FINALIZER]
        assert status["egressCIDRs"] == [f"{eip['ipAddress']}/32"]
        assert status["providerStatus"] == {
            "apiVersion": PROVIDER,
            "kind": "InfrastructureStatus",
            "keyPairName": "",
            "vpc": {
                "id": vpc["id"],
                "vswitches": [{"purpose": "nodes", "id": vswitch["id"], "zone": "cn-beijing-f"}],
                "securityGroups": [{"purpose": "nodes", "id": group["id"]}],
            },
        }
        data = status["state"].pop("data")
        assert status["state"] == {"apiVersion": PROVIDER, "kind": "FlowState"}
        assert {key: value for key, value in data.items() if not key.startswith("Stackwright/")} == {
            "VPC": vpc["id"],
            "NatGateway": gateway["id"],
            "NodesSecurityGroup": group["id"],
            "Zones/cn-beijing-f/Suffix": "z0",
            "Zones/cn-beijing-f/VSwitch": vswitch["id"],
            "Zones/cn-beijing-f/NATGatewayElasticIP": eip["id"],
            "Zones/cn-beijing-f/NATGatewayElasticIPAddress": eip["ipAddress"],
        }
        checkpoint = zlib.decompress(base64.b64decode(data["Stackwright/Checkpoint"].removeprefix("v1:"))).decode()
        assert vpc["id"] in checkpoint
        assert account.key["accessKeySecret"] not in checkpoint
        assert account.key["accessKeyID"] not in checkpoint

        mark = sandbox.mark()
        infrastructure["spec"]["providerConfig"]["networks"]["zones"].append(
            {"name": "cn-beijing-a", "workers": "10.250.2.0/24"}
        )
        gardenlet.apply(infrastructure)
        gardenlet.ask("reconcile")
        status = gardenlet.wait_for("Reconcile")
        created = ["AllocateEipAddress", "AssociateEipAddress", "CreateSnatEntry", "CreateVSwitch"]
        assert sorted(account.writes(mark)) == created
        assert [each["zone"] for each in status["providerStatus"]["vpc"]["vswitches"]] == [
            "cn-beijing-f",
            "cn-beijing-a",
        ]
        assert len(status["egressCIDRs"]) == 2

        gardenlet.delete()
    assert account.resources() == {}


def test_take_over_from_terraformer_then_migrate_and_restore(sandbox, own_crds, kube, namespace, account, seed):
    # A repeated zone name, which only Terraform supports.
    shoot = account.shoot(namespace, zones=[zone("f", 0), zone("f", 1)])
    tfstate = account.build_like_gardener(shoot, charge_type="PayByBandwidth")
    node = account.add("instance", key_name=f"{namespace}-ssh-publickey")
    live_copy = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": "network.infra.tf-state",
            "namespace": namespace,
            "finalizers": ["gardener.cloud/terraformer"],
        },
        "data": {"terraform.tfstate": json.dumps(tfstate)},
    }
    gardenlet = Gardenlet(kube, namespace)
    gardenlet.apply(live_copy, *shoot.manifests)
    older = terraformer_state({**tfstate, "resources": tfstate["resources"][:2]})
    gardenlet.set_status(state=older, providerStatus={"keyPairName": f"{namespace}-ssh-publickey"})
    ids, addresses, mark = set(account.resources()), account.egress(), sandbox.mark()

    with seed(namespace) as driver:
        taken = gardenlet.wait_for("Create")
        assert set(account.writes(mark)) == {"DetachKeyPair", *MARKING}
        assert (set(account.resources()), account.egress()) == (ids, addresses)
        assert taken["egressCIDRs"] == [f"{addresses[each['workers']]}/32" for each in shoot.zones]
        assert (taken["providerStatus"]["keyPairName"], account.resources()[node]["keyName"]) == ("", "")

        mark = sandbox.mark()
        gardenlet.ask("migrate")
        state = gardenlet.wait_for("Migrate")["state"]
        assert "finalizers" not in gardenlet.get()["metadata"]
        assert (kube.get(kube.path_of(live_copy)), driver.stacks()) == (None, [])
        gardenlet.delete()
        assert account.calls(mark) == []

    with seed(namespace):
        shoot.infrastructure["metadata"]["annotations"] = {OPERATION: "wait-for-state"}
        gardenlet.apply(shoot.infrastructure)
        gardenlet.set_status(state=state)
        gardenlet.ask("restore")
        restored = gardenlet.wait_for("Restore")
        assert account.writes(mark) == []
        assert [restored[key] for key in ("providerStatus", "egressCIDRs")] == [
            taken[key] for key in ("providerStatus", "egressCIDRs")
        ]

        mark = sandbox.mark()
        shoot.shoot["metadata"] = {"annotations": {"confirmation.gardener.cloud/force-deletion": "true"}}
        gardenlet.apply(shoot.cluster)
        gardenlet.delete()
        assert account.calls(mark) == []


def test_take_over_from_flow_then_a_held_change_and_a_release(
    sandbox, own_crds, kube, namespace, account, seed, stackwright
):
    vpc, users_eip = account.create_vpc(), account.create(tokens.EIP)
    shoot = account.shoot(namespace, vpc={"id": vpc["id"]}, zones=[zone("g", 1), zone("f", 0, **with_eip(users_eip))])
    state = account.build_like_gardener(shoot, flow=True, charge_type="PayByBandwidth")
    # Upstream's suffixes need not be the zones' indexes, and it finds by tag what its state lacks.
    shoot.zones.reverse()
    state["data"] |= {"NodesSecurityGroup": "<deleted>", "TerraformCleanedUp": "true"}
    gardenlet = Gardenlet(kube, namespace)
    gardenlet.apply(*shoot.manifests)
    gardenlet.set_status(state=state)
    ids, addresses, mark = set(account.resources()), account.egress(), sandbox.mark()

    with seed(namespace, reconcile_on_change=True) as driver:
        data = gardenlet.wait_for("Create")["state"]["data"]
        assert set(account.writes(mark)) <= MARKING
        assert (set(account.resources()), account.egress()) == (ids, addresses)
        assert (
            data.items() >= (state["data"] | {"NodesSecurityGroup": account.only(tokens.SECURITY_GROUP)["id"]}).items()
        )
        assert account.resources()[vpc["id"]]["tags"] == {}

        mark = sandbox.mark()
        shoot.zones[1]["workers"] = "10.60.2.0/24"
        gardenlet.apply(shoot.infrastructure)
        error = gardenlet.wait_for("Reconcile", "Error")["lastError"]
        assert account.writes(mark) == []
        assert error["codes"] == ["ERR_RETRYABLE_CONFIGURATION_PROBLEM"]
        assert "replace Switch vswitch-z0 (cidrBlock)" in error["description"]

        digest = error["description"].partition("stackwright.dev/approve=")[2].partition(".")[0]
        kube.merge(gardenlet.path, {"metadata": {"annotations": {"stackwright.dev/approve": digest}}})
        gardenlet.wait_for("Reconcile")
        assert account.egress()["10.60.2.0/24"] == addresses["10.60.1.0/24"]

        mark = sandbox.mark()
        variables = {"PULUMI_BACKEND_URL": driver.settings.backend_url, "STACKWRIGHT_SYSTEMS": "alicloud"}
        stackwright("release", data["Stackwright/Stack"], "--yes", **variables)
        gardenlet.delete()
        assert (account.writes(mark), driver.stacks()) == ([], [])


def test_passing_errors_are_retried_and_a_namespace_takes_its_network_along(
    sandbox, own_crds, kube, namespace, account, seed
):
    shoot = account.shoot(namespace)
    account.control("set_limits", retry_seconds=0)
    gardenlet = Gardenlet(kube, namespace)
    gardenlet.apply(*shoot.manifests)

    def fails_with(code):
        def reported():
            error = gardenlet.status().get("lastError", {})
            return code in error.get("description", "") and error["codes"]

        return eventually(reported)

    throttled = sandbox.fail("alicloud", "Throttling.User", times=None, account=account.id)
    conflict = sandbox.fail("alicloud", "TaskConflict", times=None, account=account.id, action="CreateVSwitch")
    with seed(namespace):
        assert fails_with("Throttling.User") == ["ERR_RETRYABLE_INFRA_DEPENDENCIES"]
        throttled.release()
        assert fails_with("TaskConflict") == ["ERR_RETRYABLE_INFRA_DEPENDENCIES"]
        conflict.release()
        gardenlet.wait_for("Create")
        assert len(account.resources()) == 15

        # As `kubectl delete -f` does, which takes the Secret before the network can be deleted with it.
        kube.delete(kube.path_of(shoot.secret))
        kube.delete(f"/api/v1/namespaces/{namespace}")
        eventually(lambda: gardenlet.get() is None, describe=lambda: json.dumps(gardenlet.status()["lastOperation"]))
    assert account.resources() == {}


def test_bad_input_and_foreign_state_change_nothing(sandbox, own_crds, kube, namespace, account, seed):
    shoot = account.shoot(namespace, zones=[zone("f", 0), zone("g", 0)])
    gardenlet = Gardenlet(kube, namespace)
    gardenlet.apply(*shoot.manifests)

    with seed(namespace):
        error = gardenlet.wait_for("Create", "Error")["lastError"]
        assert error["codes"] == ["ERR_CONFIGURATION_PROBLEM"]
        assert "zones[1].workers: 10.60.0.0/24 overlaps" in error["description"]
        gardenlet.delete()

        del shoot.zones[1]
        shoot.infrastructure["metadata"]["annotations"] = {OPERATION: "wait-for-state"}
        gardenlet.apply(shoot.infrastructure)
        gardenlet.set_status(
            state={"apiVersion": PROVIDER, "kind": "FlowState", "data": {"Stackwright/Stack": "other"}}
        )
        gardenlet.ask("restore")
        assert "belongs to stack other" in gardenlet.wait_for("Restore", "Error")["lastError"]["description"]
        assert gardenlet.get()["metadata"]["annotations"][OPERATION] == "restore"
    assert account.calls() == []


@pytest.mark.extended
def test_the_network_is_recorded_while_an_image_is_still_being_copied(
    sandbox, own_crds, kube, namespace, account, seed
):
    account.control("set_limits", image_copy_seconds=3600)
    shoot = account.shoot(namespace)
    shoot.add_pool(image_id=account.add("image"), encrypted=True)
    gardenlet = Gardenlet(kube, namespace)
    gardenlet.apply(*shoot.manifests)

    with seed(namespace):
        eventually(lambda: "encrypted copy" in gardenlet.status().get("lastOperation", {}).get("description", ""))
        waiting = gardenlet.status()
        assert waiting["lastOperation"]["state"] == "Processing"
        assert waiting["state"]["data"]["VPC"] == account.only(tokens.VPC)["id"]

        sandbox.advance_clock(timedelta(hours=2))
        [image] = gardenlet.wait_for("Create")["providerStatus"]["machineImages"]
        assert image == {"name": "linux", "version": "1.2", "id": image["id"], "encrypted": True}
        gardenlet.delete()
    assert set(account.counts()) == {tokens.IMAGE, tokens.ROS_STACK}


@pytest.mark.extended
def test_preview_take_over_go_back_and_return_to_a_seed_with_another_passphrase(
    sandbox, own_crds, kube, namespace, account, seed, kubectl, stackwright
):
    shoot = account.shoot(namespace)
    gardenlet = Gardenlet(kube, namespace)
    gardenlet.apply(*shoot.manifests)
    gardenlet.set_status(state=terraformer_state(account.build_like_gardener(shoot)))
    ids = set(account.resources())

    exported = kubectl("get", "infrastructure", "-n", namespace, "-o", "yaml").stdout
    [plan] = stackwright("preview", "-f", "-", "-o", "json", stdin=exported).json()["stacks"]
    assert ({step["op"] for step in plan["steps"]}, account.writes()) == ({"update"}, [])
    with seed(namespace):
        gardenlet.wait_for("Create")

    # Upstream's flow keeps our keys in the state, and removes our tags.
    for resource_id, properties in account.resources().items():
        if tags := properties.get("tags"):
            theirs = {key: value for key, value in tags.items() if not key.startswith("stackwright.dev/")}
            account.control("update", resource_id=resource_id, changes={"tags": theirs})
    mark = sandbox.mark()
    with seed(namespace, passphrase="another seed's"):
        gardenlet.ask("restore")
        gardenlet.wait_for("Restore")
        assert (set(account.writes(mark)), set(account.resources())) == ({"TagResources"}, ids)
        gardenlet.delete()
    assert account.resources() == {}
