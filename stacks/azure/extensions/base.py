"""The extension points, in the order of a pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from stacks.azure.effects import ArmAction
from stacks.azure.errors import Refusal
from stacks.azure.spec import Observed, Spec

if TYPE_CHECKING:
    from stacks.azure.arm import Arm


@dataclass(frozen=True)
class Block:
    """Nothing is sent, and the object is not Ready."""

    reason: str


@dataclass(frozen=True)
class Postpone:
    """Nothing is sent, and that counts as success."""

    reason: str


class Extension:
    """The defaults suit most types. Only `look_up` and `export` may call Azure, and only to read."""

    extra_choices: ClassVar[tuple[str, ...]] = ()
    """Enum values that only ASO has, and that `modify` replaces."""
    exported: ClassVar[tuple[str, ...]] = ()
    """The values that `export` knows. None of them is secret."""

    def look_up(self, spec: Spec, arm: "Arm", reply: Mapping[str, Any] | None) -> Mapping[str, Any]:
        """The facts that the other methods need, beyond the resource itself."""
        return {}

    def pre_check(self, spec: Spec, observed: Observed) -> Block | Postpone | None:
        return None

    def modify(self, spec: Spec, observed: Observed) -> Mapping[str, Any]:
        return spec.payload.inputs

    def before_write(self, spec: Spec, observed: Observed) -> Sequence[ArmAction]:
        return ()

    def is_retryable(self, refusal: Refusal) -> bool:
        """Overrides a verdict of fatal."""
        return False

    def post_check(self, status: Mapping[str, Any]) -> str | None:
        """Why the resource is not usable yet."""
        return None

    def export(self, name: str, spec: Spec, arm: "Arm", status: Mapping[str, Any]) -> str | None:
        return None

    def on_success(self, status: Mapping[str, Any]) -> Mapping[str, str]:
        """Annotations for the object."""
        return {}

    def before_delete(self, spec: Spec, observed: Observed) -> Sequence[ArmAction]:
        return ()
