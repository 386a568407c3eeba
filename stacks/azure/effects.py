"""The work around an ARM resource that its stack must not own."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ArmAction:
    """A POST, such as a purge. With `until_gone`, it is over once that path no longer exists."""

    text: str
    path: str
    api_version: str
    until_gone: str | None = None

    def describe(self) -> str:
        return self.text


@dataclass(frozen=True)
class CreateDirectly:
    """The generic resource checks for existence with one fixed API version, and fails on a type that lacks it."""

    id: str

    def describe(self) -> str:
        return f"create {self.id} through ARM, and adopt it"


@dataclass(frozen=True)
class Conclude:
    """Reads the resource back, checks it and writes the exports. It counts as a change only if one is out of date."""

    stale_exports: Sequence[str] = ()

    def describe(self) -> str:
        return f"write {', '.join(self.stale_exports)}" if self.stale_exports else ""


@dataclass(frozen=True)
class RemoveExports:
    targets: Sequence[str]

    def describe(self) -> str:
        return f"delete the exported {', '.join(self.targets)}"
