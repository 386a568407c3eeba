"""Decides when a plan must be previewed, and when it must wait for a person."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

from automation.driver import wire
from automation.driver.diffs import differing_paths
from automation.driver.results import Hold, Op, Step
from automation.driver.state import Entry, State, is_provider, is_real, name_of, provider_urn

_DIGEST_LENGTH = 16


def precious_at_risk(state: State, declared: Sequence[Entry]) -> bool:
    """Whether an update could delete or replace something precious. A wrong yes costs only a preview."""
    current = state.current
    changed: set[str] = set()
    for entry in declared:
        sources = {urn for urns in entry.get("propertyDependencies", {}).values() for urn in urns}
        sources.add(provider_urn(entry))
        if entry["urn"] not in current or sources & changed or _differs(current[entry["urn"]], entry):
            changed.add(entry["urn"])
    unchanged = {entry["urn"] for entry in declared} - changed
    precious = {entry["urn"] for entry in (*declared, *state.entries) if entry.get("protect") and is_real(entry)}
    return any(e["urn"] in precious and (e["urn"] not in unchanged or e.get("delete")) for e in state.real_entries)


def _differs(stored: Entry, declared: Entry) -> bool:
    old, new = stored.get("inputs") or {}, declared["inputs"]
    if stored.get("taint") or stored.get("provider") != declared.get("provider"):
        return True
    # An encrypted value cannot be compared. In a provider it is a credential, whose change replaces nothing.
    if not is_provider(declared["type"]) and any(wire.secrets_by_path(new)):
        return True
    return any(differing_paths(wire.masked(old), wire.masked(new)))


def hold_for(stack: str, steps: Iterable[Step]) -> Hold | None:
    """The steps that delete or replace something precious, or change it in a way that needs approval."""
    held = [step for step in steps if step.precious and (step.destructive or step.causes)]
    held.sort(key=lambda step: (step.urn, step.id or ""))
    if not held:
        return None
    content = [[step.op, step.urn, step.id, {cause.path: cause.new for cause in step.causes}] for step in held]
    return Hold(steps=held, digest=_digest(stack, content))


def deletion_hold(stack: str, root_uid: str | None, steps: Sequence[Step]) -> Hold:
    """A deletion may take several passes with ever fewer steps, so its digest names the object instead."""
    return Hold(steps=steps, digest=_digest(stack, ["delete", root_uid]))


def deletion_steps(state: State) -> list[Step]:
    return [
        Step(
            op=Op.DELETE,
            urn=entry["urn"],
            type=entry["type"],
            name=name_of(entry["urn"]),
            id=entry.get("id"),
            precious=bool(entry.get("protect")),
        )
        for entry in reversed(state.real_entries)
        if not entry.get("retainOnDelete") and not entry.get("pendingReplacement")
    ]


def _digest(stack: str, content: Any) -> str:
    return hashlib.sha256(json.dumps([stack, content], sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]
