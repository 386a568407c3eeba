"""What is refused and what is declared, offline."""

import subprocess
import sys

import pytest

from components.alicloud import names
from stacks.alicloud.system import AlicloudSystem
from stacks.errors import InputError, Remedy
from stacks.passes import make_plan
from stacks.system import Mode
from tests.stacks.alicloud.shoots import KEY, PODS, Shoot, zone
from tests.support.names import EXAMPLES
from tests.support.passes import documents, make_context

SYSTEM = AlicloudSystem()
DUAL_STACK = {"dualStack": {"enabled": True}}
OWN_VPC = {"id": "vpc-1"}


def shoot_with(vpc=None, zones=None, config=None, spec=None, networking=None, key=None):
    shoot = Shoot("shoot--a--b", KEY | (key or {}), vpc=vpc, zones=zones)
    shoot.config |= config or {}
    shoot.spec |= spec or {}
    shoot.shoot["spec"]["networking"] |= networking or {}
    return shoot


def problems(manifests, **settings):
    with pytest.raises(InputError) as refused:
        SYSTEM.load(make_context(SYSTEM, manifests, **settings))
    return refused.value.problems


def eip(eip_id):
    return {"eipAllocationID": eip_id}


@pytest.mark.parametrize(
    ("fields", "field", "text"),
    [
        ({"vpc": {"id": "vpc-1", "cidr": "10.60.0.0/16"}}, "networks.vpc", "exactly one of id and cidr"),
        ({"vpc": {"gardenerManagedNATGateway": True}}, "networks.vpc", "exactly one of id and cidr"),
        ({"vpc": {"cidr": "10.60.0.1/16"}}, "vpc.cidr", "must be written 10.60.0.0/16"),
        ({"vpc": {"cidr": "fd00::/56"}}, "vpc.cidr", "IPv4 range"),
        ({"vpc": {"cidr": "10.0.0.0/7"}}, "vpc.cidr", "/8 to /28"),
        ({"vpc": {"cdir": "10.60.0.0/16"}}, "vpc.cdir", "Did you mean 'cidr'"),
        ({"vpc": OWN_VPC | {"useCustomRouteTable": True}}, "useCustomRouteTable", "gardenerManagedNATGateway"),
        ({"vpc": OWN_VPC | {"gardenerManagedNATGateway": "yes"}}, "gardenerManagedNATGateway", "true or false"),
        ({"networking": {"nodes": "10.60.0.0/15"}}, "vpc.cidr", "does not contain the shoot's nodes"),
        ({"networking": {"pods": "10.60.128.0/17"}}, "vpc.cidr", "overlaps the shoot's pods"),
        ({"networking": {"services": "10.0.0.0/8"}}, "vpc.cidr", "overlaps the shoot's services"),
        ({"networking": {"pods": None}}, "networking.pods", "is required"),
        ({"networking": {"nodes": "10.60.8.0/21"}}, "zones[0].workers", "not inside the shoot's nodes"),
        ({"vpc": OWN_VPC, "networking": {"pods": "10.60.0.0/20"}}, "zones[0].workers", "overlaps the shoot's pods"),
        ({"config": {"networks": {"vpc": OWN_VPC, "zones": []}}}, "networks.zones", "must not be empty"),
        ({"zones": [{"name": "cn-beijing-f"}]}, "zones[0].workers", "is required"),
        ({"zones": [{"name": "cn-beijing-f", "worker": "10.61.0.0/24"}]}, "zones[0].worker", "not inside the VPC"),
        ({"zones": [zone("f", 0, workers="10.60.0.0/30")]}, "zones[0].workers", "/16 to /29"),
        ({"zones": [zone("f", 1), zone("g", 0, workers="10.60.0.0/23")]}, "zones[1].workers", "of zones[0]"),
        ({"zones": [zone("f", 0, natGateway={})]}, "eipAllocationID", "is required"),
        ({"zones": [zone("f", 0, natGateway=eip(""))]}, "eipAllocationID", "must not be empty"),
        ({"zones": [zone("f", 0, natGateway=eip("eip-1,eip-2"))]}, "eipAllocationID", "must be an ID"),
        ({"zones": [zone(z, n, natGateway=eip("eip-1")) for n, z in enumerate("fg")]}, "ID", "used by zones[0]"),
        ({"zones": [zone("f", 0, ipv6CidrBlock=256)]}, "ipv6CidrBlock", "255"),
        ({"config": DUAL_STACK, "vpc": OWN_VPC}, "zones[0].ipv6CidrBlock", "is required"),
        ({"config": DUAL_STACK, "zones": [zone("f", 0, ipv6CidrBlock=1), zone("g", 1)]}, "Block", "of zones[0]"),
        ({"config": DUAL_STACK, "spec": {"region": "me-east-1"}}, "dualStack.enabled", "no network load balancers"),
        ({"config": {"kind": "ControlPlaneConfig"}}, "providerConfig.kind", "InfrastructureConfig"),
        ({"spec": {"providerConfig": None}}, "spec.providerConfig", "is required"),
        ({"spec": {"region": "example.com/x"}}, "spec.region", "lower-case letters"),
        ({"key": {"accessKeyID": "tooShort"}}, "accessKeyID", "16 to 128"),
        ({"key": {"accessKeySecret": KEY["accessKeySecret"] + "\n"}}, "accessKeySecret", "line break"),
    ],
)
def test_a_broken_rule_gives_one_message_with_its_field(fields, field, text):
    shoot = shoot_with(**fields)
    [problem] = problems(shoot.manifests)
    assert problem.field.endswith(field)
    assert text in str(problem)
    assert problem.line
    assert not any(value.strip() in str(problem) for value in shoot.key.values())


