"""The control plane's object."""

from components.topology.args import CONTROL_PLANE_SLOT
from stacks.topology.api import Api, owned_labels
from stacks.topology.desired.cloning import clone, merged_metadata
from stacks.topology.desired.contract import MACHINE_METADATA, machine_path, rollout_time_path, timeout_path
from stacks.topology.desired.settings import machine_lists, timeouts
from stacks.topology.durations import format_seconds
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.trees import Manifest, compact, dig, put


def control_plane(
    blueprint: Blueprint, *, name: str, version: str, contract: Api, machine_ref: Manifest | None
) -> Manifest:
    given, from_class = blueprint.topology.control_plane, blueprint.class_spec.control_plane
    metadata = merged_metadata(given.metadata, from_class.metadata)
    manifest = clone(blueprint, CONTROL_PLANE_SLOT, name, metadata)
    fields: dict[tuple[str, ...], object] = {
        ("spec", "version"): version,
        ("spec", "replicas"): given.replicas,
        rollout_time_path(contract): given.rollout.after,
    }
    if machine_ref is not None:
        labels, annotations = (dig(manifest, *MACHINE_METADATA, field) or {} for field in ("labels", "annotations"))
        labels = labels | metadata.labels | owned_labels(blueprint.source.name)
        fields[MACHINE_METADATA] = compact({"labels": labels, "annotations": annotations | metadata.annotations})
        fields[machine_path(contract, "infrastructureRef")] = machine_ref
    for field, entries in machine_lists(given, from_class).items():
        fields[machine_path(contract, field)] = entries
    for timeout, seconds in timeouts(given, from_class).items():
        fields[timeout_path(contract, timeout)] = format_seconds(seconds) if contract is Api.V1BETA1 else seconds
    for path, value in fields.items():
        if value is not None:
            put(manifest, path, value)
    return manifest
