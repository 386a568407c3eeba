"""The ways in which a pass ends early."""

import structlog

from automation.driver.options import APPROVE_ANNOTATION
from automation.driver.results import Hold, Step
from automation.runtime.logs import describe_bug
from stacks.errors import Remedy, StackwrightError
from stacks.manifests.document import ObjectRef

log = structlog.get_logger()


class PassEnded(BaseException):
    """Ends a pass that has not failed. Like a cancellation, it goes past `except Exception`."""


class WorkersBusy(PassEnded):
    """The pass needs the engine. It is run again when a worker is free."""


class Superseded(PassEnded):
    """The object changed under the pass, which is run again."""


class ObjectGone(PassEnded):
    """The object no longer exists."""


class Stopping(PassEnded):
    """The controller is shutting down, or no longer leads."""


def as_expected(error: Exception, root: ObjectRef) -> StackwrightError:
    """An error that is fit for a status. One that nobody foresaw is logged, and retried like any other."""
    if isinstance(error, StackwrightError):
        return error
    log.error("unexpected error", object=str(root), **describe_bug(error))
    message = f"Unexpected {type(error).__name__}. This is a bug; the controller's log says where it happened."
    return StackwrightError(message, code="InternalError")


def describe_step(step: Step) -> str:
    paths = [change.path for change in step.causes] or step.paths
    fields = f" ({', '.join(paths)})" if paths and step.op in ("update", "replace") else ""
    return f"{step.op} {step.type.rpartition(':')[2]} {step.name}{fields}"


def describe_steps(steps: list[str], most: int = 8) -> str:
    rest = f"; and {len(steps) - most} more" if len(steps) > most else ""
    return "; ".join(steps[:most]) + rest


class HeldError(StackwrightError):
    """A plan would delete or replace something precious, and nothing was changed."""

    def __init__(self, hold: Hold) -> None:
        self.hold = hold
        # The digest comes first, since Events and conditions cut long messages.
        message = (
            f"Held for approval. To go ahead, set the annotation {APPROVE_ANNOTATION}={hold.digest}. "
            f"The plan would {describe_steps([describe_step(step) for step in hold.steps])}."
        )
        super().__init__(message, remedy=Remedy.PERSON, code="ApprovalRequired")
