"""The arguments of the secret-sync component. This module loads no Pulumi SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from components.values import Unknown

Values = Mapping[str, SecretStr | Unknown]


@dataclass(frozen=True, kw_only=True)
class TargetArgs:
    """A Secret or a ConfigMap. `data` and `binary_data` are as the API has them, so a Secret's are in base64."""

    kind: str
    namespace: str
    name: str
    data: Values | Unknown
    binary_data: Values = field(default_factory=dict)
    secret_type: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str | Unknown] = field(default_factory=dict)
    owner: Mapping[str, Any] | None = None
    keep_on_delete: bool = False


@dataclass(frozen=True, kw_only=True)
class SecretSyncArgs:
    cluster: str | Unknown
    targets: tuple[TargetArgs, ...]
