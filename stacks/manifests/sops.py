"""Recognises what SOPS has encrypted. Nothing here decrypts."""

from collections.abc import Iterator, Mapping
from typing import Any

from stacks.errors import Problem
from stacks.manifests.document import Document, FieldPath

DECRYPT_FIX = "Decrypt the file first, as in `sops decrypt FILE | stackwright up -f - --yes`."


def is_ciphertext(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("ENC[AES256_GCM,")


def ciphertext_paths(value: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    if is_ciphertext(value):
        yield path
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if path or key != "sops":
                yield from ciphertext_paths(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ciphertext_paths(item, (*path, index))


def ciphertext_problem(document: Document, path: FieldPath) -> Problem:
    return document.problem(path, "is encrypted with SOPS", DECRYPT_FIX)
