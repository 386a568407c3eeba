"""gardener-operator's 49 tasks, and what performs each here. Progress is counted in them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from components.garden.graph import OBSERVABILITY, predecessors
from stacks.garden import effects, encryption
from stacks.garden.record import Checkpoint, Credential, GardenRecord, Phase
from stacks.garden.spec import GardenSpec

_Condition = Callable[[GardenSpec, GardenRecord], bool]


@dataclass(frozen=True)
class Task:
    """Performed by a component of the stack, by an effect, or as a wait for a checkpoint."""

    title: str
    component: str | None = None
    effect: type | None = None
    checkpoint: Checkpoint | None = None
    when: _Condition = lambda _spec, _record: True

    def is_due(self, spec: GardenSpec, record: GardenRecord) -> bool:
        return self.when(spec, record) and (spec.observability or self.component not in OBSERVABILITY)


def _preparing(credential: Credential) -> _Condition:
    return lambda _, record: record.phase(credential) is Phase.PREPARING


def _key_or_list(phase: Phase) -> _Condition:
    return lambda spec, record: (
        record.phase(Credential.ENCRYPTION_KEY) is phase
        or encryption.is_changing(record, encryption.wanted_resources(spec.garden))
    )


def _snapshot_is_due(spec: GardenSpec, record: GardenRecord) -> bool:
    return spec.garden.virtual_cluster.etcd.main.backup is not None and _key_or_list(Phase.PREPARING)(spec, record)


_NEW_SIGNING_KEY = _preparing(Credential.SERVICE_ACCOUNT_KEY)
_NEW_CA = _preparing(Credential.CA)

TASKS = (
    Task("generic token kubeconfig", effect=effects.CreateKey),
    Task("observability password", effect=effects.CreateKey),
    Task("etcd CRDs", "etcd-crds"),
    Task("VPA CRDs", "vpa-crds", when=lambda spec, _: spec.garden.runtime_cluster.vpa),
    Task("HVPA CRD", "hvpa-crd"),
    Task("Istio CRDs", "istio-crds"),
    Task("fluent-operator CRDs", "fluent-crds"),
    Task("prometheus-operator CRDs", "prometheus-crds"),
    Task("gardener-resource-manager", "resource-manager"),
    Task("nginx-ingress", "nginx-ingress"),
    Task("runtime system resources", "runtime-system"),
    Task("vertical pod autoscaler", "vpa"),
    Task("HVPA controller", "hvpa"),
    Task("etcd-druid", "etcd-druid"),
    Task("Istio", "istio"),
    Task("fluent-operator", "fluent-operator"),
    Task("fluent-operator resources", "fluent-resources"),
    Task("fluent-bit", "fluent-bit"),
    Task("Vali", "vali"),
    Task("prometheus-operator", "prometheus-operator"),
    Task("Alertmanager", "alertmanager"),
    Task("main and events etcd", "etcd"),
    Task("readiness of both etcds", "etcd"),
    Task("kube-apiserver's Service", "kube-apiserver-service"),
    Task("kube-apiserver's SNI routing", "kube-apiserver-sni"),
    Task("kube-apiserver", "kube-apiserver"),
    Task("rollout of kube-apiserver", "kube-apiserver"),
    Task("kube-controller-manager", "kube-controller-manager"),
    Task("virtual gardener-resource-manager", "virtual-resource-manager"),
    Task("rollout of the virtual gardener-resource-manager", "virtual-resource-manager"),
    Task("gardener-apiserver", "gardener-apiserver"),
    Task("rollout of gardener-apiserver", "gardener-apiserver"),
    Task("gardener-admission-controller", "admission-controller"),
    Task("gardener-controller-manager", "controller-manager"),
    Task("gardener-scheduler", "scheduler"),
    Task("virtual system resources", "virtual-system"),
    Task("operator access", "operator-access"),
    Task("new access tokens", None, effects.RenewTokens, Checkpoint.TOKENS_REQUESTED, _NEW_SIGNING_KEY),
    Task("connection to the virtual cluster", "virtual-cluster"),
    Task("asking Seeds for new access", None, effects.AskSeeds, Checkpoint.SEED_ACCESS_REQUESTED, _NEW_SIGNING_KEY),
    Task("Seeds' new access", None, None, Checkpoint.SEED_ACCESS_RENEWED, _NEW_SIGNING_KEY),
    Task("asking Seeds for new kubeconfigs", None, effects.AskSeeds, Checkpoint.SEED_KUBECONFIG_REQUESTED, _NEW_CA),
    Task("Seeds' new kubeconfigs", None, None, Checkpoint.SEED_KUBECONFIG_RENEWED, _NEW_CA),
    Task("rewrite of encrypted objects", None, effects.Relabel, Checkpoint.REWRITTEN, _key_or_list(Phase.PREPARING)),
    Task("etcd snapshot", None, effects.SnapshotEtcd, Checkpoint.SNAPSHOT_TAKEN, _snapshot_is_due),
    Task(
        "removal of the rewrite label", None, effects.Relabel, Checkpoint.LABELS_REMOVED, _key_or_list(Phase.COMPLETING)
    ),
    Task("kube-state-metrics", "kube-state-metrics"),
    Task("gardener-metrics-exporter", "metrics-exporter"),
    Task("Plutono", "plutono"),
)
"""In the order of gardener-operator's source."""

ALL_COMPONENTS = predecessors("revision")


def progress(spec: GardenSpec, record: GardenRecord, finished_components: Collection[str]) -> int:
    """The share of the tasks that are due and done, in percent. It stays below 100, which means settled."""
    due = [task for task in TASKS if task.is_due(spec, record)]
    done = sum(
        task.component in finished_components if task.component else task.checkpoint in (None, *record.checkpoints)
        for task in due
    )
    return min(done * 100 // len(due), 99)
