"""Each error's reason, severity and retry speed, as ASO has them."""

import enum
from dataclasses import dataclass

from automation.driver.results import EngineError
from automation.runtime.retry import Backoff
from stacks.azure.errors import ArmError, Refusal, refusal_in_text
from stacks.azure.extensions.base import Extension
from stacks.errors import Remedy, StackwrightError

BLOCKED = "ReconciliationBlocked"

FAST = Backoff(1, 30)
SLOW = Backoff(1, 180)

_RETRIED_FAST = ("WaitingForOwner", "ReferenceNotFound", "SecretNotFound", "ConfigMapNotFound", "StackLocked")


class Severity(enum.StrEnum):
    INFO = "Info"
    WARNING = "Warning"
    ERROR = "Error"


@dataclass(frozen=True)
class Verdict:
    """With no back-off, only a change to the object or to what it refers to brings another try."""

    reason: str
    backoff: Backoff | None

    @property
    def severity(self) -> Severity:
        return Severity.WARNING if self.backoff else Severity.ERROR


def judge(error: StackwrightError, extension: Extension, *, deleting: bool) -> Verdict:
    refusal = _refusal(error)
    if refusal is None:
        if error.remedy is Remedy.PERSON:
            return Verdict(error.code, None)
        return Verdict(error.code, FAST if error.code in _RETRIED_FAST else SLOW)
    # What stands in the way of a deletion is usually being deleted too.
    retryable = not refusal.fatal or extension.is_retryable(refusal) or (deleting and refusal.refused_at_once)
    return Verdict(refusal.code, SLOW if retryable else None)


def _refusal(error: StackwrightError) -> Refusal | None:
    if isinstance(error, ArmError):
        return error.refusal
    is_from_provider = isinstance(error, EngineError) and any(failure.name for failure in error.failures)
    return refusal_in_text(error.message) if is_from_provider else None
