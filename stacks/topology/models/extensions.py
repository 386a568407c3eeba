"""ExtensionConfig, and the replies of Runtime SDK extensions."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from stacks.manifests.models import Model, OpenModel
from stacks.topology.models.common import Count, KubernetesVersion, Text


class Service(Model):
    name: Text
    namespace: Text
    path: str = ""
    port: Count = 443


class ClientConfig(Model):
    url: Annotated[str, Field(pattern=r"^https://")] | None = None
    service: Service | None = None
    ca_bundle: str | None = None

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.url is None) == (self.service is None):
            raise ValueError("must have either url or service")
        return self

    @property
    def base_url(self) -> str:
        if service := self.service:
            return f"https://{service.name}.{service.namespace}.svc:{service.port}/{service.path.lstrip('/')}"
        return self.url or ""


class Requirement(Model):
    key: Text
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def is_met(self, labels: Mapping[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        return (self.key in labels) == (self.operator == "Exists")


class LabelSelector(Model):
    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: tuple[Requirement, ...] = ()

    def selects(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(r.is_met(labels) for r in self.match_expressions)


class ExtensionConfigSpec(Model):
    client_config: ClientConfig
    namespace_selector: LabelSelector = Field(default_factory=LabelSelector)
    settings: dict[str, str] = Field(default_factory=dict)


class RequestHook(OpenModel):
    hook: str


class DeclaredHandler(OpenModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][-A-Za-z0-9.]*$")]
    request_hook: RequestHook
    timeout_seconds: Annotated[int, Field(ge=0, le=30)] = 0
    failure_policy: Literal["Fail", "Ignore"] = "Fail"


class Handlers(OpenModel):
    """A discovery reply, or an ExtensionConfig's status."""

    handlers: tuple[DeclaredHandler, ...] = ()


class CommonReply(OpenModel):
    status: Literal["Success", "Failure"]
    message: str = ""
    retry_after_seconds: Count = 0


class DiscoveredSchema(OpenModel):
    open_api: dict[str, Any] = Field(alias="openAPIV3Schema")


class DiscoveredVariable(OpenModel):
    name: Text
    required: bool = False
    value_schema: DiscoveredSchema = Field(alias="schema")


class VariablesReply(OpenModel):
    variables: tuple[DiscoveredVariable, ...] = ()


class UpgradeStep(OpenModel):
    version: KubernetesVersion


class UpgradePlanReply(OpenModel):
    control_plane_upgrades: tuple[UpgradeStep, ...] = ()
    workers_upgrades: tuple[UpgradeStep, ...] = ()
