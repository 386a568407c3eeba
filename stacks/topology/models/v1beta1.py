"""ClusterClass and Cluster in v1beta1. `upgraded` gives each part as v1beta2 data."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from stacks.topology.durations import duration_seconds
from stacks.topology.models.common import (
    ClassBase,
    ClusterBase,
    Count,
    DeletionOrder,
    Gate,
    IntOrText,
    KubernetesVersion,
    Metadata,
    Naming,
    Overrides,
    Part,
    RolloutTime,
    StrategyType,
    Taint,
    TemplateRef,
    Text,
    VariableValue,
)
from stacks.topology.models.v1beta2 import Workers
from stacks.topology.trees import Manifest

Seconds = Annotated[Count, BeforeValidator(duration_seconds)]


class Convertible(Part):
    def upgraded(self) -> Manifest:
        return self.wire()


class ObjectReference(TemplateRef):
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | None = None
    field_path: str | None = None

    def upgraded(self) -> Manifest:
        return {"apiVersion": self.api_version, "kind": self.kind, "name": self.name}


class TemplateHolder(Convertible):
    ref: ObjectReference

    def upgraded(self) -> Manifest:
        return _moved(super().upgraded(), "ref", templateRef=self.ref.upgraded())


class UnhealthyCondition(Convertible):
    type: Text
    status: Text
    timeout: Seconds

    def upgraded(self) -> Manifest:
        return {"type": self.type, "status": self.status, "timeoutSeconds": self.timeout}


class HealthCheck(Convertible):
    enable: bool | None = None
    max_unhealthy: IntOrText | None = None
    unhealthy_range: str | None = None
    node_startup_timeout: Seconds | None = None
    remediation_template: ObjectReference | None = None
    unhealthy_conditions: tuple[UnhealthyCondition, ...] = ()
    unhealthy_machine_conditions: tuple[UnhealthyCondition, ...] = ()

    def upgraded(self) -> Manifest:
        trigger = {"unhealthyLessThanOrEqualTo": self.max_unhealthy, "unhealthyInRange": self.unhealthy_range}
        return {
            "enabled": self.enable,
            "checks": {
                "nodeStartupTimeoutSeconds": self.node_startup_timeout,
                "unhealthyNodeConditions": _each(self.unhealthy_conditions) or None,
                "unhealthyMachineConditions": _each(self.unhealthy_machine_conditions) or None,
            },
            "remediation": {
                "triggerIf": trigger,
                "templateRef": self.remediation_template.upgraded() if self.remediation_template else None,
            },
        }


class RollingUpdate(Part):
    max_surge: IntOrText | None = None
    max_unavailable: IntOrText | None = None
    delete_policy: DeletionOrder | None = None


class StrategyRemediation(Part):
    max_in_flight: IntOrText | None = None


class Strategy(Part):
    type: StrategyType | None = None
    rolling_update: RollingUpdate = Field(default_factory=RollingUpdate)
    remediation: StrategyRemediation = Field(default_factory=StrategyRemediation)


class MachineSettings(Convertible):
    node_drain_timeout: Seconds | None = None
    node_volume_detach_timeout: Seconds | None = None
    node_deletion_timeout: Seconds | None = None
    taints: tuple[Taint, ...] | None = None

    def upgraded(self) -> Manifest:
        data = super().upgraded()
        timeouts = ("nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout")
        return _moved(data, *timeouts, deletion={f"{name}Seconds": data.get(name) for name in timeouts})


class ControlPlaneSettings(MachineSettings):
    machine_health_check: HealthCheck = Field(default_factory=HealthCheck)
    readiness_gates: tuple[Gate, ...] | None = None

    def upgraded(self) -> Manifest:
        return _moved(super().upgraded(), "machineHealthCheck", healthCheck=self.machine_health_check.upgraded())


class DeploymentSettings(ControlPlaneSettings):
    failure_domain: str | None = None
    min_ready_seconds: Count | None = None
    strategy: Strategy = Field(default_factory=Strategy)

    def upgraded(self) -> Manifest:
        data = super().upgraded()
        strategy = data.pop("strategy")
        data["deletion"]["order"] = strategy["rollingUpdate"].pop("deletePolicy", None)
        data["healthCheck"]["remediation"].update(strategy.pop("remediation"))
        return data | {"rollout": {**data.get("rollout", {}), "strategy": strategy}}


class PoolSettings(MachineSettings):
    failure_domains: tuple[str, ...] | None = None
    min_ready_seconds: Count | None = None


class Named(Convertible):
    naming_strategy: Naming = Field(default_factory=Naming)

    def upgraded(self) -> Manifest:
        return _moved(super().upgraded(), "namingStrategy", naming=self.naming_strategy.wire())


class ControlPlaneClass(ControlPlaneSettings, Named, TemplateHolder):
    metadata: Metadata = Field(default_factory=Metadata)
    machine_infrastructure: TemplateHolder | None = None

    def upgraded(self) -> Manifest:
        machines = self.machine_infrastructure
        return super().upgraded() | {"machineInfrastructure": machines.upgraded() if machines else None}


class WorkerTemplate(Part):
    metadata: Metadata = Field(default_factory=Metadata)
    bootstrap: TemplateHolder
    infrastructure: TemplateHolder


class WorkerClass(Named):
    class_name: Text = Field(alias="class")
    template: WorkerTemplate

    def upgraded(self) -> Manifest:
        return _moved(
            super().upgraded(),
            "template",
            metadata=self.template.metadata.wire(),
            bootstrap=self.template.bootstrap.upgraded(),
            infrastructure=self.template.infrastructure.upgraded(),
        )


class DeploymentClass(DeploymentSettings, WorkerClass):
    pass


class PoolClass(PoolSettings, WorkerClass):
    pass


class ClassSpec(ClassBase, Convertible):
    infrastructure: TemplateHolder
    infrastructure_naming_strategy: Naming = Field(default_factory=Naming)
    control_plane: ControlPlaneClass
    workers: Workers[DeploymentClass, PoolClass] = Field(default_factory=Workers[DeploymentClass, PoolClass])

    def upgraded(self) -> Manifest:
        return _moved(
            self.wire(),
            "infrastructureNamingStrategy",
            infrastructure=self.infrastructure.upgraded() | {"naming": self.infrastructure_naming_strategy.wire()},
            controlPlane=self.control_plane.upgraded(),
            workers=_workers(self.workers),
            patches=self.patches,
            variables=self.variables,
        )


class GroupTopology(Convertible):
    metadata: Metadata = Field(default_factory=Metadata)
    replicas: Count | None = None
    variables: Overrides = Field(default_factory=Overrides)

    def upgraded(self) -> Manifest:
        return super().upgraded() | {"variables": self.variables}


class ControlPlaneTopology(ControlPlaneSettings, GroupTopology):
    rollout: RolloutTime | None = None


class WorkerTopology(GroupTopology):
    class_name: Text = Field(alias="class")
    name: Text


class DeploymentTopology(DeploymentSettings, WorkerTopology):
    rollout: RolloutTime | None = None


class PoolTopology(PoolSettings, WorkerTopology):
    pass


class Topology(Convertible):
    class_name: Text = Field(alias="class")
    class_namespace: str = ""
    version: KubernetesVersion
    rollout_after: str | None = None  # deprecated, and without effect upstream too
    control_plane: ControlPlaneTopology = Field(default_factory=ControlPlaneTopology)
    workers: Workers[DeploymentTopology, PoolTopology] = Field(
        default_factory=Workers[DeploymentTopology, PoolTopology]
    )
    variables: tuple[VariableValue, ...] = ()

    def upgraded(self) -> Manifest:
        return {
            "classRef": {"name": self.class_name, "namespace": self.class_namespace},
            "version": self.version,
            "controlPlane": self.control_plane.upgraded(),
            "workers": _workers(self.workers),
            "variables": self.variables,
        }


class ClusterSpec(ClusterBase, Convertible):
    topology: Topology

    def upgraded(self) -> Manifest:
        return self.wire() | {"topology": self.topology.upgraded()}


def _each(parts: Iterable[Convertible]) -> list[Manifest]:
    return [part.upgraded() for part in parts]


def _workers(workers: Workers[Any, Any]) -> Manifest:
    return {"machineDeployments": _each(workers.machine_deployments), "machinePools": _each(workers.machine_pools)}


def _moved(data: Manifest, *old_names: str, **new_fields: Any) -> Manifest:
    return {key: value for key, value in data.items() if key not in old_names} | new_fields
