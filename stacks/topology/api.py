"""Cluster API's kinds, labels and annotations, and our own kind."""

import enum

from components.topology.args import Role
from stacks.manifests.document import Kind

GROUP = "cluster.x-k8s.io"
_VERSIONS = ("v1beta2", "v1beta1")

CLUSTER = Kind(group=GROUP, kind="Cluster", versions=_VERSIONS)
CLUSTER_CLASS = Kind(group=GROUP, kind="ClusterClass", versions=_VERSIONS)
EXTENSION_CONFIG = Kind(
    group=f"runtime.{GROUP}", kind="ExtensionConfig", versions=("v1beta2", "v1alpha1"), namespaced=False
)
CLUSTER_TOPOLOGY = Kind(group="stackwright.dev", kind="ClusterTopology", versions=("v1alpha1",))
CONFIG_MAP = Kind(group="", kind="ConfigMap", versions=("v1",))
HEALTH_CHECK = "MachineHealthCheck"

CLUSTER_NAME_LABEL = f"{GROUP}/cluster-name"
CONTROL_PLANE_LABEL = f"{GROUP}/control-plane"
OWNED_LABEL = f"topology.{GROUP}/owned"

CLONED_FROM_NAME = f"{GROUP}/cloned-from-name"
CLONED_FROM_GROUP_KIND = f"{GROUP}/cloned-from-groupkind"
PAUSED = f"{GROUP}/paused"
DEFER_UPGRADE = f"topology.{GROUP}/defer-upgrade"
HOLD_UPGRADE_SEQUENCE = f"topology.{GROUP}/hold-upgrade-sequence"
UPGRADE_CONCURRENCY = f"topology.{GROUP}/upgrade-concurrency"
UPGRADE_STEP = f"topology.internal.{GROUP}/upgrade-step"
DRY_RUN = f"topology.{GROUP}/dry-run"
SKIP_VERSION_CHECK = f"unsafe.topology.{GROUP}/disable-update-version-check"
BEFORE_UPGRADE_PREFIX = f"before-upgrade.hook.cluster.{GROUP}"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
OUR_PREFIX = "stackwright.dev/"

UPSTREAM_MANAGER = "capi-topology"


class Api(enum.StrEnum):
    """A version of the core API, which is also the name of a contract that providers follow."""

    V1BETA1 = "v1beta1"
    V1BETA2 = "v1beta2"

    @property
    def api_version(self) -> str:
        return f"{GROUP}/{self}"


class WorkerKind(enum.StrEnum):
    DEPLOYMENT = "MachineDeployment"
    POOL = "MachinePool"

    @property
    def label(self) -> str:
        """Holds the worker's name in the topology."""
        return f"topology.{GROUP}/{'deployment' if self is WorkerKind.DEPLOYMENT else 'pool'}-name"

    @property
    def key(self) -> str:
        """How templates know the kind, such as `machinePool`."""
        return self[0].lower() + self[1:]

    @property
    def role(self) -> Role:
        """Its value is also the name of the list under `workers`."""
        return Role(f"{self.key}s")


WORKER_KINDS = {kind.role: kind for kind in WorkerKind}


def owned_labels(cluster_name: str) -> dict[str, str]:
    return {CLUSTER_NAME_LABEL: cluster_name, OWNED_LABEL: ""}
