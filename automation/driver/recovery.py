"""Brings state in line with what exists: after a crash, after another tool, or after state was lost.

Pulumi's own ways to adopt make duplicates or fail on an edited manifest. So entries are written into the
checkpoint with their ids, and the refresh of the next run fills in the rest.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from automation.driver import wire
from automation.driver.state import (
    PROVIDER_PREFIX,
    ROOT_TYPE,
    Entry,
    State,
    is_current,
    is_real,
    name_of,
    provider_name,
    provider_urn,
)
from stacks.system import Found, Owned, Wanted


class Finder:
    """Asks a system for one resource at a time, and never hands out one that state or an earlier answer has."""

    def __init__(self, state: State, find: Callable[[Wanted], Sequence[Found]], unreachable: Sequence[str]) -> None:
        self._find = find
        self._unreachable = unreachable
        self._claimed = {(e["type"], e["id"]) for e in state.real_entries if not e.get("pendingReplacement")}

    def __call__(self, entry: Entry) -> Entry:
        """The fields that make the entry one of an existing resource; none if there is no such resource."""
        found = next((found for found in self._ask(entry) if (entry["type"], found.id) not in self._claimed), None)
        if found is None:
            return {}
        self._claimed.add((entry["type"], found.id))
        inputs = {} if found.inputs is None else {"foundInputs": dict(found.inputs)}
        return {"id": found.id, "outputs": dict(found.outputs), **inputs}

    def superseded(self, declared: Sequence[Entry], owned: Sequence[Owned]) -> set[str]:
        """The URNs whose recorded resource has given way to one of ours that state knows nothing of.

        A replacement that took effect and then failed leaves this, and so does state that is older than the world.
        """
        strays = {(item.type, item.id) for item in owned} - self._claimed
        urns = set()
        for entry in declared:
            if "id" in entry and any(entry["type"] == stray_type for stray_type, _ in strays):
                ids = [found.id for found in self._ask(entry)]
                if ids and entry["id"] not in ids and (entry["type"], ids[0]) in strays:
                    urns.add(entry["urn"])
        return urns

    def _ask(self, entry: Entry) -> Sequence[Found]:
        if provider_name(entry) in self._unreachable:
            return ()
        inputs = wire.revealed(entry.get("inputs") or {})
        return self._find(Wanted(type=entry["type"], name=name_of(entry["urn"]), inputs=inputs))


@dataclass(frozen=True)
class Repair:
    state: State
    adopted: Sequence[Entry] = ()


def settle_pending(state: State, finder: Finder) -> Repair:
    """Records each interrupted create that took effect, and drops every pending operation."""
    adopted = [_adoption({**entry, **found}) for entry in state.pending_creates if (found := finder(entry))]
    return Repair(_with(state, adopted), adopted)


def retire(state: State, urns: set[str]) -> State:
    """Makes these entries the old halves of replacements, so that their successors are looked for.

    Nobody approved the loss of a precious one, so it counts as gone. If it is not, it comes back as a held stray.
    """

    def retired(entry: Entry) -> Entry:
        return {**entry, "pendingReplacement" if entry.get("protect") else "delete": True}

    return state.with_entries([retired(e) if e["urn"] in urns and is_current(e) else e for e in state.entries])


def adopt_declared(state: State, declared: Sequence[Entry], owned: Sequence[Owned]) -> Repair:
    """Records what a rehearsal found, and whatever else the stack owns, so that the engine deletes it."""
    current = state.current
    missing = [entry for entry in declared if entry["urn"] not in current and ("id" in entry or not entry["custom"])]
    found = [_adoption(entry) for entry in missing if is_real(entry)]
    recorded = [entry for entry in (*state.real_entries, *found) if not entry.get("pendingReplacement")]
    known = {(entry["type"], entry["id"]) for entry in recorded}
    available = [*declared, *state.entries]
    strays = [stray for item in owned if (item.type, item.id) not in known for stray in _stray(item, available)]
    if not found and not strays:
        return Repair(state)
    scaffolding = [_adoption(entry) for entry in missing if not is_real(entry)]
    state = _with(state, [*scaffolding, *found, *strays])
    return Repair(_with(state.with_entries(_with_stray_dependencies(state.entries, strays, owned)), []), found + strays)


def _adoption(entry: Entry) -> Entry:
    fields = dict(entry)
    inputs = wire.for_state(fields.pop("foundInputs", entry.get("inputs") or {}))
    return fields | {"inputs": inputs, "outputs": inputs | dict(entry.get("outputs") or {})}


def _stray(item: Owned, available: Sequence[Entry]) -> Iterator[Entry]:
    provider_type = PROVIDER_PREFIX + item.type.partition(":")[0]
    provider = next((entry for entry in available if entry["type"] == provider_type and "id" in entry), None)
    if provider is None:
        return
    root = next(entry["urn"] for entry in available if entry["type"] == ROOT_TYPE)
    stack_prefix = root.partition(ROOT_TYPE)[0]
    yield {
        "urn": f"{stack_prefix}{item.type}::stray-{item.id.replace('::', ':_:')}",
        "type": item.type,
        "custom": True,
        "id": item.id,
        "inputs": dict(item.inputs),
        "outputs": dict(item.inputs),
        "parent": root,
        "provider": f"{provider['urn']}::{provider['id']}",
        "protect": item.precious,
    }


def _with_stray_dependencies(entries: Sequence[Entry], strays: Sequence[Entry], owned: Sequence[Owned]) -> list[Entry]:
    """The program cannot say in which order strays must go, so the system's own account of it is used."""
    urn_by_id = {entry["id"]: entry["urn"] for entry in entries if is_real(entry)}
    stray_urns = {entry["urn"] for entry in strays}
    needs = {(item.type, item.id): {urn_by_id[i] for i in item.depends_on if i in urn_by_id} for item in owned}
    linked = []
    for entry in entries:
        needed = needs.get((entry["type"], entry.get("id", "")), set()) - {entry["urn"]}
        added = needed if entry["urn"] in stray_urns else needed & stray_urns
        linked.append({**entry, "dependencies": sorted({*entry.get("dependencies", ()), *added})} if added else entry)
    return linked


