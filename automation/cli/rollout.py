"""Takes all the stacks of some manifests up or down, and reports how each ended."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from automation.cli.checks import check_each, raise_problems
from automation.cli.interrupts import orderly_interrupts
from automation.cli.ordering import Graph, require_no_cycle, reversed_graph, run_in_order
from automation.cli.output import ExitCode, print_error, print_json, print_warning, say
from automation.cli.progress import Display
from automation.cli.session import Session, require_roots
from automation.cli.settling import Account, Ending, Settler
from automation.driver.options import Progress, RunOptions, Stage
from automation.driver.results import Hold, Op, Result
from automation.review.lines import old_and_new
from automation.review.plain import counted, printable
from automation.review.saved import step_data
from stacks.manifests.collection import Manifests, Root
from stacks.manifests.document import ObjectRef
from stacks.system import Mode

_DONE_WORDS = {Op.CREATE: "created", Op.UPDATE: "updated", Op.REPLACE: "replaced", Op.DELETE: "deleted"}

Accounts = Sequence[tuple[Root, Account]]


@dataclass(frozen=True, kw_only=True)
class Rollout:
    session: Session
    manifests: Manifests
    deleting: bool

    def order(self) -> Graph:
        """Loads every root, so that bad input anywhere stops the command before it changes anything."""
        roots = self.manifests.roots
        known = {ref: root.ref for root in roots for ref in (root.ref, root.document.ref)}

        def dependencies(root: Root) -> set[ObjectRef]:
            spec = root.system.load(self.session.context(self.manifests, root, Mode.APPLY, deleting=self.deleting))
            return {known[ref] for ref in root.system.dependencies(spec) if ref in known} - {root.ref}

        found, problems = check_each(roots, dependencies, threads=self.session.settings.workers)
        raise_problems(self.manifests.problems, problems)
        graph = {root.ref: earlier for root, earlier in zip(require_roots(self.manifests), found, strict=True)}
        require_no_cycle(graph)
        return reversed_graph(graph) if self.deleting else graph

    def run(self, graph: Graph, options: RunOptions, timeout_seconds: float) -> Accounts:
        roots = {root.ref: root for root in self.manifests.roots}
        accounts: dict[ObjectRef, Account] = {}
        with orderly_interrupts(self.session.driver) as stopping, Display() as display:
            settler = Settler(deadline=time.monotonic() + timeout_seconds, pause=stopping.wait)

            def work(ref: ObjectRef) -> bool:
                accounts[ref] = self._settle(roots[ref], settler, options, display)
                return accounts[ref].succeeded

            def skip(ref: ObjectRef, blocker: ObjectRef) -> None:
                accounts[ref] = Account(pending=[f"{roots[blocker].document.ref} must come first"])

            run_in_order(graph, work, skip)
        return [(root, accounts[ref]) for ref, root in roots.items()]

    def _settle(self, root: Root, settler: Settler, options: RunOptions, display: Display) -> Account:
        subject = str(root.document.ref)
        driver = self.session.driver

        def show(progress: Progress) -> None:
            display.doing(subject, progress.text)
            if progress.stage not in (Stage.ENGINE_STARTED, Stage.STEP_STARTED):
                display.log(subject, progress.text)

        def wait(reason: str) -> None:
            display.doing(subject, reason)
            display.log(subject, f"waiting: {reason}")

        def one_pass(pass_options: RunOptions) -> Result:
            context = self.session.context(self.manifests, root, Mode.APPLY, deleting=self.deleting)
            return (driver.destroy if self.deleting else driver.up)(root.system, context, pass_options)

        display.doing(subject, "starting")
        try:
            return settler.settle(one_pass, replace(options, on_progress=show), wait)
        finally:
            display.finish(subject)


def exit_code(accounts: Accounts) -> ExitCode:
    failures = [account for _, account in accounts if account.ending in (Ending.FAILED, Ending.TIMED_OUT)]
    if failures:
        untouched = not any(account.steps or account.effects for _, account in accounts)
        return ExitCode.BAD_INPUT if untouched and all(account.bad_input for account in failures) else ExitCode.FAILED
    return ExitCode.HELD if any(account.hold for _, account in accounts) else ExitCode.DONE


def print_accounts(session: Session, accounts: Accounts, *, as_json: bool) -> None:
    for warning in dict.fromkeys(warning for _, account in accounts for warning in account.warnings):
        print_warning(warning)
    if as_json:
        print_json({"stacks": [_account_data(session.stack_of(root), root, account) for root, account in accounts]})
    else:
        say(printable("\n".join(line for root, account in accounts for line in _account_lines(root, account))))
    # One cause, such as an unreachable backend, fails every stack with the same words.
    by_error: dict[str, list[Root]] = {}
    for root, account in accounts:
        if account.error:
            by_error.setdefault(account.error, []).append(root)
    for error, roots in by_error.items():
        subject = str(roots[0].document.ref) if len(roots) == 1 else counted(len(roots), "stack")
        print_error(error if subject in error else f"{subject}: {error}")


def _account_data(stack: str, root: Root, account: Account) -> Mapping[str, Any]:
    ref = root.document.ref
    return {
        "stack": stack,
        "steps": [step_data(step) for step in (*account.steps, *(account.hold.steps if account.hold else ()))],
        "effects": account.effects,
        "held": account.hold is not None,
        "digest": account.hold.digest if account.hold else None,
        "object": {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name},
        "outcome": account.ending.value,
        "error": account.error,
        "adopted": account.adopted,
        "pending": list(account.pending),
        "notes": account.notes,
        "warnings": account.warnings,
        "outputs": account.outputs,
    }


def _account_lines(root: Root, account: Account) -> list[str]:
    ops = Counter(step.op for step in account.steps)
    done = [f"{ops[op]} {word}" for op, word in _DONE_WORDS.items() if ops[op]]
    done += [f"{len(account.adopted)} adopted"] if account.adopted else []
    done += [counted(len(account.effects), "effect")] if account.effects else []
    totals = ", ".join(done) or ("no changes" if account.succeeded else "")
    lines = [f"{root.document.ref}: {account.ending}" + (f" ({totals})" if totals else "")]
    lines += [f"  note: {text}" for text in account.notes]
    lines += [f"  pending: {text}" for text in account.pending]
    return lines + (_hold_lines(account.hold) if account.hold else [])


def _hold_lines(hold: Hold) -> list[str]:
    lines = []
    for step in hold.steps:
        lines.append(f"  would {step.op} {step.type} {step.name}" + (f": {step.meaning}" if step.meaning else ""))
        for change in () if step.op is Op.DELETE else step.causes or step.changes:
            lines.append(f"    {change.path}: {' → '.join(old_and_new(change))}")
    return [*lines, f"  To go ahead, run the command again with --approve {hold.digest}"]
