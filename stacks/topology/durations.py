"""Timeouts, which v1beta1 writes in Go's notation and v1beta2 in seconds."""

import math
import re
from decimal import Decimal
from typing import Any

_UNIT_SECONDS = {"ns": "1e-9", "us": "1e-6", "µs": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600"}
_TERM = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNIT_SECONDS)})"


def duration_seconds(text: Any) -> int:
    """Rounded up, since zero means no timeout at all."""
    if not isinstance(text, str) or not re.fullmatch(rf"0|(?:{_TERM})+", text):
        raise ValueError("must be a duration such as 90s, 5m or 1h30m")
    return math.ceil(sum(Decimal(number) * Decimal(_UNIT_SECONDS[unit]) for number, unit in re.findall(_TERM, text)))


def format_seconds(total: int) -> str:
    """As Go prints a duration: 300 is `5m0s`."""
    minutes, seconds = divmod(total, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes}m{seconds}s"
    return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
