"""The Ecs product."""

from sandbox.alicloud import tokens
from sandbox.alicloud.api.action import Answer, Parameters, Product
from sandbox.alicloud.errors import missing
from sandbox.alicloud.images import visible_image
from sandbox.alicloud.region import Region
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

ECS = Product("2014-05-26")

_MOST_INSTANCES_TO_DETACH = 50


@ECS.action("DescribeSecurityGroups", "SecurityGroupId")
def describe_security_groups(region: Region, given: Parameters) -> Answer:
    found = region.all(
        tokens.SECURITY_GROUP, vpcId=given.get("VpcId"), securityGroupName=given.get("SecurityGroupName")
    )
    ids = given.json_list("SecurityGroupIds")
    found = [group for group in given.choose(found, "SecurityGroupId") if ids is None or group.id in ids]
    page, paging = given.page_by_token(found)
    groups = [
        _group(group)
        | {"SecurityGroupType": "normal", "CreationTime": group.properties["createTime"]}
        | {"Tags": {"Tag": [{"TagKey": key, "TagValue": value} for key, value in group.properties["tags"].items()]}}
        for group in page
    ]
    return {"SecurityGroups": {"SecurityGroup": groups}, **paging}


@ECS.action("DescribeSecurityGroupAttribute", "SecurityGroupId")
def describe_security_group(region: Region, given: Parameters) -> Answer:
    group = region.require(tokens.SECURITY_GROUP, given.required("SecurityGroupId"), "SecurityGroupId")
    direction = given.get("Direction")
    rules = region.all(
        tokens.SECURITY_GROUP_RULE,
        securityGroupId=group.id,
        type=None if direction == "all" else direction,
        nicType=given.get("NicType"),
    )
    page, paging = given.page_by_token(rules, largest=1000, usual=500)
    return {**_group(group), "Permissions": {"Permission": [_permission(rule) for rule in page]}, **paging}


@ECS.action("DescribeImages", "ImageId")
def describe_images(region: Region, given: Parameters) -> Answer:
    given.get("ShowExpired")
    name, owner = given.get("ImageName"), given.get("ImageOwnerAlias")
    ids = given.get("ImageId")
    seen = [visible_image(region, each) for each in (ids.split(",") if ids else _own_images(region))]
    images = [
        {"ImageId": image.id, "ImageName": image.properties["imageName"], "ImageOwnerAlias": alias}
        | {"Status": "Available"}
        for image, alias in filter(None, seen)
        if name in (None, image.properties["imageName"]) and owner in (None, alias)
    ]
    page, paging = given.page(images, largest=100)
    return {"Images": {"Image": page}, **paging}


@ECS.action("ModifyImageSharePermission", "ImageId", write=True)
def share_image(region: Region, given: Parameters) -> Answer:
    image = region.require(tokens.IMAGE, given.required("ImageId"), "ImageId")
    added, removed = given.repeated("AddAccount.{}"), given.repeated("RemoveAccount.{}")
    if region.account in added:
        raise CloudError("InvalidAccount.Forbbiden", "The specified account is the owner of the image.", 403)
    region.change(image, sharedWith=sorted({*image.properties["sharedWith"], *added} - {*removed}))
    return {}


@ECS.action("DescribeInstances")
def describe_instances(region: Region, given: Parameters) -> Answer:
    page, paging = given.page(region.all(tokens.INSTANCE, keyName=given.get("KeyPairName")), largest=100)
    instances = [{"InstanceId": each.id, "KeyPairName": each.properties["keyName"]} for each in page]
    return {"Instances": {"Instance": instances}, **paging}


@ECS.action("DetachKeyPair", "KeyPairName", write=True)
def detach_key_pair(region: Region, given: Parameters) -> Answer:
    key_name, ids = given.required("KeyPairName"), given.json_list("InstanceIds")
    if not ids:
        raise missing("InstanceIds")
    if len(ids) > _MOST_INSTANCES_TO_DETACH:
        raise CloudError("InvalidInstanceIds.ValueNotSupported", "The specified InstanceIds are too many.")
    results = []
    for instance_id in ids:
        instance = region.find(tokens.INSTANCE, instance_id)
        if instance and instance.properties["keyName"] == key_name and not instance.properties["keyIsStuck"]:
            region.change(instance, keyName="")
            results.append({"InstanceId": instance_id, "Success": "true", "Code": "200", "Message": "successful"})
        else:
            results.append({"InstanceId": instance_id, "Success": "false", "Code": "400", "Message": "failed"})
    failures = sum(result["Success"] == "false" for result in results)
    counts = {"TotalCount": str(len(results)), "FailCount": str(failures)}
    return {"KeyPairName": key_name, "Results": {"Result": results}, **counts}


def _own_images(region: Region) -> list[str]:
    return [image.id for image in region.all(tokens.IMAGE)]


def _group(group: Record) -> Answer:
    return {
        "SecurityGroupId": group.id,
        "SecurityGroupName": group.properties["securityGroupName"],
        "Description": group.properties["description"],
        "VpcId": group.properties["vpcId"],
    }


def _permission(record: Record) -> Answer:
    rule = record.properties
    inward = rule["type"] == "ingress"
    return {
        "SecurityGroupRuleId": rule["securityGroupRuleId"],
        "Direction": rule["type"],
        "IpProtocol": rule["ipProtocol"].upper(),
        "PortRange": rule["portRange"],
        "SourceCidrIp": rule["cidrIp"] if inward else "",
        "DestCidrIp": "" if inward else rule["cidrIp"],
        "Policy": rule["policy"].capitalize(),
        "Priority": str(rule["priority"]),
        "NicType": rule["nicType"],
        "Description": rule["description"],
    }
