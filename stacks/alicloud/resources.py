"""Network resources as the cloud describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Resource:
    id: str
    name: str = ""
    description: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    vpc_id: str = ""


@dataclass(frozen=True, kw_only=True)
class Vpc(Resource):
    cidr: str
    secondary_cidrs: tuple[str, ...] = ()
    has_ipv6: bool = False


@dataclass(frozen=True, kw_only=True)
class VSwitch(Resource):
    zone: str
    cidr: str
    ipv6_block: int | None = None


@dataclass(frozen=True, kw_only=True)
class Gateway(Resource):
    vswitch_id: str = ""
    snat_table_ids: tuple[str, ...] = ()
    addresses: Mapping[str, str] = field(default_factory=dict)
    """Of the EIPs that are bound to it, by their IDs."""


@dataclass(frozen=True, kw_only=True)
class Eip(Resource):
    address: str
    internet_charge_type: str
    payment_type: str
    bound_to: str = ""


@dataclass(frozen=True, kw_only=True)
class RouteTable(Resource):
    router_id: str
    vswitch_ids: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SnatEntry:
    table_id: str
    entry_id: str
    vswitch_id: str
    address: str

    @property
    def id(self) -> str:
        return f"{self.table_id}:{self.entry_id}"


@dataclass(frozen=True, kw_only=True)
class Route:
    table_id: str
    router_id: str
    entry_id: str
    name: str
    destination: str
    hop_type: str
    hop_id: str

    @property
    def id(self) -> str:
        destination = self.destination.replace(":", "_")
        return f"{self.table_id}:{self.router_id}:{destination}:{self.hop_type}:{self.hop_id}"


@dataclass(frozen=True, kw_only=True)
class Rule:
    """An ingress rule that accepts traffic from a range."""

    group_id: str
    protocol: str
    ports: str
    cidr: str
    priority: int
    description: str = field(default="", compare=False)

    @property
    def id(self) -> str:
        return f"{self.group_id}:ingress:{self.protocol}:{self.ports}:intranet:{self.cidr}:accept:{self.priority}"
