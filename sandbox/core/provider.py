"""What a simulated Pulumi provider implements. Properties have wire names."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sandbox.core.properties import Properties


@dataclass(frozen=True, kw_only=True)
class Resource:
    """A resource as the engine's state has it. One that is yet to be made has no id and no outputs."""

    type: str
    name: str
    id: str = ""
    inputs: Properties = field(default_factory=dict)
    outputs: Properties = field(default_factory=dict)


class ChangeKind(enum.Enum):
    ADD = "ADD"
    DELETE = "DELETE"
    UPDATE = "UPDATE"


@dataclass(frozen=True)
class Change:
    path: str
    """In Pulumi's notation, such as `tags.team` or `rules[0]["a.b"]`."""
    kind: ChangeKind = ChangeKind.UPDATE
    replaces: bool = False


@dataclass(frozen=True)
class Diff:
    changes: Sequence[Change] = ()
    delete_before_replace: bool = False
    against_inputs: bool = False
    """Whether the changes are from the old inputs, rather than from the old outputs."""


class ProviderError(Exception):
    """The engine shows the text as it is. With `partial`, it also keeps that resource in state as half made."""

    def __init__(self, message: str, *, partial: Resource | None = None) -> None:
        super().__init__(message)
        self.partial = partial


class CheckError(Exception):
    """Inputs are wrong. Each failure is a reason under its property's path."""

    def __init__(self, failures: Mapping[str, str]) -> None:
        super().__init__("; ".join(failures.values()))
        self.failures = failures


class Provider(ABC):
    """One configured provider instance, which belongs to one engine connection."""

    @abstractmethod
    def check(self, new: Resource, old_inputs: Properties) -> Properties:
        """The inputs with their defaults, or a `CheckError`."""

    @abstractmethod
    def diff(self, old: Resource, inputs: Properties, ignored: Sequence[str]) -> Diff: ...

    @abstractmethod
    def create(self, new: Resource, *, preview: bool) -> Resource:
        """The resource with its id and outputs. A preview changes nothing and gives no id."""

    @abstractmethod
    def read(self, old: Resource) -> Resource | None:
        """The resource as it is now, or None if it is gone."""

    @abstractmethod
    def update(self, old: Resource, inputs: Properties, ignored: Sequence[str], *, preview: bool) -> Properties:
        """The new outputs."""

    @abstractmethod
    def delete(self, old: Resource) -> None: ...

    def invoke(self, token: str, arguments: Properties) -> Properties:
        raise ProviderError(f"The sandbox does not simulate the function {token}.")
