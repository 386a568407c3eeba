"""Logging: fluent-bit on every node, run by its operator, and Vali to store what it collects."""

from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.names import NAMESPACE
from components.garden.objects import (
    RBAC_GROUP,
    READ,
    WRITE,
    account,
    config_map,
    flags,
    grant,
    manifest,
    name_of,
    rule,
    service,
)
from components.garden.workload import (
    Container,
    Mount,
    Workload,
    config_mount,
    pod_field,
    priority_class,
    probe,
    scratch_mount,
)

VALI_URL = f"http://logging.{NAMESPACE}.svc:3100"

_API_VERSION = "fluentbit.fluent.io/v1alpha2"
_CONFIG = "fluent-bit-config"
_PIPELINE_LABELS = {"fluentbit.gardener/type": "seed"}
_CLUSTERS = rule("extensions.gardener.cloud", "clusters", READ)
_RETENTION = "360h"


class FluentOperator(GardenComponent):
    component = "fluent-operator"

    def declare(self) -> None:
        name = "fluent-operator"
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="20m",
            memory="50Mi",
            args=flags(leader_elect=True, disable_component_controllers="fluentd"),
            env={"NAMESPACE": pod_field("metadata.namespace")},
            mounts=[scratch_mount("env", "/fluent-operator")],
        )
        cluster_rules = [
            rule("fluentbit.fluent.io", "*", WRITE),
            rule("core", "configmaps secrets serviceaccounts services", READ),
            rule("apps", "daemonsets statefulsets", READ),
            rule(RBAC_GROUP, "clusterroles clusterrolebindings", f"{READ} create"),
            # It can grant fluent-bit only what it has itself.
            rule("core", "pods", "get"),
            _CLUSTERS,
        ]
        namespace_rules = [
            rule("core", "configmaps events secrets serviceaccounts services", WRITE),
            rule("apps", "daemonsets statefulsets", WRITE),
            rule("coordination.k8s.io", "leases", "get watch create update"),
        ]
        self.add(
            *grant(name, account(name), cluster_rules),
            *grant("gardener.cloud:logging:fluent-operator", account(name), namespace_rules, NAMESPACE),
        )
        self.run(Workload(name=name, labels={"app": name}, containers=[container], priority=100, service_account=name))


class FluentResources(GardenComponent):
    """The pipeline: tail the containers of the garden namespace, parse their lines and send them to Vali."""

    component = "fluent-resources"

    def declare(self) -> None:
        selector = {"matchLabels": _PIPELINE_LABELS}
        config = {
            "service": {
                "flushSeconds": 30,
                "daemon": False,
                "httpServer": True,
                "httpPort": 2020,
                "parsersFile": "parsers.conf",
            },
            **{f"{stage}Selector": selector for stage in ("input", "filter", "parser", "output")},
        }
        tail = {
            "tag": "kubernetes.*",
            "path": f"/var/log/containers/*_{NAMESPACE}_*.log",
            "excludePath": f"*_{NAMESPACE}_fluent-bit-*.log,*_{NAMESPACE}_vali-*.log",
            "db": "/var/fluentbit/flb_kube.db",
            "memBufLimit": "30MB",
            "skipLongLines": True,
            "ignoreOlder": "30m",
        }
        line = {
            "regex": r"^(?<time>\S+) (?<stream>stdout|stderr) \S+ (?<log>.*)$",
            "timeKey": "time",
            "timeFormat": "%Y-%m-%dT%H:%M:%S.%L%z",
        }
        parse = {"parser": {"keyName": "log", "parser": "container-line", "reserveData": True}}
        output = {
            "Name": "gardenervali",
            "Match": "kubernetes.*",
            "Url": f"{VALI_URL}/vali/api/v1/push",
            "Labels": '{origin="garden"}',
            "LabelMapPath": '{"kubernetes": {"container_name": "container_name", "pod_name": "pod_name"}}',
            "RemoveKeys": "kubernetes,stream,time,tag",
            "LineFormat": "json",
            "FallbackToTagWhenMetadataIsMissing": "true",
            "TagKey": "tag",
        }
        # The plugin reads the pod's name from the tag, which fluent-bit does not put in the record.
        script = "function add_tag(tag, time, record) record['tag'] = tag return 2, time, record end"
        add_tag = {
            "customPlugin": {
                "config": _plugin({"Name": "lua", "Match": "kubernetes.*", "Call": "add_tag", "Code": script})
            }
        }
        pipeline: list[tuple[str, str, Manifest]] = [
            ("ClusterFluentBitConfig", _CONFIG, config),
            ("ClusterInput", "tail-kubernetes", {"tail": tail}),
            ("ClusterParser", "container-line", {"regex": line}),
            ("ClusterFilter", "container-line", {"match": "kubernetes.*", "filters": [parse, add_tag]}),
            ("ClusterOutput", "static-vali", {"customPlugin": {"config": _plugin(output)}}),
        ]
        self.add(
            *(
                manifest(_API_VERSION, kind, name, None, labels=_PIPELINE_LABELS, spec=spec)
                for kind, name, spec in pipeline
            )
        )


