"""Fills `${VARIABLES}` as clusterctl does, but from an env file alone: the environment is never read."""

import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from dotenv.parser import parse_stream

from stacks.errors import InputError, Problem
from stacks.manifests.files import MOST_BYTES, read_text

# A default may itself hold variables, one level deep.
_REFERENCE = re.compile(r"\$\$|\$\{(?P<body>(?:[^{}]|\{[^{}]*\})*)\}")
_BODY = re.compile(
    r"\s*(?P<name>[A-Za-z_]\w*)\s*(?:(?::=|:-|=)(?P<default>.*)"
    r"|(?P<trim>##?|%%?)(?P<glob>.*)"
    r"|(?P<replace>/[/#%]?)(?P<old>(?:\\/|[^/])+)(?:/(?P<new>.*))?"
    r"|(?P<case>\^\^?|,,?))?"
)


@dataclass(frozen=True)
class Substituted:
    text: str
    source_lines: list[int]
    """For each line of the text, the line of the file that it came from."""


def read_env_file(path: Path) -> dict[str, str]:
    """Reads `NAME=value` lines, with optional `export`, quotes and comments."""
    variables: dict[str, str] = {}
    problems: list[Problem] = []
    for binding in parse_stream(io.StringIO(read_text(path, str(path)))):
        if binding.key is not None and binding.value is not None:
            variables[binding.key] = binding.value
        elif binding.error or binding.key is not None:
            source = binding.original.string
            line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            problems.append(Problem(message="is not NAME=value", file=str(path), line=line))
    if problems:
        raise InputError(problems)
    return variables


def substitute(text: str, variables: Mapping[str, str], file: str) -> Substituted:
    """Replaces each `${…}` and `$$`, and reports every variable that has no value."""
    lines: list[str] = []
    source_lines: list[int] = []
    problems: dict[str, Problem] = {}
    size = 0

    def fill(source: str, number: int, *, in_comment: bool) -> str:
        def value_of(reference: re.Match[str]) -> str:
            nonlocal size
            if reference["body"] is None:
                return "$"
            body = _BODY.fullmatch(reference["body"])
            if body and body["default"] is not None and not variables.get(body["name"]):
                return fill(body["default"], number, in_comment=in_comment)
            if body and body["name"] in variables:
                value = _edited(variables[body["name"]], body, lambda part: fill(part, number, in_comment=in_comment))
                size += len(value)
                if size > MOST_BYTES:
                    raise InputError(Problem(message=f"variables fill more than {MOST_BYTES // 2**20} MiB", file=file))
                return value
            if not in_comment:
                problems.setdefault(reference["body"], _unfilled(body, file, number))
            return reference.group()

        return _REFERENCE.sub(value_of, source)

    for number, source in enumerate(text.split("\n"), start=1):
        lines.append(fill(source, number, in_comment=source.lstrip().startswith("#")) if "$" in source else source)
        source_lines.extend([number] * (lines[-1].count("\n") + 1))
    if problems:
        raise InputError(problems.values())
    return Substituted("\n".join(lines), source_lines)


def _edited(value: str, body: re.Match[str], fill: Callable[[str], str]) -> str:
    """As in clusterctl, a trim takes a glob and a replacement takes plain text."""
    if trim := body["trim"]:
        return _trimmed(value, fill(body["glob"]), from_start=trim[0] == "#", longest=len(trim) == 2)
    if case := body["case"]:
        length = len(value) if len(case) == 2 else 1
        return (value[:length].upper() if case[0] == "^" else value[:length].lower()) + value[length:]
    if not body["replace"]:
        return value
    old, new = (fill(part or "").replace("\\/", "/") for part in (body["old"], body["new"]))
    if body["replace"] == "/#":
        return new + value.removeprefix(old) if value.startswith(old) else value
    if body["replace"] == "/%":
        return value.removesuffix(old) + new if value.endswith(old) else value
    return value.replace(old, new, -1 if body["replace"] == "//" else 1)


def _trimmed(value: str, glob: str, *, from_start: bool, longest: bool) -> str:
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if longest else lengths:
        cut = length if from_start else len(value) - length
        if fnmatchcase(value[:cut] if from_start else value[cut:], glob):
            return value[cut:] if from_start else value[:cut]
    return value


def _unfilled(body: re.Match[str] | None, file: str, line: int) -> Problem:
    if body:
        message, fix = f"variable {body['name']} has no value", "Add it to the env file, or write $$ for a plain $."
    else:
        message, fix = "unsupported ${…} expression", "Use ${NAME} or ${NAME:=default}, or write $$ for a plain $."
    return Problem(message=message, fix=fix, file=file, line=line)
