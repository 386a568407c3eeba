"""Whole life cycles on the real engine, against the simulated cloud."""

import pytest

from automation.driver.results import Outcome
from sandbox.alicloud import tokens
from stacks.errors import StackwrightError
from tests.stacks.alicloud.shoots import REGION, changes, terraformer_state, with_eip, zone
from tests.support.names import unique


def test_zones_come_and_go_and_destructive_changes_wait_for_their_digest(sandbox, passes, system, account):
    shoot = account.shoot(zones=[zone("f", 0), zone("g", 1), zone("h", 2)])
    first = passes.up(system, shoot.manifests)
    assert account.counts()[tokens.SECURITY_GROUP_RULE] == 8
    assert {eip["internetChargeType"] for eip in account.resources(tokens.EIP).values()} == {"PayByTraffic"}
    addresses = account.egress()
    assert len(set(addresses.values())) == 3

    mark = sandbox.mark()
    assert passes.up(system, shoot.manifests, fingerprint=first.fingerprint).outcome is Outcome.SKIPPED
    assert len(account.calls(mark)) <= 7

    # The middle zone goes, and the gateway's own zone gets a wider range.
    del shoot.zones[1]
    shoot.zones[0]["workers"] = "10.60.4.0/23"
    other_plan = passes.preview(system, shoot.manifests, fingerprint=first.fingerprint).hold
    shoot.zones[0]["workers"] = "10.60.4.0/22"
    mark = sandbox.mark()
    held = passes.up(system, shoot.manifests, fingerprint=first.fingerprint, approvals=frozenset({other_plan.digest}))
    assert held.outcome is Outcome.HELD
    assert account.writes(mark) == []
    assert changes(held.hold.steps) == [("delete", "vswitch-z1"), ("replace", "nat-gateway"), ("replace", "vswitch-z0")]
    replaced = next(step for step in held.hold.steps if step.name == "vswitch-z0")
    assert [(cause.path, cause.new) for cause in replaced.causes] == [("cidrBlock", "10.60.4.0/22")]
    assert replaced.meaning.startswith("networks.zones[0].workers changed.")

    approved = passes.up(
        system, shoot.manifests, fingerprint=first.fingerprint, approvals=frozenset({held.hold.digest})
    )
    assert approved.outcome is Outcome.APPLIED
    assert account.egress() == {"10.60.4.0/22": addresses["10.60.0.0/24"], "10.60.2.0/24": addresses["10.60.2.0/24"]}
    assert "vswitch-z2" not in {step.name for step in approved.steps}

    passes.destroy(system, shoot.manifests)
    assert account.resources() == {}


def test_what_users_add_survives_and_an_eip_is_swapped_without_approval(sandbox, passes, system, account):
    shoot = account.shoot()
    passes.up(system, shoot.manifests)
    for token in (tokens.VPC, tokens.VSWITCH, tokens.NAT_GATEWAY, tokens.SECURITY_GROUP):
        account.control("tag", resource_id=account.only(token)["id"], tags={"cost-center": "42"})
    ssh = {
        "type": "ingress",
        "ipProtocol": "tcp",
        "portRange": "22/22",
        "cidrIp": "192.0.2.0/24",
        "nicType": "intranet",
    }
    rule = account.create(tokens.SECURITY_GROUP_RULE, securityGroupId=account.only(tokens.SECURITY_GROUP)["id"], **ssh)
    users_eip = account.create(tokens.EIP)

    shoot.zones[0] |= with_eip(users_eip)
    previewed = passes.preview(system, shoot.manifests)
    swapped = passes.up(system, shoot.manifests)

    assert changes(previewed.steps) == changes(swapped.steps)
    assert changes(swapped.steps) == [
        ("create", f"association-{users_eip['id']}"),
        ("delete", "association-z0"),
        ("delete", "eip-z0"),
        ("update", "snat-z0"),
    ]
    assert account.egress() == {"10.60.0.0/24": users_eip["ipAddress"]}
    assert rule["id"] in account.resources()
    assert sum(r.get("tags", {}).get("cost-center") == "42" for r in account.resources().values()) == 4

    # A config that no longer validates must not make the network immortal.
    shoot.zones[0]["workers"] = "not a range"
    shoot.networks["vpc"]["cidr"] = "10.61.0.0/16"
    passes.destroy(system, shoot.manifests)
    assert list(account.resources()) == [users_eip["id"]]


