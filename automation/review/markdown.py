"""A report as Markdown that fits a comment, in which a user's text stays text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from automation.review.lines import Line, Section, Style
from automation.review.outline import Outline, outline
from automation.review.plain import counted, printable
from automation.review.report import Report

GITHUB_COMMENT_LIMIT = 65_536

_LONGEST_SPAN = 600
_ROOM_FOR_NOTICE = 200
# A word that no forge turns into markup, a link, a mention, a reference or an emoji, even at the start of an item.
_INERT_WORD = re.compile(r"(?!.*www\.)(?!GH-)[(']?[A-Za-z0-9][A-Za-z0-9./'-]*\)?[.,;:?]?", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"\d+[.)]")


def to_markdown(report: Report, limit: int = GITHUB_COMMENT_LIMIT) -> str:
    """At most `limit` bytes. The values of grave steps give way before the steps do, and the totals never."""
    arranged = outline(report)
    whole = _head(arranged) + "".join(_pieces([*arranged.grave, *arranged.rest]))
    if _size(whole) <= limit:
        return whole
    room = limit - _ROOM_FOR_NOTICE
    terse = _size(_head(arranged) + "".join(_pieces(arranged.grave))) > room
    if terse:
        arranged = outline(report, terse=True)
    pieces = list(_pieces([*arranged.grave, *arranged.rest]))
    kept = [_head(arranged)]
    room -= _size(kept[0])
    for piece in pieces:
        if (room := room - _size(piece)) < 0:
            break
        kept.append(piece)
    left_out = len(pieces) - (len(kept) - 1)
    grave_cut = len(kept) - 1 < sum(1 for _ in _pieces(arranged.grave))
    return "".join(kept) + _notice(left_out, terse=terse, grave_cut=grave_cut)


def _notice(left_out: int, *, terse: bool, grave_cut: bool) -> str:
    losses = ["the values of deletes and replacements"] if terse else []
    if left_out:
        losses.append(
            counted(left_out, "more item") + (", **some of them destructive or failed**" if grave_cut else "")
        )
    return f"\n---\nCut to fit, without {' and '.join(losses)}. The totals are complete, and so is the saved preview.\n"


def _head(arranged: Outline) -> str:
    return f"### Stackwright: {arranged.verdict}\n\n{_markdown(arranged.basis)}\n"


def _pieces(sections: Sequence[Section]) -> Iterator[str]:
    """One piece for each block. A heading travels with the first block under it."""
    for section in sections:
        headings = f"\n#### {section.title}\n"
        for entry in section.entries:
            headings += f"\n**{_markdown(entry.heading)}**\n\n"
            for block in entry.blocks:
                yield headings + "".join(f"{'  ' * (line.depth - 1)}- {_markdown(line)}\n" for line in block)
                headings = ""


def _markdown(line: Line) -> str:
    return "".join(_span(style, text) for style, text in line.spans)


def _span(style: Style, text: str) -> str:
    if style is Style.OURS:
        return text
    if style is Style.DANGER:
        return f"**{text}**"
    text = printable(text if len(text) <= _LONGEST_SPAN else text[:_LONGEST_SPAN] + "…")
    return _code(text) if style is Style.CODE else _prose(text)


def _code(text: str) -> str:
    text = text.replace("\n", "\\n")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if not text or text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _prose(text: str) -> str:
    """A backslash does not stop a mention or a link, so each word that could act goes into a code span."""
    words = text.split()
    inert = [bool(_INERT_WORD.fullmatch(word)) for word in words]
    if words and _LIST_NUMBER.fullmatch(words[0]):
        inert[0] = False
    runs = groupby(zip(inert, words, strict=True), key=lambda pair: pair[0])
    joined = ((safe, " ".join(word for _, word in run)) for safe, run in runs)
    return " ".join(run if safe else _code(run) for safe, run in joined)


def _size(text: str) -> int:
    return len(text.encode())
