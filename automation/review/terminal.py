"""A report as text for a terminal or a log."""

import typer

from automation.review.lines import Line, Style
from automation.review.outline import outline
from automation.review.plain import printable
from automation.review.report import Report

_COLOURS = {Style.DANGER: "red", Style.CAUTION: "yellow", Style.SAFE: "green"}


def to_text(report: Report) -> str:
    """The text holds colour codes, which `typer.echo` drops in a pipe."""
    arranged = outline(report)
    lines = [typer.style(arranged.verdict, bold=True), _text(arranged.basis)]
    for section in (*arranged.grave, *arranged.rest):
        lines += ["", typer.style(section.title, bold=True)]
        for entry in section.entries:
            shown = [entry.heading, *(line for block in entry.blocks for line in block)]
            lines += ["  " * (line.depth + 1) + _text(line) for line in shown]
    return "\n".join(lines)


def _text(line: Line) -> str:
    spans = ((style, printable(text).replace("\n", " ")) for style, text in line.spans)
    return "".join(typer.style(text, fg=_COLOURS[style]) if style in _COLOURS else text for style, text in spans)
