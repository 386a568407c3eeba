"""Shares images and makes encrypted copies. Both serve every shoot in the account, and are never undone.

A copy is made by a ROS stack under the name that upstream uses, so that each of us finds the other's.
"""

import json
from dataclasses import dataclass

from stacks.alicloud.client import ECS, ROS, Client, items_at
from stacks.alicloud.effects import CloudEffect
from stacks.alicloud.error_codes import tolerating
from stacks.errors import StackwrightError

_TIMEOUT_MINUTES = 120


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    version: str
    id: str


@dataclass(frozen=True, kw_only=True)
class Copy:
    stack_id: str
    status: str
    reason: str = ""
    image_id: str | None = None


def image_owner(client: Client, image_id: str) -> str | None:
    """The alias of the image's owner, `system` for a stock image, or None if the account cannot see it."""
    reply = client.call(ECS, "DescribeImages", {"ImageId": image_id, "ShowExpired": "true"})
    return next((str(image.get("ImageOwnerAlias", "")) for image in items_at(reply, "Images.Image")), None)


def find_copy(client: Client, source: Source, *, flavored: bool) -> Copy | None:
    """Older releases left the source out of the name, which is safe only where a version has one image."""
    name = _stack_name(source, client.region)
    for candidate in (name,) if flavored else (name, name.removesuffix(f"_{_plain(source.id)}")):
        for stack in client.numbered_pages(ROS, "ListStacks", "Stacks", {"StackName.1": candidate}):
            if stack["StackName"] == candidate and stack["Status"] != "DELETE_COMPLETE":
                reply = client.call(ROS, "GetStack", {"StackId": stack["StackId"]})
                outputs = {output["OutputKey"]: output.get("OutputValue") for output in items_at(reply, "Outputs")}
                return Copy(
                    stack_id=stack["StackId"],
                    status=reply["Status"],
                    reason=reply.get("StatusReason") or "",
                    image_id=outputs.get("ImageId"),
                )
    return None


@dataclass(frozen=True, kw_only=True)
class ShareImage(CloudEffect):
    """Performed as the image's owner, not as the shoot."""

    image_id: str
    account: str

    def describe(self) -> str:
        return f"share image {self.image_id} with account {self.account}"

    def perform(self, client: Client) -> None:
        client.call(ECS, "ModifyImageSharePermission", {"ImageId": self.image_id, "AddAccount.1": self.account})


@dataclass(frozen=True)
class StartCopy(CloudEffect):
    source: Source

    def describe(self) -> str:
        return f"start an encrypted copy of image {self.source.name} {self.source.version} ({self.source.id})"

    def perform(self, client: Client) -> None:
        source, region = self.source, client.region
        properties = {
            "SourceImageId": source.id,
            "DestinationRegionId": region,
            "DestinationImageName": f"{source.name}-{source.version}-{region}-{source.id}-encrypted",
            "Encrypted": True,
        }
        template = {
            "ROSTemplateFormatVersion": "2015-09-01",
            "Resources": {"Copy": {"Type": "ALIYUN::ECS::CopyImage", "Properties": properties}},
            "Outputs": {"ImageId": {"Value": {"Fn::GetAtt": ["Copy", "ImageId"]}}},
        }
        query = {
            "StackName": _stack_name(source, region),
            "TemplateBody": json.dumps(template),
            "TimeoutInMinutes": _TIMEOUT_MINUTES,
        }
        tags = {"gardener-managed": "true", "do-not-delete": "true", source.name: source.version}
        for number, (key, value) in enumerate(tags.items(), 1):
            query |= {f"Tags.{number}.Key": key, f"Tags.{number}.Value": value}
        with tolerating("StackExists"):
            client.call(ROS, "CreateStack", query)


@dataclass(frozen=True)
class DiscardFailedCopy(CloudEffect):
    """Frees the name for the next attempt, and fails this one so that the reason is reported."""

    source: Source
    copy: Copy

    def describe(self) -> str:
        return f"delete ROS stack {self.copy.stack_id}, which failed to copy image {self.source.id}"

    def perform(self, client: Client) -> None:
        with tolerating("StackNotFound"):
            client.call(ROS, "DeleteStack", {"StackId": self.copy.stack_id})
        raise StackwrightError(
            f"The encrypted copy of image {self.source.name} {self.source.version} ({self.source.id}) ended as "
            f"{self.copy.status}: {self.copy.reason.rstrip('.') or 'no reason given'}. The next attempt starts anew.",
            code="ImageCopyFailed",
        )


def _stack_name(source: Source, region: str) -> str:
    return _plain(f"encrypt_image_{source.name}_{source.version}_{region}_{source.id}")


def _plain(text: str) -> str:
    return text.replace(".", "-")
