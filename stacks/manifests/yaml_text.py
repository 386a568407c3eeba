"""YAML and JSON text to JSON data and back, as kubectl reads it.

libyaml does the scanning. The values are built here, for kubectl's scalars, line numbers and limits.
"""

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import yaml

from stacks.errors import InputError, Problem
from stacks.manifests.document import FieldPath, format_path
from stacks.manifests.scalars import Scalar, resolve

MOST_DEPTH = 100
MOST_ALIASED_VALUES = 100_000
MOST_ALIASED_CHARACTERS = 16 * 2**20

_Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_TOO_DEEP = f"is nested more than {MOST_DEPTH} levels deep"
_CORE_TAG = "tag:yaml.org,2002:"
_DOCUMENT_START = re.compile(r"^(?=---(?:[ \t]|$))", re.MULTILINE)
_VERSION_DIRECTIVE = re.compile(r"^%YAML 1\.[12][ \t]*$", re.MULTILINE)
_WHITESPACE = re.compile(r"\s*")
# What JSON allows in a string and YAML does not. The first branch only steps over an escaped backslash.
_JSON_ONLY = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_LIKELY_CAUSES = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "\u00a0": "Replace the no-break space on this line or the one above with an ordinary space.",
    r"^```": "Remove the Markdown fence.",
    r"^\s*//": "JSON has no comments.",
    r"^(<{7}|={7}|>{7})": "Resolve the merge conflict.",
    r"\{\{": "If the file is a template, render it first.",
}


@dataclass(frozen=True)
class Parsed:
    value: Any
    lines: Mapping[FieldPath, int]


class YamlError(InputError):
    """Text that cannot be read. The message gives the line and never quotes a value."""

    def __init__(self, message: str, line: int | None, fix: str | None = None) -> None:
        super().__init__(Problem(message=message, line=line, fix=fix), code="InvalidYaml")


def parse_documents(text: str, *, allow_duplicate_keys: bool = False) -> Iterator[Parsed | YamlError]:
    """Every document that is not empty. One that cannot be read gives an error, and the rest still follow."""
    allowance = _AliasAllowance()
    for first_line, chunk in _split_json(text) or _split_yaml(text):
        try:
            yield from _Builder(chunk, first_line, allowance, allow_duplicate_keys).documents()
        except YamlError as error:
            yield error


def load_value(text: str) -> Any:
    """The value of the first document, or None. As in Go programs, the last of two equal keys wins."""
    for document in parse_documents(text, allow_duplicate_keys=True):
        if isinstance(document, YamlError):
            raise document
        return document.value
    return None


def dump_value(value: Any, *, sort_keys: bool = False) -> str:
    """Block-style YAML that kubectl, and any YAML 1.1 reader, reads back as the same data."""
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=sort_keys, allow_unicode=True, width=2**30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def dump_documents(values: Iterable[Any]) -> str:
    return "---\n".join(dump_value(value) for value in values)


def _split_yaml(text: str) -> Iterator[tuple[int, str]]:
    line = 1
    for chunk in _DOCUMENT_START.split(_VERSION_DIRECTIVE.sub("", text)):
        yield line, chunk
        line += chunk.count("\n")


def _split_json(text: str) -> list[tuple[int, str]]:
    """The objects of a JSON stream, each as YAML; nothing if the text is not one."""
    chunks: list[tuple[int, str]] = []
    decoder = json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while (start := _skip_whitespace(text, end)) < len(text):
        if text[start] != "{":
            return []
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return []
        line += text.count("\n", counted, start)
        counted = start
        chunks.append((line, _JSON_ONLY.sub(_yaml_escape, text[start:end])))
    return chunks


def _skip_whitespace(text: str, start: int) -> int:
    match = _WHITESPACE.match(text, start)
    return match.end() if match else start


def _yaml_escape(match: re.Match[str]) -> str:
    character = json.loads(f'"{match.group()}"')
    return f"\\U{ord(character):08x}"


@dataclass
class _AliasAllowance:
    """What the aliases of one text may still expand to."""

    values: int = MOST_ALIASED_VALUES
    characters: int = MOST_ALIASED_CHARACTERS


