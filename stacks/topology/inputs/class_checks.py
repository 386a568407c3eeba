"""What upstream's admission webhook checks in a ClusterClass, and what it lets pass in silence."""

import re
from collections.abc import Iterable, Iterator, Mapping

from stacks.errors import Problem
from stacks.expressions import go_template
from stacks.manifests.document import Document, FieldPath
from stacks.manifests.spelling import nearest
from stacks.topology.inputs.blueprint import ClusterClass
from stacks.topology.models.common import JsonPatch, Patch, Selector, TemplateRef
from stacks.topology.patches.inline import PATCH_DIALECT, matches
from stacks.topology.trees import dig
from stacks.topology.variables.values import BUILTIN

Finding = tuple[FieldPath, str, str | None]


def class_problems(cluster_class: ClusterClass) -> Iterator[Problem]:
    document, spec = cluster_class.document, cluster_class.spec
    names = [
        *((("variables",), i, "name", variable.name) for i, variable in enumerate(spec.variables)),
        *((("patches",), i, "name", patch.name) for i, patch in enumerate(spec.patches)),
        *((("workers", kind.role.value), i, "class", worker.class_name) for kind, i, worker in spec.workers.each()),
    ]
    for path, name in repeated(names):
        yield document.problem(("spec", *path), f"{name!r} is defined twice", "Rename or remove one.")
    for index, variable in enumerate(spec.variables):
        if variable.name == BUILTIN or "." in variable.name:
            fix = f"Use a name other than {BUILTIN!r}, without dots."
            yield document.problem(("spec", "variables", index, "name"), "cannot name a variable", fix)
    for use in cluster_class.uses():
        if not use.ref.kind.endswith("Template") or "/" not in use.ref.api_version:
            yield document.problem(use.path, "must name a provider's template, whose kind ends in Template")
    for _, _, naming, path in cluster_class.namings():
        for _, message, _ in _template_findings((), naming.template, go_template.PLAIN):
            yield document.problem(path, message)
    variables = [variable.name for variable in spec.variables]
    for index, patch in enumerate(spec.patches):
        for path, message, advice in _patch_findings(patch, variables):
            yield document.problem(("spec", "patches", index, *path), f"patch {patch.name!r}: {message}", advice)


def repeated(entries: Iterable[tuple[FieldPath, int, str, str]]) -> Iterator[tuple[FieldPath, str]]:
    """Of (list, index, field, name), the names that come a second time in their list."""
    seen = set()
    for at, index, field, name in entries:
        if (at, name) in seen:
            yield (*at, index, field), name
        seen.add((at, name))


def template_problems(template: Document) -> Iterator[Problem]:
    for path in (("spec",), ("spec", "template"), ("spec", "template", "spec")):
        if not isinstance(template.get(*path, default={}), Mapping):
            yield template.problem(path, "must be a mapping")
    for at in (("metadata",), ("spec", "template", "metadata")):
        for field in ("labels", "annotations"):
            entries = dig(template.body, *at, field) or {}
            if not isinstance(entries, Mapping) or not all(isinstance(value, str | None) for value in entries.values()):
                yield template.problem((*at, field), "must map keys to strings")


def class_warnings(cluster_class: ClusterClass, templates: Mapping[TemplateRef, Document]) -> Iterator[Problem]:
    document, uses = cluster_class.document, list(cluster_class.uses())
    for use in uses:
        if (written := templates[use.ref].api_version) != use.ref.api_version:
            message = f"asks for {use.ref.api_version}, but the template is {written} and is used as it is"
            yield document.problem(use.path, message, "Make the two agree.")
    for index, patch in enumerate(cluster_class.spec.patches):
        for place, definition in enumerate(patch.definitions):
            selector = definition.selector
            if not any(matches(selector, use, templates[use.ref]) for use in uses):
                path = ("spec", "patches", index, "definitions", place, "selector")
                message = f"patch {patch.name!r}: the selector matches no template, so machines go without this patch"
                yield document.problem(path, message, _selector_fix(selector, templates.values()))


def _selector_fix(selector: Selector, templates: Iterable[Document]) -> str:
    types = {(template.kind, template.api_version) for template in templates}
    if (selector.kind, selector.api_version) in types:
        return "Check matchResources."
    if versions := sorted(version for kind, version in types if kind == selector.kind):
        return f"The class has {selector.kind} in {versions[0]}."
    meant = nearest(selector.kind, (kind for kind, _ in types))
    return f"Did you mean {meant!r}?" if meant else f"The class has no {selector.kind}."


def _patch_findings(patch: Patch, variables: list[str]) -> Iterator[Finding]:
    if bool(patch.definitions) == bool(patch.external):
        yield (), "must have either definitions or external", None
    yield from _template_findings(("enabledIf",), patch.enabled_if, PATCH_DIALECT)
    for place, definition in enumerate(patch.definitions):
        for index, operation in enumerate(definition.json_patches):
            for path, message, fix in (*_path_findings(operation), *_value_findings(operation, variables)):
                yield ("definitions", place, "jsonPatches", index, *path), message, fix


def _path_findings(operation: JsonPatch) -> Iterator[Finding]:
    if not f"{operation.path}/".startswith("/spec/"):
        yield ("path",), "the path must begin with /spec/", "Most begin with /spec/template/spec/."
    positions = [int(segment) for segment in operation.path.split("/") if re.fullmatch(r"-?[0-9]{1,9}", segment)]
    if operation.op == "add" and any(positions):
        yield ("path",), "add can reach a list only at 0 or -", None
    if operation.op != "add" and positions:
        yield ("path",), f"{operation.op} cannot reach into a list", "Replace the whole list."


def _value_findings(operation: JsonPatch, variables: list[str]) -> Iterator[Finding]:
    if operation.op == "remove":
        return
    source = operation.value_from
    variable, template = (source.variable, source.template) if source else (None, None)
    if [operation.value, variable, template].count(None) != 2:
        yield (), f"{operation.op} needs exactly one of value, valueFrom.variable and valueFrom.template", None
    yield from _template_findings(("valueFrom", "template"), template, PATCH_DIALECT)
    if variable is not None and (name := re.split(r"[.\[]", variable)[0]) not in (BUILTIN, *variables):
        meant = nearest(name, variables)
        fix = f"Did you mean {meant!r}?" if meant else "Define it under spec.variables."
        yield ("valueFrom", "variable"), f"the class defines no variable {name!r}", fix


def _template_findings(path: FieldPath, source: str | None, dialect: go_template.Dialect) -> Iterator[Finding]:
    if source is None:
        return
    try:
        go_template.check(source, dialect=dialect)
    except go_template.TemplateError as error:
        yield path, error.message, None
