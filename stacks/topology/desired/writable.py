"""The last step from the desired objects to those that are written."""

from collections.abc import Iterator, Mapping
from typing import Any

from components.topology.args import INFRASTRUCTURE_SLOT, Slot
from stacks.errors import InputError, Problem
from stacks.manifests.document import Document, FieldPath, ObjectRef, format_path
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.trees import Manifest, dig, without_nulls

_LARGEST_EXACT_INTEGER = 2**53
_KUBEADM_KINDS = ("KubeadmControlPlane", "KubeadmConfigTemplate", "KubeadmConfig")
# An empty list of a node's taints says that it gets none, where no list gives it the default ones.
_MAY_BE_EMPTY = ("nodeRegistration", "taints")


def writable(blueprint: Blueprint, objects: Mapping[Slot, Manifest]) -> dict[Slot, Manifest]:
    problems = [*_name_clashes(blueprint, objects)]
    for slot, manifest in objects.items():
        origin = blueprint.template(slot) if slot in blueprint.uses else blueprint.source.root
        for path, message in _unwritable(manifest, ()):
            problems.append(origin.problem((), f"once patched for {slot}, {format_path(path)} {message}"))
    if problems:
        raise InputError(problems)
    written: dict[Slot, Manifest] = {slot: without_nulls(manifest) for slot, manifest in objects.items()}
    _leave_endpoint_to_provider(written[INFRASTRUCTURE_SLOT])
    for manifest in written.values():
        if manifest["kind"] in _KUBEADM_KINDS and manifest["apiVersion"].endswith("/v1beta2"):
            _drop_empty_lists(manifest, ())
    return written


def _drop_empty_lists(value: Any, path: tuple[str, ...]) -> None:
    """Classes add an empty list for later patches to append to, and kubeadm's CRDs refuse one that stays empty."""
    if isinstance(value, list):
        for item in value:
            _drop_empty_lists(item, path)
    elif isinstance(value, dict):
        for key, item in list(value.items()):
            if item == [] and (*path, key)[-2:] != _MAY_BE_EMPTY:
                del value[key]
            _drop_empty_lists(item, (*path, key))


def _leave_endpoint_to_provider(infrastructure: Manifest) -> None:
    endpoint = dig(infrastructure, "spec", "controlPlaneEndpoint")
    if not isinstance(endpoint, dict):
        return
    for field in ("host", "port"):
        if not endpoint.get(field):
            endpoint.pop(field, None)
    if not endpoint:
        del infrastructure["spec"]["controlPlaneEndpoint"]


def _name_clashes(blueprint: Blueprint, objects: Mapping[Slot, Manifest]) -> Iterator[Problem]:
    taken: dict[ObjectRef, Slot] = {}
    for slot, manifest in objects.items():
        ref = Document(manifest).ref
        if (first := taken.setdefault(ref, slot)) != slot:
            message = f"{first} and {slot} would both be {ref}"
            yield blueprint.cluster_class.document.problem(("spec",), message, "Put {{ .random }} in the naming.")


def _unwritable(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    """What Pulumi's Kubernetes provider would round, or crash on at every later run."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _unwritable(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from [((*path, index), "is null")] if item is None else _unwritable(item, (*path, index))
    elif isinstance(value, int) and abs(value) > _LARGEST_EXACT_INTEGER:
        yield path, "is too large to be written exactly"