class _Builder:
    def __init__(self, text: str, first_line: int, allowance: _AliasAllowance, allow_duplicate_keys: bool) -> None:
        self._text = text
        self._first_line = first_line
        self._allowance = allowance
        self._allow_duplicate_keys = allow_duplicate_keys
        self._events: Iterator[Any] = yaml.parse(text, Loader=_Loader)
        self._anchors: dict[str, Any] = {}
        self._lines: dict[FieldPath, int] = {}

    def documents(self) -> Iterator[Parsed]:
        try:
            for event in self._events:
                if isinstance(event, yaml.DocumentStartEvent):
                    first = next(self._events)
                    self._lines = {(): self._line(first)}
                    if (value := self._value(first, ())) is not None:
                        yield Parsed(value, self._lines)
        except (yaml.YAMLError, UnicodeError) as error:
            raise self._syntax_error(error) from None

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _value(self, event: Any, path: FieldPath) -> Any:
        self._check_depth(len(path), event)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(path)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path)
        elif event.anchor in self._anchors:
            return self._expand(self._anchors[event.anchor], len(path), event)
        else:
            fix = "Define the anchor earlier in the document, or quote text that starts with *."
            raise YamlError("an alias names no anchor", self._line(event), fix)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Scalar:
        text: str = event.value
        tag = (event.tag or "").removeprefix(_CORE_TAG)
        if tag == "binary":
            try:
                return base64.b64decode(text).decode(errors="replace")
            except ValueError:
                raise YamlError("a !!binary value is not valid base64", self._line(event)) from None
        if tag not in ("int", "float", "bool", "null") and (tag or event.style):
            return text
        value = resolve(text)
        if isinstance(value, float) and not math.isfinite(value):
            raise YamlError("JSON has no infinity or NaN", self._line(event), "Put the value in quotes.")
        if tag and isinstance(value, str):
            raise YamlError(f"a value tagged !!{tag} is not one", self._line(event))
        return value

    def _sequence(self, path: FieldPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            item_path = (*path, len(items))
            self._lines[item_path] = self._line(event)
            items.append(self._value(event, item_path))
        return items

    def _mapping(self, path: FieldPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written: set[str] = set()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._key(event, path)
            key_path = (*path, key)
            if key == "<<" and not getattr(event, "style", None):
                self._merge(mapping, self._value(next(self._events), key_path), event)
                continue
            if key in written and not self._allow_duplicate_keys:
                message = f"{format_path(key_path)} is already set on line {self._lines[key_path]}"
                raise YamlError(message, self._line(event), "Remove one, or put --- between two objects.")
            written.add(key)
            self._lines[key_path] = self._line(event)
            mapping[key] = self._value(next(self._events), key_path)
        return mapping

    def _key(self, event: Any, path: FieldPath) -> str:
        key = self._value(event, path) if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent) else None
        if key is None or isinstance(key, dict | list):
            fix = "Quote text that starts with {. If the file is a template, render it first."
            raise YamlError("a key must be a string", self._line(event), fix)
        return key if isinstance(key, str) else json.dumps(key)

    def _merge(self, mapping: dict[str, Any], merged: Any, event: Any) -> None:
        # The first source wins. Unlike the YAML specification, kubectl lets it win over the keys above it too.
        for source in reversed(merged if isinstance(merged, list) else [merged]):
            if not isinstance(source, dict):
                raise YamlError("<< needs a mapping or a list of mappings", self._line(event))
            mapping.update(source)

    def _expand(self, value: Any, depth: int, event: Any) -> Any:
        """A copy of an anchor's value, paid for from the allowance."""
        self._check_depth(depth, event)
        self._allowance.values -= 1
        if isinstance(value, str | dict):
            self._allowance.characters -= len(value) if isinstance(value, str) else sum(map(len, value))
        if self._allowance.values < 0 or self._allowance.characters < 0:
            limits = f"{MOST_ALIASED_VALUES:,} values or {MOST_ALIASED_CHARACTERS // 2**20} MiB"
            raise YamlError(f"aliases expand to more than {limits}", self._line(event), "Use fewer aliases.")
        if isinstance(value, dict):
            return {key: self._expand(item, depth + 1, event) for key, item in value.items()}
        if isinstance(value, list):
            return [self._expand(item, depth + 1, event) for item in value]
        return value

    def _check_depth(self, depth: int, event: Any) -> None:
        if depth > MOST_DEPTH:
            raise YamlError(_TOO_DEEP, self._line(event))

    def _syntax_error(self, error: Exception) -> YamlError:
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            line = error.problem_mark.line
            # Some builds of libyaml have a limit of their own, and scan far enough ahead to meet it first.
            if "nesting depth" in str(error.problem):
                return YamlError(_TOO_DEEP, self._first_line + line)
            message = f"invalid YAML: {error.problem}"
            if error.context_mark and error.context_mark.line != line:
                message += f" {error.context} from line {self._first_line + error.context_mark.line}"
            nearby = "\n".join(self._text.split("\n")[max(0, line - 1) : line + 1])
            likely = (fix for pattern, fix in _LIKELY_CAUSES.items() if re.search(pattern, nearby, re.MULTILINE))
            fix = next(likely, "Check the indentation and the quotes.")
            return YamlError(message, self._first_line + line, fix)
        forbidden = yaml.reader.Reader.NON_PRINTABLE.search(self._text)
        line = self._text.count("\n", 0, forbidden.start()) if forbidden else 0
        return YamlError("invalid YAML: a control character", self._first_line + line, "Remove it.")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = None
    if not isinstance(resolve(text), str) or re.search("[\x85\u2028\u2029]", text):
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar(_CORE_TAG + "str", text, style=style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(str, lambda dumper, text: _represent_text(dumper, str(text)))
_Dumper.add_multi_representer(dict, yaml.SafeDumper.represent_dict)
_Dumper.add_representer(MappingProxyType, yaml.SafeDumper.represent_dict)
