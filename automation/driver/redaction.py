"""Keeps known secrets out of messages, since providers and API servers quote what they refuse."""

import base64
import binascii
import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, SecretBytes, SecretStr

from automation.driver.results import SECRET_TEXT

# Shorter texts occur by chance, and blanking those would both garble a message and reveal them.
_SHORTEST_SECRET = 5
_LONGEST_MESSAGE = 4000


def redact(message: str, *holders: Any) -> str:
    """Blanks each `SecretStr` found in the holders, also quoted or in base64, and cuts the message to a fit length."""
    spellings = {spelling for secret in _secrets(holders, set()) for spelling in _spellings(secret)}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST_SECRET:
            message = message.replace(spelling, SECRET_TEXT)
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}…"


def _secrets(value: Any, seen: set[int]) -> Iterator[bytes]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value().encode(errors="replace")
    elif isinstance(value, SecretBytes):
        yield value.get_secret_value()
    elif id(value) not in seen:
        seen.add(id(value))
        for part in _parts(value):
            yield from _secrets(part, seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, BaseModel):
        return [part for _, part in value]
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple | set | frozenset) else []


def _spellings(secret: bytes) -> Iterator[str]:
    if len(secret) < _SHORTEST_SECRET:
        return
    text = secret.decode(errors="replace")
    yield from (text, json.dumps(text)[1:-1], base64.b64encode(secret).decode())
    with contextlib.suppress(binascii.Error, UnicodeDecodeError):
        yield base64.b64decode(secret, validate=True).decode()
