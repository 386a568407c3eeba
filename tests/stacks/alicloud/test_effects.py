"""The direct calls, against the simulated cloud. No engine runs here."""

from datetime import timedelta

import pytest

from sandbox.alicloud import tokens
from stacks.alicloud.decision import image_plan
from stacks.alicloud.error_codes import CloudError
from stacks.errors import InputError, Remedy, StackwrightError
from stacks.passes import perform_effects
from tests.stacks.alicloud.shoots import KEY, REGION, Account, Shoot

pytestmark = pytest.mark.slow


@pytest.fixture
def settle(plan, system):
    def perform(shoot, *more, system=system, **settings):
        return perform_effects(system, plan(shoot, *more, system=system, **settings))

    return perform


def images(plan):
    return [image.model_dump(exclude_defaults=True) for image in image_plan(plan.spec, plan.observed).ready]


def test_the_linked_role_is_made_once_for_the_account(settle, account, cloud):
    settle(account.shoot())
    settle(account.shoot())
    assert account.writes() == ["CreateServiceLinkedRole"]

    other = Account(cloud)
    other.control("add_role", name="AliyunServiceRoleForNatgw", linked=False)
    with pytest.raises(StackwrightError, match="is not a service-linked role"):
        settle(other.shoot())


def test_the_old_key_pair_is_detached_from_every_page_of_instances(settle, account):
    shoot = account.shoot()
    shoot.infrastructure["status"] = {"providerStatus": {"keyPairName": "old"}}
    for key_name in ["other", *["old"] * 53]:
        account.add("instance", key_name=key_name)
    settle(shoot)
    assert {instance["keyName"] for instance in account.resources(tokens.INSTANCE).values()} == {"", "other"}

    account.add("instance", key_name="old", key_is_stuck=True)
    with pytest.raises(StackwrightError, match="could not be detached from 1"):
        settle(shoot)


def test_an_image_is_shared_only_if_it_is_listed_and_not_yet_visible(settle, new_system, account, cloud):
    owner = Account(cloud)
    listed, unlisted = owner.add("image"), owner.add("image")
    shoot = account.shoot()
    for name, image_id in (("a", listed), ("a", listed), ("b", unlisted)):
        shoot.add_pool(name, image_id=image_id)
    with pytest.raises(InputError, match="STACKWRIGHT_ALICLOUD_IMAGE_OWNER_SECRET"):
        settle(shoot, system=new_system(shared_images=listed))

    sharing = new_system(shared_images=f"m-other, {listed}", image_owner_secret="garden/cloudprovider")
    for _ in range(2):
        settled = settle(shoot, owner.shoot("garden").secret, system=sharing)
    assert owner.writes() == ["ModifyImageSharePermission"]
    assert owner.resources()[listed]["sharedWith"] == [account.id]
    assert [image["id"] for image in images(settled)] == [listed, unlisted]


def test_an_encrypted_copy_is_awaited_and_a_failed_one_does_not_block_the_next(settle, account, cloud):
    account.control("set_limits", image_copy_seconds=600, failing_image_copies=1)
    shoot = account.shoot()
    shoot.add_pool(image_id=account.add("image"), encrypted=True)
    waiting = settle(shoot).decision
    assert waiting.pending == ["the encrypted copy of image linux 1.2 is being made"]
    assert waiting.args is not None

    cloud.advance_clock(timedelta(minutes=11))
    with pytest.raises(StackwrightError, match=r"ROLLBACK_COMPLETE.*could not be copied"):
        settle(shoot)
    assert settle(shoot).decision.pending
    cloud.advance_clock(timedelta(minutes=11))
    done = settle(shoot)

    [image] = images(done)
    assert (done.decision.pending, image["encrypted"]) == ([], True)
    assert account.resources()[image["id"]]["encrypted"]
    stack = account.only(tokens.ROS_STACK)
    assert stack["stackName"].startswith(f"encrypt_image_linux_1-2_{REGION}_m-")
    assert stack["tags"] == {"gardener-managed": "true", "do-not-delete": "true", "linux": "1.2"}
    assert account.writes().count("CreateStack") == 2


def test_the_last_status_serves_images_that_left_the_profile(settle, account):
    shoot = account.shoot()
    shoot.add_pool("plain")
    shoot.add_pool("secure", encrypted=True)
    with pytest.raises(InputError, match=r"workers\[0\].*no image plain 1.2"):
        settle(shoot)

    known = [
        {"name": "plain", "version": "1.2", "id": "m-1"},
        {"name": "secure", "version": "1.2", "id": "m-2", "encrypted": True},
    ]
    shoot.infrastructure["status"] = {"providerStatus": {"machineImages": known}}
    assert images(settle(shoot)) == known
    assert not {"DescribeImages", "ListStacks"} & set(account.calls())


def test_a_stock_image_cannot_be_encrypted(settle, account):
    shoot = account.shoot()
    shoot.add_pool(image_id="linux_1_2_x64_20G_alibase.vhd", encrypted=True)
    with pytest.raises(InputError, match=r"volume\.encrypted.*Alibaba Cloud's own image"):
        settle(shoot)
    assert account.writes() == []