def _plugin(settings: dict[str, str]) -> str:
    return "".join(f"{key} {value}\n" for key, value in settings.items())


class FluentBit(GardenComponent):
    component = "fluent-bit"

    def declare(self) -> None:
        installer = {
            "name": "install-plugin",
            "image": self.args.images["fluent-bit-plugin-installer"],
            "command": ["cp", "/source/plugins/.", "/plugins"],
            "volumeMounts": [{"name": "plugins", "mountPath": "/plugins"}],
        }
        watcher = "/fluent-bit/bin/fluent-bit-watcher"
        spec = {
            "fluentBitConfigName": _CONFIG,
            "image": self.args.images["fluent-bit"],
            "command": [watcher, "-e", "/fluent-bit/plugins/out_vali.so", "-c", "/fluent-bit/config/fluent-bit.conf"],
            "priorityClassName": priority_class(100),
            "resources": {"requests": {"cpu": "150m", "memory": "200Mi"}},
            "readinessProbe": probe("/api/v1/metrics/prometheus", 2020),
            "livenessProbe": probe("/healthz", 2021, delay=90),
            "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}],
            "initContainers": [installer],
            "volumes": [
                {"name": "plugins", "emptyDir": {}},
                {"name": "positions", "hostPath": {"path": "/var/fluentbit"}},
            ],
            "volumesMounts": [
                {"name": "plugins", "mountPath": "/fluent-bit/plugins"},
                {"name": "positions", "mountPath": "/var/fluentbit"},
            ],
            "rbacRules": [_CLUSTERS],
        }
        self.add(manifest(_API_VERSION, "FluentBit", "fluent-bit", labels={"app": "fluent-bit"}, spec=spec))


class Vali(GardenComponent):
    component = "vali"

    def declare(self) -> None:
        images = self.args.images
        files = config_map("vali-config", {"vali.yaml": _vali_config(), "curator.yaml": _curator_config()})
        data = Mount("vali", "/data", None)
        mounts = [config_mount("config", "/etc/vali", name_of(files)), data]
        # Vali keeps all its chunks in one folder, which outgrows ext4's default index.
        large_folders = Container(
            name="init-large-dir",
            image=images["tune2fs"],
            cpu="10m",
            memory="16Mi",
            command=["bash", "-c", "tune2fs -O large_dir $(grep ' /data ' /proc/mounts | cut -d' ' -f1) || true"],
            mounts=[data],
            security={"privileged": True, "runAsNonRoot": False, "runAsUser": 0},
        )
        vali = Container(
            name="vali",
            image=images["vali"],
            cpu="200m",
            memory="300Mi",
            args=["-config.file=/etc/vali/vali.yaml"],
            ports={"metrics": 3100},
            mounts=mounts,
            liveness=probe("/ready", 3100, delay=120),
            readiness=probe("/ready", 3100),
        )
        curator = Container(
            name="curator",
            image=images["vali-curator"],
            cpu="10m",
            memory="12Mi",
            args=["-config=/etc/vali/curator.yaml"],
            mounts=mounts,
        )
        workload = Workload(
            name="vali",
            labels={"app": "vali", "gardener.cloud/role": "logging", "role": "logging"},
            init_containers=[large_folders],
            containers=[vali, curator],
            priority=100,
            user=10001,
            claim=("vali", "30Gi"),
        )
        self.add(files, service("logging", workload.labels, {"metrics": (3100, 3100)}))
        self.run(workload)


def _vali_config() -> Manifest:
    schema = {
        "from": "2018-04-15",
        "schema": "v11",
        "store": "boltdb",
        "object_store": "filesystem",
        "index": {"prefix": "index_", "period": "24h"},
    }
    return {
        "auth_enabled": False,
        "server": {"http_listen_port": 3100},
        "ingester": {"lifecycler": {"ring": {"kvstore": {"store": "inmemory"}, "replication_factor": 1}}},
        "limits_config": {"enforce_metric_name": False},
        "schema_config": {"configs": [schema]},
        "storage_config": {
            "boltdb": {"directory": "/data/vali/index"},
            "filesystem": {"directory": "/data/vali/chunks"},
        },
        "chunk_store_config": {"max_look_back_period": _RETENTION},
        "table_manager": {"retention_deletes_enabled": True, "retention_period": _RETENTION},
    }


def _curator_config() -> Manifest:
    free = {"MinFreePercentages": 10, "TargetFreePercentages": 15, "PageSizeForDeletionPercentages": 1}
    return {"DiskPath": "/data/vali/chunks", "TriggerInterval": "1h", "InodeConfig": free, "StorageConfig": dict(free)}
