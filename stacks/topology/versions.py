"""Kubernetes versions, ordered as Cluster API orders them."""

import re
from dataclasses import dataclass
from typing import Any

from stacks.errors import Remedy, StackwrightError

_TAGS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIX = rf"(?:-({_TAGS}))?(?:\+({_TAGS}))?"
_FULL = re.compile(rf"v?[0-9]+\.[0-9]+\.[0-9]+{_SUFFIX}")
_LENIENT = re.compile(rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?{_SUFFIX}")


@dataclass(frozen=True)
class Version:
    major: int
    minor: int
    patch: int
    prerelease: tuple[str, ...] = ()
    build: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Version":
        """Accepts what providers report, such as `1.31`."""
        match = _LENIENT.fullmatch(text.strip())
        if match is None:
            raise StackwrightError(f"{text!r} is not a Kubernetes version.", remedy=Remedy.PERSON, code="BadVersion")
        major, minor, patch = (int(number or 0) for number in match.groups()[:3])
        prerelease, build = (tuple(tags.split(".")) if tags else () for tags in match.groups()[3:])
        return cls(major, minor, patch, prerelease, build)

    @property
    def release(self) -> tuple[int, int, int]:
        return self.major, self.minor, self.patch

    @property
    def precedence(self) -> tuple[Any, ...]:
        """Semantic versioning's order, in which build tags play no part."""
        return self.release, not self.prerelease, [_tag_order(tag) for tag in self.prerelease]

    def is_upgrade_from(self, other: "Version") -> bool:
        """Build tags count. Those that differ in text have no order, so either is an upgrade from the other."""
        if self.precedence != other.precedence:
            return self.precedence > other.precedence
        for ours, theirs in zip(self.build, other.build, strict=False):
            if _tag_order(ours) != _tag_order(theirs):
                return not (ours.isdigit() or theirs.isdigit()) or _tag_order(ours) > _tag_order(theirs)
        return len(self.build) > len(other.build)


def normalized(text: str) -> str:
    """A version from a manifest, with the `v` that upstream's webhook adds."""
    if not _FULL.fullmatch(text):
        raise ValueError("must be a full version, such as v1.33.1")
    return f"v{text.removeprefix('v')}"


def _tag_order(tag: str) -> tuple[int, int, str]:
    return (0, int(tag), "") if tag.isdigit() else (1, 0, tag)
