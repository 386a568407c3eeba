"""ClusterClass and Cluster in v1beta2, the form that the rest of the system reads."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from pydantic import Field

from stacks.topology.api import WorkerKind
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

DeploymentT = TypeVar("DeploymentT")
PoolT = TypeVar("PoolT")


class UnhealthyCondition(Part):
    type: Text
    status: Text
    timeout_seconds: Count


class Checks(Part):
    node_startup_timeout_seconds: Count | None = None
    unhealthy_node_conditions: tuple[UnhealthyCondition, ...] | None = None
    unhealthy_machine_conditions: tuple[UnhealthyCondition, ...] | None = None


class Trigger(Part):
    unhealthy_less_than_or_equal_to: IntOrText | None = None
    unhealthy_in_range: str | None = None


class Remediation(Part):
    max_in_flight: IntOrText | None = None
    trigger_if: Trigger = Field(default_factory=Trigger)
    template_ref: TemplateRef | None = None


class HealthCheck(Part):
    enabled: bool | None = None
    checks: Checks = Field(default_factory=Checks)
    remediation: Remediation = Field(default_factory=Remediation)


class Timeouts(Part):
    node_drain_timeout_seconds: Count | None = None
    node_volume_detach_timeout_seconds: Count | None = None
    node_deletion_timeout_seconds: Count | None = None


class Deletion(Timeouts):
    order: DeletionOrder | None = None


class RollingUpdate(Part):
    max_surge: IntOrText | None = None
    max_unavailable: IntOrText | None = None


class Strategy(Part):
    type: StrategyType | None = None
    rolling_update: RollingUpdate | None = None


class Rollout(RolloutTime):
    strategy: Strategy | None = None


class MachineSettings(Part):
    """What a class sets for a group of machines, and a topology may override."""

    metadata: Metadata = Field(default_factory=Metadata)
    deletion: Timeouts = Field(default_factory=Timeouts)
    taints: tuple[Taint, ...] | None = None


class ControlPlaneSettings(MachineSettings):
    health_check: HealthCheck = Field(default_factory=HealthCheck)
    readiness_gates: tuple[Gate, ...] | None = None


class DeploymentSettings(ControlPlaneSettings):
    deletion: Deletion = Field(default_factory=Deletion)
    failure_domain: str | None = None
    min_ready_seconds: Count | None = None
    rollout: Rollout = Field(default_factory=Rollout)


class PoolSettings(MachineSettings):
    failure_domains: tuple[str, ...] | None = None
    min_ready_seconds: Count | None = None


class Workers(Part, Generic[DeploymentT, PoolT]):
    machine_deployments: tuple[DeploymentT, ...] = ()
    machine_pools: tuple[PoolT, ...] = ()

    def each(self) -> Iterator[tuple[WorkerKind, int, DeploymentT | PoolT]]:
        """Every worker, with its place in its own list."""
        for index, deployment in enumerate(self.machine_deployments):
            yield WorkerKind.DEPLOYMENT, index, deployment
        for index, pool in enumerate(self.machine_pools):
            yield WorkerKind.POOL, index, pool


class TemplateHolder(Part):
    template_ref: TemplateRef


class InfrastructureClass(TemplateHolder):
    naming: Naming = Field(default_factory=Naming)


class ControlPlaneClass(ControlPlaneSettings, InfrastructureClass):
    machine_infrastructure: TemplateHolder | None = None


class WorkerClass(Part):
    class_name: Text = Field(alias="class")
    bootstrap: TemplateHolder
    infrastructure: TemplateHolder
    naming: Naming = Field(default_factory=Naming)


class DeploymentClass(DeploymentSettings, WorkerClass):
    pass


class PoolClass(PoolSettings, WorkerClass):
    pass


class ClassSpec(ClassBase):
    infrastructure: InfrastructureClass
    control_plane: ControlPlaneClass
    workers: Workers[DeploymentClass, PoolClass] = Field(default_factory=Workers[DeploymentClass, PoolClass])


class GroupTopology(Part):
    replicas: Count | None = None
    variables: Overrides = Field(default_factory=Overrides)


class ControlPlaneTopology(ControlPlaneSettings, GroupTopology):
    rollout: RolloutTime = Field(default_factory=RolloutTime)


class WorkerTopology(GroupTopology):
    class_name: Text = Field(alias="class")
    name: Text


class DeploymentTopology(DeploymentSettings, WorkerTopology):
    pass


class PoolTopology(PoolSettings, WorkerTopology):
    pass


class ClassRef(Part):
    name: Text
    namespace: str = ""


class Topology(Part):
    class_ref: ClassRef
    version: KubernetesVersion
    control_plane: ControlPlaneTopology = Field(default_factory=ControlPlaneTopology)
    workers: Workers[DeploymentTopology, PoolTopology] = Field(
        default_factory=Workers[DeploymentTopology, PoolTopology]
    )
    variables: tuple[VariableValue, ...] = ()


class ClusterSpec(ClusterBase):
    topology: Topology
