"""The ROS product, for stacks that copy one image."""

import json
import uuid
from typing import Any

from sandbox.alicloud import tokens
from sandbox.alicloud.accounts import Accounts
from sandbox.alicloud.api.action import Answer, Parameters, Product
from sandbox.alicloud.images import add_image, visible_image
from sandbox.alicloud.region import Region
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

ROS = Product("2019-09-10")

_COPY_IMAGE = "ALIYUN::ECS::CopyImage"


@ROS.action("CreateStack", "StackId", write=True)
def create_stack(region: Region, given: Parameters) -> Answer:
    name = given.required("StackName")
    if not name[0].isalpha() or not name.replace("-", "").replace("_", "").isalnum():
        raise CloudError("InvalidParameter", 'The specified parameter "StackName" is not valid.')
    if region.all(tokens.ROS_STACK, stackName=name):
        raise CloudError("StackExists", f"The Stack ({name}) already exists.", 409)
    copy, outputs = _read_template(given.required("TemplateBody"))
    properties = {
        "stackName": name,
        "status": "CREATE_IN_PROGRESS",
        "statusReason": "Stack CREATE started",
        "timeoutInMinutes": given.get("TimeoutInMinutes"),
        "tags": given.tags("Tags"),
    }
    stack = region.add(tokens.ROS_STACK, str(uuid.uuid4()), properties)
    failing = region.limits.failing_image_copies
    Accounts(region.store).set_limits(region.account, failing_image_copies=max(failing - 1, 0))
    done_at = region.now.timestamp() + region.limits.image_copy_seconds
    stack.private.update(copy=copy, outputs=outputs, done_at=done_at, fails=failing > 0)
    region.store.put(stack)
    return {"StackId": stack.id}


@ROS.action("ListStacks")
def list_stacks(region: Region, given: Parameters) -> Answer:
    names = given.repeated("StackName.{}")
    found = [stack for stack in region.all(tokens.ROS_STACK) if not names or stack.properties["stackName"] in names]
    page, paging = given.page(found)
    return {"Stacks": [_summary(_advance(region, stack)) for stack in page], **paging}


@ROS.action("GetStack", "StackId")
def get_stack(region: Region, given: Parameters) -> Answer:
    stack = _advance(region, _stack(region, given))
    if image_id := stack.private.get("image"):
        return _summary(stack) | {
            "Outputs": [{"OutputKey": k, "OutputValue": image_id} for k in stack.private["outputs"]]
        }
    return _summary(stack)


@ROS.action("DeleteStack", "StackId", write=True)
def delete_stack(region: Region, given: Parameters) -> Answer:
    stack = _advance(region, _stack(region, given))
    if stack.properties["status"] == "CREATE_IN_PROGRESS":
        raise CloudError("ActionInProgress", f"Stack {stack.id} already has an action (CREATE) in progress.", 409)
    image = region.find(tokens.IMAGE, stack.private.get("image", ""))
    region.remove(stack, *filter(None, [image]))
    return {}


def _stack(region: Region, given: Parameters) -> Record:
    stack_id = given.required("StackId")
    if stack := region.find(tokens.ROS_STACK, stack_id):
        return stack
    raise CloudError("StackNotFound", f"The Stack ({stack_id}) could not be found.", 404)


def _read_template(body: str) -> tuple[dict[str, Any], list[str]]:
    """The copy's properties, and the outputs that give its image."""
    try:
        template = json.loads(body)
        [(name, resource)] = template["Resources"].items()
        copy = resource["Properties"]
        valid = template["ROSTemplateFormatVersion"] == "2015-09-01" and resource["Type"] == _COPY_IMAGE
        valid = valid and all(isinstance(copy[key], str) for key in ("SourceImageId", "DestinationRegionId"))
        image_id = {"Fn::GetAtt": [name, "ImageId"]}
        outputs = [key for key, output in template.get("Outputs", {}).items() if output["Value"] == image_id]
    except (ValueError, LookupError, TypeError, AttributeError):
        valid = False
    if not valid:
        raise CloudError("StackValidationFailed", f"The sandbox takes a JSON template of one {_COPY_IMAGE}.")
    return copy, outputs


def _advance(region: Region, stack: Record) -> Record:
    if stack.properties["status"] != "CREATE_IN_PROGRESS" or region.now.timestamp() < stack.private["done_at"]:
        return stack
    copy = stack.private["copy"]
    source = visible_image(region, copy["SourceImageId"])
    if source is None or source[1] == "system":
        failure = "InvalidImageId.NotFound: The specified ImageId does not exist."
    elif stack.private["fails"] or copy["DestinationRegionId"] != region.name:
        failure = "OperationDenied: The image could not be copied."
    else:
        image = add_image(region, copy.get("DestinationImageName", ""), encrypted=bool(copy.get("Encrypted")))
        stack.private["image"] = image.id
        return region.change(stack, status="CREATE_COMPLETE", statusReason="Stack CREATE completed successfully")
    return region.change(stack, status="ROLLBACK_COMPLETE", statusReason=f"Resource CREATE failed: {failure}")


def _summary(stack: Record) -> Answer:
    return {
        "StackId": stack.id,
        "StackName": stack.properties["stackName"],
        "Status": stack.properties["status"],
        "StatusReason": stack.properties["statusReason"],
        "Tags": [{"Key": key, "Value": value} for key, value in stack.properties["tags"].items()],
    }
