"""Everything that a pass reads, in both clusters."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import SecretStr, ValidationError

from components.garden import names
from components.garden.crd_catalog import CUSTOM_KINDS
from components.values import UNKNOWN, Unknown
from stacks.errors import Remedy, StackwrightError
from stacks.garden import access, health
from stacks.garden.models import GARDEN
from stacks.garden.record import Credential, GardenRecord, Phase, record_store
from stacks.garden.secrets.inventory import Inventory
from stacks.garden.settings import GardenSettings
from stacks.garden.spec import GardenSpec
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.kubernetes.record import Record
from stacks.manifests.document import Document
from stacks.system import Context, Mode

SEED_API_VERSION = "core.gardener.cloud/v1beta1"
SEEDS_PATH = f"/apis/{SEED_API_VERSION}/seeds"

_WILDCARD_LABEL = ("gardener.cloud/role", "controlplane-cert")
_PROBE_SECONDS = 15


@dataclass(frozen=True, kw_only=True)
class VirtualState:
    unreachable: str | None = "it has not been started"
    seed_operations: Mapping[str, str | None] | None = None
    """The operation annotation of each Seed. Read only in a rotation, and None if that failed."""


@dataclass(frozen=True, kw_only=True)
class Observed:
    stack: str
    offline: bool = False
    deleting: bool = False
    cluster: str | Unknown = UNKNOWN
    live: Document | None = None
    """The Garden in the cluster, which a Garden from a file may lack."""
    namespace_exists: bool = False
    stored: Record = field(default_factory=lambda: Record(1, {}))
    record: GardenRecord | None = None
    secrets: Mapping[str, Document] = field(default_factory=dict, repr=False)
    inventory: Inventory = field(default_factory=Inventory, repr=False)
    workloads: health.Workloads = field(default_factory=dict, repr=False)
    stopping_servers: Sequence[str] = ()
    """API server pods that were replaced and may still be writing."""
    applied_revision: str | None = None
    own_crds: frozenset[str] = frozenset()
    foreign_crds: frozenset[str] = frozenset()
    operators: Sequence[Document] = ()
    managed_resources: Sequence[str] = ()
    kubeconfig: SecretStr | None = None
    virtual: VirtualState = field(default_factory=VirtualState)

    @property
    def wildcard_certificates(self) -> list[str]:
        return [name for name, secret in self.secrets.items() if _WILDCARD_LABEL in secret.labels.items()]

    def secret_data(self, name: str, key: str) -> bytes | None:
        value = self.secrets[name].get("data", key) if name in self.secrets else None
        return None if value is None else base64.b64decode(value)


def read_record(cluster: Cluster) -> tuple[Record, GardenRecord | None]:
    store = record_store(cluster)
    stored = store.read()
    try:
        return stored, GardenRecord.model_validate(stored.data) if stored.secret else None
    except ValidationError:
        message = f"The Garden's record, Secret {store.namespace}/{store.name}, is damaged. Restore it from a backup."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="RecordUnreadable") from None


def observe(context: Context, spec: GardenSpec, settings: GardenSettings) -> Observed:
    if context.mode is Mode.OFFLINE:
        return Observed(stack=context.stack, offline=True)
    cluster = context.require_cluster()
    # The record comes first: keys are made after it is written, so it can never name a key that the listing lacks.
    stored, record = read_record(cluster)
    secrets = cluster.list("v1", "Secret", names.NAMESPACE)
    inventory = Inventory.of(secrets)
    # So does the revision, which then cannot be newer than the workloads.
    revision = cluster.get("v1", "ConfigMap", names.REVISION_CONFIG_MAP, names.NAMESPACE)
    own_crds, foreign_crds = _crds(cluster)
    servers = cluster.list("v1", "Pod", names.NAMESPACE, {"role": "apiserver"})
    observed = Observed(
        stack=context.stack,
        deleting=context.deleting,
        cluster=cluster.identifier(),
        live=cluster.get(GARDEN.api_version, GARDEN.kind, spec.document.name),
        namespace_exists=cluster.get("v1", "Namespace", names.NAMESPACE) is not None,
        stored=stored,
        record=record,
        secrets={secret.name: secret for secret in secrets},
        inventory=inventory,
        workloads=health.read_workloads(cluster),
        stopping_servers=[pod.name for pod in servers if pod.get("metadata", "deletionTimestamp")],
        applied_revision=revision.get("data", "revision") if revision else None,
        own_crds=own_crds,
        foreign_crds=foreign_crds,
        operators=cluster.list("apps/v1", "Deployment", "", {"app": "gardener", "role": "operator"}),
        managed_resources=[
            each.name for each in cluster.list("resources.gardener.cloud/v1alpha1", "ManagedResource", names.NAMESPACE)
        ],
        kubeconfig=access.admin_kubeconfig(inventory, settings, spec.garden.virtual_cluster.domains[0]),
    )
    return replace(observed, virtual=_observe_virtual(observed))


def _crds(cluster: Cluster) -> tuple[frozenset[str], frozenset[str]]:
    own: set[str] = set()
    foreign: set[str] = set()
    for kinds in CUSTOM_KINDS.values():
        for kind in kinds:
            if crd := cluster.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", kind.name):
                (own if names.COMPONENT_LABEL in crd.labels else foreign).add(kind.name)
    return frozenset(own), frozenset(foreign)


def _observe_virtual(observed: Observed) -> VirtualState:
    if observed.kubeconfig is None or health.deployment(names.KUBE_APISERVER) not in observed.workloads:
        return VirtualState()
    with access.connect(observed.kubeconfig, timeout_seconds=_PROBE_SECONDS) as virtual:
        try:
            # Unlike /version, this needs etcd and our credentials to work.
            virtual.identifier()
        except ClusterError as error:
            return VirtualState(unreachable=error.message.rstrip("."))
        record = observed.record
        if record is None or Phase.PREPARING not in map(record.phase, (Credential.CA, Credential.SERVICE_ACCOUNT_KEY)):
            return VirtualState(unreachable=None)
        try:
            seeds = list_seeds(virtual)
        except ClusterError:
            return VirtualState(unreachable=None)
    operations = {seed.name: seed.annotations.get(names.OPERATION_ANNOTATION) for seed in seeds}
    return VirtualState(unreachable=None, seed_operations=operations)


def list_seeds(virtual: Cluster) -> list[Document]:
    """By path, since a listing by kind would take an API that is not served for one without Seeds."""
    return [Document(item) for item in virtual.request("GET", SEEDS_PATH).get("items") or ()]
