"""The two grammars of time spans: the server's for TTLs, and the operator's for intervals."""

import re
from datetime import timedelta

SHORTEST_TTL = timedelta(minutes=1)
LONGEST_TTL = timedelta(days=3652.5)
SHORTEST_INTERVAL = timedelta(seconds=5)

_UNITS = {
    ("", "ms", "msec", "msecs", "millisecond", "milliseconds"): timedelta(milliseconds=1),
    ("s", "sec", "secs", "second", "seconds"): timedelta(seconds=1),
    ("m", "min", "mins", "minute", "minutes"): timedelta(minutes=1),
    ("h", "hr", "hrs", "hour", "hours"): timedelta(hours=1),
    ("d", "day", "days"): timedelta(days=1),
    ("w", "week", "weeks"): timedelta(weeks=1),
    ("y", "yr", "yrs", "year", "years"): timedelta(days=365.25),
}
_UNIT_BY_NAME = {name: unit for names, unit in _UNITS.items() for name in names}


def parse_ttl(text: str) -> timedelta | None:
    """Reads `90s`, `1.5h` or `2 days`, and a bare number as milliseconds. None if the text is no such span."""
    match = re.fullmatch(r"([0-9]{0,15}\.?[0-9]{1,15}) *([a-z]*)", text.lower())
    if match is None or match[2] not in _UNIT_BY_NAME:
        return None
    try:
        return float(match[1]) * _UNIT_BY_NAME[match[2]]
    except OverflowError:
        return None


def parse_interval(text: str) -> timedelta | None:
    """Reads a whole number and one of s, m, h, d or w."""
    return parse_ttl(text) if re.fullmatch(r"[0-9]{1,7}[smhdw]", text) else None
