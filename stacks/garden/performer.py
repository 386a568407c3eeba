"""Carries out effects."""

import base64
from collections.abc import Mapping
from functools import singledispatchmethod
from typing import Any

from components.garden import names
from components.garden.args import GardenArgs
from components.garden.objects import manifest
from components.values import FIELD_MANAGER, UNKNOWN
from stacks.errors import Remedy, StackwrightError
from stacks.garden import access, effects, health, virtual_work
from stacks.garden.observation import Observed
from stacks.garden.record import record_store
from stacks.garden.secrets.inventory import Inventory, StoredSecret
from stacks.garden.secrets.material import build_secret
from stacks.garden.settings import GardenSettings
from stacks.garden.spec import GardenSpec
from stacks.kubernetes.client import KubernetesCluster
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document
from stacks.system import Plan


class Performer:
    def __init__(self, plan: Plan[GardenSpec, Observed, GardenArgs], settings: GardenSettings) -> None:
        self._spec = plan.spec
        self._observed = plan.observed
        self._clock = plan.context.clock
        self._cluster = plan.context.require_cluster()
        self._settings = settings

    @singledispatchmethod
    def perform(self, effect: object) -> None:
        raise TypeError(f"{effect!r} is not an effect of a Garden")

    @perform.register
    def _create_namespace(self, effect: effects.CreateNamespace) -> None:
        self._create(manifest("v1", "Namespace", names.NAMESPACE, None))

    @perform.register
    def _remember(self, effect: effects.Remember) -> None:
        record_store(self._cluster).write(self._observed.stored, effect.record.dump())

    @perform.register
    def _remove_operation(self, effect: effects.RemoveOperation) -> None:
        assert self._observed.live is not None
        path = f"/metadata/annotations/{names.OPERATION_ANNOTATION.replace('/', '~1')}"
        # The test keeps an operation that was set a moment ago from being dropped unread.
        patch = [{"op": "test", "path": path, "value": effect.operation}, {"op": "remove", "path": path}]
        try:
            self._cluster.patch(self._observed.live, patch, patch_type="json")
        except ClusterError as error:
            if error.status != 422:
                raise

    @perform.register
    def _create_key(self, effect: effects.CreateKey) -> None:
        self._create(build_secret(effect.request, self._secret_data, self._clock()))

    @perform.register
    def _delete_keys(self, effect: effects.DeleteKeys) -> None:
        # Another pass may have started a rotation since, and then these are the wrong keys to delete.
        if record_store(self._cluster).read() != self._observed.stored:
            raise StackwrightError("Another run changed the Garden's record. No key was deleted.", code="Conflict")
        for name in effect.names:
            self._cluster.delete(_secret(name))

    @perform.register
    def _delete_all_keys(self, effect: effects.DeleteAllKeys) -> None:
        for name in Inventory.read(self._cluster).secrets:
            self._cluster.delete(_secret(name))
        record_store(self._cluster).delete()

    @perform.register
    def _copy_secret(self, effect: effects.CopySecret) -> None:
        secret = self._spec.secrets[effect.name]
        data = {key: _base64(value.get_secret_value()) for key, value in secret.values.items() if value is not UNKNOWN}
        self._cluster.apply(manifest("v1", "Secret", effect.name, type=secret.type, data=data))

    @perform.register
    def _claim_fields(self, effect: effects.ClaimFields) -> None:
        """Otherwise the volumes that only the previous manager declared would stay, and outlive their Secrets."""
        entries = effect.workload.get("metadata", "managedFields", default=[])
        writers = [entry for entry in entries if "f:spec" in entry.get("fieldsV1", {}) and not entry.get("subresource")]
        if not writers or any(entry["manager"] == FIELD_MANAGER for entry in writers):
            return
        creator = max(writers, key=lambda entry: len(str(entry["fieldsV1"])))
        claimed = [{**e, "manager": FIELD_MANAGER, "operation": "Apply"} if e is creator else e for e in entries]
        self._cluster.patch(effect.workload, {"metadata": {"managedFields": claimed}})

    @perform.register
    def _annotate(self, effect: effects.Annotate) -> None:
        self._cluster.patch(effect.target, {"metadata": {"annotations": effect.annotations}})

    @perform.register
    def _write_access(self, effect: effects.WriteAccess) -> None:
        if effect.secret not in self._observed.secrets:
            return  # The engine's next run puts it back.
        content = access.kubeconfig(effect.server, effect.ca_bundle)
        # Without the annotation, the resource manager puts a new token into the kubeconfig at once.
        renewal = {"annotations": {effects.TOKEN_RENEWAL_ANNOTATION: None}}
        self._cluster.patch(_secret(effect.secret), {"metadata": renewal, "data": {"kubeconfig": _base64(content)}})

    @perform.register
    def _renew_tokens(self, effect: effects.RenewTokens) -> None:
        for secret in self._cluster.list("v1", "Secret", names.NAMESPACE, names.TOKEN_SECRET_LABELS):
            self._cluster.patch(secret, {"metadata": {"annotations": {effects.TOKEN_RENEWAL_ANNOTATION: None}}})

    @perform.register
    def _ask_seeds(self, effect: effects.AskSeeds) -> None:
        with self._virtual() as virtual:
            virtual_work.annotate_seeds(virtual, effect.operation)

    @perform.register
    def _relabel(self, effect: effects.Relabel) -> None:
        with self._virtual() as virtual:
            for resource in effect.resources:
                virtual_work.relabel(virtual, resource, effect.key_name)

    @perform.register
    def _snapshot(self, effect: effects.SnapshotEtcd) -> None:
        virtual_work.snapshot_etcd(self._cluster, effect.ca_bundle, self._settings)

    @perform.register
    def _require_ready(self, effect: effects.RequireReady) -> None:
        if troubles := health.troubles(health.read_workloads(self._cluster)):
            raise StackwrightError(f"{'. '.join(troubles)}.", remedy=Remedy.WAIT, code="ComponentNotReady")

    @perform.register
    def _report_hold(self, effect: effects.ReportHold) -> None:
        raise StackwrightError(effect.message, remedy=Remedy.WAIT, code=effect.code)

    def _virtual(self) -> KubernetesCluster:
        assert self._observed.kubeconfig is not None
        return access.connect(self._observed.kubeconfig)

    def _secret_data(self, name: str) -> Mapping[str, bytes]:
        secret = self._cluster.get("v1", "Secret", name, names.NAMESPACE)
        if secret is None:
            raise StackwrightError(f"Secret {names.NAMESPACE}/{name} was deleted during this pass.", code="Conflict")
        return StoredSecret.of(secret).data

    def _create(self, body: Mapping[str, Any]) -> None:
        """Whoever creates it first wins, and nothing is ever overwritten."""
        try:
            self._cluster.create(body)
        except ClusterError as error:
            if error.status != 409:
                raise


def _secret(name: str) -> Document:
    return Document(manifest("v1", "Secret", name))


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
