"""The arguments of the Azure component. This module loads no Pulumi SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from components.values import Unknown


@dataclass(frozen=True, kw_only=True)
class ProviderArgs:
    """At most one way to sign in is set. With no client, the provider uses the login in its environment."""

    subscription_id: str | Unknown
    tenant_id: str | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    certificate_path: str | None = None
    certificate_password: SecretStr | None = None
    token_file: str | None = None
    environment: str | None = None
    metadata_host: str | None = None


@dataclass(frozen=True, kw_only=True)
class AzureResourceArgs:
    provider: ProviderArgs
    token: str
    inputs: Mapping[str, Any] = field(repr=False)
    """With wire names. They may hold `SecretStr` and `UNKNOWN`."""
    keep_on_delete: bool = False
