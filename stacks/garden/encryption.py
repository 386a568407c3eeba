"""Which resources each API server encrypts, at each step of a change to that list."""

from collections.abc import Iterable
from dataclasses import dataclass

from components.garden.names import GARDENER_GROUPS
from stacks.garden.models import GardenModel
from stacks.garden.record import GardenRecord

SERVERS = ("kube-apiserver", "gardener-apiserver")
ALWAYS_ENCRYPTED = (
    "secrets",
    "controllerdeployments.core.gardener.cloud",
    "controllerregistrations.core.gardener.cloud",
    "internalsecrets.core.gardener.cloud",
    "shootstates.core.gardener.cloud",
)


@dataclass(frozen=True, kw_only=True)
class Coverage:
    encrypted: tuple[str, ...]
    readable: tuple[str, ...]
    """Written in clear, though stored objects may be encrypted."""


def server_of(resource: str) -> str:
    return "gardener-apiserver" if resource.partition(".")[2] in GARDENER_GROUPS else "kube-apiserver"


def normalized(resources: Iterable[str]) -> tuple[str, ...]:
    """kube-apiserver's and then gardener-apiserver's, each sorted, without those that are always encrypted."""
    extra = {resource.rstrip(".") for resource in resources} - set(ALWAYS_ENCRYPTED)
    return tuple(sorted(extra, key=lambda resource: (SERVERS.index(server_of(resource)), resource)))


def wanted_resources(garden: GardenModel) -> tuple[str, ...]:
    virtual = garden.virtual_cluster
    servers = (virtual.kubernetes.api_server, virtual.gardener.api_server)
    return normalized(resource for server in servers for resource in server.encryption_config.resources)


def is_changing(record: GardenRecord, wanted: tuple[str, ...]) -> bool:
    return record.encrypting is not None or record.encrypted_resources != wanted


def coverage(server: str, record: GardenRecord, wanted: tuple[str, ...]) -> Coverage:
    """An added resource is first only readable, so that no replica writes what another cannot read yet."""
    written = record.encrypted_resources if record.encrypting is None else record.encrypting
    known = normalized((*record.encrypted_resources, *wanted))
    return Coverage(
        encrypted=tuple(resource for resource in (*ALWAYS_ENCRYPTED, *written) if server_of(resource) == server),
        readable=tuple(resource for resource in known if resource not in written and server_of(resource) == server),
    )


def to_rewrite(record: GardenRecord) -> tuple[str, ...]:
    """The added and removed resources in a change of the list, and all of them in a rotation of the key."""
    if record.encrypting is not None:
        return normalized(set(record.encrypted_resources) ^ set(record.encrypting))
    return (*ALWAYS_ENCRYPTED, *record.encrypted_resources)
