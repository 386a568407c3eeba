"""Typed errors from what a failed Pulumi command reported."""

import re
from collections.abc import Sequence
from datetime import datetime

from automation.driver.results import EngineError, Failure, LockHolder, StackLockedError
from stacks.errors import Remedy, StackwrightError

_LOCK = re.compile(r"^\s*(\S+): created by (.*)@(\S+) \(pid (\d+)\) at (\S+)$", re.MULTILINE)
_LOCKED = re.compile(r"the stack is currently locked|Another update is currently in progress")
_WRONG_PASSPHRASE = re.compile(r"incorrect passphrase|failed to decrypt")
_NO_PLUGIN = re.compile(r"no resource plugin '([^']+)' found")


def command_error(stack: str, output: str, failures: Sequence[Failure] = ()) -> StackwrightError:
    if _LOCKED.search(output):
        holders = [
            LockHolder(location=location, user=user, host=host, pid=int(pid), since=datetime.fromisoformat(since))
            for location, user, host, pid, since in _LOCK.findall(output)
        ]
        return StackLockedError(stack, holders)
    if _WRONG_PASSPHRASE.search(output):
        message = f"The passphrase or key does not decrypt the state of stack {stack}."
        return StackwrightError(message, remedy=Remedy.PERSON, code="WrongPassphrase")
    if "passphrase must be set" in output:
        return no_passphrase()
    if missing := _NO_PLUGIN.search("\n".join([output, *(failure.message for failure in failures)])):
        message = f"The plugin {missing[1]} is not installed. Run `stackwright tools install`."
        return StackwrightError(message, remedy=Remedy.PERSON, code="ToolMissing")
    return EngineError(failures or [Failure(message=error_text(output))])


def no_passphrase() -> StackwrightError:
    message = "Secrets in state need a key. Set STACKWRIGHT_PASSPHRASE, or STACKWRIGHT_SECRETS_PROVIDER."
    return StackwrightError(message, remedy=Remedy.PERSON, code="NoPassphrase")


def error_text(output: str) -> str:
    """The error itself, without the warnings before it."""
    _, found, error = output.partition("error: ")
    return (error if found else output).strip() or "Pulumi ended without giving a reason."
