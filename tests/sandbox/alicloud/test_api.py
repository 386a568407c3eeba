"""The OpenAPI, through Alibaba's own client."""

import json
from datetime import timedelta

import pytest
from alibabacloud_tea_openapi import models
from alibabacloud_tea_openapi.client import Client
from alibabacloud_tea_util.models import RuntimeOptions
from Tea.exceptions import TeaException

from sandbox.alicloud import tokens
from sandbox.core.web import LOOPBACK, WebServer

VPC, ECS, SLB, ROS, STS = "2016-04-28", "2014-05-26", "2014-05-15", "2019-09-10", "2015-04-01"


@pytest.fixture(scope="module")
def server():
    listening = WebServer()
    listening.start(lambda request: listening.cloud.handle(request))
    yield listening
    listening.stop()


@pytest.fixture
def call(server, cloud, key):
    server.cloud = cloud

    def as_key(version, action, signer=key, **query):
        config = models.Config(
            access_key_id=signer["accessKeyID"],
            access_key_secret=signer["accessKeySecret"],
            endpoint=f"{LOOPBACK}:{server.port}",
            protocol="http",
        )
        style = {"pathname": "/", "method": "POST", "auth_type": "AK", "style": "RPC", "protocol": "http"}
        params = models.Params(action=action, version=version, req_body_type="formData", body_type="json", **style)
        query = {"RegionId": "cn-beijing"} | {name.replace("_", "."): str(value) for name, value in query.items()}
        return Client(config).call_api(params, models.OpenApiRequest(query=query), RuntimeOptions())["body"]

    return as_key


def refusal(call, *arguments, **query):
    with pytest.raises(TeaException) as raised:
        call(*arguments, **query)
    return raised.value.code


def test_signatures_and_keys_are_checked(call, key):
    assert call(STS, "GetCallerIdentity")["AccountId"] == key["account"]
    assert call(VPC, "DescribeVpcs", VpcName="a b/c~*é")["TotalCount"] == 0
    assert refusal(call, STS, "GetCallerIdentity", key | {"accessKeySecret": "x" * 30}) == "SignatureDoesNotMatch"
    refused = key | {"accessKeyID": "ThisKeyIsRefused01"}
    assert refusal(call, STS, "GetCallerIdentity", refused) == "InvalidAccessKeyId.NotFound"
    stranger = key | {"accessKeyID": "AnyWellFormedKey01"}
    assert call(STS, "GetCallerIdentity", stranger)["AccountId"] != key["account"]


def test_what_is_not_simulated_is_refused(call):
    assert refusal(call, ECS, "DescribeVpcs") == "InvalidAction.NotFound"
    assert refusal(call, VPC, "DescribeVpcs", IsDefault="true") == "InvalidParameter"
    assert refusal(call, VPC, "DescribeVpcs", PageSize=51) == "InvalidParameter"


def test_listings_are_paged_and_filtered(call, make):
    vpcs = [make(tokens.VPC, tags={"even": "yes"} if number % 2 == 0 else {}).id for number in range(12)]
    groups = [make(tokens.SECURITY_GROUP, vpcId=vpcs[0]).id for _ in range(12)]

    def listed(**query):
        return [vpc["VpcId"] for vpc in call(VPC, "DescribeVpcs", **query)["Vpcs"]["Vpc"]]

    assert (listed(), listed(PageNumber=2)) == (vpcs[:10], vpcs[10:])
    assert listed(Tag_1_Key="even") == vpcs[::2]
    assert listed(Tag_1_Key="even", Tag_1_Value="no") == listed(RegionId="eu-central-1") == []
    first = call(ECS, "DescribeSecurityGroups")
    last = call(ECS, "DescribeSecurityGroups", NextToken=first["NextToken"])
    assert [group["SecurityGroupId"] for group in last["SecurityGroups"]["SecurityGroup"]] == groups[10:]
    assert not last["NextToken"]


def test_a_protected_load_balancer_cannot_be_deleted(call, cloud, key):
    balancer = cloud.controls()["add_load_balancer"](key["account"], "cn-beijing")
    assert refusal(call, SLB, "DeleteLoadBalancer", LoadBalancerId=balancer) == "DeleteProtectionIsOn"
    call(SLB, "SetLoadBalancerDeleteProtection", LoadBalancerId=balancer, DeleteProtection="off")
    call(SLB, "DeleteLoadBalancer", LoadBalancerId=balancer)
    assert call(SLB, "DescribeLoadBalancers")["TotalCount"] == 0


def test_an_image_is_shared_and_then_copied_in_time(call, cloud, key):
    controls = cloud.controls()
    owner = controls["new_key"]()
    image = controls["add_image"](owner["account"], "cn-beijing")
    assert call(ECS, "DescribeImages", ImageId=image)["TotalCount"] == 0
    call(ECS, "ModifyImageSharePermission", owner, ImageId=image, AddAccount_1=key["account"])

    controls["set_limits"](key["account"], image_copy_seconds=3600)
    copy = {"SourceImageId": image, "DestinationRegionId": "cn-beijing", "Encrypted": True}
    template = {
        "ROSTemplateFormatVersion": "2015-09-01",
        "Resources": {"Copy": {"Type": "ALIYUN::ECS::CopyImage", "Properties": copy}},
        "Outputs": {"ImageId": {"Value": {"Fn::GetAtt": ["Copy", "ImageId"]}}},
    }
    request = {"StackName": "copy", "TemplateBody": json.dumps(template)}
    stack = call(ROS, "CreateStack", **request)["StackId"]
    assert refusal(call, ROS, "CreateStack", **request) == "StackExists"
    assert call(ROS, "GetStack", StackId=stack)["Status"] == "CREATE_IN_PROGRESS"

    cloud.clock.advance(timedelta(hours=1))
    [output] = call(ROS, "GetStack", StackId=stack)["Outputs"]
    assert call(ECS, "DescribeImages", ImageId=output["OutputValue"])["Images"]["Image"][0]["ImageOwnerAlias"] == "self"
