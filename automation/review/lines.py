"""Lines of styled text, which the terminal and Markdown each show in their own way."""

import enum
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from automation.driver.results import SECRET_TEXT, UNKNOWN_TEXT, FieldChange

_LONGEST_VALUE = 160
_CONTEXT = 30


class Style(enum.Enum):
    OURS = enum.auto()  # wording of our own, the only kind that is not escaped
    PROSE = enum.auto()  # a sentence that may hold a user's names
    CODE = enum.auto()
    DANGER = enum.auto()
    CAUTION = enum.auto()
    SAFE = enum.auto()


Span = tuple[Style, str]


@dataclass(frozen=True)
class Line:
    """Depth 0 is a heading, and deeper lines are items of a list."""

    depth: int
    spans: tuple[Span, ...]


Block = tuple[Line, ...]
"""Lines that are shown together or not at all."""


@dataclass(frozen=True)
class Entry:
    """What happens to one stack, or to several alike."""

    heading: Line
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Entry]


def line(depth: int, *parts: str | Span) -> Line:
    return Line(depth, tuple((Style.OURS, part) if isinstance(part, str) else part for part in parts))


def code(text: str) -> Span:
    return Style.CODE, text


def prose(text: str) -> Span:
    return Style.PROSE, text


def listed(names: Sequence[str]) -> list[str | Span]:
    parts: list[str | Span] = []
    for name in names:
        parts += [", ", code(name)] if parts else [code(name)]
    return parts


def old_and_new(change: FieldChange) -> tuple[str, str]:
    """Both values as text. Long ones are cut around the place where they start to differ."""
    old, new = _value_text(change.old), _value_text(change.new)
    start = 0
    if max(len(old), len(new)) > _LONGEST_VALUE:
        start = max(0, len(os.path.commonprefix([old, new])) - _CONTEXT)  # noqa: RUF071 (text, not paths)
    return _excerpt(old, start), _excerpt(new, start)


def _value_text(value: Any) -> str:
    if value is None:
        return "(none)"
    if value in (SECRET_TEXT, UNKNOWN_TEXT):
        return str(value)
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def _excerpt(text: str, start: int) -> str:
    end = start + _LONGEST_VALUE
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
