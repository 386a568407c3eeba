"""etcd-druid, and the two Etcd objects that it turns into clusters."""

import pulumi

from components.garden.args import EtcdArgs, Manifest
from components.garden.base import GardenComponent
from components.garden.names import (
    ETCD_API_VERSION,
    ETCD_BACKUP_PORT,
    ETCD_CLIENT_PORT,
    ETCD_DRUID,
    NAMESPACE,
    etcd_name,
)
from components.garden.objects import (
    MANAGE,
    RBAC_GROUP,
    READ,
    WRITE,
    account,
    flags,
    grant,
    manifest,
    rule,
    without_empty,
)
from components.garden.workload import Container, Workload, priority_class

_DRUID_RULES = [
    rule("druid.gardener.cloud", "etcds etcdcopybackupstasks", WRITE),
    rule(
        "druid.gardener.cloud",
        "etcds/status etcds/finalizers etcdcopybackupstasks/status etcdcopybackupstasks/finalizers",
        "get create update patch",
    ),
    rule("core", "configmaps serviceaccounts services", WRITE),
    rule("core", "endpoints secrets", f"{READ} update patch"),
    rule("core", "events", f"{READ} create update patch"),
    rule("core", "persistentvolumeclaims", READ),
    rule("core", "pods", f"{READ} delete deletecollection"),
    rule("apps", "statefulsets", WRITE),
    rule("batch", "jobs", WRITE),
    rule("coordination.k8s.io", "leases", MANAGE),
    rule("policy", "poddisruptionbudgets", WRITE),
    rule(RBAC_GROUP, "roles rolebindings", WRITE),
]


class EtcdDruid(GardenComponent):
    component = "etcd-druid"

    def declare(self) -> None:
        container = Container(
            name=ETCD_DRUID,
            image=self.args.images["etcd-druid"],
            cpu="50m",
            memory="128Mi",
            command=["/etcd-druid"],
            args=flags(
                enable_leader_election=True,
                # Otherwise each change needs an annotation that druid then removes, which Pulumi would see as drift.
                ignore_operation_annotation=True,
                disable_etcd_serviceaccount_automount=True,
                workers=50,
                custodian_workers=10,
                compaction_workers=3,
                enable_backup_compaction=False,
                etcd_events_threshold=1_000_000,
            ),
            ports={"metrics": 8080},
        )
        workload = Workload(
            name=ETCD_DRUID,
            labels={"gardener.cloud/role": ETCD_DRUID},
            containers=[container],
            priority=300,
            service_account=ETCD_DRUID,
        )
        self.add(*grant("gardener.cloud:system:etcd-druid", account(ETCD_DRUID), _DRUID_RULES))
        self.expose(workload, monitor=True)
        self.run(workload, wait=True)


class Etcds(GardenComponent):
    component = "etcd"

    def declare(self) -> None:
        for etcd in self.args.etcds:
            labels = {"gardener.cloud/role": "controlplane", "role": etcd.role}
            self.add_object(
                manifest(ETCD_API_VERSION, "Etcd", etcd_name(etcd.role), labels=labels, spec=self._spec(etcd, labels)),
                ready_when="jsonpath={.status.ready}=true",
                opts=pulumi.ResourceOptions(protect=True),
            )

    def _spec(self, etcd: EtcdArgs, labels: dict[str, str]) -> Manifest:
        main = etcd.role == "main"
        selector = {**labels, "app": "etcd-statefulset"}
        client_tls = self._tls("ca-etcd", f"etcd-server-{etcd.role}", "etcd-client")
        server = {
            "clientPort": ETCD_CLIENT_PORT,
            "serverPort": 2380,
            "clientUrlTls": client_tls,
            "peerUrlTls": self._tls("ca-etcd-peer", f"etcd-peer-server-{etcd.role}")
            if self.args.highly_available
            else None,
            "clientService": without_empty({"annotations": self.routing_annotations}),
            "metrics": "extensive" if main else "basic",
            "quota": "8Gi",
            "defragmentationSchedule": etcd.defragmentation_schedule,
            "resources": {"requests": {"cpu": "300m", "memory": "1G"}},
        }
        return without_empty(
            {
                "replicas": 3 if self.args.highly_available else 1,
                "priorityClassName": priority_class(500),
                "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"} if main else None,
                "labels": {**selector, "high-availability-config.resources.gardener.cloud/type": "server"},
                "selector": {"matchLabels": selector},
                "etcd": without_empty(server),
                "backup": _backup(etcd, client_tls),
                "storageCapacity": etcd.capacity,
                "storageClass": etcd.storage_class,
                # gardener-operator's names, so that a take-over finds the same volumes.
                "volumeClaimTemplate": "main-virtual-garden-etcd" if main else etcd_name(etcd.role),
            }
        )

    def _tls(self, ca: str, server: str, client: str | None = None) -> Manifest:
        def reference(purpose: str) -> Manifest:
            return {"name": self.args.secrets[purpose], "namespace": NAMESPACE}

        return without_empty(
            {
                "tlsCASecretRef": {**reference(f"{ca}-bundle"), "dataKey": "bundle.crt"},
                "serverTLSSecretRef": reference(server),
                "clientTLSSecretRef": reference(client) if client else None,
            }
        )


def _backup(etcd: EtcdArgs, tls: Manifest) -> Manifest:
    sidecar = {
        "port": ETCD_BACKUP_PORT,
        "tls": tls,
        "resources": {"requests": {"cpu": "23m", "memory": "128Mi"}},
        "garbageCollectionPolicy": "Exponential",
        "garbageCollectionPeriod": "12h0m0s",
        "compression": {"enabled": True, "policy": "gzip"},
    }
    if etcd.backup is None:
        return sidecar
    return {
        **sidecar,
        "store": {
            "provider": etcd.backup.provider,
            "container": etcd.backup.container,
            "prefix": f"{etcd.backup.prefix}/etcd-{etcd.role}",
            "secretRef": {"name": etcd.backup.secret},
        },
        "fullSnapshotSchedule": etcd.backup.schedule,
        "deltaSnapshotPeriod": "5m0s",
        "deltaSnapshotMemoryLimit": "100Mi",
    }
