"""Previews many stacks side by side. One that fails is reported among the rest."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from automation.cli.interrupts import orderly_interrupts
from automation.cli.output import ExitCode, describe_failure
from automation.cli.progress import Display
from automation.cli.session import Session
from automation.driver.options import RunOptions
from automation.driver.results import Rendering
from automation.review.affected import Affected, affected_stacks
from automation.review.comparison import compare
from automation.review.report import Basis, Report, StackReport
from stacks.errors import InputError, StackwrightError
from stacks.manifests.collection import Manifests, Root
from stacks.system import AnyPlan, Mode


@dataclass
class Previewer:
    session: Session
    head: Manifests
    options: RunOptions = field(default_factory=RunOptions)
    _bad_input: set[str] = field(default_factory=set, init=False)

    def live(self, *, deleting: bool = False) -> Report:
        stacks = [Affected(old=None, new=root) for root in self.head.roots]
        return self._report(Basis.LIVE, stacks, lambda stack: self._preview(self.head, stack.root, deleting))

    def live_since(self, base: Manifests, name: str) -> Report:
        def preview(stack: Affected) -> StackReport:
            return self._preview(self.head if stack.new else base, stack.root, deleting=stack.new is None)

        return self._report(Basis.LIVE, self._affected(base, Mode.PREVIEW), preview, name)

    def offline(self, base: Manifests, name: str) -> Report:
        stacks = self._affected(base, Mode.OFFLINE)
        return self._report(Basis.OFFLINE, stacks, lambda stack: self._compare(base, stack), name)

    def exit_code(self, report: Report) -> ExitCode:
        """Bad input is 2 only if it left nothing to show. A report with a failure in it is 1."""
        if not report.failed:
            return ExitCode.DONE
        nothing_ran = all(stack.stack in self._bad_input for stack in report.stacks)
        return ExitCode.BAD_INPUT if nothing_ran else ExitCode.FAILED

    def _affected(self, base: Manifests, mode: Mode) -> list[Affected]:
        return affected_stacks(base, self.head, lambda manifests, root: self.session.context(manifests, root, mode))

    def _report(
        self, basis: Basis, stacks: Sequence[Affected], work: Callable[[Affected], StackReport], base: str | None = None
    ) -> Report:
        def attempt(stack: Affected, display: Display, stopping: threading.Event) -> StackReport:
            blank = self._blank(stack.root)
            try:
                display.doing(blank.subject, "previewing")
                done = blank if stopping.is_set() else work(stack)
            except Exception as error:
                if isinstance(error, InputError):
                    self._bad_input.add(blank.stack)
                done = replace(blank, error=describe_failure(error))
            display.finish(blank.subject)
            return replace(done, removed=stack.new is None, changed_inputs=tuple(map(str, stack.changed_inputs)))

        with (
            orderly_interrupts(self.session.driver) as stopping,
            Display() as display,
            ThreadPoolExecutor(self.session.settings.workers) as pool,
        ):
            reports = list(pool.map(lambda stack: attempt(stack, display, stopping), stacks))
        return Report(
            basis=basis,
            base=base,
            stacks=tuple(reports),
            unaffected=len(self.head.roots) - sum(stack.new is not None for stack in stacks),
            problems=tuple(map(str, self.head.problems)),
        )

    def _blank(self, root: Root) -> StackReport:
        ref = root.document.ref
        return StackReport(stack=self.session.stack_of(root), kind=ref.kind, namespace=ref.namespace, name=ref.name)

    def _with_plan(self, root: Root, plan: AnyPlan) -> StackReport:
        warnings = tuple(map(str, plan.context.warnings))
        return replace(self._blank(root), notes=tuple(plan.decision.notes), warnings=warnings)

    def _preview(self, manifests: Manifests, root: Root, deleting: bool) -> StackReport:
        context = self.session.context(manifests, root, Mode.PREVIEW, deleting=deleting)
        preview = self.session.driver.preview(root.system, context, self.options)
        return replace(
            self._with_plan(root, preview.plan),
            steps=tuple(preview.steps),
            effects=tuple(preview.effects),
            adopted=tuple(preview.adopted),
            pending=tuple(preview.plan.decision.pending),
            held=preview.hold is not None,
            digest=preview.hold.digest if preview.hold else None,
        )

    def _compare(self, base: Manifests, stack: Affected) -> StackReport:
        new = self._render(self.head, stack.new) if stack.new else None
        notes: list[str] = []
        try:
            old = self._render(base, stack.old) if stack.old else None
        except StackwrightError:
            if new is None:
                raise
            # A change that mends a broken manifest must not fail for it.
            old = None
            notes.append("The base revision does not render, so every resource is shown as new.")
        steps = tuple(compare(stack.root.system, old, new))
        if new is None:
            return replace(self._blank(stack.root), steps=steps)
        known = old.plan.decision.listed_effects if old else []
        report = self._with_plan(stack.root, new.plan)
        effects = tuple(effect for effect in new.plan.decision.listed_effects if effect not in known)
        return replace(report, steps=steps, effects=effects, notes=(*notes, *report.notes))

    def _render(self, manifests: Manifests, root: Root) -> Rendering:
        return self.session.driver.render(root.system, self.session.context(manifests, root, Mode.OFFLINE))
