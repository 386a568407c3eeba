"""The vertical pod autoscaler, and Gardener's combined autoscaler, HVPA."""

from collections.abc import Sequence

from components.garden.args import GardenArgs
from components.garden.base import GardenComponent
from components.garden.names import VPA_WEBHOOK
from components.garden.objects import (
    READ,
    WRITE,
    account,
    binding,
    flags,
    grant,
    leader_election_rules,
    role,
    rule,
    service,
    service_client,
    webhook,
    webhook_configuration,
    webhook_rule,
)
from components.garden.workload import Container, Mount, Workload, pod_field, probe, projected_mount

_GROUP = "autoscaling.k8s.io"
_WEBHOOK_PORT = 10250
_TLS_DIRECTORY = "/etc/tls-certs"
_SHARED_RULES = [
    rule(_GROUP, "verticalpodautoscalers", READ),
    rule("core", "limitranges nodes pods replicationcontrollers", READ),
    rule("core", "events", f"{READ} create"),
    rule("apps", "daemonsets deployments replicasets statefulsets", READ),
    rule("batch", "cronjobs jobs", READ),
    rule("druid.gardener.cloud", "etcds", READ),
    rule("*", "*/scale", "get watch"),
    rule("coordination.k8s.io", "leases", READ),
]
_OWN_RULES = {
    "vpa-admission-controller": [
        rule("core", "configmaps", READ),
        rule("coordination.k8s.io", "leases", "create update"),
    ],
    "vpa-recommender": [
        rule(_GROUP, "verticalpodautoscalercheckpoints", f"{READ} create patch delete"),
        rule(_GROUP, "verticalpodautoscalers/status", "get patch"),
        rule("metrics.k8s.io", "pods", "get list"),
        rule("core", "namespaces", "get list"),
    ],
    "vpa-updater": [rule("core", "pods/eviction", "create")],
}


class VerticalPodAutoscaler(GardenComponent):
    component = "vpa"

    @classmethod
    def enabled(cls, args: GardenArgs) -> bool:
        return args.runtime.vpa

    def declare(self) -> None:
        shared = "gardener.cloud:vpa:source:reader"
        self.add(role(shared, _SHARED_RULES), binding(shared, shared, [account(name) for name in _OWN_RULES]))
        for name, rules in _OWN_RULES.items():
            self.add(*grant(f"gardener.cloud:vpa:source:{name.removeprefix('vpa-')}", account(name), rules))
        admission = self._admission_controller()
        hook = webhook(
            "vpa.k8s.io",
            service_client(VPA_WEBHOOK, "/", self.args.credentials.ca_bundles["ca-garden-runtime"]),
            [
                webhook_rule("CREATE", "core", "pods"),
                webhook_rule("CREATE UPDATE", _GROUP, "verticalpodautoscalers", "*"),
            ],
            failurePolicy="Ignore",
        )
        self.add(
            service(
                VPA_WEBHOOK, admission.labels, {"https": (443, _WEBHOOK_PORT)}, annotations=self.routing_annotations
            ),
            webhook_configuration("Mutating", "vpa-webhook-config-source", [hook]),
        )
        client = flags(kube_api_qps=100, kube_api_burst=120)
        recommender = flags(
            pod_recommendation_min_cpu_millicores=5, pod_recommendation_min_memory_mb=10, memory_saver=True
        )
        updater = flags(min_replicas=1, eviction_tolerance=1.0, evict_after_oom_threshold="48h")
        self.run(
            admission,
            self._workload("recommender", 8942, [*recommender, *client]),
            self._workload("updater", 8943, [*updater, *client]),
        )

    def _admission_controller(self) -> Workload:
        secrets = self.args.secrets
        files = {
            secrets["ca-garden-runtime-bundle"]: ["bundle.crt"],
            secrets["vpa-admission-controller-server"]: ["tls.crt", "tls.key"],
        }
        args = flags(
            client_ca_file=f"{_TLS_DIRECTORY}/bundle.crt",
            tls_cert_file=f"{_TLS_DIRECTORY}/tls.crt",
            tls_private_key=f"{_TLS_DIRECTORY}/tls.key",
            port=_WEBHOOK_PORT,
            register_webhook=False,
        )
        mounts = [projected_mount("vpa-tls-certs", _TLS_DIRECTORY, files)]
        return self._workload("admission-controller", 8944, args, priority=300, mounts=mounts)

    def _workload(
        self, part: str, port: int, args: Sequence[str], *, priority: int = 200, mounts: Sequence[Mount] = ()
    ) -> Workload:
        name = f"vpa-{part}"
        container = Container(
            name=part,
            image=self.args.images[name],
            cpu="30m",
            memory="200Mi",
            command=[f"./{part}"],
            args=[*flags(v=2, stderrthreshold="info", address=f":{port}"), *args],
            env={"NAMESPACE": pod_field("metadata.namespace")},
            ports={"metrics": port},
            mounts=mounts,
            liveness=probe("/health-check", port, delay=120),
        )
        return Workload(
            name=name, labels={"app": name}, containers=[container], priority=priority, service_account=name
        )


class HvpaController(GardenComponent):
    component = "hvpa"

    @classmethod
    def enabled(cls, args: GardenArgs) -> bool:
        return args.runtime.hvpa

    def declare(self) -> None:
        name = "hvpa-controller"
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="100m",
            memory="128Mi",
            command=["./manager"],
            args=flags(
                logtostderr=True, leader_elect=True, enable_detailed_metrics=True, metrics_bind_address=":9569", v=2
            ),
            ports={"metrics": 9569},
        )
        workload = Workload(
            name=name,
            labels={"gardener.cloud/role": "hvpa"},
            containers=[container],
            priority=200,
            service_account=name,
        )
        scale = f"{READ} update patch"
        rules = [
            rule(_GROUP, "hvpas hvpas/status verticalpodautoscalers", WRITE),
            rule("autoscaling", "horizontalpodautoscalers", WRITE),
            rule("apps", "daemonsets deployments replicasets statefulsets", scale),
            rule("batch", "jobs", scale),
            rule("core", "pods replicationcontrollers", scale),
            rule("core", "events", f"{READ} create patch"),
            *leader_election_rules(name),
        ]
        self.add(*grant("system:hvpa-controller", account(name), rules))
        self.expose(workload, monitor=True)
        self.run(workload)
