"""Gives each variable its value: defaults first, then validation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, Slot
from stacks.errors import InputError, Problem
from stacks.expressions.cel_rules import ABSENT
from stacks.manifests.document import FieldPath
from stacks.manifests.spelling import nearest
from stacks.topology.api import Api
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.models.common import VariableValue
from stacks.topology.variables.schema import Schema, value_problems, with_defaults

BUILTIN = "builtin"
INLINE = "inline"
_MOST_READERS = 3

Variables = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""Values by the slot that sets them (the Cluster's, or one with overrides), by origin, and by name."""


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    origin: str
    """`inline`, or the name of the patch whose extension defines it. A patch sees those of its own origin alone."""
    required: bool
    schema: Schema


def inline_definitions(blueprint: Blueprint) -> list[Definition]:
    return [
        Definition(name=variable.name, origin=INLINE, required=variable.required, schema=variable.value_schema.open_api)
        for variable in blueprint.class_spec.variables
    ]


def resolve_variables(
    blueprint: Blueprint, definitions: Sequence[Definition], previous: Variables | None = None, *, partial: bool = False
) -> Variables:
    """`partial` says that some definitions could not be had, so that a value without one is no error."""
    resolver = _Resolver(blueprint, definitions, previous or {}, partial)
    resolved = {str(slot): resolver.resolve(slot, at, values) for slot, at, values in _scopes(blueprint)}
    if resolver.problems:
        raise InputError(dict.fromkeys(resolver.problems))
    return {scope: values for scope, values in resolved.items() if values}


def values_in(variables: Variables, slot: Slot, origin: str) -> Mapping[str, Any]:
    return variables.get(str(slot), {}).get(origin, {})


def _scopes(blueprint: Blueprint) -> Iterator[tuple[Slot, FieldPath, Sequence[VariableValue]]]:
    topology, at, overrides = blueprint.topology, ("spec", "topology"), ("variables", "overrides")
    yield CLUSTER_SLOT, (*at, "variables"), topology.variables
    yield CONTROL_PLANE_SLOT, (*at, "controlPlane", *overrides), topology.control_plane.variables.overrides
    for kind, index, worker in topology.workers.each():
        path = (*at, "workers", kind.role.value, index, *overrides)
        yield Slot(kind.role, worker.name), path, worker.variables.overrides


class _Resolver:
    def __init__(
        self, blueprint: Blueprint, definitions: Sequence[Definition], previous: Variables, partial: bool
    ) -> None:
        self._blueprint = blueprint
        self._previous = previous
        self._partial = partial
        self._definitions: dict[str, list[Definition]] = defaultdict(list)
        for definition in definitions:
            self._definitions[definition.name].append(definition)
        self.problems: list[Problem] = []

    def resolve(self, slot: Slot, at: FieldPath, given: Sequence[VariableValue]) -> dict[str, dict[str, Any]]:
        values: dict[str, dict[str, Any]] = defaultdict(dict)
        for index, variable in enumerate(given):
            for definition in self._definitions_for(variable, (*at, index)):
                if variable.name in values[definition.origin]:
                    self._report((*at, index, "name"), variable.name, "is set twice", "Keep one.")
                value = self._checked(slot, definition, variable.value, (*at, index, "value"))
                values[definition.origin][variable.name] = value
        if slot == CLUSTER_SLOT:
            self._add_defaults(values, at)
        return {origin: named for origin, named in values.items() if named}

    def _add_defaults(self, values: dict[str, dict[str, Any]], at: FieldPath) -> None:
        for name, definitions in self._definitions.items():
            for definition in definitions:
                if name in values[definition.origin]:
                    continue
                if definition.schema.get("default") is not None:
                    values[definition.origin][name] = self._checked(CLUSTER_SLOT, definition, None, at)
                elif definition.required:
                    self._report(at, name, "is required", "Give it a value.")

    def _definitions_for(self, variable: VariableValue, at: FieldPath) -> list[Definition]:
        name, origin = variable.name, variable.definition_from
        found = [d for d in self._definitions.get(name, ()) if origin in ("", d.origin)]
        if not found and not self._partial:
            meant = None if name in self._definitions else nearest(name, self._definitions)
            fix = f"Did you mean {meant!r}?" if meant else None
            self._report((*at, "name"), name, f"is not defined by {repr(origin) if origin else 'the class'}", fix)
        if any((d.schema, d.required) != (found[0].schema, found[0].required) for d in found):
            origins = " and ".join(repr(definition.origin) for definition in found)
            fix = "Say which with definitionFrom." if self._blueprint.api is Api.V1BETA1 else "Make them agree."
            self._report((*at, "name"), name, f"is defined differently by {origins}", fix)
        return found

    def _checked(self, slot: Slot, definition: Definition, given: Any, at: FieldPath) -> Any:
        value = with_defaults(definition.schema, given)
        old = values_in(self._previous, slot, definition.origin).get(definition.name, ABSENT)
        for finding in value_problems(definition.schema, value, old):
            self._report((*at, *finding.path), definition.name, finding.message, finding.fix)
        return value

    def _report(self, path: FieldPath, name: str, message: str, fix: str | None) -> None:
        readers = [repr(patch.name) for patch in self._blueprint.class_spec.patches if patch.reads(name)]
        more = f" and {len(readers) - _MOST_READERS} more" if len(readers) > _MOST_READERS else ""
        read_by = f" (read by patch {', '.join(readers[:_MOST_READERS])}{more})" if readers else ""
        self.problems.append(self._blueprint.source.problem(path, f"variable {name!r}{read_by}: {message}", fix))
