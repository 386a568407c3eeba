from types import SimpleNamespace

import pytest

from sandbox.alicloud import tokens
from sandbox.alicloud.resources.catalogue import RESOURCE_TYPES
from sandbox.core.errors import CloudError

ZONE = "cn-beijing-f"


@pytest.fixture
def net(make):
    """A VPC with one of everything, listed in an order in which it can be deleted."""
    vpc = make(tokens.VPC, cidrBlock="10.0.0.0/16", enableIpv6=True)
    vswitch = make(tokens.VSWITCH, vpcId=vpc.id, zoneId=ZONE, cidrBlock="10.0.0.0/24")
    gateway = make(tokens.NAT_GATEWAY, vpcId=vpc.id, vswitchId=vswitch.id)
    eip = make(tokens.EIP)
    association = make(tokens.EIP_ASSOCIATION, allocationId=eip.id, instanceId=gateway.id)
    entry = {"snatTableId": gateway.properties["snatTableIds"], "sourceVswitchId": vswitch.id}
    table = make(tokens.ROUTE_TABLE, vpcId=vpc.id)
    ipv6_gateway = make(tokens.IPV6_GATEWAY, vpcId=vpc.id)
    hop = {"destinationCidrblock": "::/0", "nexthopType": "IPv6Gateway", "nexthopId": ipv6_gateway.id}
    group = make(tokens.SECURITY_GROUP, vpcId=vpc.id)
    rule = {"type": "ingress", "ipProtocol": "tcp", "portRange": "1/22", "nicType": "intranet", "cidrIp": "10.0.0.0/16"}
    return SimpleNamespace(
        snat=make(tokens.SNAT_ENTRY, snatIp=eip.properties["ipAddress"], **entry),
        association=association,
        eip=eip,
        gateway=gateway,
        route=make(tokens.ROUTE_ENTRY, routeTableId=table.id, **hop),
        attachment=make(tokens.ROUTE_TABLE_ATTACHMENT, routeTableId=table.id, vswitchId=vswitch.id),
        table=table,
        ipv6_gateway=ipv6_gateway,
        rule=make(tokens.SECURITY_GROUP_RULE, securityGroupId=group.id, **rule),
        group=group,
        vswitch=vswitch,
        vpc=vpc,
    )


def delete(region, record):
    RESOURCE_TYPES[record.type].delete(region, record)


def test_deleting_in_order_leaves_nothing(cloud, region, net):
    assert {record.type for record in vars(net).values()} == RESOURCE_TYPES.keys()
    for record in vars(net).values():
        delete(region, record)
    assert cloud.store.list(region.account) == []


def test_compound_ids_have_the_providers_shapes(net):
    router = net.vpc.properties["routerId"]
    assert net.rule.id == f"{net.group.id}:ingress:tcp:1/22:intranet:10.0.0.0/16:accept:1"
    assert net.route.id == f"{net.table.id}:{router}:__/0:IPv6Gateway:{net.ipv6_gateway.id}"
    assert net.association.id == f"{net.eip.id}:{net.gateway.id}"


@pytest.mark.parametrize(
    ("first", "target", "code"),
    [
        ("", "association", "InvalidIpStatus.HasBeenUsedBySnatTable"),
        ("", "eip", "IncorrectEipStatus"),
        ("", "gateway", "DependencyViolation.EIPS"),
        ("", "vswitch", "DependencyViolation.SnatEntry"),
        ("snat", "vswitch", "DependencyViolation.EnhancedNatgw"),
        ("snat association gateway", "vswitch", "DependencyViolation.RouteTable"),
        ("attachment", "table", "DependencyViolation.RouteEntry"),
        ("", "vpc", "DependencyViolation.VSwitch"),
        ("snat association gateway attachment vswitch", "vpc", "DependencyViolation.SecurityGroup"),
    ],
)
def test_a_resource_in_use_cannot_be_deleted(region, net, first, target, code):
    for name in first.split():
        delete(region, getattr(net, name))
    with pytest.raises(CloudError) as refusal:
        delete(region, getattr(net, target))
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("like", "changes", "code"),
    [
        ("vpc", {"cidrBlock": "10.0.0.1/16"}, "InvalidCidrBlock.Malformed"),
        ("vpc", {"tags": {"acs:owner": "x"}}, "InvalidTagKey.Malformed"),
        ("vswitch", {"cidrBlock": "10.0.0.128/25"}, "InvalidCidrBlock.Overlapped"),
        ("vswitch", {"cidrBlock": "10.1.0.0/24"}, "InvalidParameter"),
        ("vswitch", {"zoneId": "eu-central-1a"}, "InvalidZoneId.NotFound"),
        ("vswitch", {"vpcId": "vpc-absent"}, "InvalidVpcId.NotFound"),
        ("snat", {}, "Forbidden.SourceVSwitchId.Duplicated"),
        ("snat", {"snatIp": "192.0.2.1"}, "InvalidSnatIp.NotFound"),
        ("association", {}, "IncorrectEipStatus"),
        ("ipv6_gateway", {}, "OperationFailed.OnlyOneIpv6GatewayInVpc"),
        ("route", {}, "InvalidCIDRBlock.Duplicate"),
        ("rule", {"ipProtocol": "all"}, "InvalidIpProtocol.ValueNotSupported"),
    ],
)
def test_a_create_is_refused(make, net, like, changes, code):
    record = getattr(net, like)
    with pytest.raises(CloudError) as refusal:
        make(record.type, **record.properties | changes)
    assert refusal.value.code == code


def test_names_are_not_unique_so_a_repeated_create_makes_a_twin(region, make):
    assert make(tokens.VPC, vpcName="twin").id != make(tokens.VPC, vpcName="twin").id
    assert len(region.all(tokens.VPC, vpcName="twin")) == 2


def test_only_one_gateway_holds_the_default_route_and_five_fit_a_vpc(region, make, net):
    for _ in range(4):
        make(tokens.NAT_GATEWAY, **net.gateway.properties)
    [route] = region.all(tokens.ROUTE_ENTRY, routeTableId=net.vpc.properties["routeTableId"])
    assert route.properties["nexthopId"] == net.gateway.id
    with pytest.raises(CloudError, match="QuotaExceeded"):
        make(tokens.NAT_GATEWAY, **net.gateway.properties)
