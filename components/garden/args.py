"""The arguments of the Garden components. This module loads no Pulumi SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from components.values import Unknown

Manifest = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class RuntimeArgs:
    zones: tuple[str, ...]
    ingress_domains: tuple[str, ...]
    nginx_settings: Mapping[str, str]
    load_balancer_annotations: Mapping[str, str]
    external_traffic_policy: str | None
    alertmanager_capacity: str
    topology_aware_routing: bool
    vpa: bool
    hvpa: bool
    observability: bool
    crds: tuple[str, ...]
    """The CustomResourceDefinitions to declare: those that are needed, and that nobody else has installed."""


@dataclass(frozen=True, kw_only=True)
class BackupArgs:
    provider: str
    secret: str
    container: str
    prefix: str
    schedule: str


@dataclass(frozen=True, kw_only=True)
class EtcdArgs:
    role: str
    capacity: str
    storage_class: str | None
    defragmentation_schedule: str
    backup: BackupArgs | None = None


@dataclass(frozen=True, kw_only=True)
class AdmissionPluginArgs:
    name: str
    disabled: bool = False
    config: Mapping[str, Any] | None = None
    kubeconfig_secret: str | None = None


@dataclass(frozen=True, kw_only=True)
class ApiServerArgs:
    """What both API servers take."""

    replicas: int
    flags: tuple[str, ...]
    """The flags that the user's settings come to, beside those that wire the server up."""
    admission_plugins: tuple[AdmissionPluginArgs, ...]
    audit_policy: str | None
    audit_webhook_secret: str | None
    references_checksum: str | Unknown
    """Of the user's Secrets that the server mounts. It reads them only at start, so a change must roll it."""


@dataclass(frozen=True, kw_only=True)
class KubeApiServerArgs(ApiServerArgs):
    runtime_config: Mapping[str, bool]
    authentication_config: str | None
    authentication_webhook_secret: str | None
    oidc_ca_bundle: str | None
    sni_secret: str | None
    sni_domain_patterns: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ControllerArgs:
    log_level: str
    feature_gates: Mapping[str, bool]


@dataclass(frozen=True, kw_only=True)
class GardenerArgs:
    cluster_identity: str
    api_server: ApiServerArgs
    admission_log_level: str
    resource_admission: Mapping[str, Any] | None
    controller_manager: ControllerArgs
    project_quotas: tuple[Mapping[str, Any], ...]
    scheduler: ControllerArgs
    scheduler_strategy: str
    seed_authorizer: bool


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """What the components need of the key Secrets, which live outside the stack, beyond their names."""

    ca_bundles: Mapping[str, str | Unknown]
    """In base64, by CA."""
    health_check_token: SecretStr | Unknown
    kubeconfig: SecretStr | Unknown
    """Admin access to the virtual cluster."""


@dataclass(frozen=True, kw_only=True)
class GardenArgs:
    name: str
    cluster: str | Unknown
    kubernetes_version: tuple[int, int]
    domains: tuple[str, ...]
    service_ranges: tuple[str, ...]
    highly_available: bool
    images: Mapping[str, str]
    runtime: RuntimeArgs
    etcds: tuple[EtcdArgs, ...]
    kube_apiserver: KubeApiServerArgs
    controller_manager_flags: tuple[str, ...]
    gardener: GardenerArgs
    secrets: Mapping[str, str]
    """The name of each key Secret, by what it is for: `ca-bundle`, `etcd-client` and so on."""
    credentials: Credentials = field(repr=False)
    ready_timeout_seconds: int
    revision: str = ""
    """Written to the cluster after everything else, so that any later pass can tell what has been rolled out."""