def test_every_problem_is_reported_at_once():
    shoot = shoot_with(zones=[zone("f", 0), zone("g", 0)], key={"accessKeyID": "x"}, spec={"sshKey": "eA=="})
    assert [problem.field.rpartition(".")[2] for problem in problems(shoot.manifests)] == [
        "sshKey",
        "accessKeyID",
        "workers",
    ]


@pytest.mark.parametrize("absent", ["secret", "cluster"])
def test_a_missing_object_is_a_warning_offline_and_worth_waiting_for_online(absent):
    shoot = Shoot()
    shoot.manifests.remove(getattr(shoot, absent))
    [warning] = make_plan(SYSTEM, make_context(SYSTEM, shoot.manifests)).context.warnings
    with pytest.raises(InputError) as refused:
        SYSTEM.load(make_context(SYSTEM, shoot.manifests, mode=Mode.APPLY))
    assert (refused.value.problems, refused.value.remedy) == ((warning,), Remedy.WAIT)
    assert f"{absent.capitalize()} {shoot.namespace}" in warning.message


def test_a_zone_of_another_region_is_worth_a_warning():
    shoot = Shoot(zones=[zone("f", 0, name="cn-shanghai-b")])
    [warning] = make_plan(SYSTEM, make_context(SYSTEM, shoot.manifests)).context.warnings
    assert warning.message == "cn-shanghai-b does not look like a zone of cn-beijing"


@pytest.mark.parametrize(
    ("spec", "ours"), [({"class": "shoot"}, True), ({"class": "garden"}, False), ({"type": "aws"}, False)]
)
def test_only_shoots_on_alicloud_are_roots(spec, ours):
    assert SYSTEM.is_root(*documents(shoot_with(spec=spec).infrastructure)) is ours


def test_workers_wins_over_worker_and_either_alone_gives_the_same_network():
    spellings = [{"worker": "10.60.0.0/24", "workers": ""}, {"worker": "10.60.9.0/24"}, {"worker": ""}]
    plans = [
        make_plan(SYSTEM, make_context(SYSTEM, shoot_with(zones=[zone("f", 0, **s)]).manifests)) for s in spellings
    ]
    assert [plan.decision.args.network.zones[0].cidr for plan in plans] == ["10.60.0.0/24"] * 3


@pytest.mark.parametrize("example", sorted((EXAMPLES / "alicloud").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_examples_are_clean(example):
    assert make_plan(SYSTEM, make_context(SYSTEM, example)).context.warnings == []


@pytest.mark.slow
def test_the_system_imports_no_sdk():
    check = "import sys, stacks.alicloud.system; sys.exit(bool({'pulumi', 'Tea'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.slow
def test_upstreams_example_renders_as_it_is(upstream, render):
    rendering = render(SYSTEM, upstream / "alicloud/30-infrastructure.yaml")

    [warning] = rendering.plan.context.warnings
    assert "has no accessKeyID and no accessKeySecret" in str(warning)
    inputs = {resource.type: resource.inputs for resource in rendering.resources}
    assert len(rendering.resources) == 15
    assert inputs[names.VPC].items() >= {"vpcName": "shoot--foobar--alicloud-vpc", "cidrBlock": "10.250.0.0/16"}.items()
    assert inputs[names.VSWITCH]["vswitchName"] == "shoot--foobar--alicloud-cn-beijing-f-vsw"
    assert inputs[names.VSWITCH]["tags"]["Name"] == "shoot--foobar--alicloud-nodes-z0"
    assert inputs[names.GATEWAY]["tags"]["kubernetes.io/cluster/shoot--foobar--alicloud"] == "1"
    assert (inputs[names.EIP]["bandwidth"], inputs[names.EIP]["internetChargeType"]) == ("100", "PayByTraffic")
    precious = {resource.type for resource in rendering.resources if resource.precious}
    assert precious == {names.VPC, names.VSWITCH, names.GATEWAY, names.SECURITY_GROUP}


@pytest.mark.slow
def test_what_the_user_brings_is_not_declared_and_the_rules_are_upstreams(render):
    resources = render(SYSTEM, Shoot(vpc=OWN_VPC, zones=[zone("f", 0, natGateway=eip("eip-1"))]).manifests).resources

    kinds = {names.VSWITCH, names.ASSOCIATION, names.SNAT_ENTRY, names.SECURITY_GROUP, names.RULE}
    assert {resource.type for resource in resources} == kinds
    rules = {tuple(map(r.inputs.get, ("ipProtocol", "portRange", "cidrIp"))) for r in resources if r.type == names.RULE}
    internal = {(p, ports, "[unknown]") for p in ("tcp", "udp") for ports in ("1/22", "24/513", "515/65535")}
    assert rules == {("tcp", "30000/32767", "0.0.0.0/0"), ("all", "-1/-1", PODS), *internal}
