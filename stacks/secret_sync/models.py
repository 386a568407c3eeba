"""The manifests, field for field.

Infisical's operator writes objects back with an empty string in every field that is unset, so these models check
only names and types. The loaders check the values of the parts that are in use.
"""

from typing import Any, Literal

from pydantic import Field

from stacks.manifests.models import Model

CreationPolicy = Literal["Owner", "Orphan"]


class SecretRef(Model):
    secret_name: str
    secret_namespace: str


class CaRef(SecretRef):
    key: str


class Tls(Model):
    ca_ref: CaRef | None = None


class NamespacedName(Model):
    name: str
    namespace: str


class KeyRef(NamespacedName):
    key: str


class SecretsScope(Model):
    env_slug: str
    secrets_path: str
    project_id: str = ""
    project_slug: str = ""
    recursive: bool = False
    secret_name: str = ""


class ScopedAuth(Model):
    secrets_scope: SecretsScope | None = None


class UniversalAuth(ScopedAuth):
    credentials_ref: SecretRef


class IdentityAuth(ScopedAuth):
    identity_id: str


class KubernetesAuth(IdentityAuth):
    service_account_ref: NamespacedName
    auto_create_service_account_token: bool = False
    service_account_token_audiences: tuple[str, ...] = ()
    # Infisical's samples set this, though its CRD has no such field and nothing reads it.
    service_account_token_path: str = ""


class LdapAuth(IdentityAuth):
    credentials_ref: SecretRef


class AzureAuth(IdentityAuth):
    resource: str = ""
    azure_managed_identity_client_id: str = ""


class GcpIamAuth(IdentityAuth):
    service_account_key_file_path: str


class Authentication(Model):
    universal_auth: UniversalAuth | None = None
    kubernetes_auth: KubernetesAuth | None = None
    ldap_auth: LdapAuth | None = None
    aws_iam_auth: IdentityAuth | None = None
    azure_auth: AzureAuth | None = None
    gcp_id_token_auth: IdentityAuth | None = None
    gcp_iam_auth: GcpIamAuth | None = None
    service_token: dict[str, Any] | None = None
    service_account: dict[str, Any] | None = None


class Metadata(Model):
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class Template(Model):
    include_all_secrets: bool = False
    data: dict[str, str] = Field(default_factory=dict)
    metadata: Metadata | None = None


class ManagedSecret(SecretRef):
    secret_type: str = "Opaque"
    creation_policy: Literal[CreationPolicy, ""] = "Orphan"
    template: Template | None = None


class ManagedConfigMap(Model):
    config_map_name: str
    config_map_namespace: str
    creation_policy: Literal[CreationPolicy, ""] = "Orphan"
    template: Template | None = None


class AlphaSpec(Model):
    host_api: str = Field(default="", alias="hostAPI")
    tls: Tls = Field(default_factory=Tls)
    authentication: Authentication


class DynamicSecretRef(Model):
    secret_name: str
    secrets_path: str
    environment_slug: str
    project_id: str = ""
    project_slug: str = ""


class DynamicSecretSpec(AlphaSpec):
    dynamic_secret: DynamicSecretRef
    lease_ttl: str = Field(alias="leaseTTL")
    lease_revocation_policy: Literal["Revoke", "None", ""]
    managed_secret_reference: ManagedSecret


class SyncConfig(Model):
    resync_interval: str = ""
    instant_updates: bool = False


class InfisicalSecretSpec(AlphaSpec):
    token_secret_reference: SecretRef | None = None
    managed_secret_reference: ManagedSecret | None = None
    managed_kube_secret_references: tuple[ManagedSecret, ...] = ()
    managed_kube_config_map_references: tuple[ManagedConfigMap, ...] = ()
    sync_config: SyncConfig | None = None
    resync_interval: int = 0
    instant_updates: bool = False


class ConnectionTls(Model):
    ca_certificate: KeyRef | None = None


class ConnectionSpec(Model):
    address: str = ""
    tls: ConnectionTls = Field(default_factory=ConnectionTls)


class UniversalMethod(Model):
    client_id_ref: KeyRef
    client_secret_ref: KeyRef


class IdentityMethod(Model):
    identity_id_ref: KeyRef


class KubernetesMethod(IdentityMethod):
    service_account_ref: NamespacedName
    service_account_token_audiences: tuple[str, ...] = ()


class LdapMethod(IdentityMethod):
    username_ref: KeyRef
    password_ref: KeyRef


class AzureMethod(IdentityMethod):
    resource: str = ""


class GcpIamMethod(IdentityMethod):
    service_account_key_file_path: str


class AuthSpec(Model):
    infisical_connection_ref: NamespacedName
    method: Literal["universal", "kubernetes", "ldap", "aws-iam", "azure", "gcp-id-token", "gcp-iam"]
    universal: UniversalMethod | None = None
    kubernetes: KubernetesMethod | None = None
    ldap: LdapMethod | None = None
    aws_iam: IdentityMethod | None = None
    azure: AzureMethod | None = None
    gcp_id_token: IdentityMethod | None = None
    gcp_iam: GcpIamMethod | None = None


class Source(Model):
    environment_slug: str
    secret_path: str
    project_id: str = ""
    project_slug: str = ""
    recursive: bool = False
    tag_slugs: tuple[str, ...] = ()


class SyncOptions(Model):
    refresh_interval: str
    instant_updates: bool = False


class TargetTemplate(Model):
    engine_version: Literal["v1"]
    data: dict[str, str] | str


class StaticTarget(NamespacedName):
    kind: Literal["Secret", "ConfigMap"]
    creation_policy: CreationPolicy
    secret_type: str = ""
    metadata: Metadata | None = None
    template: TargetTemplate | None = None


class StaticSecretSpec(Model):
    infisical_auth_ref: NamespacedName
    sync_options: SyncOptions
    sources: tuple[Source, ...] = Field(min_length=1)
    targets: tuple[StaticTarget, ...] = Field(min_length=1)
