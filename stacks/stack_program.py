"""The one program of a stack, whichever door runs it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from stacks.errors import Remedy, StackwrightError
from stacks.system import AnyPlan, AnySystem

MARKER_TYPE = "stackwright:index:Stack"
STATE_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class StackProgram:
    """Plain data, so that it can be sent to a worker and hashed."""

    marker: Mapping[str, Any]
    declare: Callable[[Any], Mapping[str, Any]]
    args: Any = field(repr=False)
    sdk_modules: tuple[str, ...]

    @classmethod
    def of(cls, system: AnySystem, plan: AnyPlan) -> "StackProgram":
        marker = {
            "format": STATE_FORMAT,
            "system": system.name,
            "environment": plan.context.environment,
            "root": asdict(system.root_ref(plan.context.root)),
            "identity": dict(plan.decision.identity),
        }
        return cls(marker=marker, declare=system.declare, args=plan.decision.args, sdk_modules=system.sdk_modules)

    def run(self) -> None:
        import pulumi

        # A resource rather than an output, so that a run that is killed has recorded it too.
        pulumi.ComponentResource(MARKER_TYPE, "stack", self.marker).register_outputs(self.marker)
        for name, value in self.declare(self.args).items():
            pulumi.export(name, value)


def check_marker(stored: Mapping[str, Any], plan: AnyPlan) -> None:
    """Refuses state from a newer release, and state whose resources live somewhere else."""
    stack = plan.context.stack
    if stored.get("format", STATE_FORMAT) > STATE_FORMAT:
        raise StackwrightError(
            f"Stack {stack} was written by a newer Stackwright (state format {stored['format']:g}). Upgrade this one.",
            remedy=Remedy.PERSON,
            code="NewerState",
        )
    for place, aimed_at in plan.decision.identity.items():
        recorded = stored.get("identity", {}).get(place, aimed_at)
        if recorded != aimed_at:
            raise StackwrightError(
                f"Stack {stack} belongs to {place} {recorded}, but this run is aimed at {place} {aimed_at}. "
                "Nothing was changed. Check the credentials and the context, or use another --environment.",
                remedy=Remedy.PERSON,
                code="WrongTarget",
            )
