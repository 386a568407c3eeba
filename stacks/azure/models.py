"""The parts of a spec that are the same for every kind. The SDK's types judge the rest."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, Field, model_validator

from stacks.azure import ids
from stacks.manifests.document import Kind
from stacks.manifests.models import Model, OpenModel

ARM_RESOURCE = Kind(group="azure.stackwright.dev", kind="ArmResource", versions=("v1alpha1",))


def _arm_id(text: str) -> str:
    if not ids.is_id(text):
        raise ValueError("must be an ARM id, such as /subscriptions/<id>/resourceGroups/<name>")
    return text


ObjectName = Annotated[str, Field(pattern=r"^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$")]
DataKey = Annotated[str, Field(pattern=r"^[-._a-zA-Z0-9]{1,253}$")]


class Owner(Model):
    name: ObjectName | None = None
    group: str | None = None
    kind: str | None = None
    arm_id: Annotated[str, AfterValidator(_arm_id)] | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.name is None) == (self.arm_id is None):
            raise ValueError("must have either name or armId")
        if (self.group is None) != (self.kind is None):
            raise ValueError("must have both group and kind, or neither")
        return self


class Reference(Model):
    group: str | None = None
    kind: str | None = None
    name: ObjectName | None = None
    arm_id: str | None = Field(default=None, validation_alias=AliasChoices("armId", "ARMID"))
    well_known_name: str | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        in_cluster = (self.group, self.kind, self.name)
        forms = [any(in_cluster), bool(self.arm_id), bool(self.well_known_name)]
        if sum(forms) != 1 or any(in_cluster) != all(in_cluster):
            raise ValueError("must have either group, kind and name, or armId, or wellKnownName")
        return self


class WholeObject(Model):
    name: ObjectName


class KeySelector(WholeObject):
    key: DataKey


class Destination(WholeObject):
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}


class ValueDestination(Destination):
    key: DataKey


class ExpressionDestination(Destination):
    key: DataKey | None = None
    value: str


class OperatorSpec(Model):
    secrets: Mapping[str, ValueDestination] = {}
    config_maps: Mapping[str, ValueDestination] = {}
    secret_expressions: tuple[ExpressionDestination, ...] = ()
    config_map_expressions: tuple[ExpressionDestination, ...] = ()
    naming_convention: Literal["stable", "random"] | None = None


class Naming(OpenModel):
    azure_name: str | None = None
    azure_name_from_config: KeySelector | None = None
    owner: Owner | None = None


class ArmResourceSpec(Model):
    """Any ARM type that lives in a resource group."""

    type: str = Field(pattern=r"^\w+(\.\w+)+(/\w+)+$", description="Such as Microsoft.Network/ipGroups.")
    api_version: str = Field(pattern=r"^\d{4}-\d\d-\d\d(-\w+)?$", description="ARM's API version.")
    owner: Owner
    azure_name: str | None = None
    body: Mapping[str, Any] = Field(default={}, description="The body of ARM's PUT request.")
    exports: Mapping[str, str] = Field(default={}, description="The values that operatorSpec may export, by name.")
    operator_spec: OperatorSpec | None = None
