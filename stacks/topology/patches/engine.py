"""Runs a class's patches over one copy of a template for each use, and carries the results into the objects."""

from collections.abc import Mapping

from components.topology.args import CLUSTER_SLOT, CONTROL_PLANE_SLOT, Slot
from stacks.errors import InputError, Problem
from stacks.manifests.document import FieldPath
from stacks.topology.api import (
    CLONED_FROM_GROUP_KIND,
    CLONED_FROM_NAME,
    CLUSTER_NAME_LABEL,
    OWNED_LABEL,
    Api,
    WorkerKind,
)
from stacks.topology.desired.contract import MANAGED_CONTROL_PLANE_FIELDS
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.patches.builtins import cluster_builtins, holder_builtins
from stacks.topology.patches.external import CallHandler, ExternalPatcher
from stacks.topology.patches.inline import PatchError, apply_inline
from stacks.topology.trees import Manifest, copied, dig, put
from stacks.topology.variables.values import BUILTIN, INLINE, Variables, values_in

_TEMPLATE = ("spec", "template")
_METADATA = (("metadata", "labels"), ("metadata", "annotations"))
_MANAGED_METADATA = (
    *(("metadata", "labels", key) for key in (CLUSTER_NAME_LABEL, OWNED_LABEL, *(kind.label for kind in WorkerKind))),
    *(("metadata", "annotations", key) for key in (CLONED_FROM_NAME, CLONED_FROM_GROUP_KIND)),
)


def apply_patches(
    blueprint: Blueprint,
    variables: Variables,
    objects: Mapping[Slot, Manifest],
    *,
    uid: str | None = None,
    call: CallHandler | None = None,
) -> dict[Slot, Manifest]:
    """The patched objects. Without `call`, external patches are left out."""
    patches = blueprint.class_spec.patches
    if not patches:
        return dict(objects)
    templates = {slot: _copy_for_patching(blueprint, slot, objects[slot]) for slot in blueprint.uses}
    builtins = {slot.holder: holder_builtins(blueprint, objects, slot.holder) for slot in templates}
    builtins[CLUSTER_SLOT] = cluster_builtins(blueprint, objects, uid)
    external = ExternalPatcher(call, objects, variables, builtins) if call else None
    for index, patch in enumerate(patches):
        if patch.external is None:
            _run_inline(blueprint, index, templates, variables, builtins)
        elif external:
            external.generate(patch, templates)
    for patch in patches:
        if external and patch.external:
            external.validate(patch, templates)
    return {**objects, **{slot: _carried(blueprint, slot, templates[slot], objects[slot]) for slot in templates}}


def _copy_for_patching(blueprint: Blueprint, slot: Slot, unpatched: Manifest) -> Manifest:
    template = blueprint.template(slot)
    kept = ("name", "namespace", "labels", "annotations")
    metadata = {key: value for key, value in template.body["metadata"].items() if key in kept}
    body = {"apiVersion": template.api_version, "kind": template.kind, "metadata": metadata}
    copy: Manifest = copied(body | ({"spec": template.get("spec")} if template.get("spec") is not None else {}))
    if blueprint.api is Api.V1BETA2:
        # There patches can change labels and annotations, so they start from those that the object has.
        for field in _METADATA:
            put(copy, field if slot.rotates else (*_TEMPLATE, *field), copied(dig(unpatched, *field)))
    return copy


def _run_inline(
    blueprint: Blueprint,
    index: int,
    templates: Mapping[Slot, Manifest],
    variables: Variables,
    builtins: Mapping[Slot, Manifest],
) -> None:
    patch = blueprint.class_spec.patches[index]
    problems: dict[FieldPath, Problem] = {}
    for slot, template in templates.items():
        seen = {
            **values_in(variables, CLUSTER_SLOT, INLINE),
            **values_in(variables, slot.holder, INLINE),
            BUILTIN: builtins[CLUSTER_SLOT] | builtins[slot.holder],
        }
        try:
            apply_inline(patch, blueprint.uses[slot], template, seen)
        except PatchError as error:
            target = f"{template['kind']} for {slot.holder} of Cluster {blueprint.source.name}"
            message = f"patch {patch.name!r}, on the {target}: {error.message}"
            path = ("spec", "patches", index, *error.path)
            problems.setdefault(path, blueprint.cluster_class.document.problem(path, message, error.fix))
    if problems:
        raise InputError(problems.values(), code="PatchFailed")


def _carried(blueprint: Blueprint, slot: Slot, template: Manifest, unpatched: Manifest) -> Manifest:
    """Takes the fields that a patch may change from the template, and restores those that the topology sets."""
    metadata = _METADATA if blueprint.api is Api.V1BETA2 else ()
    result: Manifest = copied(unpatched)
    for field in (("spec",), *metadata):
        if (value := dig(template, *_TEMPLATE, *field)) is not None:
            put(result, (*_TEMPLATE, *field) if slot.rotates else field, value)
    for field in metadata if slot.rotates else ():
        put(result, field, dig(template, *field))
    for field in (*_MANAGED_METADATA, *(MANAGED_CONTROL_PLANE_FIELDS if slot == CONTROL_PLANE_SLOT else ())):
        if (value := dig(unpatched, *field)) is not None:
            put(result, field, value)
    return result
