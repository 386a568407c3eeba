"""Upstream's two kinds of state, and the FlowState that we write."""

import base64
import contextlib
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacks.alicloud.flow_state import CHECKPOINT_KEY, carried_checkpoint, flow_state
from stacks.alicloud.terraformer import wait_for_terraformer
from stacks.alicloud.upstream_state import Recorded, read_recorded
from stacks.errors import InputError, Remedy, StackwrightError
from stacks.manifests.document import Document
from stacks.manifests.lookup import DocumentLookup
from tests.stacks.alicloud.shoots import PROVIDER, Shoot, terraformer_state

CHECKPOINT = {"version": 3, "deployment": {"resources": [{"urn": "one"}]}}
OUTPUTS = {
    "vpcId": "vpc-1",
    "natGatewayId": "ngw-1",
    "securityGroupId": "sg-1",
    "userOwnedIds": ["vpc-1", "eip-user"],
    "zones": [
        {"name": "a", "slot": 2.0, "vswitchId": "vsw-2", "eipId": "eip-2", "egressAddress": "x"},
        {"name": "b", "slot": 0.0, "vswitchId": "vsw-0", "eipId": "eip-user", "egressAddress": "y"},
    ],
}


def with_state(state):
    return Document({**Shoot("shoot").infrastructure, "status": {"state": state}})


def flow(**data):
    return {"apiVersion": PROVIDER, "kind": "FlowState", "data": data}


def in_namespace(kind, name, labels=None, **fields):
    metadata = {"name": name, "namespace": "shoot", "labels": labels}
    return Document({"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields})


def live_copy(tfstate):
    return in_namespace("ConfigMap", "network.infra.tf-state", data={"terraform.tfstate": json.dumps(tfstate)})


def recorded(state, *objects):
    return read_recorded(with_state(state), DocumentLookup(objects), "stack", ["a", "b"])


def version_4(**ids):
    resources = [
        {"mode": mode, "type": "alicloud_eip", "name": "eip_natgw_z1", "instances": [{"attributes": {"id": id_}}]}
        for mode, id_ in ids.items()
    ]
    return {"version": 4, "resources": resources}


def test_only_managed_resources_are_ours_in_either_version_and_encoding():
    entries = {
        "alicloud_eip.eip_natgw_z1": {"type": "alicloud_eip", "primary": {"id": "eip-1"}},
        "data.alicloud_eip.theirs": {"type": "alicloud_eip", "primary": {"id": "eip-user"}},
    }
    for tfstate in (version_4(managed="eip-1", data="eip-user"), {"version": 3, "modules": [{"resources": entries}]}):
        for state in (terraformer_state(tfstate), {"encoding": "none", "data": json.dumps(tfstate)}):
            assert recorded(state).made == {"eip-1": 1}


def test_the_config_map_is_newer_than_the_status_and_older_than_any_flow_state():
    config_map = live_copy(version_4(managed="eip-new"))
    assert list(recorded(terraformer_state(version_4(managed="eip-old")), config_map).made) == ["eip-new"]
    assert list(recorded(flow(NodesSecurityGroup="sg-1"), config_map).made) == ["sg-1"]


def test_a_flow_state_gives_slots_and_leaves_open_whose_the_vpc_is():
    zones = {
        "Zones/a/VSwitch": "vsw-a",
        "Zones/a/Suffix": "z4",
        "Zones/b/VSwitch": "vsw-b",
        "Zones/b/NATGatewayElasticIP": "",
    }
    found = recorded(flow(VPC="vpc-1", NatGateway="<deleted>", **zones))
    assert (found.made, found.used) == ({"vsw-a": 4, "vsw-b": 1}, {"vpc-1"})


@pytest.mark.parametrize(
    "state", [None, {}, {"encoding": "none", "data": ""}, flow(**{"Stackwright/Stack": "other", "VPC": "vpc-1"})]
)
def test_empty_state_and_another_stacks_record_nothing(state):
    assert recorded(state) == Recorded()


@pytest.mark.parametrize(
    "state",
    [
        {**flow(), "apiVersion": "aws.provider.extensions.gardener.cloud/v1alpha1"},
        flow(VPC=5),
        {"encoding": "base64", "data": "not base64"},
        {"encoding": "none", "data": "{"},
        terraformer_state({"version": 5}),
        "text",
    ],
)
def test_unreadable_state_is_never_taken_for_none(state):
    with pytest.raises(InputError, match=r"status\.state.*cannot be read"):
        recorded(state)


_words = st.sampled_from(
    ["version", "resources", "modules", "mode", "managed", "instances", "data", "encoding", "none"]
)
_json = st.recursive(
    st.none() | st.integers(3, 4) | _words, lambda x: st.lists(x, max_size=3) | st.dictionaries(_words, x, max_size=4)
)


@given(_json, st.sampled_from([3, 4]))
def test_state_of_any_shape_is_read_or_refused_cleanly(value, version):
    for state in (value, terraformer_state({"version": version, "resources": value, "modules": value})):
        with contextlib.suppress(InputError):
            assert recorded(state).made == {}


def test_our_flow_state_reads_back_and_keeps_upstreams_other_keys():
    before = with_state(flow(TerraformCleanedUp="true", RouteTable="vtb-old", **{"Zones/gone/VSwitch": "vsw-old"}))
    state = flow_state(before, "stack", outputs=OUTPUTS, checkpoint=CHECKPOINT)

    assert state["data"]["TerraformCleanedUp"] == "true"
    assert recorded(state) == Recorded(
        made={"sg-1": None, "vsw-2": 2, "eip-2": 2, "vsw-0": 0},
        used={"vpc-1", "ngw-1"},
        user_owned={"vpc-1", "eip-user"},
    )
    assert carried_checkpoint(with_state(state)) == CHECKPOINT
    assert flow_state(with_state(state), "stack") == state


def test_a_checkpoint_that_is_damaged_or_newer_or_too_large_is_done_without():
    packed = flow_state(with_state(None), "stack", checkpoint=CHECKPOINT)["data"][CHECKPOINT_KEY]
    for text in (packed[:-12], packed.replace("v1:", "v2:"), "v1:é", "v1:"):
        assert carried_checkpoint(with_state(flow(**{CHECKPOINT_KEY: text}))) is None
    huge = {"deployment": {"noise": base64.b64encode(random.Random(0).randbytes(300_000)).decode()}}
    assert (
        CHECKPOINT_KEY not in flow_state(with_state(flow(**{CHECKPOINT_KEY: packed})), "stack", checkpoint=huge)["data"]
    )


def test_a_running_terraformer_is_waited_for():
    def cluster_with_pod(phase):
        labels = {"terraformer.gardener.cloud/name": "network", "terraformer.gardener.cloud/purpose": "infra"}
        return DocumentLookup([live_copy({}), in_namespace("Pod", "tf-apply", labels, status={"phase": phase})])

    wait_for_terraformer(cluster_with_pod("Succeeded"), with_state(None))
    with pytest.raises(StackwrightError, match="shoot/tf-apply") as waiting:
        wait_for_terraformer(cluster_with_pod("Running"), with_state(None))
    assert waiting.value.remedy is Remedy.WAIT
