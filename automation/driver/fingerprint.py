"""A keyed hash of all that decides a run. Equal fingerprints need no engine."""

import dataclasses
import enum
import functools
import hashlib
import hmac
import json
import secrets
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from pydantic import BaseModel, SecretBytes, SecretStr

from stacks.stack_program import StackProgram

_FORMAT = "v1"


class Fingerprinter:
    def __init__(self, key_material: str | None, backend_url: str) -> None:
        self._key_material = key_material
        self._backend_url = backend_url

    def of(self, program: StackProgram, program_version: int) -> str:
        content = [_release(), program_version, self._backend_url, program.marker, program.args]
        return f"{_FORMAT}:{self.digest(content)}"

    def digest(self, value: Any) -> str:
        return hmac.new(self._key, json.dumps(value, sort_keys=True, default=_plain).encode(), "sha256").hexdigest()[
            :32
        ]

    @functools.cached_property
    def _key(self) -> bytes:
        if self._key_material is None:
            return _PROCESS_KEY
        # Slow on purpose: fingerprints are public, and must not make guessing the passphrase cheap.
        return hashlib.scrypt(self._key_material.encode(), salt=b"stackwright fingerprint", n=2**14, r=8, p=1)


_PROCESS_KEY = secrets.token_bytes(32)


@functools.cache
def _release() -> str:
    return metadata.version("stackwright")


def _plain(value: Any) -> Any:
    if isinstance(value, SecretStr | SecretBytes):
        return {"secret": value.get_secret_value()}
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}]
    if isinstance(value, BaseModel | Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(item, sort_keys=True, default=_plain) for item in value)
    if isinstance(value, enum.Enum):
        return {"enum": value.name}
    if repr(value) == object.__repr__(value):
        raise TypeError(f"component arguments are plain data, and {type(value).__name__} is not")
    return repr(value)
