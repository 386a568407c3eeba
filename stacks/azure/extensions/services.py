"""Clusters, databases and messaging, which refuse a write while they or their parents are busy."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from stacks.azure import ids
from stacks.azure.errors import Refusal
from stacks.azure.extensions.base import Block, Extension, Postpone
from stacks.azure.spec import Observed, Spec, property_of

if TYPE_CHECKING:
    from stacks.azure.arm import Arm

_AT_REST = ("succeeded", "failed", "canceled", "ready")


class WaitsUntilAtRest(Extension):
    """`field` is the property that tells the state."""

    def __init__(self, field: str) -> None:
        self._field = field

    def pre_check(self, spec: Spec, observed: Observed) -> Block | Postpone | None:
        return self._blocked_by(spec.id, observed.reply)

    def _blocked_by(self, id_: str, reply: Mapping[str, Any] | None) -> Block | None:
        state = property_of(reply, self._field)
        if state is None or state.lower() in _AT_REST:
            return None
        return Block(f"{ids.type_of(id_)} {ids.name_of(id_)} is in the state {state}")


class WaitsForParent(WaitsUntilAtRest):
    def look_up(self, spec: Spec, arm: "Arm", reply: Mapping[str, Any] | None) -> Mapping[str, Any]:
        return {"parent": arm.get(ids.parent_of(spec.id), spec.payload.api_version)}

    def pre_check(self, spec: Spec, observed: Observed) -> Block | Postpone | None:
        return self._blocked_by(ids.parent_of(spec.id), observed.facts.get("parent"))


class Backup(WaitsForParent):
    def pre_check(self, spec: Spec, observed: Observed) -> Block | Postpone | None:
        if observed.reply is not None:
            return Postpone("the backup has been taken, and cannot be changed")
        return super().pre_check(spec, observed)


class Retries(Extension):
    """The service answers with this code, normally fatal, while something that it needs is still on its way."""

    def __init__(self, code: str, saying: str = "") -> None:
        self._code = code
        self._saying = saying

    def is_retryable(self, refusal: Refusal) -> bool:
        return refusal.code == self._code and self._saying in refusal.message
