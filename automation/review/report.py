"""What a preview found. Text, Markdown and JSON are all made from this."""

import enum
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from automation.driver.results import Op, Step
from automation.review.plain import counted

# The Kubernetes provider replaces an object of a custom kind only when its name or namespace changes.
_CUSTOM_KIND = re.compile(r"kubernetes:(?![\w.-]+\.k8s\.io/)[\w-]+\.[\w.-]+/")
_IDENTITY = ("metadata", "metadata.name", "metadata.namespace")


def may_replace(step: Step) -> bool:
    """For an offline step. Only a provider knows which fields force a replacement, so we warn where one would hurt."""
    if not (step.op is Op.UPDATE and step.precious):
        return False
    return not _CUSTOM_KIND.match(step.type) or any(path in _IDENTITY for path in step.paths)


class Basis(enum.StrEnum):
    LIVE = "live"  # the engine's plan against real state
    OFFLINE = "offline"  # two renders, compared


@dataclass(frozen=True, kw_only=True)
class StackReport:
    stack: str
    kind: str
    namespace: str
    name: str
    steps: Sequence[Step] = ()
    effects: Sequence[str] = ()
    adopted: Sequence[str] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    pending: Sequence[str] = ()
    changed_inputs: Sequence[str] = ()
    """The other objects whose change affects this stack."""
    removed: bool = False
    """The manifest is in the base revision only."""
    held: bool = False
    digest: str | None = None
    error: str | None = None

    @property
    def subject(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def changes(self) -> bool:
        return bool(self.steps or self.effects or self.adopted or self.held)


@dataclass(frozen=True, kw_only=True)
class Report:
    basis: Basis
    stacks: Sequence[StackReport] = ()
    base: str | None = None
    unaffected: int = 0
    """Stacks that were not run, since nothing that they read differs from the base."""
    problems: Sequence[str] = ()
    """Input that could not be read at all."""

    @property
    def changes(self) -> bool:
        return any(stack.changes for stack in self.stacks)

    @property
    def failed(self) -> bool:
        return bool(self.problems) or any(stack.error for stack in self.stacks)

    def may_replace(self, step: Step) -> bool:
        return self.basis is Basis.OFFLINE and may_replace(step)

    def verdict(self) -> str:
        """One line, worst news first."""
        alarms = {
            f"{counted(len(self.problems), 'problem')} in the input": len(self.problems),
            f"{counted(failed := sum(bool(stack.error) for stack in self.stacks), 'stack')} failed": failed,
            f"{counted(held := sum(stack.held for stack in self.stacks), 'stack')} held for approval": held,
        }
        alarm = ", ".join(text for text, number in alarms.items() if number)
        totals = self._totals() if self.changes else "No other changes." if alarm else "No changes."
        return f"{alarm}. {totals}" if alarm else totals

    def _totals(self) -> str:
        steps = [step for stack in self.stacks for step in stack.steps]
        ops = Counter(step.op for step in steps)
        parts = {op: f"{ops[op]} to {op}" for op in (Op.DELETE, Op.REPLACE, Op.UPDATE, Op.CREATE) if ops[op]}
        if uncertain := sum(map(self.may_replace, steps)):
            parts[Op.UPDATE] += f" ({uncertain} may replace)"
        totals = list(parts.values())
        if adopted := sum(len(stack.adopted) for stack in self.stacks):
            totals.append(f"{adopted} to adopt")
        if effects := sum(len(stack.effects) for stack in self.stacks):
            totals.append(counted(effects, "effect"))
        changed = sum(stack.changes for stack in self.stacks)
        return (
            f"{', '.join(totals) or 'Changes'} in {changed} of {counted(len(self.stacks) + self.unaffected, 'stack')}."
        )
