"""How a call to Infisical fails."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from stacks.errors import Remedy, StackwrightError

_LONGEST_QUOTE = 300


class InfisicalError(StackwrightError):
    """The server refused a call or, with status 0, gave no usable answer."""

    def __init__(
        self, message: str, *, status: int, code: str, sent: bool = True, retry_after: timedelta | None = None
    ) -> None:
        needs_person = 300 <= status < 500 and status not in (408, 429)
        super().__init__(
            message, remedy=Remedy.PERSON if needs_person else Remedy.RETRY, code=code, retry_after=retry_after
        )
        self.status = status
        self.sent = sent

    @property
    def may_have_acted(self) -> bool:
        return self.sent and not 300 <= self.status < 500

    @property
    def token_refused(self) -> bool:
        return self.status == 401 or (self.status == 403 and self.code == "TokenError")

    @property
    def lease_gone(self) -> bool:
        """A missing project or folder is also a 404, and says nothing about the credential."""
        return self.status == 404 and "lease with id" in self.message.lower()

    @property
    def over_max_ttl(self) -> bool:
        text = self.message.lower()
        return self.status == 400 and ("maximum allowed lease duration" in text or "larger than max ttl" in text)


def refusal(
    what: str, status: int, reply: Any, secrets: Iterable[str], retry_after: timedelta | None
) -> InfisicalError:
    """Quotes only the message of Infisical's own error format, since a proxy's page may echo the request."""
    fields = reply if isinstance(reply, dict) else {}
    message = fields.get("message", "")
    if isinstance(message, list):
        message = "; ".join(str(issue.get("message", "")) for issue in message if isinstance(issue, dict))
    text = message if isinstance(message, str) else ""
    name = str(fields.get("error"))
    code = name if fields.get("error") and re.fullmatch("[A-Z][A-Za-z]{2,40}", name) else f"Http{status}"
    for secret in filter(None, secrets):
        text = text.replace(secret, "[secret]")
    text = " ".join(text.split())[:_LONGEST_QUOTE]
    summary = f"{what}: {status} {code}" + (f": {text}" if text else "")
    return InfisicalError(summary, status=status, code=code, retry_after=retry_after)
