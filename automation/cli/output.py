"""How commands speak. Results go to standard output and everything else to standard error."""

import enum
import json
import os
import sys
import traceback
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from automation.review.plain import printable
from stacks.errors import InputError, Problem, StackwrightError


class ExitCode(enum.IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    HELD = 3
    CHANGES = 4
    INTERRUPTED = 130


def say(text: str) -> None:
    """Prints a result as it is."""
    typer.echo(text.removesuffix("\n"))


def note(text: str) -> None:
    """Prints a remark for a person."""
    typer.echo(printable(text), file=sys.stderr)


def print_warning(warning: Problem | str) -> None:
    _labelled("warning", "yellow", str(warning))


def print_error(error: Problem | str) -> None:
    _labelled("error", "red", str(error))


def print_json(value: Any) -> None:
    say(json.dumps(value, indent=2, default=str))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns as kubectl prints them. Nothing is cut, so that a name can be copied."""
    table = [[heading.upper() for heading in headings], *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        say("   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def usage_error(message: str, fix: str | None = None) -> InputError:
    return InputError(Problem(message=message, fix=fix), code="Usage")


def require_terminal() -> None:
    if not sys.stdin.isatty():
        raise usage_error("there is no terminal to ask for confirmation", "Add --yes.")


def confirm(question: str) -> None:
    """Ends the command unless the person agrees."""
    require_terminal()
    if not typer.confirm(printable(question), err=True):
        note("Nothing was changed.")
        raise typer.Exit(ExitCode.FAILED)


def report_failure(error: Exception) -> ExitCode:
    """Prints an error that ends the command."""
    from pydantic import ValidationError

    if isinstance(error, InputError):
        for problem in error.problems:
            print_error(problem)
        return ExitCode.BAD_INPUT
    if isinstance(error, ValidationError) and error.title.endswith("Settings"):
        for detail in error.errors():
            print_error(f"{_setting_name(error.title, detail['loc'])}: {detail['msg']}")
        return ExitCode.BAD_INPUT
    print_error(describe_failure(error))
    return ExitCode.FAILED


def describe_failure(error: Exception) -> str:
    """One message for any error. With `STACKWRIGHT_DEBUG` set, it also prints the traceback."""
    if os.environ.get("STACKWRIGHT_DEBUG"):
        note("".join(traceback.format_exception(error)))
    if isinstance(error, StackwrightError):
        return error.message
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # The text of an error that nobody foresaw could hold a secret.
    return f"unexpected {type(error).__name__}. This is a bug; set STACKWRIGHT_DEBUG=1 to see where it happened."


def _setting_name(settings_class: str, location: Sequence[str | int]) -> str:
    """The variable behind a field. Pydantic's error names only the class, which knows the prefix."""
    from pydantic_settings import BaseSettings

    classes = (found for found in BaseSettings.__subclasses__() if found.__name__ == settings_class)
    prefix = next((found.model_config.get("env_prefix", "") for found in classes), "")
    name = str(location[0]) if location else "*"
    return name if name.isupper() else f"{prefix}{name}".upper()


def _labelled(label: str, colour: str, text: str) -> None:
    typer.echo(f"{typer.style(label + ':', fg=colour, bold=True)} {printable(text)}", file=sys.stderr)
