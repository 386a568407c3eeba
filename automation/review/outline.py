"""Arranges a report for a reader: worst news first, and stacks with the same diff folded into one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from automation.driver.options import APPROVE_ANNOTATION
from automation.driver.results import Op, Step
from automation.review.lines import Block, Entry, Line, Section, Span, Style, code, line, listed, old_and_new, prose
from automation.review.plain import counted
from automation.review.report import Basis, Report, StackReport

_ORDER = (Op.DELETE, Op.REPLACE, Op.UPDATE, Op.CREATE)
_OP_STYLES = {Op.DELETE: Style.DANGER, Op.REPLACE: Style.DANGER, Op.UPDATE: Style.CAUTION, Op.CREATE: Style.SAFE}
_MOST_FIELDS = 25
_MOST_ERROR_LINES = 20
_NAMES_PER_LINE = 10
_MOST_NAMES = 30

_Member = tuple[StackReport, list[Block]]


@dataclass(frozen=True)
class Outline:
    verdict: str
    basis: Line
    grave: Sequence[Section]
    """What a reviewer must see: failures, deletes and replacements."""
    rest: Sequence[Section]


def outline(report: Report, *, terse: bool = False) -> Outline:
    """`terse` leaves the values out of the grave sections, so that they are short and more stacks fold together."""
    arranger = _Arranger(report, terse)
    title = "Deletes and replacements" if report.basis is Basis.LIVE else "Deletes and possible replacements"
    grave = [
        Section(title, arranger.fold(arranger.grave_blocks, name_all=True, approvals=True)),
        Section("Failed", [*_problem_entries(report, terse), *arranger.fold(arranger.error_blocks, name_all=True)]),
    ]
    rest = [
        Section("Changes", arranger.fold(arranger.other_blocks)),
        Section("Effects outside the stack", arranger.fold(arranger.effect_blocks)),
        Section("Notes", arranger.fold(arranger.note_blocks)),
    ]
    return Outline(report.verdict(), _basis(report), [s for s in grave if s.entries], [s for s in rest if s.entries])


def _basis(report: Report) -> Line:
    parts: list[str | Span]
    if report.basis is Basis.LIVE:
        parts = ["Live preview against real state"]
        if report.base:
            parts += [", of the stacks that differ from ", code(report.base)]
        limits = ". It cannot know values that only an apply produces, later passes, or what changes from now on."
    else:
        parts = ["Offline comparison with ", code(report.base or "the base")]
        limits = (
            ", without state or credentials. It cannot see drift, running clusters or encrypted values, "
            "cannot tell which updates replace a resource, and gives no approval digest."
        )
    return line(0, *parts, limits)


def _problem_entries(report: Report, terse: bool) -> list[Entry]:
    if not report.problems:
        return []
    return [Entry(line(0, "Input that could not be used"), _error_blocks(report.problems, terse))]


def _error_blocks(texts: Sequence[str], terse: bool) -> list[Block]:
    most = 1 if terse else _MOST_ERROR_LINES
    blocks: list[Block] = [(line(1, prose(text)),) for text in texts[:most]]
    if len(texts) > most:
        blocks.append((line(1, f"and {counted(len(texts) - most, 'more line')}"),))
    return blocks


@dataclass(frozen=True)
class _Arranger:
    report: Report
    terse: bool

    def fold(
        self, blocks_of: Callable[[StackReport], list[Block]], *, name_all: bool = False, approvals: bool = False
    ) -> list[Entry]:
        groups: dict[tuple[Block, ...], list[_Member]] = defaultdict(list)
        for stack in self.report.stacks:
            if blocks := blocks_of(stack):
                groups[_without_own_names(stack, blocks)].append((stack, blocks))
        entries = []
        for shared, members in groups.items():
            stacks, first = [stack for stack, _ in members], members[0][1]
            body = first if all(blocks == first for _, blocks in members) else list(shared)
            held = [stack for stack in stacks if approvals and stack.digest]
            if len(stacks) == 1:
                heading = line(0, code(stacks[0].subject))
            else:
                heading = line(0, f"The same in {len(stacks)} stacks")
                body = [*body, *_name_blocks([stack for stack in stacks if stack not in held], name_all)]
            entries.append(Entry(heading, [*body, *self._approval_blocks(held, alone=len(stacks) == 1)]))
        return entries

    def grave_blocks(self, stack: StackReport) -> list[Block]:
        blocks = [self._step(step, self.terse) for step in _worst_first(stack) if self._is_grave(stack, step)]
        if stack.removed and (blocks or stack.held):
            text = "The manifest was removed. This happens when the object is deleted or its stack is destroyed."
            blocks.insert(0, (line(1, "The manifest was removed." if self.terse else text),))
        if stack.held and not blocks:
            blocks.append((line(1, "The plan changes something that is protected."),))
        return blocks

    def error_blocks(self, stack: StackReport) -> list[Block]:
        return _error_blocks([text for text in (stack.error or "").splitlines() if text.strip()], self.terse)

    def other_blocks(self, stack: StackReport) -> list[Block]:
        steps = [self._step(step, terse=False) for step in _worst_first(stack) if not self._is_grave(stack, step)]
        return [*steps, *((line(1, (Style.SAFE, "adopt"), " ", prose(text)),) for text in stack.adopted)]

    def effect_blocks(self, stack: StackReport) -> list[Block]:
        return [(line(1, prose(effect)),) for effect in stack.effects]

    def note_blocks(self, stack: StackReport) -> list[Block]:
        lines = [
            *(line(1, (Style.CAUTION, "warning"), " ", prose(text)) for text in stack.warnings),
            *(line(1, prose(text)) for text in stack.notes),
            *(line(1, "Left for a later pass: ", prose(text)) for text in stack.pending),
        ]
        if stack.changed_inputs:
            lines.append(line(1, "Reads what has changed: ", *listed(stack.changed_inputs[:_NAMES_PER_LINE])))
        return [(note,) for note in lines]

    def _is_grave(self, stack: StackReport, step: Step) -> bool:
        held_update = stack.held and step.precious and step.op is Op.UPDATE
        return step.destructive or held_update or self.report.may_replace(step)

    def _step(self, step: Step, terse: bool) -> Block:
        label = "may replace" if self.report.may_replace(step) else step.op.value
        parts: list[str | Span] = [
            (_OP_STYLES[step.op], label),
            " ",
            code(_short_type(step.type)),
            " ",
            code(step.name),
        ]
        fields = [] if step.op in (Op.CREATE, Op.DELETE) else sorted(step.changes, key=lambda c: not c.replaces)
        if terse:
            causes = [change.path for change in step.causes or fields][:3]
            return (line(1, *parts, *([" for ", *listed(causes)] if causes else [])),)
        lines = [line(1, *parts, ": ", prose(step.meaning)) if step.meaning else line(1, *parts)]
        for change in fields[:_MOST_FIELDS]:
            old, new = old_and_new(change)
            cause = " (forces the replacement)" if change.replaces else ""
            lines.append(line(2, code(change.path), ": ", code(old), " → ", code(new), cause))
        if len(fields) > _MOST_FIELDS:
            lines.append(line(2, f"and {counted(len(fields) - _MOST_FIELDS, 'more field')}"))
        return tuple(lines)

    def _approval_blocks(self, held: Sequence[StackReport], *, alone: bool) -> list[Block]:
        if not held:
            return []
        label = (Style.DANGER, "held")
        if alone:
            how = " " if self.terse else " until you add this to the manifest's annotations: "
            if held[0].removed:
                how = " until the object in the cluster has this annotation: "
            return [(line(1, label, how, _annotation(held[0])),)]
        intro = (line(1, label, " until you add its line to each manifest's annotations:"),)
        return [intro, *((line(2, code(stack.subject), ": ", _annotation(stack)),) for stack in held)]


def _annotation(stack: StackReport) -> Span:
    # Quoted, since a digest of digits alone would be read as a number.
    return code(f'{APPROVE_ANNOTATION}: "{stack.digest}"')


def _worst_first(stack: StackReport) -> list[Step]:
    return sorted(stack.steps, key=lambda step: (_ORDER.index(step.op), not step.precious, step.type, step.name))


def _short_type(token: str) -> str:
    return token.rpartition(":")[2]


def _name_blocks(stacks: Sequence[StackReport], name_all: bool) -> Iterator[Block]:
    names = [stack.subject for stack in (stacks if name_all else stacks[:_MOST_NAMES])]
    for start in range(0, len(names), _NAMES_PER_LINE):
        yield (line(1, "in ", *listed(names[start : start + _NAMES_PER_LINE])),)
    if len(names) < len(stacks):
        yield (line(1, f"and in {counted(len(stacks) - len(names), 'more stack')}"),)


def _without_own_names(stack: StackReport, blocks: list[Block]) -> tuple[Block, ...]:
    """Resources are often named for their root, which must not keep equal diffs apart. Values stay as they are."""
    own = {stack.namespace: "<namespace>", stack.name: "<name>"}
    words = "|".join(re.escape(word) for word in sorted(own, key=len, reverse=True) if word) or "(?!)"
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{words})(?![A-Za-z0-9])")

    def general(span: Span) -> Span:
        style, text = span
        return (
            (style, pattern.sub(lambda match: own[match.group()], text)) if style in (Style.CODE, Style.PROSE) else span
        )

    return tuple((Line(block[0].depth, tuple(map(general, block[0].spans))), *block[1:]) for block in blocks)