def marked_as_broken(state: State) -> State:
    """The engine updates a resource that has an initialisation error, whatever its diff says."""
    mark = {"initErrors": ["the resource is in a failed state"]}
    return state.with_entries([{**entry, **mark} if is_real(entry) else entry for entry in state.entries])


def without_providers(state: State, names: Sequence[str]) -> State:
    """Forgets the resources of these providers."""
    kept = [entry for entry in state.entries if provider_name(entry) not in names]
    urns = {entry["urn"] for entry in kept}
    return state.with_entries([_referring_only_to(urns, entry) for entry in kept])


def _with(state: State, additions: Sequence[Entry]) -> State:
    """Adds entries. One whose URN is taken is the new half of a replacement, so the old half awaits deletion."""
    replaced = {entry["urn"] for entry in additions}
    kept = [
        {**entry, "delete": True} if entry["urn"] in replaced else entry
        for entry in state.entries
        if not (entry["urn"] in replaced and entry.get("pendingReplacement"))
    ]
    urns = {entry["urn"] for entry in (*kept, *additions)}
    return state.with_entries(_in_dependency_order([*kept, *(_referring_only_to(urns, new) for new in additions)]))


def _referring_only_to(urns: set[str], entry: Entry) -> Entry:
    trimmed: dict[str, Any] = dict(entry)
    trimmed["dependencies"] = [urn for urn in entry.get("dependencies") or () if urn in urns]
    trimmed["propertyDependencies"] = {
        key: [urn for urn in sources or () if urn in urns]
        for key, sources in (entry.get("propertyDependencies") or {}).items()
    }
    if entry.get("deletedWith") not in urns:
        trimmed.pop("deletedWith", None)
    if entry.get("parent") and entry["parent"] not in urns:
        trimmed["parent"] = next(urn for urn in urns if urn.split("::")[2] == ROOT_TYPE)
    return trimmed


def _in_dependency_order(entries: Sequence[Entry]) -> list[Entry]:
    """The order that the engine demands: needs first, and a resource before its own replaced halves."""
    by_urn: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_urn[entry["urn"]].append(entry)
    ordered: list[Entry] = []

    def place(urn: str) -> None:
        halves = by_urn.pop(urn, [])
        for half in halves:
            for needed in _needs(half):
                place(needed)
        ordered.extend(sorted(halves, key=lambda half: (bool(half.get("delete")), not is_current(half))))

    for entry in entries:
        place(entry["urn"])
    return ordered


def _needs(entry: Entry) -> Iterator[str]:
    yield from (entry.get("parent", ""), provider_urn(entry), entry.get("deletedWith", ""))
    yield from entry.get("dependencies") or ()
    for sources in (entry.get("propertyDependencies") or {}).values():
        yield from sources or ()
