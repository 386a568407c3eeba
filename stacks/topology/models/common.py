"""The parts that v1beta1 and v1beta2 write alike."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, Field, StrictInt, StrictStr

from stacks.manifests.models import Model
from stacks.topology.api import WorkerKind
from stacks.topology.trees import Manifest
from stacks.topology.versions import normalized

Count = Annotated[StrictInt, Field(ge=0, lt=2**31)]
Text = Annotated[str, Field(min_length=1)]
IntOrText = StrictInt | StrictStr
KubernetesVersion = Annotated[str, AfterValidator(normalized)]
DeletionOrder = Literal["Random", "Newest", "Oldest"]
StrategyType = Literal["RollingUpdate", "OnDelete"]


class Part(Model):
    def wire(self) -> Manifest:
        """The fields that are set, under their names in manifests."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Metadata(Part):
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class TemplateRef(Part):
    api_version: Text
    kind: Text
    name: Text


class Naming(Part):
    template: str | None = None


class Gate(Part):
    condition_type: Text
    polarity: Literal["Positive", "Negative"] | None = None


class Taint(Part):
    key: Text
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    propagation: Literal["Always", "OnInitialization"]


class RolloutTime(Part):
    after: str | None = None


class CidrBlocks(Part):
    cidr_blocks: tuple[str, ...] = ()


class ClusterNetwork(Part):
    api_server_port: Count | None = None
    pods: CidrBlocks = Field(default_factory=CidrBlocks)
    services: CidrBlocks = Field(default_factory=CidrBlocks)
    service_domain: str | None = None


class Endpoint(Part):
    host: str = ""
    port: Count = 0


class VariableValue(Part):
    name: Text
    value: Any
    definition_from: str = ""


class Overrides(Part):
    overrides: tuple[VariableValue, ...] = ()


class VariableSchema(Part):
    open_api: dict[str, Any] = Field(alias="openAPIV3Schema")


class VariableDefinition(Part):
    name: Text
    required: bool = False
    value_schema: VariableSchema = Field(alias="schema")
    metadata: Metadata | None = None
    deprecated_metadata: Metadata | None = Field(default=None, alias="deprecatedV1Beta1Metadata")


class ClassNames(Part):
    names: tuple[str, ...] = ()


class MatchResources(Part):
    control_plane: bool = False
    infrastructure_cluster: bool = False
    machine_deployment_class: ClassNames = Field(default_factory=ClassNames)
    machine_pool_class: ClassNames = Field(default_factory=ClassNames)

    def class_names(self, kind: WorkerKind) -> tuple[str, ...]:
        return (self.machine_deployment_class if kind is WorkerKind.DEPLOYMENT else self.machine_pool_class).names


class Selector(Part):
    api_version: Text
    kind: Text
    match_resources: MatchResources


class ValueFrom(Part):
    variable: str | None = None
    template: str | None = None


class JsonPatch(Part):
    op: Literal["add", "replace", "remove"]
    path: str
    value: Any = None
    value_from: ValueFrom | None = None


class PatchDefinition(Part):
    selector: Selector
    json_patches: tuple[JsonPatch, ...]


class ExternalPatch(Part):
    discover_variables_extension: str | None = None
    generate_patches_extension: str | None = Field(
        default=None, validation_alias=AliasChoices("generatePatchesExtension", "generateExtension")
    )
    validate_topology_extension: str | None = Field(
        default=None, validation_alias=AliasChoices("validateTopologyExtension", "validateExtension")
    )
    settings: dict[str, str] = Field(default_factory=dict)


class Patch(Part):
    name: Text
    description: str = ""
    enabled_if: str | None = None
    definitions: tuple[PatchDefinition, ...] = ()
    external: ExternalPatch | None = None

    def expressions(self) -> Iterator[str]:
        """Every template, and every variable path in the form that a template would give it."""
        yield self.enabled_if or ""
        for definition in self.definitions:
            for operation in definition.json_patches:
                if source := operation.value_from:
                    yield source.template or f".{source.variable}"

    def reads(self, variable: str) -> bool:
        return any(re.search(rf"(?<!\w)\.{re.escape(variable)}\b", text) for text in self.expressions())


class ExternalUpgrade(Part):
    generate_upgrade_plan_extension: str | None = None


class Upgrade(Part):
    external: ExternalUpgrade = Field(default_factory=ExternalUpgrade)


class ClassBase(Part):
    availability_gates: tuple[Gate, ...] | None = None
    variables: tuple[VariableDefinition, ...] = ()
    patches: tuple[Patch, ...] = ()
    kubernetes_versions: tuple[KubernetesVersion, ...] = ()
    upgrade: Upgrade = Field(default_factory=Upgrade)


class ClusterBase(Part):
    availability_gates: tuple[Gate, ...] | None = None
    cluster_network: ClusterNetwork | None = None
    control_plane_endpoint: Endpoint = Field(default_factory=Endpoint)
    control_plane_ref: dict[str, str] | None = None
    infrastructure_ref: dict[str, str] | None = None
    paused: bool | None = None
