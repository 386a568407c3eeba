"""The string formats of OpenAPI schemas. As in Kubernetes, one that is not known passes."""

import base64
import ipaddress
import re
import uuid
from collections.abc import Callable
from datetime import date, datetime
from email.utils import parseaddr
from urllib.parse import urlsplit

_HOST_LABEL = r"[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?"

# Each fails by raising ValueError or by returning something false.
_CHECKS: dict[str, Callable[[str], object]] = {
    "byte": lambda text: base64.b64decode(text, validate=True) is not None,
    "cidr": lambda text: "/" in text and ipaddress.ip_network(text, strict=False),
    "date": date.fromisoformat,
    "datetime": lambda text: datetime.fromisoformat(text.upper()).tzinfo,
    "duration": lambda text: re.search(r"^0$|[0-9]\s*[a-zµ]", text),
    "email": lambda text: "@" in parseaddr(text)[1],
    "hostname": lambda text: len(text) <= 255 and re.fullmatch(rf"{_HOST_LABEL}(\.{_HOST_LABEL})*", text),
    "ipv4": ipaddress.IPv4Address,
    "ipv6": ipaddress.IPv6Address,
    "mac": lambda text: re.fullmatch(
        r"[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5,19}|[0-9A-Fa-f]{4}(\.[0-9A-Fa-f]{4})+", text
    ),
    "uri": lambda text: text.startswith("/") or urlsplit(text).scheme,
    "uuid": uuid.UUID,
}


def fits_format(name: str, text: str) -> bool:
    check = _CHECKS.get(name.replace("-", ""))
    try:
        return check is None or bool(check(text))
    except ValueError:
        return False