def test_each_machine_type_gets_the_preferred_flavor_that_suits_it(settle, account):
    shoot = account.shoot()
    flavors = {
        "m-bios": {"architecture": ["amd64"], "boot": ["bios"]},
        "m-uefi": {"architecture": ["amd64"], "boot": ["uefi"]},
        "m-arm": {"architecture": ["arm64"]},
    }
    types = {
        "new": {"architecture": ["amd64"]},
        "old": {"boot": ["bios"], "architecture": ["amd64"]},
        "arm": {"architecture": ["arm64"]},
    }
    listed = [{"capabilities": each, "regions": [{"name": REGION, "id": id_}]} for id_, each in flavors.items()]
    shoot.profile |= {
        "machineCapabilities": [
            {"name": "architecture", "values": ["amd64", "arm64"]},
            {"name": "boot", "values": ["uefi", "bios"]},
        ],
        "machineTypes": [{"name": name, "capabilities": each} for name, each in types.items()],
        "providerConfig": {
            "machineImages": [{"name": "linux", "versions": [{"version": "1.2", "capabilityFlavors": listed}]}]
        },
    }
    for name in types:
        shoot.add_pool(machine_type=name)
    chosen = [(image["id"], image["capabilities"]) for image in images(settle(shoot))]
    assert chosen == [(id_, flavors[id_]) for id_ in ("m-uefi", "m-bios", "m-arm")]


def test_only_load_balancers_that_are_surely_the_shoots_are_deleted(settle, account):
    shoot = account.shoot()
    ours = f"k8s/443/web/default/{shoot.namespace}"
    kept = [[], [f"{ours}-2"], [ours, "k8s/80/web/default/shoot--other"], *[["by-hand"]] * 50]
    kept_ids = {account.add("load_balancer", server_groups=groups) for groups in kept}
    account.add("load_balancer", server_groups=["by-hand", ours])
    assert settle(shoot, deleting=True).decision.effects == []
    assert account.writes() == []

    shoot.infrastructure["status"] = {"state": account.build_like_gardener(shoot, flow=True)}
    [note] = settle(shoot, deleting=True).decision.notes
    assert set(account.resources(tokens.LOAD_BALANCER)) == kept_ids
    assert "also serves another cluster" in note


def test_beside_a_namesake_only_load_balancers_in_our_vpc_are_deleted(settle, account):
    shoot = account.shoot()
    shoot.infrastructure["status"] = {"state": account.build_like_gardener(shoot, flow=True)}
    groups = [f"k8s/443/web/default/{shoot.namespace}"]
    account.add("load_balancer", server_groups=groups, vswitch_id=account.only(tokens.VSWITCH)["id"])
    public = account.add("load_balancer", server_groups=groups)
    account.build_like_gardener(shoot, flow=True)

    [note] = settle(shoot, deleting=True).decision.notes
    assert list(account.resources(tokens.LOAD_BALANCER)) == [public]
    assert "another shoot is also named" in note


@pytest.mark.parametrize("code", ["Throttling", "TaskConflict", "ServiceUnavailable"])
def test_a_passing_error_is_retried_and_then_worth_waiting_out(plan, account, cloud, code):
    cloud.fail("alicloud", code, times=5, account=account.id)
    assert plan(account.shoot()).decision.args
    cloud.fail("alicloud", code, times=None, account=account.id)
    with pytest.raises(CloudError) as failed:
        plan(account.shoot())
    assert (failed.value.code, failed.value.remedy) == (code, Remedy.WAIT)


def test_refused_credentials_are_tried_once_and_never_shown(plan, account):
    for key, code in (
        (account.key | {"accessKeySecret": "x" * 30}, "SignatureDoesNotMatch"),
        (KEY | {"accessKeyID": "LTAIrefused000000001"}, "InvalidAccessKeyId.NotFound"),
    ):
        with pytest.raises(CloudError) as refused:
            plan(Shoot(key=key))
        assert (refused.value.code, refused.value.remedy) == (code, Remedy.PERSON)
        assert not any(key[name] in str(refused.value) for name in KEY)
    assert account.calls() == ["GetCallerIdentity"]


def test_ambient_credentials_come_from_the_environment_and_stay_out_of_the_stack(plan, account, monkeypatch):
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", account.key["accessKeyID"])
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", account.key["accessKeySecret"])
    decision = plan(Shoot(), ambient_credentials=True).decision
    assert (decision.identity["account"], decision.args.access_key) == (account.id, None)


def test_a_local_endpoint_is_not_reached_through_the_proxy(plan, account, cloud, monkeypatch):
    # Another simulated cloud stands for a proxy that knows nothing of our endpoint.
    with monkeypatch.context() as patch:
        patch.setenv("HTTP_PROXY", cloud.url("infisical"))
        assert plan(account.shoot()).decision.identity["account"] == account.id