def test_a_delete_spares_the_user_and_every_other_cluster_in_the_vpc(sandbox, passes, system, account):
    vpc, users_eip = account.create_vpc(), account.create(tokens.EIP)
    account.build_like_gardener(account.shoot(vpc={"id": vpc["id"]}, zones=[zone("f", 10)]), flow=True)
    shoot = account.shoot(vpc={"id": vpc["id"]}, zones=[zone("f", 0, **with_eip(users_eip)), zone("g", 1)])
    namesake = account.shoot(shoot.namespace, vpc={"id": vpc["id"]}, zones=[zone("f", 20)])
    passes.up(system, namesake.manifests, environment=unique("other"))
    before = account.resources()

    made = passes.up(system, shoot.manifests)
    assert made.adopted == []
    assert {step.op for step in made.steps} == {"create"}
    assert account.egress()["10.60.0.0/24"] == users_eip["ipAddress"]

    assert passes.driver.forget(made.stack)
    passes.destroy(system, shoot.manifests)
    assert account.resources() == before


def test_dual_stack_with_a_route_table_is_rebuilt_from_lost_state(sandbox, passes, system, account):
    shoot = account.shoot(zones=[zone("f", 0, ipv6CidrBlock=7), zone("g", 1)])
    shoot.networks["vpc"]["useCustomRouteTable"] = True
    shoot.config["dualStack"] = {"enabled": True}
    made = passes.up(system, shoot.manifests)
    assert sorted(vswitch["ipv6CidrBlockMask"] for vswitch in account.resources(tokens.VSWITCH).values()) == [1, 7]
    routes = {
        route["destinationCidrblock"]: route["nexthopId"] for route in account.resources(tokens.ROUTE_ENTRY).values()
    }
    assert routes == {"0.0.0.0/0": made.outputs["natGatewayId"], "::/0": made.outputs["ipv6GatewayId"]}

    passes.driver.forget(made.stack)
    shoot.zones[0]["ipv6CidrBlock"] = 9
    preview = passes.preview(system, shoot.manifests)
    assert (len(preview.adopted), list(preview.steps)) == (len(account.resources()), [])
    assert "keeps its IPv6 block 7" in preview.plan.decision.notes[0]

    shoot.config["dualStack"]["enabled"] = False
    shoot.networks["vpc"]["cidr"] = "10.60.0.0/15"
    hold = passes.preview(system, shoot.manifests).hold
    assert sorted(step.meaning for step in hold.steps) == [
        "dualStack.enabled changed. The resource stays in place.",
        "networks.vpc.cidr changed. The resource stays in place.",
    ]

    pod_route = {"destinationCidrblock": "100.96.0.0/24", "nexthopType": "Instance", "nexthopId": "i-node"}
    account.create(tokens.ROUTE_ENTRY, routeTableId=made.outputs["routeTableId"], **pod_route)
    vswitch_id = made.outputs["zones"][0]["vswitchId"]
    account.add("load_balancer", server_groups=[f"k8s/80/web/default/{shoot.namespace}"], vswitch_id=vswitch_id)
    passes.destroy(system, shoot.manifests)
    assert account.resources() == {}


@pytest.mark.extended
@pytest.mark.parametrize("flow", [False, True], ids=["terraformer", "flow"])
@pytest.mark.parametrize("layout", ["new vpc", "user's gateway", "managed gateway"])
def test_take_over_of_every_layout(sandbox, passes, system, account, layout, flow):
    shoot = account.shoot(zones=[zone("f", 0), zone("g", 1, **with_eip(account.create(tokens.EIP)))])
    if layout != "new vpc":
        managed = layout == "managed gateway"
        shoot.networks["vpc"] = {
            "id": account.create_vpc(gateway=not managed)["id"],
            "gardenerManagedNATGateway": managed,
        }
    users = set(account.resources())
    state = account.build_like_gardener(shoot, flow=flow, charge_type="PayByBandwidth")
    shoot.infrastructure["status"] = {"state": state if flow else terraformer_state(state)}
    ids, addresses = set(account.resources()), account.egress()

    result = passes.up(system, shoot.manifests)

    assert {step.op for step in result.steps} == {"update"}
    assert (set(account.resources()), account.egress()) == (ids, addresses)
    del shoot.infrastructure["status"]
    assert list(passes.preview(system, shoot.manifests).steps) == []
    passes.destroy(system, shoot.manifests)
    assert set(account.resources()) == users


