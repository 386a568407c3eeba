"""Runs one check on every root, so that all the problems are reported together."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from automation.cli.output import describe_failure, print_warning
from stacks.errors import InputError, Problem, StackwrightError
from stacks.manifests.collection import Root
from stacks.system import Context

ResultT = TypeVar("ResultT")


def check_each(
    roots: Sequence[Root], check: Callable[[Root], ResultT], *, threads: int = 1
) -> tuple[list[ResultT], list[Problem]]:
    """The results of the roots that pass, in order, and the problems of those that do not."""

    def attempt(root: Root) -> ResultT | InputError:
        try:
            return check(root)
        except InputError as error:
            return error
        except StackwrightError:
            raise
        except Exception as error:
            raise StackwrightError(str(root.document.problem((), describe_failure(error)))) from None

    pool = ThreadPoolExecutor(threads)
    try:
        outcomes = list(pool.map(attempt, roots))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    problems = [problem for outcome in outcomes if isinstance(outcome, InputError) for problem in outcome.problems]
    return [outcome for outcome in outcomes if not isinstance(outcome, InputError)], problems


def raise_problems(*groups: Iterable[Problem]) -> None:
    """A fault in a shared object is met by every root that reads it, and is reported once."""
    if problems := dict.fromkeys(problem for group in groups for problem in group):
        raise InputError(problems)


def warnings_of(contexts: Iterable[Context]) -> list[Problem]:
    return list(dict.fromkeys(warning for context in contexts for warning in context.warnings))


def print_warnings(contexts: Iterable[Context]) -> None:
    for warning in warnings_of(contexts):
        print_warning(warning)
