"""The arguments of the Alicloud components. This module loads no Pulumi SDK."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import SecretStr

from components.values import Unknown


@dataclass(frozen=True, kw_only=True)
class AccessKey:
    id: SecretStr | Unknown
    secret: SecretStr | Unknown


@dataclass(frozen=True, kw_only=True)
class Marks:
    """What is written on a resource to say whose it is, with whatever its users have added."""

    tags: Mapping[str, str]
    description: str | None


@dataclass(frozen=True, kw_only=True)
class NewVpc:
    cidr: str
    marks: Marks


@dataclass(frozen=True, kw_only=True)
class UserVpc:
    id: str
    cidr: str | Unknown


@dataclass(frozen=True, kw_only=True)
class NewGateway:
    slot: int
    """The zone whose vSwitch holds the gateway."""
    marks: Marks


@dataclass(frozen=True, kw_only=True)
class UserGateway:
    id: str | Unknown
    snat_table_id: str | Unknown


@dataclass(frozen=True, kw_only=True)
class NewIpv6Gateway:
    marks: Marks


@dataclass(frozen=True, kw_only=True)
class UserIpv6Gateway:
    id: str | Unknown


@dataclass(frozen=True, kw_only=True)
class NewEip:
    marks: Marks
    internet_charge_type: str
    payment_type: str
    keep_on_delete: bool = False


@dataclass(frozen=True, kw_only=True)
class UserEip:
    id: str
    address: str | Unknown
    keep_bound: bool = False
    """Others send traffic through the address too, so it stays on the gateway when we leave."""


@dataclass(frozen=True, kw_only=True)
class ZoneArgs:
    slot: int
    """The number in the names of the zone's resources. It stays when other zones come and go."""
    name: str
    cidr: str
    marks: Marks
    eip: NewEip | UserEip
    ipv6_block: int | None = None


@dataclass(frozen=True, kw_only=True)
class NetworkArgs:
    cluster: str
    """The shoot's namespace, which starts the name of every resource."""
    vpc: NewVpc | UserVpc
    gateway: NewGateway | UserGateway
    zones: tuple[ZoneArgs, ...]
    pod_cidr: str | Unknown
    security_group: Marks
    rule_description: str
    """Rules take no tags, so this alone tells ours from those that users add."""
    ipv6_gateway: NewIpv6Gateway | UserIpv6Gateway | None = None
    route_table: Marks | None = None


@dataclass(frozen=True, kw_only=True)
class InfrastructureArgs:
    region: str
    access_key: AccessKey | None
    """None leaves the provider to find credentials in its environment."""
    network: NetworkArgs | None
    """None declares the provider alone, to delete a network that can no longer be described."""
