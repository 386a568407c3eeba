"""Reads `operatorSpec`, and finds every fault in it that needs no call to Azure."""

from collections.abc import Iterator, Sequence

from stacks.azure.exports import expressions
from stacks.azure.exports.recipes import Recipe
from stacks.azure.extensions.registry import extension_for
from stacks.azure.models import OperatorSpec
from stacks.azure.spec import Export
from stacks.azure.table import Row
from stacks.errors import InputError, Problem
from stacks.expressions.cel import CelError
from stacks.manifests.document import Document
from stacks.manifests.models import parse
from stacks.manifests.spelling import nearest

WRITE_FAILURE = "FailedWritingAdditionalKubernetesObjects"

_AT = ("spec", "operatorSpec")


def value_names(row: Row) -> list[str]:
    return [*row.exports, *extension_for(row).exported]


def declared_exports(root: Document, row: Row) -> list[Export]:
    exports = list(_exports(parse(root, OperatorSpec, at=_AT)))
    problems = [*_recipe_problems(root, row), *(found for e in exports for found in _problems(root, row, e))]
    if problems:
        raise InputError(problems)
    if clashes := list(_clashes(root, exports)):
        raise InputError(clashes, code=WRITE_FAILURE)
    return exports


def _exports(spec: OperatorSpec) -> Iterator[Export]:
    by_name = [("Secret", "secrets", spec.secrets), ("ConfigMap", "configMaps", spec.config_maps)]
    for kind, section, values in by_name:
        for value_name, to in values.items():
            yield Export(kind=kind, path=(*_AT, section, value_name), value_name=value_name, **to.model_dump())
    computed = [
        ("Secret", "secretExpressions", spec.secret_expressions),
        ("ConfigMap", "configMapExpressions", spec.config_map_expressions),
    ]
    for kind, section, entries in computed:
        for index, entry in enumerate(entries):
            destination = entry.model_dump(exclude={"value"})
            yield Export(kind=kind, path=(*_AT, section, index), expression=entry.value, **destination)


def _recipe_problems(root: Document, row: Row) -> Iterator[Problem]:
    for name, text in row.exports.items():
        if Recipe.parse(text) is None:
            fix = "Write a path in the status, or an action and a path, such as `listKeys: keys[0].value`."
            yield root.problem(("spec", "exports", name), "is not a recipe for a value", fix)


def _problems(root: Document, row: Row, export: Export) -> Iterator[Problem]:
    available, used = value_names(row), [export.value_name] if export.value_name else []
    if export.expression is not None:
        try:
            expressions.check(export.expression, secret=export.kind == "Secret")
        except CelError as error:
            yield root.problem((*export.path, "value"), error.message)
            return
        used = sorted(expressions.secrets_used(export.expression, available)) if export.kind == "Secret" else []
    for name in used:
        recipe = Recipe.parse(row.exports.get(name, ""))
        if name not in available:
            meant = nearest(name, available)
            fix = f"Did you mean {meant!r}?" if meant else f"It has {', '.join(available) or 'none'}."
            yield root.problem(export.path, f"a {row.kind} has no value named {name!r}", fix)
        elif export.kind == "ConfigMap" and recipe and recipe.action:
            yield root.problem(export.path, "is secret", "Export it under secrets.")


def _clashes(root: Document, exports: Sequence[Export]) -> Iterator[Problem]:
    taken: set[tuple[str, str]] = set()
    for export in exports:
        if export.key is not None:
            if (export.target, export.key) in taken:
                yield root.problem(export.path, f"the key {export.key} of {export.target} is written twice")
            taken.add((export.target, export.key))
