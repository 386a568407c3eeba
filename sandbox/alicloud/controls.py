"""What tests do behind the API's back, as a user at the console or another tool would."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sandbox.alicloud import images, planning, tokens
from sandbox.alicloud.api import identity
from sandbox.alicloud.region import Region, new_id
from sandbox.alicloud.resources.catalogue import RESOURCE_TYPES
from sandbox.core.cloud import Cloud
from sandbox.core.errors import SandboxError
from sandbox.core.properties import Properties
from sandbox.core.provider import Resource
from sandbox.core.store import Record


def make(region: Region, token: str, inputs: Properties) -> Properties:
    """Creates a resource under the provider's and the cloud's rules, and returns its outputs and `id`."""
    kind = RESOURCE_TYPES[token]
    record = kind.create(region, planning.checked_inputs(kind, Resource(type=token, name="by-hand", inputs=inputs), {}))
    return {"id": record.id, **record.properties}


class Controls:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud

    def region(self, account: str, name: str) -> Region:
        """A view in which changes finish at once."""
        region = Region(self._cloud.store, self._cloud.clock, account, name)
        region.limits = replace(region.limits, settle_seconds=0)
        return region

    def create(self, account: str, region: str, token: str, inputs: Properties) -> Properties:
        return make(self.region(account, region), token, inputs)

    def update(self, account: str, resource_id: str, changes: Properties) -> None:
        region, record = self._locate(account, resource_id)
        RESOURCE_TYPES[record.type].update(region, record, changes)

    def tag(self, account: str, resource_id: str, tags: Mapping[str, str]) -> None:
        _, record = self._locate(account, resource_id)
        self.update(account, resource_id, {"tags": {**record.properties["tags"], **tags}})

    def delete(self, account: str, resource_id: str) -> None:
        region, record = self._locate(account, resource_id)
        if record.type in RESOURCE_TYPES:
            RESOURCE_TYPES[record.type].delete(region, record)
        else:
            region.remove(record)

    def add_image(self, account: str, region: str, image_id: str | None = None, name: str = "image") -> str:
        return images.add_image(self.region(account, region), name, image_id).id

    def add_role(self, account: str, name: str, linked: bool) -> None:
        identity.add_role(self.region(account, ""), name, linked=linked)

    def add_instance(
        self,
        account: str,
        region: str,
        key_name: str = "",
        key_is_stuck: bool = False,
        vswitch_id: str = "",
        security_groups: Sequence[str] = (),
    ) -> str:
        properties: dict[str, Any] = {
            "keyName": key_name,
            "keyIsStuck": key_is_stuck,
            "vswitchId": vswitch_id,
            "securityGroups": security_groups,
        }
        return self.region(account, region).add(tokens.INSTANCE, new_id("i"), properties).id

    def add_load_balancer(
        self, account: str, region: str, server_groups: Sequence[str] = (), vswitch_id: str = "", protected: bool = True
    ) -> str:
        place = self.region(account, region)
        properties = {
            "serverGroups": server_groups,
            "vswitchId": vswitch_id,
            "vpcId": place.require(tokens.VSWITCH, vswitch_id, "VSwitchId").properties["vpcId"] if vswitch_id else "",
            "deleteProtection": "on" if protected else "off",
        }
        return place.add(tokens.LOAD_BALANCER, new_id("lb"), properties).id

    def _locate(self, account: str, resource_id: str) -> tuple[Region, Record]:
        record = self._cloud.store.get(account, resource_id)
        if record is None:
            raise SandboxError(f"Account {account} has no {resource_id}.")
        return self.region(account, record.private["region"]), record
