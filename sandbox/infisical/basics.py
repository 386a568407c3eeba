"""What every part of the simulated Infisical uses: its record types, its errors and its way of writing time."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from sandbox.core.errors import CloudError

# Logins and tokens are looked up before their organization is known.
DIRECTORY = "directory"

IDENTITY = "infisical:index:Identity"
TOKEN = "infisical:index:AccessToken"
PROJECT = "infisical:index:Project"
FOLDER = "infisical:index:Folder"
DYNAMIC_SECRET = "infisical:index:DynamicSecret"
LEASE = "infisical:index:DynamicSecretLease"

_SECONDS = {
    "y": 365.25 * 86400,
    "w": 7 * 86400,
    "d": 86400,
    "h": 3600,
    "m": 60,
    "s": 1,
}
_SPAN = re.compile(
    r"(\d*\.?\d+) *(milliseconds?|msecs?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w|"
    r"years?|yrs?|y)?",
    re.IGNORECASE,
)


class ValidationError(CloudError):
    """Its message goes out as a list of issues."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__("ValidationFailure", message, 422)
        self.field = field


def not_found(message: str) -> CloudError:
    return CloudError("NotFound", message, 404)


def bad_request(message: str) -> CloudError:
    return CloudError("BadRequest", message, 400)


def required(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str) or not value:
        raise ValidationError(name, "Required")
    return value


def span(text: str) -> timedelta | None:
    """The grammar of npm's `ms`."""
    match = _SPAN.fullmatch(text)
    if match is None:
        return None
    unit = (match[2] or "ms").lower()
    seconds = 0.001 if unit.startswith(("ms", "mil")) else _SECONDS[unit[0]]
    return timedelta(seconds=min(float(match[1]) * seconds, 1e12))


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
