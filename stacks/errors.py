"""The errors that every layer raises. Their text is fit to show to a user and holds no secret."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any


class Remedy(enum.Enum):
    """What makes an error go away."""

    RETRY = "retry"
    WAIT = "wait"  # for something else to appear or to finish
    PERSON = "person"


class StackwrightError(Exception):
    """An expected failure. `code` is a stable CamelCase reason, or the cloud's own error code."""

    def __init__(
        self,
        message: str,
        *,
        remedy: Remedy = Remedy.RETRY,
        code: str = "Failed",
        retry_after: timedelta | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.code = code
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        # Errors cross from worker processes, and subclasses have constructors of their own.
        return Exception.__new__, (type(self),), self.__dict__


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One thing that is wrong, or worth a warning, in the input."""

    message: str
    subject: str | None = None
    field: str | None = None
    fix: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        text = ": ".join(part for part in (place, self.subject, self.field, self.message) if part)
        return f"{text}. {self.fix}" if self.fix else text


class InputError(StackwrightError):
    """The manifests or settings are wrong, and nothing was changed."""

    def __init__(
        self, problems: Problem | Iterable[Problem], *, code: str = "InvalidInput", remedy: Remedy = Remedy.PERSON
    ) -> None:
        self.problems = (problems,) if isinstance(problems, Problem) else tuple(problems)
        super().__init__("\n".join(map(str, self.problems)), remedy=remedy, code=code)


class MissingInputError(InputError):
    """An object that the root refers to does not exist. In a cluster it may yet appear."""

    def __init__(self, problem: Problem, *, code: str = "ReferenceNotFound") -> None:
        super().__init__(problem, code=code, remedy=Remedy.WAIT)
