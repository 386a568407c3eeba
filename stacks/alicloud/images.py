"""Decides which machine image each worker pool gets, and what must be done before it can boot from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from stacks.alicloud.client import Client
from stacks.alicloud.effects import CloudEffect
from stacks.alicloud.image_copies import Copy, DiscardFailedCopy, ShareImage, Source, StartCopy, find_copy, image_owner
from stacks.alicloud.models import MachineImage
from stacks.alicloud.shoot import SHOOT_SPEC, ImageNeed, Shoot, suits
from stacks.errors import Problem

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ImageFacts:
    need: ImageNeed
    known: MachineImage | None = None
    """The image itself where it needs no copy, or the last status already has one."""
    source: Source | None = None
    needs_sharing: bool = False
    is_stock: bool = False
    copy: Copy | None = None


@dataclass(kw_only=True)
class ImagePlan:
    ready: list[MachineImage] = field(default_factory=list)
    effects: list[CloudEffect] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def observe_images(
    client: Client, needs: Sequence[ImageNeed], previous: Sequence[MachineImage], shareable: Collection[str]
) -> list[ImageFacts]:
    distinct = {(n.name, n.version, n.encrypted, n.source_id or str(n.machine)): n for n in reversed(needs)}
    return [_observe(client, need, previous, shareable) for need in sorted(distinct.values(), key=lambda n: n.pool)]


def plan_images(shoot: Shoot, region: str, account: str, observed: Sequence[ImageFacts]) -> ImagePlan:
    plan = ImagePlan()
    for facts in observed:
        need, source = facts.need, facts.source
        if facts.needs_sharing and source:
            _add(plan.effects, ShareImage(image_id=source.id, account=account))
        if facts.known:
            _add(plan.ready, facts.known)
        elif source is None:
            plan.problems.append(not_in_profile(shoot, need, region))
        elif facts.is_stock:
            message = f"{need.name} {need.version} is Alibaba Cloud's own image {source.id}, which cannot be encrypted"
            path = (*SHOOT_SPEC, "provider", "workers", need.pool, "volume", "encrypted")
            plan.problems.append(shoot.document.problem(path, message, "Use a custom image, or a plain volume."))
        else:
            _plan_copy(plan, facts, source)
    return plan


def not_in_profile(shoot: Shoot, need: ImageNeed, region: str) -> Problem:
    return shoot.document.problem(
        (*SHOOT_SPEC, "provider", "workers", need.pool, "machine", "image"),
        f"the CloudProfile has no image {need.name} {need.version} for this machine type in {region}",
        "Add it to the profile's providerConfig.machineImages.",
    )


def _observe(
    client: Client, need: ImageNeed, previous: Sequence[MachineImage], shareable: Collection[str]
) -> ImageFacts:
    if need.encrypted and (copied := _in_status(previous, need, encrypted=True)):
        return ImageFacts(need=need, known=copied)
    # A version that has left the profile goes on serving the pools that already run it.
    plain = _image(need, need.source_id) if need.source_id else _in_status(previous, need, encrypted=False)
    if plain is None:
        return ImageFacts(need=need)
    source = Source(name=need.name, version=need.version, id=plain.id)
    owner = image_owner(client, plain.id) if need.encrypted or plain.id in shareable else ""
    return ImageFacts(
        need=need,
        known=None if need.encrypted else plain,
        source=source,
        needs_sharing=owner is None and plain.id in shareable,
        is_stock=owner == "system",
        copy=find_copy(client, source, flavored=bool(plain.capabilities)) if need.encrypted else None,
    )


def _plan_copy(plan: ImagePlan, facts: ImageFacts, source: Source) -> None:
    copy = facts.copy
    if copy and copy.status == "CREATE_COMPLETE" and copy.image_id:
        _add(plan.ready, _image(facts.need, copy.image_id, encrypted=True))
        return
    if copy is None:
        _add(plan.effects, StartCopy(source))
    elif not copy.status.endswith("_IN_PROGRESS"):
        _add(plan.effects, DiscardFailedCopy(source, copy))
    _add(plan.pending, f"the encrypted copy of image {source.name} {source.version} is being made")


def _image(need: ImageNeed, image_id: str, *, encrypted: bool = False) -> MachineImage:
    capabilities = dict(need.capabilities)
    return MachineImage(
        name=need.name, version=need.version, id=image_id, encrypted=encrypted, capabilities=capabilities
    )


def _in_status(previous: Sequence[MachineImage], need: ImageNeed, *, encrypted: bool) -> MachineImage | None:
    wanted = (need.name, need.version, encrypted)
    matches = (
        i for i in previous if (i.name, i.version, i.encrypted) == wanted and suits(i.capabilities, need.machine)
    )
    return next(matches, None)


def _add(items: list[T], item: T) -> None:
    if item not in items:
        items.append(item)
