"""Whose a resource is.

Names are not unique, and two environments may hold shoots of the same name. So each resource carries its stack's
name twice: in a tag, and in its description, which unlike some tags is set by the very call that creates it.
"""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from components.alicloud.args import Marks
from components.alicloud.names import slot_of
from stacks.alicloud.resources import Resource
from stacks.alicloud.upstream_state import Recorded

STACK_TAG = "stackwright.dev/stack"

_CLUSTER_TAG = "kubernetes.io/cluster/"
_DESCRIPTION = "Made by Stackwright for stack "
# The cloud sets these itself, and refuses them from anyone else.
_SYSTEM_TAGS = ("acs:", "aliyun")


class Claim(enum.IntEnum):
    """Our grounds for calling a resource ours, weakest first."""

    NONE = 0
    CLUSTER_TAG = 1
    MARK = 2
    RECORD = 3


def marked_stack(resource: Resource) -> str | None:
    described = resource.description.removeprefix(_DESCRIPTION) if resource.description.startswith(_DESCRIPTION) else ""
    return resource.tags.get(STACK_TAG) or described or None


def clusters_of(resource: Resource) -> set[str]:
    return {key.removeprefix(_CLUSTER_TAG) for key in resource.tags if key.startswith(_CLUSTER_TAG)}


@dataclass(frozen=True, kw_only=True)
class Owner:
    stack: str
    cluster: str
    recorded: Recorded = field(default_factory=Recorded)

    @property
    def cluster_tag(self) -> str:
        return f"{_CLUSTER_TAG}{self.cluster}"

    @property
    def description(self) -> str:
        return f"{_DESCRIPTION}{self.stack}"

    def claim(self, resource: Resource, *, may_inherit: bool = True) -> Claim:
        """`may_inherit` is false for the kinds that the config says the user brings."""
        mark, clusters = marked_stack(resource), clusters_of(resource)
        recorded = resource.id in self.recorded.made or resource.id in self.recorded.used
        if mark:
            return Claim.NONE if mark != self.stack else Claim.RECORD if recorded else Claim.MARK
        if not may_inherit or resource.id in self.recorded.user_owned or (clusters and self.cluster not in clusters):
            return Claim.NONE
        looks_made = bool(clusters) or resource.name.startswith(f"{self.cluster}-")
        if resource.id in self.recorded.made or (recorded and looks_made):
            return Claim.RECORD
        return Claim.CLUSTER_TAG if clusters and self.recorded.trusts_tags else Claim.NONE

    def slot(self, resource: Resource) -> int | None:
        """Which zone's vSwitch or EIP this is, if anything says so."""
        hints = (self.recorded.made.get(resource.id), slot_of(resource.tags.get("Name", "")), slot_of(resource.name))
        return next((hint for hint in hints if hint is not None), None)

    def marks(self, suffix: str, existing: Resource | None, extra: Mapping[str, str] | None = None) -> Marks:
        """Ours, with upstream's tags so that it can take the cluster back, and all that users have added."""
        ours = {
            "Name": f"{self.cluster}-{suffix}" if suffix else self.cluster,
            self.cluster_tag: "1",
            STACK_TAG: self.stack,
            **(extra or {}),
        }
        if existing is None:
            return Marks(tags=dict(sorted(ours.items())), description=self.description)
        added = {key: value for key, value in existing.tags.items() if not key.startswith(_SYSTEM_TAGS)}
        return Marks(tags=dict(sorted({**added, **ours}.items())), description=existing.description or None)
