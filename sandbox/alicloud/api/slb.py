"""The Slb product."""

from sandbox.alicloud import tokens
from sandbox.alicloud.api.action import Answer, Parameters, Product
from sandbox.alicloud.region import Region
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

SLB = Product("2014-05-15")


@SLB.action("DescribeLoadBalancers")
def describe_load_balancers(region: Region, given: Parameters) -> Answer:
    found = given.choose(region.all(tokens.LOAD_BALANCER, vpcId=given.get("VpcId")), "LoadBalancerId")
    page, paging = given.page(found, largest=100)
    balancers = [
        {
            "LoadBalancerId": each.id,
            "LoadBalancerStatus": "active",
            "VpcId": each.properties["vpcId"],
            "VSwitchId": each.properties["vswitchId"],
            "DeleteProtection": each.properties["deleteProtection"],
        }
        for each in page
    ]
    return {"LoadBalancers": {"LoadBalancer": balancers}, **paging}


@SLB.action("DescribeVServerGroups", "LoadBalancerId")
def describe_server_groups(region: Region, given: Parameters) -> Answer:
    balancer = _balancer(region, given)
    groups = [
        {"VServerGroupId": f"rsp-{balancer.id.removeprefix('lb-')}{index}", "VServerGroupName": name}
        for index, name in enumerate(balancer.properties["serverGroups"])
    ]
    return {"VServerGroups": {"VServerGroup": groups}}


@SLB.action("SetLoadBalancerDeleteProtection", "LoadBalancerId", write=True)
def set_delete_protection(region: Region, given: Parameters) -> Answer:
    protection = given.required("DeleteProtection")
    if protection not in ("on", "off"):
        raise CloudError("InvalidParameter", 'The specified parameter "DeleteProtection" is not valid.')
    region.change(_balancer(region, given), deleteProtection=protection)
    return {}


@SLB.action("DeleteLoadBalancer", "LoadBalancerId", write=True)
def delete_load_balancer(region: Region, given: Parameters) -> Answer:
    balancer = _balancer(region, given)
    if balancer.properties["deleteProtection"] == "on":
        raise CloudError("DeleteProtectionIsOn", "The load balancer cannot be deleted while its protection is on.")
    region.remove(balancer)
    return {}


def _balancer(region: Region, given: Parameters) -> Record:
    return region.require(tokens.LOAD_BALANCER, given.required("LoadBalancerId"), "LoadBalancerId")
