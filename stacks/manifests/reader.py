"""Reads files, folders and standard input into documents. It knows no kinds but `List`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stacks.errors import InputError, Problem
from stacks.manifests.document import Document, FieldPath
from stacks.manifests.files import STANDARD_INPUT, manifest_files, read_text
from stacks.manifests.sops import DECRYPT_FIX, is_ciphertext
from stacks.manifests.spelling import nearest
from stacks.manifests.variables import substitute
from stacks.manifests.yaml_text import Parsed, YamlError, parse_documents

STANDARD_INPUT_NAME = "<stdin>"

_KIND = re.compile(r"[A-Za-z][A-Za-z0-9-]*")
_TYPE_FIELDS = ("apiVersion", "kind")


@dataclass
class Reading:
    """All that could be read, and all that could not."""

    documents: list[Document] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    foreign: int = 0
    """Documents met in folders that are not Kubernetes objects, such as a chart's values."""

    def require_clean(self) -> list[Document]:
        if self.problems:
            raise InputError(self.problems)
        return self.documents


def read_documents(paths: Iterable[Path | str], variables: Mapping[str, str] | None = None) -> list[Document]:
    """The objects as they are written, in order. Raises every problem at once."""
    return read_paths(paths, variables).require_clean()


def documents_from_text(text: str, file: str = "<text>") -> list[Document]:
    reading = Reading()
    add_text(reading, text, file)
    return reading.require_clean()


def read_paths(
    paths: Iterable[Path | str], variables: Mapping[str, str] | None = None, *, relative_to: Path | None = None
) -> Reading:
    """Reads each file once. Paths are taken from `relative_to`, and named as they were given."""
    reading = Reading()
    seen: set[str] = set()
    for given in map(Path, paths):
        path = relative_to / given if relative_to and str(given) != STANDARD_INPUT else given
        in_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        try:
            files = list(manifest_files(path)) if in_folder else [path]
        except InputError as error:
            reading.problems.extend(error.problems)
            continue
        for file in files:
            if (identity := os.path.realpath(file)) in seen:
                continue
            seen.add(identity)
            name = STANDARD_INPUT_NAME if str(file) == STANDARD_INPUT else str(given / file.relative_to(path))
            try:
                add_text(reading, read_text(file, name), name, variables, in_folder=in_folder)
            except InputError as error:
                reading.problems.extend(error.problems)
    return reading


def add_text(
    reading: Reading, text: str, file: str, variables: Mapping[str, str] | None = None, *, in_folder: bool = False
) -> None:
    source_lines: list[int] = []
    if variables is not None:
        filled = substitute(text, variables, file)
        text, source_lines = filled.text, filled.source_lines

    def source_line(line: int) -> int:
        return source_lines[min(line, len(source_lines)) - 1] if source_lines else line

    for parsed in parse_documents(text):
        if isinstance(parsed, YamlError):
            reading.problems.extend(replace(p, file=file, line=source_line(p.line or 1)) for p in parsed.problems)
        elif in_folder and not _meant_as_object(parsed.value):
            reading.foreign += 1
        else:
            lines = {path: source_line(line) for path, line in parsed.lines.items()} if source_lines else parsed.lines
            _add_object(reading, Parsed(parsed.value, lines), file)


def _meant_as_object(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(map(_meant_as_object, value))
    return isinstance(value, dict) and len(value.keys() & {"apiVersion", "kind", "metadata", "spec"}) > 1


def _add_object(reading: Reading, parsed: Parsed, file: str) -> None:
    body = parsed.value
    if isinstance(body, list):
        _add_items(reading, body, parsed, (), file)
    elif problem := _type_problem(parsed, file):
        reading.problems.append(problem)
    elif body["kind"].endswith("List") and "items" in body and isinstance(body["items"] or [], list):
        # The API server leaves the type out of the items of a typed list, such as a SecretList.
        implied = {"apiVersion": body["apiVersion"], "kind": body["kind"].removesuffix("List")}
        items = [implied | item if implied["kind"] and isinstance(item, dict) else item for item in body["items"] or []]
        _add_items(reading, items, parsed, ("items",), file)
    else:
        reading.documents.append(Document(body, file, parsed.lines))


def _add_items(reading: Reading, items: list[Any], parent: Parsed, at: FieldPath, file: str) -> None:
    lines: dict[str | int, dict[FieldPath, int]] = defaultdict(lambda: {(): parent.lines[()]})
    for path, line in parent.lines.items():
        if len(path) > len(at) and path[: len(at)] == at:
            lines[path[len(at)]][path[len(at) + 1 :]] = line
    for index, item in enumerate(items):
        if item is not None:
            _add_object(reading, Parsed(item, lines[index]), file)


def _type_problem(parsed: Parsed, file: str) -> Problem | None:
    body, line = parsed.value, parsed.lines[()]
    if not isinstance(body, dict):
        return Problem(
            message="is not a Kubernetes object", fix="Give it an apiVersion and a kind.", file=file, line=line
        )
    for name in _TYPE_FIELDS:
        if is_ciphertext(body.get(name)):
            return Problem(message="is encrypted with SOPS", fix=DECRYPT_FIX, file=file, line=line)
        if not body.get(name):
            misspelt = nearest(name, body.keys() - {name}, cutoff=0.7)
            fix = f"Correct the spelling of {misspelt!r}." if misspelt else "Every object has an apiVersion and a kind."
            return Problem(field=name, message="is required", fix=fix, file=file, line=line)
        if not isinstance(body[name], str):
            return Problem(field=name, message="must be a string", file=file, line=parsed.lines.get((name,), line))
    if not _KIND.fullmatch(body["kind"]):
        return Problem(field="kind", message="is not a kind", fix="Use letters and digits.", file=file, line=line)
    if isinstance(body.get("items"), list) and "spec" not in body and not body["kind"].endswith("List"):
        return Problem(
            field="kind", message="has items, but is no list", fix="Did you mean 'List'?", file=file, line=line
        )
    return None
