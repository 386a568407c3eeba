"""What a key Secret is made from. Other Secrets are given by name, so a recipe holds nothing secret."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

TEN_YEARS = 3652


@dataclass(frozen=True, kw_only=True)
class Authority:
    days: int = TEN_YEARS


@dataclass(frozen=True, kw_only=True)
class Certificate:
    signer: str
    common_name: str
    hosts: tuple[str, ...] = ()
    """DNS names and addresses. A certificate with hosts is a server's."""
    client: bool = False
    organization: str | None = None
    days: int = TEN_YEARS


@dataclass(frozen=True)
class SigningKey:
    pass


@dataclass(frozen=True)
class EncryptionKey:
    pass


@dataclass(frozen=True)
class HealthCheckToken:
    pass


@dataclass(frozen=True)
class Password:
    pass


@dataclass(frozen=True, kw_only=True)
class Bundle:
    members: tuple[str, ...]
    member_key: str
    key: str


@dataclass(frozen=True, kw_only=True)
class Kubeconfig:
    server: str
    ca_bundle: str
    client_certificate: str | None = None
    token_file: str | None = None


@dataclass(frozen=True, kw_only=True)
class EncryptionConfiguration:
    keys: tuple[str, ...]
    """The first one writes."""
    encrypted: tuple[str, ...]
    readable: tuple[str, ...]


Recipe = (
    Authority
    | Certificate
    | SigningKey
    | EncryptionKey
    | HealthCheckToken
    | Password
    | Bundle
    | Kubeconfig
    | EncryptionConfiguration
)


@dataclass(frozen=True, kw_only=True)
class Request:
    """A Secret to create. Its name follows from the request alone, so that a repeated attempt finds the first."""

    purpose: str
    recipe: Recipe
    rotation_start: datetime | None = None
    donor: str | None = None

    @cached_property
    def checksum(self) -> str:
        return _digest(json.dumps([self.purpose, vars(self.recipe)], sort_keys=True))[:32]

    @property
    def name(self) -> str:
        suffix = f"-{_digest(str(int(self.rotation_start.timestamp())))[:5]}" if self.rotation_start else ""
        return f"{self.purpose}-{self.checksum[:8]}{suffix}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
