"""ARM ids, and the path templates that tie them to the provider's inputs. ARM compares ids without case."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from components.values import UNKNOWN

UNKNOWN_SEGMENT: str = UNKNOWN.value
"""Stands in an id for a part that an offline render cannot know, so that the rest can still be reviewed."""

_IN_RESOURCE_GROUP = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}/providers/"
_PARAMETER = re.compile(r"\{(\w+)(?:=([^{}]+))?\}")
_SCOPES = ("{scope}", "{resourceUri}")
# Anything that would make a URL mean another resource.
_NAME = re.compile(r"(?!\.\.?$)[^/\\?#%\x00-\x1f]+")


def same_id(first: str, second: str) -> bool:
    return first.lower() == second.lower()


def is_below(id_: str, ancestor: str) -> bool:
    return id_.lower().startswith(f"{ancestor.lower()}/")


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def is_id(text: str) -> bool:
    first, *segments = text.split("/")
    well_formed = not first and len(segments) % 2 == 0 and all(map(is_name, segments))
    return well_formed and text.lower().startswith(("/subscriptions/", "/providers/"))


def subscription_of(id_: str) -> str | None:
    match = re.match(r"/subscriptions/([^/]+)", id_, re.IGNORECASE)
    return match[1] if match else None


def resource_group_of(id_: str) -> str | None:
    match = re.match(r"/subscriptions/[^/]+/resourceGroups/([^/]+)", id_, re.IGNORECASE)
    return match[1] if match else None


def name_of(id_: str) -> str:
    return id_.rpartition("/")[2]


def parent_of(id_: str) -> str:
    segments = id_.split("/")
    starts_a_provider = len(segments) > 4 and segments[-4].lower() == "providers"
    return "/".join(segments[: -4 if starts_a_provider else -2])


def type_of(id_: str) -> str:
    """Such as `Microsoft.Network/virtualNetworks/subnets`."""
    segments = id_.split("/")[1:]
    providers = [index for index in range(0, len(segments), 2) if segments[index].lower() == "providers"]
    if not providers:
        return f"Microsoft.Resources/{segments[-2]}"
    namespace, *rest = segments[providers[-1] + 1 :]
    return "/".join([namespace, *rest[::2]])


@dataclass(frozen=True)
class PathTemplate:
    """An id with `{input}` for each input of the provider, or `{input=value}` where the value is fixed.

    One without a leading slash starts at a resource group's `providers/`. `/{scope}` stands for any id.
    """

    text: str

    @property
    def full(self) -> str:
        return self.text if self.text.startswith("/") else _IN_RESOURCE_GROUP + self.text

    @property
    def parameters(self) -> list[str]:
        return [name for name, _ in _PARAMETER.findall(self.full) if name != "subscriptionId"]

    @property
    def fixed_name(self) -> str | None:
        match = _PARAMETER.fullmatch(last := name_of(self.full))
        return match[2] if match else last

    @cached_property
    def arm_type(self) -> str:
        return type_of(self._filled("x"))

    @property
    def in_subscription(self) -> bool:
        return self.full.startswith("/subscriptions/")

    def unknown_parent(self) -> str:
        return parent_of(self._filled(UNKNOWN_SEGMENT))

    def child_of(self, parent_id: str, name: str) -> str:
        filled = self._filled(name)
        return parent_id + filled.removeprefix(parent_of(filled))

    def match(self, id_: str) -> Mapping[str, str] | None:
        """The provider's inputs that name this id, or None if it is of another type."""
        match = re.fullmatch("".join(map(_segment_pattern, self.full.split("/")[1:])), id_, re.IGNORECASE)
        if match is None:
            return None
        fixed = {name: value for name, value in _PARAMETER.findall(self.full) if value}
        return {name: fixed.get(name) or match[name] for name in self.parameters}

    def fill(self, inputs: Mapping[str, object], subscription_id: str) -> str:
        """The id that the provider makes of these inputs."""
        values = {**inputs, "subscriptionId": subscription_id}
        return _PARAMETER.sub(lambda match: match[2] or str(values.get(match[1], "")).lstrip("/"), self.full)

    def _filled(self, free_value: str) -> str:
        text = self.full
        for scope in _SCOPES:
            text = text.replace(scope, "subscriptions/{subscriptionId}")
        return _PARAMETER.sub(lambda match: match[2] or free_value, text)


def _segment_pattern(segment: str) -> str:
    match = _PARAMETER.fullmatch(segment)
    if match is None:
        return f"/{re.escape(segment)}"
    if segment in _SCOPES:
        return f"(?P<{match[1]}>/.+)"
    return f"/(?P<{match[1]}>{re.escape(match[2]) if match[2] else '[^/]+'})"
