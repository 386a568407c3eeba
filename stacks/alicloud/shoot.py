"""What we read of the Shoot and the CloudProfile that Gardener embeds in a Cluster."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from stacks.alicloud.models import Cidr
from stacks.manifests.document import Document
from stacks.manifests.models import OpenModel, parse

Capabilities = Mapping[str, list[str]]

SHOOT_SPEC = ("spec", "shoot", "spec")


class Networking(OpenModel):
    pods: Cidr
    nodes: Cidr | None = None
    services: Cidr | None = None


class WorkerImage(OpenModel):
    name: str
    version: str


class Machine(OpenModel):
    type: str = ""
    architecture: str | None = None
    image: WorkerImage


class Volume(OpenModel):
    encrypted: bool = False


class Worker(OpenModel):
    machine: Machine
    volume: Volume = Field(default_factory=Volume)


class ShootProvider(OpenModel):
    workers: list[Worker] = Field(default_factory=list)


class ShootSpec(OpenModel):
    networking: Networking
    provider: ShootProvider = Field(default_factory=ShootProvider)


class RegionalImage(OpenModel):
    name: str
    id: str


class Flavor(OpenModel):
    capabilities: dict[str, list[str]] = Field(default_factory=dict)
    regions: list[RegionalImage] = Field(default_factory=list)


class ImageVersion(OpenModel):
    version: str
    regions: list[RegionalImage] = Field(default_factory=list)
    capability_flavors: list[Flavor] = Field(default_factory=list)


class ProfileImage(OpenModel):
    name: str
    versions: list[ImageVersion] = Field(default_factory=list)


class ProfileConfig(OpenModel):
    machine_images: list[ProfileImage] = Field(default_factory=list)


class Capability(OpenModel):
    name: str
    values: list[str]


class MachineType(OpenModel):
    name: str
    capabilities: dict[str, list[str]] = Field(default_factory=dict)


class ProfileSpec(OpenModel):
    provider_config: ProfileConfig = Field(default_factory=ProfileConfig)
    machine_capabilities: list[Capability] = Field(default_factory=list)
    machine_types: list[MachineType] = Field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ImageNeed:
    """The image that a worker pool boots from. `source_id` is None when the profile no longer lists it."""

    pool: int
    name: str
    version: str
    encrypted: bool
    source_id: str | None
    capabilities: Capabilities
    """Those of the image's flavor, and empty where the profile defines none."""
    machine: Capabilities
    """Those of the pool's machine type."""


@dataclass(frozen=True, kw_only=True)
class Shoot:
    document: Document
    networking: Networking
    images: tuple[ImageNeed, ...]


def read_shoot(cluster: Document, region: str) -> Shoot:
    shoot = parse(cluster, ShootSpec, at=SHOOT_SPEC)
    workers = shoot.provider.workers
    profile = parse(cluster, ProfileSpec, at=("spec", "cloudProfile", "spec")) if workers else ProfileSpec()
    images = tuple(_image_need(pool, worker, profile, region) for pool, worker in enumerate(workers))
    return Shoot(document=cluster, networking=shoot.networking, images=images)


def suits(image: Capabilities, machine: Capabilities) -> bool:
    """A capability that either side leaves out allows every value."""
    return all(set(values) & set(machine.get(name, values)) for name, values in image.items() if values)


def _image_need(pool: int, worker: Worker, profile: ProfileSpec, region: str) -> ImageNeed:
    wanted = worker.machine.image
    machine = _machine_capabilities(worker.machine, profile)
    versions = [
        version
        for image in profile.provider_config.machine_images
        for version in image.versions
        if (image.name, version.version) == (wanted.name, wanted.version)
    ]
    flavors = [flavor for version in versions for flavor in version.capability_flavors if profile.machine_capabilities]
    flavors = sorted(flavors, key=lambda flavor: _preference(flavor, profile))
    flavors += [Flavor(regions=version.regions) for version in versions]
    offers = (
        (image.id, flavor.capabilities)
        for flavor in flavors
        for image in flavor.regions
        if image.name == region and suits(flavor.capabilities, machine)
    )
    source_id, capabilities = next(offers, (None, {}))
    return ImageNeed(
        pool=pool,
        name=wanted.name,
        version=wanted.version,
        encrypted=worker.volume.encrypted,
        source_id=source_id,
        capabilities=capabilities,
        machine=machine,
    )


def _machine_capabilities(machine: Machine, profile: ProfileSpec) -> Capabilities:
    stated = next((kind.capabilities for kind in profile.machine_types if kind.name == machine.type), {})
    return {**({"architecture": [machine.architecture]} if machine.architecture else {}), **stated}


def _preference(flavor: Flavor, profile: ProfileSpec) -> list[list[bool]]:
    """Lowest is best. The profile lists capabilities, and the values of each, in order of preference."""
    return [
        [value not in flavor.capabilities.get(capability.name, capability.values) for value in capability.values]
        for capability in profile.machine_capabilities
    ]
