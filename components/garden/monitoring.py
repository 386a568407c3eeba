"""Metrics, alerts and the dashboard."""

from components.garden.base import GardenComponent
from components.garden.logs import VALI_URL
from components.garden.nginx import dashboard_ingress
from components.garden.objects import READ, account, config_map, flags, grant, manifest, name_of, rule, service
from components.garden.workload import (
    TOKEN_KUBECONFIG,
    Container,
    Workload,
    config_mount,
    disruption_budget,
    priority_class,
    probe,
    scratch_mount,
    vertical_autoscaler,
)

_MONITORING = "monitoring.coreos.com"
_WATCHED = {
    "core": "namespaces nodes persistentvolumeclaims pods",
    "apps": "daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "autoscaling.k8s.io": "verticalpodautoscalers",
}


class PrometheusOperator(GardenComponent):
    component = "prometheus-operator"

    def declare(self) -> None:
        name = "prometheus-operator"
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="10m",
            memory="64Mi",
            args=flags(
                prometheus_config_reloader=self.args.images["configmap-reloader"],
                config_reloader_cpu_request="10m",
                config_reloader_cpu_limit=0,
                config_reloader_memory_request="25Mi",
                config_reloader_memory_limit="50Mi",
            ),
            ports={"http": 8080},
            liveness=probe("/healthz", 8080),
        )
        workload = Workload(name=name, labels={"app": name}, containers=[container], priority=100, service_account=name)
        rules = [
            rule(_MONITORING, "*", "*"),
            rule("apps", "statefulsets", "*"),
            rule("core", "configmaps secrets", "*"),
            rule("core", "endpoints services services/finalizers", "get create update delete"),
            rule("core", "namespaces nodes", READ),
            rule("core", "pods", "list delete"),
            rule("core", "events", "create patch"),
            rule("networking.k8s.io", "ingresses", READ),
            rule("storage.k8s.io", "storageclasses", "get"),
        ]
        self.add(*grant(name, account(name), rules))
        self.expose(workload)
        self.run(workload)


class Alertmanager(GardenComponent):
    component = "alertmanager"

    def declare(self) -> None:
        name = "alertmanager-garden"
        labels = {"alertmanager": "garden", "component": "alertmanager", "role": "monitoring"}
        ingress = dashboard_ingress(self.args, "alertmanager", name, 9093)
        claim = {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": self.args.runtime.alertmanager_capacity}},
        }
        spec = {
            "image": self.args.images["alertmanager"],
            "version": "v0.27.0",
            "replicas": 2,
            "priorityClassName": priority_class(100),
            "podMetadata": {"labels": labels},
            "externalUrl": f"https://{ingress['spec']['rules'][0]['host']}",
            "resources": {"requests": {"cpu": "5m", "memory": "20Mi"}},
            # Volumes that gardener-operator made belong to root.
            "securityContext": {"runAsUser": 0},
            "storage": {"volumeClaimTemplate": {"metadata": {"name": "alertmanager-db"}, "spec": claim}},
            "alertmanagerConfigSelector": {"matchLabels": {"alertmanager": "garden"}},
            "alertmanagerConfigMatcherStrategy": {"type": "None"},
        }
        self.add(
            ingress,
            service(name, labels, {"metrics": (9093, 9093)}),
            disruption_budget(name, labels),
            vertical_autoscaler(name, {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name}),
        )
        self.then()
        self.add(manifest(f"{_MONITORING}/v1", "Alertmanager", "garden", labels=labels, spec=spec))


class KubeStateMetrics(GardenComponent):
    component = "kube-state-metrics"

    def declare(self) -> None:
        name = "kube-state-metrics"
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="10m",
            memory="32Mi",
            args=flags(port=8080, telemetry_port=8081, resources=",".join(" ".join(_WATCHED.values()).split())),
            ports={"metrics": 8080},
            liveness=probe("/healthz", 8080, delay=5),
            readiness=probe("/healthz", 8080, delay=5),
        )
        labels = {"component": name, "type": "seed"}
        workload = Workload(name=name, labels=labels, containers=[container], priority=100, service_account=name)
        rules = [rule(group, resources, "list watch") for group, resources in _WATCHED.items()]
        self.add(*grant("gardener.cloud:monitoring:kube-state-metrics-seed", account(name), rules))
        self.expose(workload)
        self.run(workload)


class MetricsExporter(GardenComponent):
    component = "metrics-exporter"

    def declare(self) -> None:
        name = "gardener-metrics-exporter"
        rules = [
            rule("core.gardener.cloud", "projects secretbindings seeds shoots", READ),
            rule("seedmanagement.gardener.cloud", "managedseeds", READ),
        ]
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="10m",
            memory="64Mi",
            command=[f"/{name}"],
            args=flags(kubeconfig=TOKEN_KUBECONFIG, bind_address="0.0.0.0", port=2718),
            ports={"metrics": 2718},
            mounts=[self.virtual_access(name, "gardener.cloud:metrics-exporter", rules)],
            liveness=probe("/", 2718),
            readiness=probe("/metrics", 2718),
        )
        labels = {"app": "gardener", "role": "metrics-exporter"}
        workload = Workload(name=name, labels=labels, containers=[container], priority=100, vertical_scaling=None)
        self.expose(workload)
        self.run(workload)


class Plutono(GardenComponent):
    component = "plutono"

    def declare(self) -> None:
        name = "plutono"
        source = {"name": "vali", "type": "vali", "access": "proxy", "url": VALI_URL, "isDefault": True}
        sources = config_map("plutono-datasources", {"datasources.yaml": {"apiVersion": 1, "datasources": [source]}})
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="10m",
            memory="32Mi",
            # The ingress asks for the password.
            env={
                "PL_AUTH_ANONYMOUS_ENABLED": "true",
                "PL_AUTH_BASIC_ENABLED": "false",
                "PL_AUTH_DISABLE_LOGIN_FORM": "true",
                "PL_USERS_VIEWERS_CAN_EDIT": "true",
                "PL_ALERTING_ENABLED": "false",
                "PL_SNAPSHOTS_EXTERNAL_ENABLED": "false",
            },
            ports={"web": 3000},
            mounts=[
                config_mount("datasources", "/etc/plutono/provisioning/datasources", name_of(sources)),
                scratch_mount("storage", "/var/lib/plutono"),
            ],
            readiness=probe("/api/health", 3000),
        )
        workload = Workload(
            name=name, labels={"component": name}, containers=[container], priority=100, user=472, vertical_scaling=None
        )
        self.add(sources, dashboard_ingress(self.args, name, name, 3000))
        self.expose(workload)
        self.run(workload)
