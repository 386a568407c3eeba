"""The checks against the cloud, and whose resources are found. No engine runs here."""

import pytest

from sandbox.alicloud import tokens
from stacks.errors import InputError
from stacks.system import Wanted
from tests.stacks.alicloud.shoots import PROVIDER, REGION, terraformer_state, with_eip, zone

pytestmark = pytest.mark.slow

MANAGED = {"gardenerManagedNATGateway": True}


def owned_ids(system, plan):
    return {item.id for item in system.owned(plan)}


def refusal(plan, shoot, **settings):
    with pytest.raises(InputError) as refused:
        plan(shoot, **settings)
    [problem] = refused.value.problems
    return str(problem)


def test_what_the_user_brings_must_exist(plan, account):
    assert "VPC vpc-absent does not exist" in refusal(plan, account.shoot(vpc={"id": "vpc-absent", **MANAGED}))
    absent_eip = account.shoot(zones=[zone("f", 0, **with_eip({"id": "eip-absent"}))])
    assert "zones[0].natGateway.eipAllocationID: EIP eip-absent does not exist" in refusal(plan, absent_eip)
    assert "offers no enhanced NAT" in refusal(plan, account.shoot(zones=[zone("z", 0)]))

    shoot = account.shoot(vpc={"id": account.create_vpc(gateway=False)["id"]})
    assert "has 0 NAT gateways" in refusal(plan, shoot)
    shoot.networks["vpc"] |= MANAGED
    shoot.config["dualStack"] = {"enabled": True}
    shoot.zones[0]["ipv6CidrBlock"] = 3
    assert "has no IPv6 range" in refusal(plan, shoot)
    shoot.networks["vpc"]["id"] = account.create_vpc(gateway=False, enableIpv6=True)["id"]
    assert "has no IPv6 gateway" in refusal(plan, shoot)
    gateway = account.create(tokens.IPV6_GATEWAY, vpcId=shoot.networks["vpc"]["id"])
    assert plan(shoot).decision.args.network.ipv6_gateway.id == gateway["id"]
    assert account.writes() == []


def test_a_shoot_must_fit_beside_its_neighbours(plan, account):
    vpc = {"id": account.create_vpc(secondaryCidrBlocks=["10.70.0.0/16"])["id"]}
    users_gateway = account.only(tokens.NAT_GATEWAY)
    account.build_like_gardener(account.shoot("shoot--next--door", vpc=vpc | MANAGED), flow=True)

    assert "overlaps 10.60.0.0/24 of vSwitch" in refusal(plan, account.shoot(vpc=vpc))
    assert "not inside VPC" in refusal(plan, account.shoot(vpc=vpc, zones=[zone("f", 0, workers="10.71.0.0/24")]))
    taken = [zone("f", 1, **with_eip(account.only(tokens.EIP)))]
    assert "is in use by ngw-" in refusal(plan, account.shoot(vpc=vpc, zones=taken))
    assert "also holds shoot--next--door" in refusal(plan, account.shoot(vpc=vpc | MANAGED, zones=[zone("f", 1)]))
    assert plan(account.shoot(vpc=vpc | MANAGED | {"useCustomRouteTable": True}, zones=[zone("f", 1)])).decision.args

    # The neighbour's gateway does not count as the user's, but a second untagged one does.
    shoot = account.shoot(vpc=vpc, zones=[zone("f", 0, workers="10.70.0.0/24")])
    assert plan(shoot).decision.args.network.gateway.id == users_gateway["id"]
    account.create(tokens.NAT_GATEWAY, vpcId=vpc["id"], vswitchId=users_gateway["vswitchId"])
    assert "has 2 NAT gateways" in refusal(plan, shoot)


@pytest.mark.parametrize("flow", [False, True], ids=["terraformer", "flow"])
def test_a_namesake_is_never_claimed_with_or_without_state(plan, system, account, flow):
    shoot = account.shoot()
    account.build_like_gardener(shoot, flow=flow)
    namesakes = set(account.resources())
    fresh = plan(shoot)
    assert owned_ids(system, fresh) == set()
    assert system.find(fresh, Wanted(type=tokens.VPC, name="vpc", inputs={})) == []
    assert "is left alone" in fresh.decision.notes[0]

    state = account.build_like_gardener(shoot, flow=flow)
    shoot.infrastructure["status"] = {"state": state if flow else terraformer_state(state)}
    # Only Terraform's state lists rules.
    unlisted = set(account.resources(tokens.SECURITY_GROUP_RULE)) if flow else set()
    assert owned_ids(system, plan(shoot)) == set(account.resources()) - namesakes - unlisted


