"""The hooks of Cluster API's Runtime SDK."""

import enum

HOOKS_API_VERSION = "hooks.runtime.cluster.x-k8s.io/v1alpha1"


class Hook(enum.StrEnum):
    DISCOVERY = "Discovery"
    DISCOVER_VARIABLES = "DiscoverVariables"
    GENERATE_PATCHES = "GeneratePatches"
    VALIDATE_TOPOLOGY = "ValidateTopology"
    GENERATE_UPGRADE_PLAN = "GenerateUpgradePlan"

    BEFORE_CLUSTER_CREATE = "BeforeClusterCreate"
    AFTER_CONTROL_PLANE_INITIALIZED = "AfterControlPlaneInitialized"
    BEFORE_CLUSTER_UPGRADE = "BeforeClusterUpgrade"
    BEFORE_CONTROL_PLANE_UPGRADE = "BeforeControlPlaneUpgrade"
    AFTER_CONTROL_PLANE_UPGRADE = "AfterControlPlaneUpgrade"
    BEFORE_WORKERS_UPGRADE = "BeforeWorkersUpgrade"
    AFTER_WORKERS_UPGRADE = "AfterWorkersUpgrade"
    AFTER_CLUSTER_UPGRADE = "AfterClusterUpgrade"
    BEFORE_CLUSTER_DELETE = "BeforeClusterDelete"
