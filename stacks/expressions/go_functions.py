"""The functions that Go templates call: corrected built-ins, and the guard around every function."""

import contextlib
import contextvars
import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gotpl import FunctionResult, GoFormatSpec, TemplateExecutionError
from gotpl.runtime.gofmt import sprintf
from gotpl.runtime.values import INVALID, UNTYPED_NIL

PIPE_STEP = "_piped"
MAX_CPU_SECONDS = 5

_deadline: contextvars.ContextVar[float] = contextvars.ContextVar("template_deadline")


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Bounds one execution. It counts CPU time, so a busy machine fails no template."""
    token = _deadline.set(time.thread_time() + MAX_CPU_SECONDS)
    try:
        yield
    finally:
        _deadline.reset(token)


def guarded(name: str, function: Callable[..., object], *, max_size: int, secret: bool) -> Callable[..., object]:
    """Wraps a function so that it sees nil as None, builds nothing huge and, over secret data, quotes nothing."""
    too_large = f"the result of {name} exceeds the limit of {max_size:,} characters"

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        if time.thread_time() > _deadline.get():
            raise TemplateExecutionError(f"ran for more than {MAX_CPU_SECONDS} seconds")
        values = [None if value is INVALID or value is UNTYPED_NIL else value for value in arguments]
        if name in _PREDICTED_SIZE and _PREDICTED_SIZE[name](*values) > max_size:
            raise TemplateExecutionError(too_large)
        try:
            result = _unwrapped(function(*values))
        except Exception as error:
            reason = "the reason is withheld because it may quote a secret" if secret else str(error)
            raise TemplateExecutionError(f"error calling {name}: {reason}") from None
        if _is_larger(result, max_size):
            raise TemplateExecutionError(too_large)
        return result

    return call


def _unwrapped(result: object) -> object:
    if not isinstance(result, FunctionResult):
        return result
    if result.error is not None:
        raise result.error
    return result.value


def _is_larger(value: object, limit: int) -> bool:
    """Counts a shared part once per use, as printing would, and so also stops at a cycle."""
    pending = [value]
    while pending and limit >= 0:
        item = pending.pop()
        if isinstance(item, str | bytes | list | Mapping):
            limit -= len(item)
        if isinstance(item, Mapping):
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
    return limit < 0


def _sequence_size(*bounds: Any) -> int:
    return 2 * sum(abs(bound) for bound in bounds) if len(bounds) < 3 else abs(bounds[2] - bounds[0])


def _indented_size(spaces: int, text: str) -> int:
    return spaces * (text.count("\n") + 1)


def _replaced_size(_pattern: str, text: str, replacement: str) -> int:
    # Few patterns match at every position, so this only stops what would exhaust memory.
    return len(text) * len(replacement) // 100


# These could exhaust memory before their result is measured. gotpl has checked the types of their arguments.
_PREDICTED_SIZE: Mapping[str, Callable[..., int]] = {
    "indent": _indented_size,
    "nindent": _indented_size,
    "join": lambda separator, items: len(separator) * len(items) if isinstance(items, list) else 0,
    "regexReplaceAll": _replaced_size,
    "regexReplaceAllLiteral": _replaced_size,
    "mustRegexReplaceAll": _replaced_size,
    "mustRegexReplaceAllLiteral": _replaced_size,
    "repeat": lambda count, text: count * len(text),
    "replace": lambda old, new, text: text.count(old) * len(new),
    "seq": _sequence_size,
    "until": abs,
    "untilStep": lambda start, stop, step: abs(stop - start) // (abs(step) or 1),
    "wrapWith": lambda width, separator, text: len(text) // max(width, 1) * len(separator),
}


def _piped(*value: object) -> object:
    return value[0] if value else None


def _same(left: object, right: object) -> bool:
    if left is None or right is None:
        return left is right
    if isinstance(left, list | Mapping) or isinstance(right, list | Mapping):
        raise TypeError("lists and maps cannot be compared")
    if type(left) is not type(right):
        raise TypeError(sprintf("incompatible types for comparison: %T and %T", left, right))
    return left == right


def _equal(first: object, second: object, *others: object) -> bool:
    return any(_same(first, other) for other in (second, *others))


def _not_equal(left: object, right: object) -> bool:
    return not _same(left, right)


class _Nil:
    def __go_format__(self, spec: GoFormatSpec) -> str:
        return "<nil>" if spec.verb in "vT" else f"%!{spec.verb}(<nil>)"


def _printf(layout: str, *values: object) -> str:
    return sprintf(layout, *(_Nil() if value is None else value for value in values))


def _print(*values: object) -> str:
    text = ""
    for index, value in enumerate(values):
        # Go separates two neighbours only when neither is a string.
        if index and not isinstance(value, str) and not isinstance(values[index - 1], str):
            text += " "
        text += _printf("%v", value)
    return text


def _println(*values: object) -> str:
    return " ".join(_printf("%v", value) for value in values) + "\n"


BUILTINS: Mapping[str, Callable[..., object]] = {
    PIPE_STEP: _piped,
    "eq": _equal,
    "ne": _not_equal,
    "print": _print,
    "printf": _printf,
    "println": _println,
}
