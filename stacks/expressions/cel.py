"""CEL expressions, with the extensions and functions that Kubernetes offers.

The runtime is a large native library, so it is loaded by the first expression and not before.
"""

import functools
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stacks.errors import Remedy, StackwrightError

MAX_SOURCE = 100_000

Function = Callable[[str], Mapping[str, Any]]
"""A caller's own function, from a string to a map. Its name may have dots, and it fails by raising ValueError."""

_RESERVED_WORDS = frozenset(
    "true false null in as break const continue else for function if import let loop package namespace return var "  # noqa: SIM905
    "void while".split()
)
_STRING_OR_COMMENT = re.compile(
    r"""//[^\n]*|[rR]("{3}|'{3}|"|').*?\1|("{3}|'{3}|"|')(?:\\.|[^\\])*?\2""",
    re.DOTALL,
)

# The native runtime does not promise that one expression can be evaluated by two threads.
_runtime_lock = threading.Lock()


class CelError(StackwrightError):
    """An expression cannot be compiled or evaluated."""

    def __init__(self, message: str) -> None:
        super().__init__(message, remedy=Remedy.PERSON, code="InvalidExpression")


def check(expression: str, variable_names: Iterable[str], *, functions: Mapping[str, Function] | None = None) -> None:
    """Raises CelError if the expression is malformed, or names a variable or function that does not exist."""
    with _runtime_lock:
        _compile(expression, frozenset(variable_names), frozenset((functions or {}).items()))


def evaluate(
    expression: str,
    variables: Mapping[str, Any],
    *,
    secret: bool = False,
    functions: Mapping[str, Function] | None = None,
) -> Any:
    """Returns the result as plain Python data. With `secret`, an error quotes nothing from the variables."""
    from stacks.expressions import cel_library

    with _runtime_lock:
        program = _compile(expression, frozenset(variables), frozenset((functions or {}).items()))
        try:
            result = program.eval(data=cel_library.as_input(variables))
            if result.type().name() != "ERROR":
                return result.plain_value()
            reason = _without_status(result.plain_value())
        except RuntimeError as error:
            reason = _without_status(str(error))
    if reason.startswith("Unimplemented type"):
        raise CelError("the result is an optional; end the expression with .orValue(...)")
    raise CelError(f"cannot be evaluated: {_withheld(reason, expression) if secret else reason}")


def uses(expression: str, variable: str) -> bool:
    """Whether the expression names the variable."""
    return fields_used(expression, variable) != frozenset()


def fields_used(expression: str, variable: str) -> frozenset[str] | None:
    """The fields that the expression selects from a variable, or None if it uses the variable in any other way."""
    code = _STRING_OR_COMMENT.sub('""', expression)
    mentions = re.findall(rf"(?<![\w.?]){re.escape(variable)}\b(?:\s*\.\??\s*(\w+)\b(?!\s*\())?", code)
    return None if "" in mentions else frozenset(mentions)


def escape_field(name: str) -> str:
    """The identifier by which an expression reaches a property of a Kubernetes object. Map keys are not escaped."""
    if name in _RESERVED_WORDS:
        return f"__{name}__"
    for text, word in (("__", "underscores"), (".", "dot"), ("-", "dash"), ("/", "slash")):
        name = name.replace(text, f"__{word}__")
    return name


@functools.lru_cache(maxsize=1024)
def _compile(expression: str, variable_names: frozenset[str], functions: frozenset[tuple[str, Function]]) -> Any:
    from stacks.expressions import cel_library

    if len(expression) > MAX_SOURCE:
        raise CelError(f"the expression is longer than the limit of {MAX_SOURCE:,} characters")
    try:
        return cel_library.compile_expression(expression, variable_names, functions)
    except (RuntimeError, TypeError) as error:
        first_line = _without_status(str(error)).partition("\n")[0]
        reason = re.sub(r"^ERROR: <input>:(\d+):(\d+): ", r"line \1, column \2: ", first_line)
        reason = reason.removesuffix(" (in container '')")
        raise CelError(f"cannot be compiled: {reason}") from None


def _without_status(message: str) -> str:
    return re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", message)


def _withheld(reason: str, expression: str) -> str:
    missing = re.fullmatch(r'Key not found in map : "(\w+)"', reason)
    if missing and re.search(rf"\.{missing[1]}\b", expression):
        return reason
    return "the reason is withheld because it may quote a secret"
