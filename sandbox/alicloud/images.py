"""Machine images. An ID that ends in `.vhd` is a stock image, which every account sees."""

from sandbox.alicloud import tokens
from sandbox.alicloud.region import Region, new_id
from sandbox.core.store import Record


def add_image(region: Region, name: str, image_id: str | None = None, *, encrypted: bool = False) -> Record:
    properties = {"imageName": name, "encrypted": encrypted, "sharedWith": []}
    return region.add(tokens.IMAGE, image_id or new_id("m"), properties)


def visible_image(region: Region, image_id: str) -> tuple[Record, str] | None:
    """The image and its `ImageOwnerAlias`, if the account can see it."""
    if image_id.endswith(".vhd"):
        return Record(account="", id=image_id, type=tokens.IMAGE, properties={"imageName": image_id}), "system"
    if image := region.find(tokens.IMAGE, image_id):
        return image, "self"
    for image in region.store.list(type_=tokens.IMAGE):
        is_here = (image.id, image.private["region"]) == (image_id, region.name)
        if is_here and region.account in image.properties["sharedWith"]:
            return image, "others"
    return None
