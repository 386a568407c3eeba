"""The parts of a Garden that configure its API servers and controllers."""

from typing import Any, Literal

from pydantic import Field

from stacks.garden.fields import Count, DnsName, Duration, Ignored, LogLevel, Quantity, ResourceName, Word
from stacks.manifests.models import Model, OpenModel


class Reference(OpenModel):
    name: DnsName


class AdmissionPlugin(Model):
    name: Word
    disabled: bool = False
    config: dict[str, Any] | None = None
    kubeconfig_secret_name: DnsName | None = None


class AuditPolicy(Model):
    config_map_ref: Reference | None = None


class AuditConfig(Model):
    audit_policy: AuditPolicy = Field(default_factory=AuditPolicy)


class AuditWebhook(Model):
    kubeconfig_secret_name: DnsName
    batch_max_size: int = Field(default=30, ge=1)
    version: Word = "audit.k8s.io/v1"


class EncryptionProvider(Model):
    type: Literal["aescbc"] = "aescbc"


class EncryptionConfig(Model):
    resources: tuple[ResourceName, ...] = ()
    provider: EncryptionProvider | None = None


class Logging(Model):
    verbosity: Count = 2
    http_access_verbosity: Count | None = None


class Requests(Model):
    max_non_mutating_inflight: Count = 400
    max_mutating_inflight: Count = 200


class WatchCacheSize(Model):
    api_group: str = ""
    resource: Word
    size: Count


class WatchCacheSizes(Model):
    default: Count | None = None
    resources: tuple[WatchCacheSize, ...] = ()


class ApiServer(Model):
    admission_plugins: tuple[AdmissionPlugin, ...] = ()
    audit_config: AuditConfig = Field(default_factory=AuditConfig)
    audit_webhook: AuditWebhook | None = None
    encryption_config: EncryptionConfig = Field(default_factory=EncryptionConfig)
    feature_gates: dict[Word, bool] = Field(default_factory=dict)
    logging: Logging = Field(default_factory=Logging)
    requests: Requests = Field(default_factory=Requests)
    watch_cache_sizes: WatchCacheSizes = Field(default_factory=WatchCacheSizes)


class AuthenticationWebhook(Model):
    kubeconfig_secret_name: DnsName
    cache_ttl: Duration | None = Field(default=None, alias="cacheTTL")
    version: Literal["v1alpha1", "v1beta1", "v1"] = "v1beta1"


class Authentication(Model):
    webhook: AuthenticationWebhook | None = None


class Oidc(Model):
    issuer_url: str = Field(alias="issuerURL", pattern="^https://")
    client_id: str = Field(alias="clientID", min_length=1)
    ca_bundle: str | None = None
    client_authentication: Ignored = None
    groups_claim: str | None = None
    groups_prefix: str | None = None
    required_claims: dict[str, str] = Field(default_factory=dict)
    signing_algs: tuple[Word, ...] = ()
    username_claim: str | None = None
    username_prefix: str | None = None


class StructuredAuthentication(Model):
    config_map_name: DnsName


class ServiceAccountConfig(Model):
    issuer: str | None = None
    accepted_issuers: tuple[str, ...] = ()
    extend_token_expiration: bool | None = None
    max_token_expiration: Duration | None = None


class Sni(Model):
    secret_name: DnsName
    domain_patterns: tuple[str, ...] = ()


class GroupResource(Model):
    group: str = ""
    resource: Word


class KubeApiServer(ApiServer):
    api_audiences: tuple[str, ...] = ("kubernetes",)
    authentication: Authentication = Field(default_factory=Authentication)
    autoscaling: Ignored = None
    default_not_ready_toleration_seconds: Count | None = None
    default_unreachable_toleration_seconds: Count | None = None
    enable_anonymous_authentication: bool = False
    event_ttl: Duration = Field(default="1h", alias="eventTTL")
    oidc_config: Oidc | None = None
    resources_in_events_etcd: tuple[GroupResource, ...] = Field(default=(), alias="resourcesToStoreInETCDEvents")
    runtime_config: dict[Word, bool] = Field(default_factory=dict)
    service_account_config: ServiceAccountConfig = Field(default_factory=ServiceAccountConfig)
    sni: Sni | None = None
    structured_authentication: StructuredAuthentication | None = None
    structured_authorization: Ignored = None
    tls_min_version: Literal["VersionTLS12", "VersionTLS13"] | None = None


class KubeControllerManager(Model):
    certificate_signing_duration: Duration = "48h"
    feature_gates: dict[Word, bool] = Field(default_factory=dict)
    horizontal_pod_autoscaler: Ignored = None
    node_cidr_mask_size: Ignored = Field(default=None, alias="nodeCIDRMaskSize")
    node_cidr_mask_size_ipv6: Ignored = Field(default=None, alias="nodeCIDRMaskSizeIPv6")
    node_monitor_grace_period: Ignored = None
    pod_eviction_timeout: Ignored = None


class GardenerApiServer(ApiServer):
    go_away_chance: float | None = Field(default=None, ge=0, le=0.02)
    shoot_admin_kubeconfig_max_expiration: Duration | None = None


class ResourceLimit(Model):
    api_groups: tuple[str, ...] = Field(min_length=1)
    api_versions: tuple[str, ...] = Field(min_length=1)
    resources: tuple[str, ...] = Field(min_length=1)
    size: Quantity | None = None
    count: Ignored = None


class Subject(Model):
    kind: str
    name: str
    api_group: str | None = None
    namespace: str | None = None


class ResourceAdmission(Model):
    limits: tuple[ResourceLimit, ...] = ()
    operation_mode: Literal["block", "log"] | None = None
    unrestricted_subjects: tuple[Subject, ...] = ()


class AdmissionController(Model):
    log_level: LogLevel = "info"
    resource_admission_configuration: ResourceAdmission | None = None


class ProjectQuota(Model):
    config: dict[str, Any]
    project_selector: dict[str, Any] | None = None


class Controller(Model):
    feature_gates: dict[Word, bool] = Field(default_factory=dict)
    log_level: LogLevel = "info"


class ControllerManager(Controller):
    default_project_quotas: tuple[ProjectQuota, ...] = ()


class Scheduler(Controller):
    strategy: Literal["SameRegion", "MinimalDistance"] | None = None
