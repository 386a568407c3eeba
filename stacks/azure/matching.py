"""Finds the SDK's field or variant for what a manifest or an ARM reply calls it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from stacks.azure.sdk import Struct

_REFERENCE = re.compile(r"(.*?)(?:ARM)?References?")


def plain(name: str) -> str:
    """ASO keeps ARM's `maxmemory-policy` and `Application_Type`, where the SDK writes camel case."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def spelt_as(name: str, names: Iterable[str]) -> str | None:
    alike = [candidate for candidate in names if plain(candidate) == plain(name)]
    return name if name in alike else next(iter(alike), None)


def sdk_name(name: str, fields: Collection[str], renamed: Mapping[str, str]) -> str | None:
    """A rename applies wherever the SDK has a field of the new name."""
    return renamed[name] if renamed.get(name) in fields else spelt_as(name, fields)


def reference_names(key: str) -> list[str]:
    """What ARM may call a field that ASO renamed because it holds ids, likeliest first."""
    if key in ("reference", "references"):
        return ["id", "ids", "resourceId"]
    match = _REFERENCE.fullmatch(key)
    if match is None:
        return []
    stem = match[1]
    stems = dict.fromkeys((stem, stem.removesuffix("s")))
    return [f"{start}{end}" for start in stems for end in ("Id", "Ids", "", "ResourceId", "ResourceIds", "ArmId")]


def variant_for(value: Mapping[str, Any], variants: Sequence[Struct], wrapper: str | None = None) -> Struct | None:
    """The variant that a value's discriminator names, or else the one that its wrapper is named after."""
    written = {plain(key): item for key, item in value.items()}
    wanted = plain(wrapper or "")

    def constants(variant: Struct) -> dict[str, str]:
        return {plain(name): field.constant for name, field in variant.fields.items() if field.constant}

    for variant in variants:
        if any(written.get(name) == constant for name, constant in constants(variant).items()):
            return variant
    if not wanted:
        return None
    named = [variant for variant in variants if wanted in map(plain, constants(variant).values())]
    named = named or [variant for variant in variants if wanted in plain(variant.name)]
    return min(named, key=lambda variant: len(variant.name), default=None)
