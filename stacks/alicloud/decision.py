"""Decides a pass. Nothing here reads or writes anything."""

from collections.abc import Iterator
from datetime import timedelta

from components.alicloud.args import InfrastructureArgs, NetworkArgs
from stacks.alicloud.cloud_checks import conflicts, missing_parts
from stacks.alicloud.effects import CloudEffect, CreateLinkedRole, DetachKeyPair
from stacks.alicloud.images import ImagePlan, plan_images
from stacks.alicloud.leftovers import plan_clean_up
from stacks.alicloud.models import InfrastructureConfig
from stacks.alicloud.network_plan import network_args
from stacks.alicloud.observation import Observed
from stacks.alicloud.ownership import clusters_of, marked_stack
from stacks.alicloud.rules import ZONES
from stacks.alicloud.spec import Spec
from stacks.errors import InputError, Problem
from stacks.system import Decision

_IMAGE_POLL = timedelta(seconds=10)


def decide(spec: Spec, observed: Observed) -> Decision[InfrastructureArgs]:
    config, layout = spec.config, observed.layout
    if spec.deleting or config is None or layout is None:
        return _decide_deletion(spec, observed)
    if observed.account is None:
        return Decision(args=_args(spec, network_args(spec, config, observed, layout)))

    images = image_plan(spec, observed)
    problems = [*missing_parts(spec, config, observed, layout), *conflicts(spec, config, observed, layout)]
    if problems or images.problems:
        raise InputError([*problems, *images.problems])
    network = network_args(spec, config, observed, layout)
    if clashes := list(_ipv6_clashes(spec, config, network)):
        raise InputError(clashes)

    effects: list[CloudEffect] = [CreateLinkedRole()] if observed.lacks_linked_role else []
    if observed.old_key_instances:
        effects.append(DetachKeyPair(key_pair=observed.old_key_pair, instance_ids=observed.old_key_instances))
    return Decision(
        args=_args(spec, network),
        effects=[*effects, *images.effects],
        drifted=_has_drifted(observed),
        pending=images.pending,
        look_again=_IMAGE_POLL if images.pending else None,
        identity=_identity(spec, observed),
        notes=list(_notes(config, observed, network)),
    )


def image_plan(spec: Spec, observed: Observed) -> ImagePlan:
    if spec.shoot is None or observed.account is None:
        return ImagePlan()
    return plan_images(spec.shoot, spec.region, observed.account, observed.images)


def _decide_deletion(spec: Spec, observed: Observed) -> Decision[InfrastructureArgs]:
    """A network that can no longer be described is destroyed from its state and its marks."""
    if spec.lost_secret:
        note = "The Secret went with its namespace, so the stored key was used and no load balancers were looked for."
        return Decision(args=None, notes=[note])
    config, layout, network = spec.config, observed.layout, None
    if config and layout and spec.shoot and not any(missing_parts(spec, config, observed, layout)):
        network = network_args(spec, config, observed, layout)
    effects, notes = plan_clean_up(spec.cluster, observed.leftovers)
    return Decision(args=_args(spec, network), effects=effects, identity=_identity(spec, observed), notes=notes)


def _has_drifted(observed: Observed) -> bool:
    """Whether something that the last pass recorded has since been deleted or unbound."""
    recorded, inventory = observed.owner.recorded, observed.inventory
    seen = {resource.id for resource in inventory.seen.everything()}
    unbound = any(eip.id in recorded.made and not eip.bound_to for eip in inventory.ours.eips)
    return unbound or not seen >= {*recorded.made, *recorded.used}


def _args(spec: Spec, network: NetworkArgs | None) -> InfrastructureArgs:
    return InfrastructureArgs(region=spec.region, access_key=spec.access_key, network=network)


def _identity(spec: Spec, observed: Observed) -> dict[str, str]:
    # The Kubernetes cluster is no part of it, since a shoot moves between seeds.
    return {"account": observed.account, "region": spec.region} if observed.account else {}


def _ipv6_clashes(spec: Spec, config: InfrastructureConfig, network: NetworkArgs) -> Iterator[Problem]:
    """The config's blocks are distinct, but a zone that exists keeps the one that it has."""
    blocks = [zone.ipv6_block for zone in network.zones]
    for index, block in enumerate(blocks):
        if block is not None and block == config.ipv6_block(index) and blocks.count(block) > 1:
            message = f"block {block} is assigned to the vSwitch of another zone"
            yield spec.root.problem((*ZONES, index, "ipv6CidrBlock"), message, "Give a free number from 0 to 255.")


def _notes(config: InfrastructureConfig, observed: Observed, network: NetworkArgs) -> Iterator[str]:
    for index, zone in enumerate(network.zones):
        asked = config.networks.zones[index].ipv6_cidr_block
        if zone.ipv6_block is not None and asked not in (None, zone.ipv6_block):
            yield f"Zone {zone.name} keeps its IPv6 block {zone.ipv6_block}: an assigned block is never changed."
    if config.networks.vpc.id is None and not observed.inventory.ours.vpcs:
        for vpc in observed.inventory.seen.vpcs:
            if marked_stack(vpc) is None and clusters_of(vpc) <= {network.cluster}:
                yield (
                    f"VPC {vpc.id} bears this shoot's name, and is left alone. "
                    "To take it over, give the Infrastructure with its status.state."
                )
