"""A template never changes. When its spec must, a new one takes its place, and the holder's machines roll."""

from collections.abc import Callable, Collection, Mapping

from components.topology.args import Slot
from stacks.topology.desired.names import successor_name
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.trees import Manifest

Objects = dict[Slot, Manifest]


def rotate(
    blueprint: Blueprint,
    objects: Objects,
    held: Collection[Slot],
    *,
    is_outdated: Callable[[Slot, Manifest], bool],
    compute: Callable[[Mapping[Slot, str]], Objects],
) -> tuple[Objects, frozenset[Slot]]:
    """The objects with new names for the outdated templates, and which those are.

    Patches can read the names of templates, so all is computed again until no further template is outdated.
    Upstream leaves that to its next pass, and rolls the machines twice.
    """
    renamed: dict[Slot, str] = {}
    while True:
        candidates = [slot for slot in objects if slot.rotates and slot not in renamed and slot.holder not in held]
        outdated = {slot: objects[slot] for slot in candidates if is_outdated(slot, objects[slot])}
        if not outdated:
            return objects, frozenset(renamed)
        for slot, template in outdated.items():
            renamed[slot] = successor_name(blueprint, slot, template["metadata"]["name"], template.get("spec"))
        objects = compute({slot: manifest["metadata"]["name"] for slot, manifest in objects.items()} | renamed)