@pytest.mark.extended
def test_the_wide_rule_of_an_old_release_goes_and_the_users_own_stays(sandbox, passes, system, account):
    shoot = account.shoot()
    tfstate = account.build_like_gardener(shoot)
    group = account.only(tokens.SECURITY_GROUP)["id"]
    wide = {"securityGroupId": group, "type": "ingress", "nicType": "intranet", "portRange": "1/65535"}
    old = account.create(tokens.SECURITY_GROUP_RULE, ipProtocol="tcp", cidrIp="10.60.0.0/16", **wide)
    account.create(tokens.SECURITY_GROUP_RULE, ipProtocol="udp", cidrIp="10.60.0.0/16", **wide)
    fields = {"security_group_id": group, "ip_protocol": "tcp", "port_range": "1/65535", "cidr_ip": "10.60.0.0/16"}
    entry = {"mode": "managed", "type": "alicloud_security_group_rule", "name": "allow_all_internal_tcp_in"}
    tfstate["resources"].append({**entry, "instances": [{"attributes": {"id": "malformed:<nil>", **fields}}]})
    shoot.infrastructure["status"] = {"state": terraformer_state(tfstate)}
    before = set(account.resources())

    passes.up(system, shoot.manifests)

    assert set(account.resources()) == before - {old["id"]}


def _rename_zone(shoot, account):
    shoot.zones[0]["name"] = f"{REGION}-k"


def _drop_first_zone(shoot, account):
    del shoot.zones[0]


def _swap_zones(shoot, account):
    shoot.zones[0]["name"], shoot.zones[1]["name"] = shoot.zones[1]["name"], shoot.zones[0]["name"]


def _widen_vpc(shoot, account):
    shoot.networks["vpc"]["cidr"] = "10.60.0.0/15"


def _add_route_table(shoot, account):
    shoot.networks["vpc"]["useCustomRouteTable"] = True


def _move_to_users_vpc(shoot, account):
    shoot.networks["vpc"] = {"id": account.create_vpc()["id"]}


def _move_to_users_vpc_with_own_gateway(shoot, account):
    shoot.networks["vpc"] = {"id": account.create_vpc(gateway=False)["id"], "gardenerManagedNATGateway": True}


@pytest.mark.extended
@pytest.mark.parametrize(
    "edit",
    [
        _rename_zone,
        _drop_first_zone,
        _swap_zones,
        _widen_vpc,
        _add_route_table,
        _move_to_users_vpc,
        _move_to_users_vpc_with_own_gateway,
    ],
)
def test_every_frozen_change_is_held_and_then_goes_through(sandbox, passes, system, account, edit):
    shoot = account.shoot(zones=[zone("f", 0), zone("g", 1, **with_eip(account.create(tokens.EIP)))])
    users = set(account.resources())
    first = passes.up(system, shoot.manifests)
    addresses, before = set(account.egress().values()), set(account.resources())
    edit(shoot, account)
    users |= set(account.resources()) - before

    mark = sandbox.mark()
    hold = passes.up(system, shoot.manifests, fingerprint=first.fingerprint).hold
    assert account.writes(mark) == []
    assert all(step.meaning for step in hold.steps)
    passes.up(system, shoot.manifests, fingerprint=first.fingerprint, approvals=frozenset({hold.digest}))

    assert set(account.egress()) == {each["workers"] for each in shoot.zones}
    assert set(account.egress().values()) <= addresses
    assert list(passes.preview(system, shoot.manifests).steps) == []
    passes.destroy(system, shoot.manifests)
    assert set(account.resources()) == users


@pytest.mark.extended
@pytest.mark.parametrize("action", ["DeleteNatGateway", "DeleteVSwitch", "CreateVSwitch", "CreateNatGateway"])
def test_an_approved_change_that_fails_half_way_finishes_under_the_same_digest(
    sandbox, passes, system, account, action
):
    shoot = account.shoot(zones=[zone("f", 0), zone("g", 1)])
    passes.up(system, shoot.manifests)
    addresses, counts = set(account.egress().values()), account.counts()
    shoot.zones[0]["workers"] = "10.60.4.0/22"
    approvals = frozenset({passes.preview(system, shoot.manifests).hold.digest})
    sandbox.fail("alicloud", "InternalError", account=account.id, action=action)
    with pytest.raises(StackwrightError, match="InternalError"):
        passes.up_once(system, shoot.manifests, approvals=approvals)

    assert passes.up(system, shoot.manifests, approvals=approvals).hold is None

    assert (set(account.egress().values()), account.counts()) == (addresses, counts)


