"""From fetched values to the content of one target."""

import contextvars
import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stacks.errors import Remedy, StackwrightError
from stacks.expressions import go_template
from stacks.expressions.go_template import Dialect, TemplateError
from stacks.manifests.document import ObjectRef
from stacks.manifests.yaml_text import YamlError, load_value
from stacks.secret_sync.access import folder_path

MAX_BYTES = 1024 * 1024
KEY_RULE = "Kubernetes allows up to 253 letters, digits, '-', '_' and '.'."


@dataclass(frozen=True, kw_only=True)
class Value:
    key: str
    path: str
    text: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class TargetTemplate:
    """`data` has one template for each key, or is one template that renders a YAML map of them all."""

    data: Mapping[str, str] | str
    include_all: bool = False
    successor: bool = False
    """Of an InfisicalStaticSecret, whose templates also have `secretFrom`."""


@dataclass(frozen=True, repr=False)
class _Entry:
    """What a template sees for each key."""

    Value: str
    SecretPath: str

    def __str__(self) -> str:
        return self.Value


_in_scope: contextvars.ContextVar[Sequence[Value]] = contextvars.ContextVar("values_in_scope")


def is_valid_key(key: str) -> bool:
    return bool(re.fullmatch(r"[-._a-zA-Z0-9]{1,253}", key)) and key != "." and not key.startswith("..")


def check_template(source: str, *, successor: bool) -> None:
    go_template.check(source, dialect=_dialect(successor))


def target_content(target: ObjectRef, template: TargetTemplate | None, values: Sequence[Value]) -> dict[str, bytes]:
    """Of two values with one key, the earlier wins."""
    entries = {value.key: _Entry(value.text, value.path) for value in reversed(values)}
    texts = {key: entry.Value for key, entry in entries.items()} if template is None or template.include_all else {}
    invalid = sorted(key for key in texts if not is_valid_key(key))
    if invalid:
        names = ", ".join(map(repr, invalid[:10]))
        raise _unfit(target, f"{names} cannot be a key. {KEY_RULE} Rename it, or use a template", "InvalidKey")
    if template:
        token = _in_scope.set(values)
        try:
            texts |= _render(target, template, entries)
        finally:
            _in_scope.reset(token)
    content = {key: _encode(target, key, texts[key]) for key in sorted(texts)}
    if sum(map(len, content.values())) > MAX_BYTES:
        raise _unfit(target, "the values exceed Kubernetes' limit of 1 MiB", "TooLarge")
    return content


def _render(target: ObjectRef, template: TargetTemplate, entries: Mapping[str, _Entry]) -> dict[str, str]:
    def render(where: str, source: str) -> str:
        try:
            return go_template.render(source, entries, dialect=_dialect(template.successor))
        except TemplateError as error:
            raise _unfit(target, f"{where}: {error}", error.code) from None

    if isinstance(template.data, str):
        return _entries_of(target, render("template.data", template.data))
    return {key: render(f"template.data.{key}", source) for key, source in template.data.items()}


def _entries_of(target: ObjectRef, rendered: str) -> dict[str, str]:
    # The text is secret, keys included, so no error quotes any of it.
    try:
        entries: Any = load_value(rendered) or {}
    except (YamlError, UnicodeError):
        entries = None
    if not isinstance(entries, dict) or not all(isinstance(value, str) for value in entries.values()):
        reason = "template.data does not render a YAML map of strings. Pipe each value through quote"
        raise _unfit(target, reason, "InvalidTemplate")
    if not all(map(is_valid_key, entries)):
        raise _unfit(target, f"template.data renders an invalid key. {KEY_RULE.rstrip('.')}", "InvalidKey")
    return entries


def _encode(target: ObjectRef, key: str, text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise _unfit(target, f"the value of {key} is not valid Unicode", "InvalidValue") from None


def _secret_from(path: str, key: str) -> _Entry:
    value = next(value for value in _in_scope.get() if (value.path, value.key) == (folder_path(path), key))
    return _Entry(value.text, value.path)


@functools.cache
def _dialect(successor: bool) -> Dialect:
    from stacks.secret_sync.template_functions import FUNCTIONS

    return Dialect(
        functions={**FUNCTIONS, "secretFrom": _secret_from} if successor else FUNCTIONS,
        # Their results differ at each sync, which would restart workloads for nothing.
        without=go_template.UNREPEATABLE,
        attributes=frozenset({"Value", "SecretPath"}),
        missing_key_fails=True,
        secret=True,
        max_output=2 * MAX_BYTES,
    )


def _unfit(target: ObjectRef, reason: str, code: str) -> StackwrightError:
    return StackwrightError(f"{target} is left as it is: {reason}.", remedy=Remedy.PERSON, code=code)
