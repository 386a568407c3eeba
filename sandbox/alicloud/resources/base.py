"""What the resource types have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from ipaddress import IPv4Network
from typing import Any, ClassVar, NamedTuple

from sandbox.alicloud.region import Region
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.store import Record

_NAME = re.compile(r"[^\W\d_][\w.:-]{1,127}")
_DESCRIPTION_LENGTHS = range(2, 257)
_MOST_TAGS = 20
_LONGEST_TAG = 128


class Actions(NamedTuple):
    create: str
    read: str
    update: str
    delete: str


class Argument(NamedTuple):
    """An input that the sandbox simulates."""

    initial: Any = ""
    """What the cloud holds when the input is left out."""
    force_new: bool = False
    computed: bool = False
    """Leaving the input out keeps the cloud's value, and is no change."""
    default: bool = False
    """The provider itself fills in the initial value."""
    choices: tuple[str, ...] = ()


FIXED = Argument(force_new=True)
NAME = Argument(computed=True)
MARKS = {"description": Argument(), "tags": Argument({})}


class ResourceType(ABC):
    token: ClassVar[str]
    terraform_type: ClassVar[str]
    actions: ClassVar[Actions]
    arguments: ClassVar[Mapping[str, Argument]]
    name_argument: ClassVar[str | None] = None
    id_parts: ClassVar[int] = 1

    def create(self, region: Region, inputs: Properties) -> Record:
        properties = {name: inputs.get(name, argument.initial) for name, argument in self.arguments.items()}
        self._check_marks(properties)
        record = self._create(region, properties)
        if not self._is_instant(region, record):
            # Checked last, so that a more exact refusal comes first. A refusal undoes the whole call.
            region.require_idle(self._vpc_of(record))
            region.finish_later(record, self._vpc_of(record))
        return record

    def update(self, region: Region, record: Record, changes: Properties) -> Record:
        self._check_marks({**record.properties, **changes})
        return region.change(record, **self._update(region, record, changes))

    def delete(self, region: Region, record: Record) -> None:
        region.require_idle(self._vpc_of(record))
        self._release(region, record)
        if self._is_instant(region, record):
            region.remove(record)
        else:
            region.finish_later(record, self._vpc_of(record), deleting=True)

    @abstractmethod
    def _create(self, region: Region, properties: Properties) -> Record: ...

    def _update(self, region: Region, record: Record, changes: Properties) -> Properties:
        """Refuses the changes, or returns the properties that they lead to."""
        return changes

    @abstractmethod
    def _release(self, region: Region, record: Record) -> None:
        """Refuses while something depends on the resource, and removes what goes with it."""

    @staticmethod
    def _vpc_of(record: Record) -> str | None:
        return record.properties.get("vpcId")

    @staticmethod
    def _is_instant(region: Region, record: Record) -> bool:
        return not region.limits.settle_seconds or "status" not in record.properties

    def _check_marks(self, properties: Properties) -> None:
        name, description = properties.get(self.name_argument or ""), properties.get("description")
        if name and (not _NAME.fullmatch(name) or name.startswith(("http://", "https://"))):
            raise CloudError("InvalidName.Malformed", "The specified name is not valid.")
        if description and len(description) not in _DESCRIPTION_LENGTHS:
            raise CloudError("InvalidDescription.Malformed", "The specified description is not valid.")
        tags = properties.get("tags") or {}
        if len(tags) > _MOST_TAGS:
            raise CloudError("NumberExceed.Tags", "The maximum number of tags is exceeded.")
        for key, value in tags.items():
            if not key or key.startswith(("aliyun", "acs:")) or len(key) > _LONGEST_TAG:
                raise CloudError("InvalidTagKey.Malformed", "The specified tag key is not valid.")
            if value.startswith("acs:") or len(value) > _LONGEST_TAG:
                raise CloudError("InvalidTagValue.Malformed", "The specified tag value is not valid.")


def ipv4_block(text: str, masks: range) -> IPv4Network:
    try:
        block = IPv4Network(text)
    except ValueError:
        raise CloudError("InvalidCidrBlock.Malformed", "Specified CIDR block is not valid.") from None
    if block.prefixlen not in masks:
        raise CloudError("InvalidCidrBlock.MaskLength", "Specified mask length of the CIDR block is not valid.")
    return block