def test_a_flow_state_never_makes_the_users_vpc_gateway_or_eip_ours(plan, system, account):
    vpc, eip = account.create_vpc(), account.create(tokens.EIP)
    users = set(account.resources())
    shoot = account.shoot(vpc={"id": vpc["id"]}, zones=[zone("f", 0, **with_eip(eip))])
    shoot.infrastructure["status"] = {"state": account.build_like_gardener(shoot, flow=True)}
    assert not owned_ids(system, plan(shoot, deleting=True)) & users

    # Not even when the config is edited to say that the VPC is the shoot's own.
    shoot.networks["vpc"] = {"cidr": "10.60.0.0/16"}
    owned = owned_ids(system, plan(shoot, deleting=True))
    assert not owned & users
    assert owned >= set(account.resources(tokens.SNAT_ENTRY))

    shoot.networks["vpc"] = {}
    assert "only it can say" in refusal(plan, shoot, deleting=True)


def test_our_own_state_remembers_that_a_vpc_with_the_shoots_tag_is_the_users(plan, system, account):
    shoot = account.shoot()
    vpc = account.create_vpc(gateway=False, tags={f"kubernetes.io/cluster/{shoot.namespace}": "shared"})
    data = {"VPC": vpc["id"], "Stackwright/Stack": plan(shoot).context.stack, "Stackwright/UserOwned": vpc["id"]}
    shoot.infrastructure["status"] = {"state": {"apiVersion": PROVIDER, "kind": "FlowState", "data": data}}
    assert owned_ids(system, plan(shoot)) == set()


def test_state_that_names_another_stacks_resources_is_refused(plan, account):
    shoot = account.shoot()
    shoot.infrastructure["status"] = {"state": account.build_like_gardener(shoot, flow=True)}
    for token in (tokens.VPC, tokens.VSWITCH, tokens.EIP):
        account.control("tag", resource_id=account.only(token)["id"], tags={"stackwright.dev/stack": "production"})
    assert "belongs to stack production" in refusal(plan, shoot)


def test_a_resource_that_was_created_but_not_yet_tagged_is_found_by_its_description(plan, system, account):
    shoot = account.shoot()
    network = plan(shoot).decision.args.network
    vpc_name, eip_name = f"{shoot.namespace}-vpc", f"{shoot.namespace}-eip-natgw-z0"
    account.create(tokens.VPC, vpcName=vpc_name)
    account.create(tokens.EIP, addressName=eip_name)
    vpc = account.create(
        tokens.VPC, vpcName=vpc_name, cidrBlock="10.60.0.0/16", description=network.vpc.marks.description
    )
    eip = account.create(tokens.EIP, addressName=eip_name, description=network.zones[0].eip.marks.description)

    again = plan(shoot)
    assert [found.id for found in system.find(again, Wanted(type=tokens.EIP, name="eip-z0", inputs={}))] == [eip["id"]]
    assert owned_ids(system, again) == {vpc["id"], eip["id"]}
    assert again.decision.args.network.zones[0].eip.internet_charge_type == "PayByBandwidth"
    assert owned_ids(system, plan(shoot, environment="other")) == set()

    shoot.networks["vpc"] = {"id": vpc["id"], **MANAGED}
    assert "is the one that this stack made" in refusal(plan, shoot)


def test_the_snat_table_of_a_deleted_gateway_holds_nothing(plan, system, account):
    entry = Wanted(
        type=tokens.SNAT_ENTRY, name="snat-z0", inputs={"snatTableId": "stb-gone", "sourceVswitchId": "vsw-1"}
    )
    assert system.find(plan(account.shoot()), entry) == []


def test_a_new_eip_is_charged_like_the_ones_that_the_users_gateway_has(plan, account):
    vpc, eip = account.create_vpc(), account.create(tokens.EIP, internetChargeType="PayByBandwidth")
    account.create(tokens.EIP_ASSOCIATION, allocationId=eip["id"], instanceId=account.only(tokens.NAT_GATEWAY)["id"])
    [planned] = plan(account.shoot(vpc={"id": vpc["id"]})).decision.args.network.zones
    assert planned.eip.internet_charge_type == "PayByBandwidth"


def test_a_recorded_resource_that_is_gone_counts_as_drift(plan, account):
    shoot = account.shoot()
    shoot.infrastructure["status"] = {"state": account.build_like_gardener(shoot, flow=True)}
    assert not plan(shoot).decision.drifted
    for token in (tokens.SNAT_ENTRY, tokens.EIP_ASSOCIATION):
        account.control("delete", resource_id=account.only(token)["id"])
    decision = plan(shoot).decision
    assert decision.drifted
    assert decision.identity == {"account": account.id, "region": REGION}
