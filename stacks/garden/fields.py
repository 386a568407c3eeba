"""The field types of the Garden's models."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from stacks.manifests.document import FieldPath

_NOT_ACTED_ON = object()
_DNS_NAME = r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*"


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: Any) -> str:
        if not re.fullmatch(pattern, str(value), re.ASCII):
            raise ValueError(f"must be {expected}")
        return str(value)

    return AfterValidator(check)


def _address_ranges(value: str | tuple[str, ...]) -> tuple[str, ...]:
    """One range in the v1.91 shape, and a list in the current one."""
    ranges = (value,) if isinstance(value, str) else value
    try:
        valid = ranges and all("/" in text and ipaddress.ip_network(text) for text in ranges)
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("must be a range such as 10.0.0.0/16, with no bits set after the prefix, or a list of them")
    return ranges


Ignored = Annotated[Any, _NOT_ACTED_ON]
"""A field that Gardener knows and we do not act on."""
DnsName = Annotated[str, _matching(_DNS_NAME, "a DNS name in lower case")]
Word = Annotated[str, _matching(r"[A-Za-z0-9][\w./-]*", "a name without spaces or commas")]
Duration = Annotated[str, _matching(r"0|(\d+(\.\d+)?(ns|us|ms|s|m|h))+", "a duration such as 90m or 48h")]
Quantity = Annotated[str | int, _matching(r"\d+(\.\d+)?([KMGTPE]i|[kMGTPE])?", "a size such as 25Gi")]
TimeOfDay = Annotated[
    str,
    _matching(r"([01]\d|2[0-3])[0-5]\d[0-5]\d[+-]([01]\d|2[0-3])[0-5]\d", "a time with its zone, such as 220000+0100"),
]
ResourceName = Annotated[
    str,
    _matching(r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)*\.?", "a resource's plural, with its group unless that is the core one"),
    AfterValidator(lambda name: name.rstrip(".")),
]
Version = Annotated[
    str,
    BeforeValidator(str),
    _matching(r"1\.(2[5-9]|3[0-4])\.\d{1,3}", "a full Kubernetes version from 1.25.0 to 1.34.x"),
]
AddressRanges = Annotated[str | tuple[str, ...], AfterValidator(_address_ranges)]
LogLevel = Literal["debug", "info", "error"]
Count = Annotated[int, Field(ge=0)]


def ignored_fields(value: object, path: FieldPath) -> Iterator[FieldPath]:
    """The paths of the `Ignored` fields that are set."""
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from ignored_fields(item, (*path, index))
    elif isinstance(value, BaseModel):
        for name, info in type(value).model_fields.items():
            inner, inner_path = getattr(value, name), (*path, info.alias or name)
            if _NOT_ACTED_ON not in info.metadata:
                yield from ignored_fields(inner, inner_path)
            elif inner is not None:
                yield inner_path
