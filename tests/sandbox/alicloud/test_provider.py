from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from sandbox.alicloud import planning, tokens
from sandbox.alicloud.resources.catalogue import RESOURCE_TYPES
from sandbox.core.faults import Effect, Fault
from sandbox.core.properties import UNKNOWN
from sandbox.core.provider import CheckError, ProviderError, Resource
from tests.support.waiting import eventually


def connect(cloud, key):
    return cloud.configure(
        {"accessKey": key["accessKeyID"], "secretKey": key["accessKeySecret"], "region": "cn-beijing"}
    )


@pytest.fixture
def provider(cloud, key):
    return connect(cloud, key)


def create(provider, token, **inputs):
    return provider.create(Resource(type=token, name="thing", inputs=inputs), preview=False)


def fail(cloud, effect, code, times):
    cloud.world.faults.arm(Fault(cloud="alicloud", effect=effect, code=code, times=times))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("token", "inputs", "path", "reason"),
    [
        (tokens.EIP, {"bandwidth": 100}, "bandwidth", "must be a string"),
        (tokens.VPC, {"cidr": "10.0.0.0/8"}, "cidr", "unknown key"),
        (tokens.VPC, {"tags": {"a": ["b"]}}, "tags.a", "must be a string"),
        (tokens.NAT_GATEWAY, {}, "vpcId", "required"),
        (tokens.EIP, {"paymentType": "PostPaid"}, "paymentType", "one of"),
        (tokens.VPC, {"forceDelete": True}, "forceDelete", "does not simulate"),
    ],
)
def test_inputs_are_checked_against_the_real_sdk(provider, token, inputs, path, reason):
    with pytest.raises(CheckError) as raised:
        provider.check(Resource(type=token, name="thing", inputs=inputs), {})
    assert reason in raised.value.failures[path]


@pytest.mark.slow
def test_every_simulated_argument_is_one_of_the_real_sdk():
    from sandbox.core.sdk_types import fields_of

    for token, kind in RESOURCE_TYPES.items():
        assert kind.arguments.keys() <= fields_of(planning.args_class(token)).keys()


@pytest.mark.parametrize(
    ("inputs", "ignored", "expected"),
    [
        pytest.param({}, [], {}, id="the same inputs are no change"),
        pytest.param({"bandwidth": "10"}, [], {"bandwidth": False}, id="bandwidth changes in place"),
        pytest.param({"internetChargeType": "PayByBandwidth"}, [], {"internetChargeType": True}, id="charge replaces"),
        pytest.param({"internetChargeType": UNKNOWN}, [], {"internetChargeType": True}, id="so does an unknown one"),
        pytest.param({"internetChargeType": None}, [], {}, id="a computed value that is left out stays"),
        pytest.param({"paymentType": "Subscription"}, ["paymentType"], {}, id="an ignored field is no change"),
        pytest.param({"tags": {}}, [], {'tags["a/b"]': False}, id="tags differ by key"),
        pytest.param({"tags": {}}, ['tags["a/b"]'], {}, id="an ignored tag is no change"),
    ],
)
def test_diff(provider, inputs, ignored, expected):
    eip = create(provider, tokens.EIP, internetChargeType="PayByTraffic", tags={"a/b": "c"})
    changes = provider.diff(eip, eip.inputs | inputs, ignored).changes
    assert {change.path: change.replaces for change in changes} == expected


def test_a_users_tag_survives_an_update_until_a_refresh_has_seen_it(cloud, key, provider):
    vpc = create(provider, tokens.VPC, tags={"ours": "1"})
    cloud.controls()["tag"](key["account"], vpc.id, {"theirs": "1"})

    assert provider.update(vpc, {"tags": {"ours": "2"}}, [], preview=False)["tags"] == {"ours": "2", "theirs": "1"}
    assert provider.update(provider.read(vpc), {"tags": {"ours": "2"}}, [], preview=False)["tags"] == {"ours": "2"}


def test_a_read_needs_only_a_well_formed_id(cloud, provider):
    vpc = create(provider, tokens.VPC, vpcName="adopted")
    assert provider.read(Resource(type=tokens.VPC, name="other", id=vpc.id)).outputs == vpc.outputs
    assert provider.read(replace(vpc, id="vpc-gone")) is None
    assert connect(cloud, cloud.controls()["new_key"]()).read(vpc) is None
    with pytest.raises(ProviderError, match="Expected parts' length 2, got 1"):
        provider.read(Resource(type=tokens.SNAT_ENTRY, name="old", id="snat-1"))


def test_a_preview_asks_the_cloud_nothing(cloud, provider):
    planned = provider.create(Resource(type=tokens.VPC, name="thing", inputs={"vpcName": "new"}), preview=True)
    assert (planned.id, planned.outputs, cloud.world.calls.list()) == ("", {"vpcName": "new"}, [])


def test_throttling_is_retried_until_the_time_is_up(cloud, key, provider):
    fail(cloud, Effect.ERROR, "Throttling", 2)
    create(provider, tokens.VPC)
    assert [call.error for call in cloud.world.calls.list()] == ["Throttling", "Throttling", None]

    cloud.controls()["set_limits"](key["account"], retry_seconds=0)
    fail(cloud, Effect.ERROR, "Throttling", None)
    with pytest.raises(ProviderError, match=r"(?s)CreateVpc Failed!!!.*StatusCode: 400\n   Code: Throttling\n"):
        create(provider, tokens.VPC)


def test_an_error_after_the_change_is_not_retried(cloud, provider):
    fail(cloud, Effect.ERROR_AFTER, "Throttling", 1)
    with pytest.raises(ProviderError):
        create(provider, tokens.VPC)
    assert len(cloud.store.list(type_=tokens.VPC)) == 1


def test_a_vpc_takes_one_change_at_a_time(cloud, key, provider):
    vpc = create(provider, tokens.VPC, cidrBlock="10.0.0.0/16")
    cloud.controls()["set_limits"](key["account"], settle_seconds=3600, retry_seconds=3600)
    with ThreadPoolExecutor() as pool:
        place = {"vpcId": vpc.id, "zoneId": "cn-beijing-f"}
        creates = [pool.submit(create, provider, tokens.VSWITCH, cidrBlock=f"10.0.{n}.0/24", **place) for n in (1, 2)]
        eventually(lambda: "TaskConflict" in [call.error for call in cloud.world.calls.list()], every=0.01)
        statuses = [record.properties["status"] for record in cloud.store.list(type_=tokens.VSWITCH)]
        eventually(lambda: cloud.clock.advance(timedelta(hours=1)) or all(each.done() for each in creates), every=0.01)
    assert statuses == ["Pending"]
    assert [each.result().outputs["status"] for each in creates] == ["Available"] * 2


def test_a_key_can_be_rotated_within_its_account(cloud, key, provider):
    vpc = create(provider, tokens.VPC)
    rotated = cloud.controls()["new_key"](key["account"])
    cloud.controls()["revoke_key"](key["accessKeyID"])

    assert connect(cloud, rotated).read(vpc).id == vpc.id
    with pytest.raises(ProviderError, match=r"InvalidAccessKeyId\.NotFound"):
        provider.read(vpc)
    with pytest.raises(ProviderError, match="SignatureDoesNotMatch"):
        connect(cloud, rotated | {"accessKeySecret": "x" * 30}).read(vpc)
