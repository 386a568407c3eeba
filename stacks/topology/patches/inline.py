"""Patches that a class spells out."""

import re
from collections.abc import Mapping
from typing import Any

import jsonpatch
import jsonpointer

from components.topology.args import Role
from stacks.errors import StackwrightError
from stacks.expressions import go_template
from stacks.manifests.document import Document, FieldPath
from stacks.manifests.yaml_text import YamlError, load_value
from stacks.topology.api import WORKER_KINDS
from stacks.topology.inputs.blueprint import TemplateUse
from stacks.topology.models.common import JsonPatch, Patch, Selector
from stacks.topology.trees import Manifest, copied

# A result that differs from run to run would roll the machines at every pass.
PATCH_DIALECT = go_template.Dialect(without=go_template.UNREPEATABLE)

_VARIABLE_STEP = re.compile(r"([^\[\]]+)(?:\[([0-9]{1,9})\])?")


class PatchError(StackwrightError):
    """`path` leads from the patch to the field at fault."""

    def __init__(self, path: FieldPath, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.path = path
        self.fix = fix


def matches(selector: Selector, use: TemplateUse, template: Document) -> bool:
    if selector.kind != template.kind or selector.api_version not in (template.api_version, use.ref.api_version):
        return False
    resources = selector.match_resources
    if use.role in WORKER_KINDS:
        return any(_name_fits(pattern, use.worker_class) for pattern in resources.class_names(WORKER_KINDS[use.role]))
    return resources.control_plane if use.role is Role.CONTROL_PLANE else resources.infrastructure_cluster


def apply_inline(patch: Patch, use: TemplateUse, template: Manifest, variables: Mapping[str, Any]) -> None:
    """Changes the template in place."""
    document = Document(template)
    matching = [(i, entry) for i, entry in enumerate(patch.definitions) if matches(entry.selector, use, document)]
    if not matching or (patch.enabled_if and _rendered(patch.enabled_if, variables, ("enabledIf",)) is not True):
        return
    for place, definition in matching:
        for index, operation in enumerate(definition.json_patches):
            at = ("definitions", place, "jsonPatches", index)
            value = _value(operation, variables, at)
            apply_operation(template, {"op": operation.op, "path": operation.path, "value": value}, (*at, "path"))


def apply_operation(template: Manifest, operation: Mapping[str, Any], at: FieldPath) -> None:
    """One RFC 6902 operation, in place. The library's errors quote the template, so ours replace them."""
    try:
        jsonpatch.apply_patch(template, [copied(operation)], in_place=True)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError, LookupError, ValueError):
        verb, path = operation.get("op"), str(operation.get("path"))
        absent = _first_absent(template, path)
        if absent is None or (verb == "add" and absent == path):
            raise PatchError(at, f"cannot {verb} {path}, since its parent cannot hold it") from None
        fix = "Use add." if (verb, absent) == ("replace", path) else None
        fix = f"Add {absent} first, or put it in the template." if verb == "add" else fix
        raise PatchError(at, f"cannot {verb} {path}, since there is no {absent}", fix) from None


def _first_absent(template: Manifest, path: str) -> str | None:
    segments = path.split("/")
    for length in range(2, len(segments) + 1):
        prefix = "/".join(segments[:length])
        try:
            if jsonpointer.resolve_pointer(template, prefix, None) is None:
                return prefix
        except (jsonpointer.JsonPointerException, TypeError):
            return prefix
    return None


def _name_fits(pattern: str, name: str) -> bool:
    if pattern.startswith("*"):
        return name.endswith(pattern[1:])
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


def _value(operation: JsonPatch, variables: Mapping[str, Any], at: FieldPath) -> Any:
    source = operation.value_from
    if source is None or operation.op == "remove":
        return operation.value
    if source.variable is not None:
        return _variable(source.variable, variables, (*at, "valueFrom", "variable"))
    return _rendered(source.template or "", variables, (*at, "valueFrom", "template"))


def _variable(path: str, variables: Mapping[str, Any], at: FieldPath) -> Any:
    value: Any = variables
    for segment in path.split("."):
        step = _VARIABLE_STEP.fullmatch(segment)
        if step is None:
            raise PatchError(at, f"{path} is not the path of a variable", "Write it like a.b[0].c.")
        unset = PatchError(at, f"variable {path} is not set", "Set it, give it a default, or use enabledIf.")
        if not isinstance(value, Mapping) or step[1] not in value:
            raise unset
        value = value[step[1]]
        if step[2] is not None:
            if not isinstance(value, list) or int(step[2]) >= len(value):
                raise unset
            value = value[int(step[2])]
    return value


def _rendered(source: str, variables: Mapping[str, Any], at: FieldPath) -> Any:
    try:
        return load_value(go_template.render(source, variables, dialect=PATCH_DIALECT))
    except go_template.TemplateError as error:
        raise PatchError(at, error.message) from None
    except YamlError as error:
        [problem] = error.problems
        raise PatchError(at, f"line {problem.line} of the template's output: {problem.message}") from None
