"""Names for new objects. Where upstream draws a suffix at random, we derive it, so that a preview can show it."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from components.topology.args import CLUSTER_SLOT, Slot
from stacks.errors import InputError
from stacks.expressions import go_template
from stacks.topology.api import WORKER_KINDS
from stacks.topology.inputs.blueprint import Blueprint

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH = 5
_LONGEST = 63
_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def choose_names(blueprint: Blueprint, existing: Mapping[Slot, str]) -> dict[Slot, str]:
    """A name for every object but the health checks, which take their target's."""
    slots = (*blueprint.uses, *blueprint.workers)
    names = {slot: existing.get(slot) or _first_name(blueprint, slot) for slot in slots}
    return {CLUSTER_SLOT: blueprint.source.name, **names}


def successor_name(blueprint: Blueprint, slot: Slot, name: str, spec: Any) -> str:
    """The name of the template that takes over from `name`. Another edit gets another, even if this one half-ran."""
    return _prefixed(blueprint, slot, _suffix(blueprint, slot, name, spec))


def _first_name(blueprint: Blueprint, slot: Slot) -> str:
    source, suffix = blueprint.source, _suffix(blueprint, slot)
    place = (slot.role, blueprint.class_name_of(slot))
    naming, path = next((n, path) for role, name, n, path in blueprint.cluster_class.namings() if (role, name) == place)
    if slot.piece or not naming.template:
        return _prefixed(blueprint, slot, suffix)
    data: dict[str, Any] = {"cluster": {"name": source.name}, "random": suffix}
    if slot.worker:
        data[WORKER_KINDS[slot.role].key] = {"topologyName": slot.worker}
    document = blueprint.cluster_class.document
    try:
        name = go_template.render(naming.template, data, dialect=go_template.PLAIN)
    except go_template.TemplateError as error:
        raise InputError(document.problem(path, error.message)) from None
    name = name if len(name) <= _LONGEST else name[: _LONGEST - _SUFFIX_LENGTH] + suffix
    if not _OBJECT_NAME.fullmatch(name):
        raise InputError(document.problem(path, f"gives {name!r} for {slot}, which is not a valid name"))
    return name


def _prefixed(blueprint: Blueprint, slot: Slot, suffix: str) -> str:
    prefix = f"{blueprint.source.name}-{slot.worker}-" if slot.worker else f"{blueprint.source.name}-"
    name = prefix[: _LONGEST - _SUFFIX_LENGTH] + suffix
    if not _OBJECT_NAME.fullmatch(name):
        message = f"worker {slot.worker!r} gives the object name {name!r}, which is not valid"
        fix = "Use lower-case letters, digits and - in its name."
        raise InputError(blueprint.source.problem(("spec", "topology", "workers", slot.role.value), message, fix))
    return name


def _suffix(blueprint: Blueprint, slot: Slot, *more: Any) -> str:
    seed = json.dumps([blueprint.source.namespace, blueprint.source.name, str(slot), *more], sort_keys=True)
    digest = hashlib.sha256(seed.encode()).digest()
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:_SUFFIX_LENGTH])
