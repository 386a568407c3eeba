"""The ingress controller behind Istio, which serves the dashboards."""

from components.garden.args import GardenArgs, Manifest
from components.garden.base import GardenComponent
from components.garden.istio import passthrough_route
from components.garden.names import NAMESPACE
from components.garden.objects import (
    READ,
    account,
    config_map,
    flags,
    grant,
    leader_election_rules,
    manifest,
    name_of,
    rule,
    service,
)
from components.garden.workload import Container, Workload, pod_field, probe

_CLASS = "nginx-ingress-gardener"
_ACCOUNT = "nginx-ingress"
_CONTROLLER = "nginx-ingress-controller"
_BACKEND = "nginx-ingress-k8s-backend"
_LEASE = "ingress-controller-seed-leader"
_DEFAULT_SETTINGS = {
    "server-name-hash-bucket-size": "256",
    "use-proxy-protocol": "false",
    "worker-processes": "2",
    "allow-snippet-annotations": "true",
}
_CLUSTER_RULES = [
    rule("core", "configmaps endpoints namespaces nodes pods secrets services", READ),
    rule("core", "events", "create patch"),
    rule("coordination.k8s.io", "leases", "list watch"),
    rule("discovery.k8s.io", "endpointslices", READ),
    rule("networking.k8s.io", "ingresses ingressclasses", READ),
    rule("networking.k8s.io", "ingresses/status", "update"),
]


def dashboard_ingress(args: GardenArgs, name: str, service_name: str, port: int) -> Manifest:
    """Serves a dashboard at `<name>-garden.<first ingress domain>`, behind the observability password."""
    host = f"{name}-garden.{args.runtime.ingress_domains[0]}"
    backend = {"service": {"name": service_name, "port": {"number": port}}}
    annotations = {
        "nginx.ingress.kubernetes.io/auth-type": "basic",
        "nginx.ingress.kubernetes.io/auth-realm": "Authentication Required",
        "nginx.ingress.kubernetes.io/auth-secret": args.secrets["observability-ingress"],
    }
    spec = {
        "ingressClassName": _CLASS,
        "tls": [{"hosts": [host], "secretName": args.secrets[f"{name}-tls"]}],
        "rules": [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}],
    }
    return manifest("networking.k8s.io/v1", "Ingress", service_name, annotations=annotations, spec=spec)


class NginxIngress(GardenComponent):
    component = "nginx-ingress"

    def declare(self) -> None:
        runtime = self.args.runtime
        settings = config_map(_CONTROLLER, {**_DEFAULT_SETTINGS, **runtime.nginx_settings})
        backend, controller = self._backend(), self._controller(name_of(settings))
        ports = {"http": (80, 80), "https": (443, 443)}
        self.add(
            settings,
            manifest("networking.k8s.io/v1", "IngressClass", _CLASS, None, spec={"controller": f"k8s.io/{_CLASS}"}),
            service(_CONTROLLER, controller.labels, ports, annotations={"networking.istio.io/exportTo": "*"}),
            *grant("gardener.cloud:seed:nginx-ingress", account(_ACCOUNT), _CLUSTER_RULES),
            *grant(
                "gardener.cloud:seed:nginx-ingress:role", account(_ACCOUNT), leader_election_rules(_LEASE), NAMESPACE
            ),
            *passthrough_route(_CONTROLLER, _CONTROLLER, [f"*.{domain}" for domain in runtime.ingress_domains]),
        )
        self.expose(backend, {"http": (80, 8080)})
        self.run(backend, controller)

    def _backend(self) -> Workload:
        container = Container(
            name=_BACKEND,
            image=self.args.images["ingress-default-backend"],
            cpu="20m",
            memory="20Mi",
            ports={"http": 8080},
            liveness=probe("/healthy", 8080, delay=30),
        )
        labels = {"app": _ACCOUNT, "component": _BACKEND, "release": "addons"}
        return Workload(
            name=_BACKEND, labels=labels, containers=[container], priority=300, user=65534, vertical_scaling=None
        )

    def _controller(self, settings: str) -> Workload:
        container = Container(
            name=_CONTROLLER,
            image=self.args.images["nginx-ingress-controller"],
            cpu="100m",
            memory="100Mi",
            args=[
                "/nginx-ingress-controller",
                *flags(
                    configmap=f"{NAMESPACE}/{settings}",
                    default_backend_service=f"{NAMESPACE}/{_BACKEND}",
                    publish_service=f"{NAMESPACE}/{_CONTROLLER}",
                    ingress_class=_CLASS,
                    controller_class=f"k8s.io/{_CLASS}",
                    election_id=_LEASE,
                    enable_annotation_validation=True,
                    enable_ssl_passthrough=True,
                ),
            ],
            env={"POD_NAME": pod_field("metadata.name"), "POD_NAMESPACE": pod_field("metadata.namespace")},
            ports={"http": 80, "https": 443},
            liveness=probe("/healthz", 10254, delay=40),
            readiness=probe("/healthz", 10254, delay=40),
            # The image runs nginx in a chroot, which the default seccomp profile forbids.
            security={
                "allowPrivilegeEscalation": True,
                "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE", "SYS_CHROOT"]},
                "seccompProfile": {"type": "Unconfined"},
            },
        )
        return Workload(
            name=_CONTROLLER,
            labels={"app": _ACCOUNT, "component": "controller", "release": "addons"},
            containers=[container],
            priority=300,
            replicas=2,
            service_account=_ACCOUNT,
            user=101,
        )
