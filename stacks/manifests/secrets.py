"""Reads the values of a Kubernetes Secret. They leave this module only as `SecretStr`."""

import base64
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from components.values import UNKNOWN, Unknown
from stacks.errors import InputError, Problem
from stacks.manifests.document import Document, FieldPath, Kind
from stacks.manifests.sops import ciphertext_problem, is_ciphertext

SECRET = Kind(group="", kind="Secret", versions=("v1",))

SecretValue = SecretStr | Unknown


def secret_values(secret: Document, *, offline: bool = False) -> dict[str, SecretValue]:
    """Every value, decoded. SOPS ciphertext is `UNKNOWN` offline, and an error otherwise."""
    values: dict[str, SecretValue] = {}
    problems: list[Problem] = []
    for key, path in _paths(secret).items():
        try:
            values[key] = _read(secret, path, offline)
        except InputError as error:
            problems.extend(error.problems)
    if problems:
        raise InputError(problems)
    return values


def secret_value(secret: Document, key: str, *, offline: bool = False) -> SecretValue | None:
    """One value, or None if the key is absent. Other keys may hold anything, such as binary data."""
    path = _paths(secret).get(key)
    return None if path is None else _read(secret, path, offline)


def secret_keys(secret: Document) -> list[str]:
    return list(_paths(secret))


def _paths(secret: Document) -> dict[str, FieldPath]:
    paths: dict[str, FieldPath] = {}
    # As in the API server, stringData wins.
    for section in ("data", "stringData"):
        entries = secret.get(section, default={})
        if not isinstance(entries, Mapping):
            raise InputError(secret.problem((section,), "must be a mapping of keys to values"))
        paths.update({key: (section, key) for key in entries})
    return paths


def _read(secret: Document, path: FieldPath, offline: bool) -> SecretValue:
    value: Any = secret.get(*path, default="")
    if is_ciphertext(value):
        if offline:
            return UNKNOWN
        raise InputError(ciphertext_problem(secret, path))
    if not isinstance(value, str):
        raise InputError(secret.problem(path, "must be a string", "Put it in quotes."))
    if path[0] == "stringData":
        return SecretStr(value)
    try:
        return SecretStr(base64.b64decode(value.replace("\r", "").replace("\n", ""), validate=True).decode())
    except UnicodeDecodeError:
        problem = secret.problem(path, "does not decode to UTF-8 text", "If it is plain text, move it to stringData.")
    except ValueError:
        problem = secret.problem(path, "is not valid base64", "Encode it, or move it to stringData.")
    raise InputError(problem)
