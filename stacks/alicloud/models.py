"""The Infrastructure object, with the field names that upstream uses."""

from ipaddress import IPv4Network
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from stacks.manifests.document import Kind
from stacks.manifests.models import Model, OpenModel

INFRASTRUCTURE = Kind(group="extensions.gardener.cloud", kind="Infrastructure", versions=("v1alpha1",))
CLUSTER = Kind(group="extensions.gardener.cloud", kind="Cluster", versions=("v1alpha1",), namespaced=False)
PROVIDER_API_VERSION = "alicloud.provider.extensions.gardener.cloud/v1alpha1"


def _check_cidr(text: str) -> str:
    try:
        network = IPv4Network(text, strict=False)
    except ValueError:
        raise ValueError("must be an IPv4 range such as 10.250.0.0/16") from None
    if text != str(network):
        raise ValueError(f"must be written {network}, with a prefix length and no host bits")
    return text


def _check_optional_cidr(text: str) -> str:
    # Gardener writes both spellings of a zone's range, the unused one as an empty string.
    return text and _check_cidr(text)


def _check_place(name: str) -> str:
    # A region becomes part of a host name.
    if not all(word.isascii() and word.isalnum() and word == word.lower() for word in name.split("-")):
        raise ValueError("must be lower-case letters and digits joined by dashes, such as cn-beijing or cn-beijing-f")
    return name


def _check_id(text: str) -> str:
    if not text.isascii() or not text.replace("-", "").isalnum():
        raise ValueError("must be an ID made of letters, digits and dashes")
    return text


Cidr = Annotated[str, AfterValidator(_check_cidr)]
Place = Annotated[str, AfterValidator(_check_place)]
CloudId = Annotated[str, Field(min_length=1), AfterValidator(_check_id)]


class Vpc(Model):
    id: CloudId | None = None
    cidr: Cidr | None = None
    gardener_managed_nat_gateway: StrictBool = Field(default=False, alias="gardenerManagedNATGateway")
    use_custom_route_table: StrictBool = False

    @property
    def manages_gateway(self) -> bool:
        return self.id is None or self.gardener_managed_nat_gateway


class NatGateway(Model):
    eip_allocation_id: CloudId = Field(alias="eipAllocationID")


class Zone(Model):
    name: Place
    workers: Annotated[str, AfterValidator(_check_optional_cidr)] = ""
    worker: Annotated[str, AfterValidator(_check_optional_cidr)] = ""
    nat_gateway: NatGateway | None = None
    ipv6_cidr_block: Annotated[StrictInt, Field(ge=0, le=255)] | None = None

    @property
    def cidr(self) -> str:
        return self.workers or self.worker

    @property
    def cidr_field(self) -> str:
        return "worker" if self.worker and not self.workers else "workers"

    @property
    def eip_id(self) -> str | None:
        return self.nat_gateway.eip_allocation_id if self.nat_gateway else None


class Networks(Model):
    vpc: Vpc
    zones: list[Zone] = Field(min_length=1)


class DualStack(Model):
    enabled: StrictBool = False


class InfrastructureConfig(Model):
    api_version: Literal["alicloud.provider.extensions.gardener.cloud/v1alpha1"]
    kind: Literal["InfrastructureConfig"]
    networks: Networks
    dual_stack: DualStack = Field(default_factory=DualStack)

    @property
    def user_eip_ids(self) -> list[str]:
        return [zone.eip_id for zone in self.networks.zones if zone.eip_id]

    def ipv6_block(self, index: int) -> int:
        block = self.networks.zones[index].ipv6_cidr_block
        return index if block is None else block


class SecretReference(Model):
    name: str = Field(min_length=1)
    namespace: str = ""


class Target(OpenModel):
    """The part of the spec that is enough to find a shoot's resources and delete them."""

    region: Place
    secret_ref: SecretReference


class InfrastructureSpec(Model):
    """The fields that all providers share. The provider's own part is read apart, so that each can be judged alone."""

    type: str
    extension_class: str | None = Field(default=None, alias="class")
    region: Place
    secret_ref: SecretReference
    ssh_public_key: str | None = None
    provider_config: dict[str, object]


class MachineImage(OpenModel):
    name: str
    version: str
    id: str
    encrypted: bool = False
    capabilities: dict[str, list[str]] = Field(default_factory=dict)


class InfrastructureStatus(OpenModel):
    """What we read of the last `status.providerStatus`."""

    key_pair_name: str = ""
    machine_images: list[MachineImage] = Field(default_factory=list)
