"""Go's text/template, as Cluster API and Infisical use it.

gotpl does the parsing and the execution. This module keeps it in a sandbox, bounds its work and corrects the places
where it departs from Go.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from stacks.errors import Remedy, StackwrightError

if TYPE_CHECKING:
    import gotpl

MAX_SOURCE = 256_000
MAX_ITERATIONS = 100_000
MAX_CALLS = 100_000
MAX_DEPTH = 100

# Sprig calls these hermetic, yet they read the clock or draw random numbers.
UNREPEATABLE = frozenset(
    {
        "ago",
        "bcrypt",
        "durationRound",
        "encryptAES",
        "genCA",
        "genCAWithKey",
        "genPrivateKey",
        "genSelfSignedCert",
        "genSelfSignedCertWithKey",
        "genSignedCert",
        "genSignedCertWithKey",
        "htpasswd",
        "randInt",
        "shuffle",
    }
)

Stage = Literal["parse", "execute"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """What a family of templates may do. Make one per module: compiled templates are cached by its identity."""

    sprig: bool = True
    functions: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    without: frozenset[str] = frozenset()
    attributes: frozenset[str] = frozenset()
    """The fields that a template may read from data that is not a map."""
    missing_key_fails: bool = False
    secret: bool = False
    """The data is secret, so an error may name a function but not say why it failed."""
    max_output: int = 1_000_000


SPRIG = Dialect()
PLAIN = Dialect(sprig=False, missing_key_fails=True)


class TemplateError(StackwrightError):
    """A template cannot be parsed or executed."""

    def __init__(self, reason: str, *, stage: Stage, line: int | None = None) -> None:
        place = f"template line {line}" if line else "template"
        super().__init__(f"{place}: {reason}", remedy=Remedy.PERSON, code="InvalidTemplate")
        self.reason = reason
        self.stage = stage
        self.line = line


def check(source: str, *, dialect: Dialect = SPRIG) -> None:
    """Raises TemplateError if the source is malformed or calls a function that the dialect lacks."""
    _compile(source, dialect)


def render(source: str, data: Any, *, dialect: Dialect = SPRIG) -> str:
    """Executes a template over JSON data, which it never changes. Every number is a float64, as after Go's decoder."""
    import gotpl

    from stacks.expressions import go_functions

    template = _compile(source, dialect)
    try:
        with go_functions.time_limit():
            return template.render(_as_decoded_by_go(data))
    except gotpl.TemplateExecutionError as error:
        raise TemplateError(_reworded(error.message), stage="execute", line=error.line) from None
    except RecursionError:
        raise TemplateError("the template or its data is nested too deeply", stage="execute") from None


@functools.lru_cache(maxsize=1024)
def _compile(source: str, dialect: Dialect) -> "gotpl.Template":
    import gotpl
    from gotpl.parse.parser import parse_template

    if len(source) > MAX_SOURCE:
        raise TemplateError(f"longer than the limit of {MAX_SOURCE:,} characters", stage="parse")
    functions, policy = _environment(dialect)
    try:
        tree = parse_template(source, functions=functions)
        return gotpl.Template(
            _with_missing_values_piped(source, tree),
            functions=functions,
            missing_key="error" if dialect.missing_key_fails else "default",
            sandbox=policy,
        )
    except gotpl.TemplateSyntaxError as error:
        reason = re.sub(r"^template:\d+:\d+: ", "", str(error))
        raise TemplateError(reason, stage="parse", line=error.line) from None
    except RecursionError:
        raise TemplateError("nested too deeply", stage="parse") from None
    except (gotpl.TemplateError, ValueError) as error:
        raise TemplateError(str(error), stage="parse") from None


@functools.lru_cache(maxsize=32)
def _environment(dialect: Dialect) -> tuple[dict[str, Callable[..., object]], "gotpl.SandboxPolicy"]:
    import gotpl
    from gotpl.funcs import sprig

    from stacks.expressions import go_functions

    offered = {**go_functions.BUILTINS, **(sprig.hermetic_text_func_map() if dialect.sprig else {})}
    offered.update(dialect.functions)
    functions = {
        name: go_functions.guarded(name, function, max_size=dialect.max_output, secret=dialect.secret)
        for name, function in offered.items()
        if name not in dialect.without
    }
    policy = gotpl.SandboxPolicy(
        allow_functions=functions,
        # What sprig's versions and certificates expose. No other Python attribute is in reach.
        allow_attributes=("Major", "Minor", "Patch", "Cert", "Key", *dialect.attributes),
        allow_methods=("Compare", "Metadata", "Original", "Prerelease"),
        max_template_chars=MAX_SOURCE * 10,
        default_budget=gotpl.ExecutionBudget(
            max_output_chars=dialect.max_output,
            max_iterations=MAX_ITERATIONS,
            max_template_depth=MAX_DEPTH,
            max_function_calls=MAX_CALLS,
        ),
    )
    return functions, policy


def _with_missing_values_piped(source: str, tree: object) -> str:
    """Go pipes a missing value on as nil, where gotpl drops the argument. A step after each command puts it back."""
    from stacks.expressions.go_functions import PIPE_STEP

    encoded = source.encode()
    cuts = [0, *sorted(set(_ends_of_piped_commands(tree))), len(encoded)]
    pieces = [encoded[start:end] for start, end in itertools.pairwise(cuts)]
    return f" | {PIPE_STEP}".encode().join(pieces).decode()


def _ends_of_piped_commands(node: object) -> Iterator[int]:
    from gotpl.parse.nodes import PipeNode

    if isinstance(node, PipeNode):
        yield from (command.end for command in node.commands[:-1])
    if isinstance(node, tuple):
        for child in node:
            yield from _ends_of_piped_commands(child)
    elif dataclasses.is_dataclass(node):
        for member in dataclasses.fields(node):
            yield from _ends_of_piped_commands(getattr(node, member.name))


def _as_decoded_by_go(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_decoded_by_go(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_decoded_by_go(item) for item in value]
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    return value


_REWORDINGS = (
    (r"^(?:attribute|method|property) ('.*') is not allowed$", r"cannot read field \1 of a value that is not a map"),
    (r"^missing key or attribute ", "there is no key "),
    (r"^output character budget exceeded: limit (\d+).*", r"the output exceeds the limit of \1 characters"),
    # The one message of gotpl's own that quotes a value.
    (r"^can't use \S+ to iterate", "can't use a number to iterate"),
)


def _reworded(message: str) -> str:
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)
    return message