def test_the_new_half_of_a_replacement_that_reported_failure_is_kept(sandbox, passes, system, account):
    shoot = account.shoot()
    passes.up(system, shoot.manifests)
    shoot.shoot["spec"]["networking"]["pods"] = "100.104.0.0/16"
    sandbox.at_write("alicloud", account.id, 1, "error-after")
    with pytest.raises(StackwrightError):
        passes.up_once(system, shoot.manifests)

    passes.up(system, shoot.manifests)

    rules = account.resources(tokens.SECURITY_GROUP_RULE).values()
    assert [rule["cidrIp"] for rule in rules if rule["ipProtocol"] == "all"] == ["100.104.0.0/16"]


@pytest.mark.extended
def test_state_that_is_older_than_the_cloud_costs_no_address(sandbox, passes, system, account):
    shoot = account.shoot()
    stack = passes.up(system, shoot.manifests).stack
    old = passes.driver.export(stack)
    for token in (tokens.SNAT_ENTRY, tokens.EIP_ASSOCIATION, tokens.EIP, tokens.NAT_GATEWAY):
        account.control("delete", resource_id=account.only(token)["id"])
    passes.up(system, shoot.manifests)
    rebuilt = account.resources()
    passes.driver.restore(stack, old)

    assert passes.up(system, shoot.manifests).hold is None

    assert account.resources() == rebuilt


@pytest.mark.extended
def test_a_shoot_changes_between_the_users_gateway_and_its_own(sandbox, passes, system, account):
    vpc = account.create_vpc()
    shoot = account.shoot(
        vpc={"id": vpc["id"]}, zones=[zone("f", 0), zone("g", 1, **with_eip(account.create(tokens.EIP)))]
    )
    users = set(account.resources())
    passes.up(system, shoot.manifests)
    addresses = account.egress()
    for managed in (True, False):
        shoot.networks["vpc"]["gardenerManagedNATGateway"] = managed
        hold = passes.up(system, shoot.manifests).hold
        passes.up(system, shoot.manifests, approvals=frozenset({hold.digest}))
        assert (account.egress(), account.counts()[tokens.NAT_GATEWAY]) == (addresses, 1 + managed)
    passes.destroy(system, shoot.manifests)
    assert set(account.resources()) == users


@pytest.mark.extended
def test_eips_are_exchanged_pinned_and_shared_without_losing_an_address(sandbox, passes, system, account):
    vpc, one, two = account.create_vpc(), account.create(tokens.EIP), account.create(tokens.EIP)
    zones = [zone("f", 0, **with_eip(one)), zone("g", 1, **with_eip(two)), zone("h", 2)]
    shoot = account.shoot(vpc={"id": vpc["id"]}, zones=zones)
    made = passes.up(system, shoot.manifests).outputs["zones"][2]

    zones[0] |= with_eip(two)
    zones[1] |= with_eip(one)
    zones[2] |= with_eip({"id": made["eipId"]})
    assert changes(passes.up(system, shoot.manifests).steps) == [("update", "snat-z0"), ("update", "snat-z1")]

    gateway = account.only(tokens.NAT_GATEWAY)
    entry = {
        "snatTableId": gateway["snatTableIds"],
        "sourceVswitchId": gateway["vswitchId"],
        "snatIp": one["ipAddress"],
    }
    account.create(tokens.SNAT_ENTRY, **entry)
    passes.destroy(system, shoot.manifests)
    assert set(account.resources(tokens.EIP)) == {one["id"], two["id"], made["eipId"]}
    assert account.egress() == {"10.60.250.0/24": one["ipAddress"]}
    assert list(account.resources(tokens.EIP_ASSOCIATION)) == [f"{one['id']}:{gateway['id']}"]


@pytest.mark.extended
def test_a_cloud_that_takes_its_time_and_a_move_to_another_region(sandbox, passes, system, account):
    account.control("set_limits", settle_seconds=0.2, retry_seconds=120)
    shoot = account.shoot(zones=[zone("f", 0), zone("g", 1), zone("h", 2)])
    passes.up(system, shoot.manifests)
    assert "TaskConflict" in {call.error for call in sandbox.writes("alicloud", account.id)}

    moved = account.shoot(shoot.namespace, zones=[{"name": "cn-shanghai-b", "workers": "10.60.0.0/24"}])
    moved.spec["region"] = "cn-shanghai"
    mark = sandbox.mark()
    with pytest.raises(StackwrightError, match="cn-beijing"):
        passes.up(system, moved.manifests)
    assert account.writes(mark) == []

    passes.destroy(system, shoot.manifests)
    assert account.resources() == {}
