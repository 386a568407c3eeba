"""Istio: istiod, and the gateway that is the Garden's only load balancer."""

from collections.abc import Sequence

import pulumi
import yaml

from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.names import GATEWAY, GATEWAY_NAMESPACE, ISTIO_NAMESPACE, ISTIOD, service_hosts
from components.garden.objects import (
    READ,
    account,
    grant,
    manifest,
    rule,
    service,
    webhook,
    webhook_configuration,
    webhook_rule,
)
from components.garden.workload import (
    Container,
    Mount,
    Workload,
    config_mount,
    horizontal_autoscaler,
    pod_field,
    probe,
    scratch_mount,
)

_NETWORKING = "networking.istio.io/v1beta1"
_GATEWAY_LABELS = {"app": GATEWAY, "istio": "ingressgateway"}
_GATEWAY_PORT = 9443
_USER = 1337
_DISCOVERY_ADDRESS = f"{ISTIOD}.{ISTIO_NAMESPACE}.svc:15012"
_NO_SIDECAR = {"sidecar.istio.io/inject": "false"}
_TOKEN = {"serviceAccountToken": {"path": "istio-token", "audience": "istio-ca", "expirationSeconds": 43200}}
_TOKEN_MOUNT = Mount("istio-token", "/var/run/secrets/tokens", {"projected": {"sources": [_TOKEN]}})
_ENV: dict[str, str | Manifest] = {
    "JWT_POLICY": "third-party-jwt",
    "PILOT_CERT_PROVIDER": "istiod",
    "POD_NAME": pod_field("metadata.name"),
    "POD_NAMESPACE": pod_field("metadata.namespace"),
    "SERVICE_ACCOUNT": pod_field("spec.serviceAccountName"),
}
_MESH = {
    "rootNamespace": ISTIO_NAMESPACE,
    "trustDomain": "cluster.local",
    "ingressControllerMode": "OFF",
    "accessLogFile": "/dev/stdout",
    "defaultConfig": {"discoveryAddress": _DISCOVERY_ADDRESS},
    # Nothing is routable until it is exported.
    "defaultServiceExportTo": ["~"],
    "defaultVirtualServiceExportTo": ["~"],
    "defaultDestinationRuleExportTo": ["~"],
}
_CLUSTER_RULES = [
    rule("networking.istio.io security.istio.io telemetry.istio.io extensions.istio.io", "*", READ),
    rule("gateway.networking.k8s.io multicluster.x-k8s.io", "*", READ),
    rule("core", "endpoints namespaces nodes pods secrets services", READ),
    rule("core", "configmaps", f"{READ} create update"),
    rule("discovery.k8s.io", "endpointslices", READ),
    rule("networking.k8s.io", "ingresses ingressclasses", READ),
    rule("apiextensions.k8s.io", "customresourcedefinitions", READ),
    rule(
        "admissionregistration.k8s.io",
        "mutatingwebhookconfigurations validatingwebhookconfigurations",
        f"{READ} update patch",
    ),
    rule("authentication.k8s.io", "tokenreviews", "create"),
    rule("authorization.k8s.io", "subjectaccessreviews", "create"),
]
_NAMESPACE_RULES = [
    rule("core", "secrets", f"{READ} create update delete"),
    rule("core", "configmaps", "delete"),
    rule("coordination.k8s.io", "leases", "get create update patch"),
]


def passthrough_route(name: str, service_name: str, hosts: Sequence[str]) -> list[Manifest]:
    """Sends TLS connections for the hosts to a Service of the garden namespace, without terminating them."""
    target = service_hosts(service_name)[-1]
    server = {"hosts": hosts, "port": {"name": "tls", "number": 443, "protocol": "TLS"}, "tls": {"mode": "PASSTHROUGH"}}
    route = {
        "match": [{"port": 443, "sniHosts": hosts}],
        "route": [{"destination": {"host": target, "port": {"number": 443}}}],
    }
    traffic = {
        "tls": {"mode": "DISABLE"},
        "connectionPool": {"tcp": {"maxConnections": 5000, "tcpKeepalive": {"time": "7200s", "interval": "75s"}}},
    }
    specs: dict[str, Manifest] = {
        "Gateway": {"selector": _GATEWAY_LABELS, "servers": [server]},
        "VirtualService": {"exportTo": ["*"], "gateways": [name], "hosts": hosts, "tls": [route]},
        "DestinationRule": {"exportTo": ["*"], "host": target, "trafficPolicy": traffic},
    }
    return [manifest(_NETWORKING, kind, name, spec=spec) for kind, spec in specs.items()]


class Istio(GardenComponent):
    component = "istio"

    def declare(self) -> None:
        for name, role in ((ISTIO_NAMESPACE, "istio-system"), (GATEWAY_NAMESPACE, "istio-ingress")):
            self.add_object(
                manifest(
                    "v1", "Namespace", name, None, labels={"gardener.cloud/role": role, "istio-injection": "disabled"}
                ),
                # A gardenlet on the same cluster shares it.
                opts=pulumi.ResourceOptions(retain_on_delete=name == ISTIO_NAMESPACE),
            )
        self.then()
        self._declare_istiod()
        self.then()
        self._declare_gateway()

    def _declare_istiod(self) -> None:
        container = Container(
            name="discovery",
            image=self.args.images["istio-istiod"],
            cpu="250m",
            memory="256Mi",
            args=[
                "discovery",
                "--monitoringAddr=:15014",
                "--httpsAddr=:10250",
                "--grpcAddr=",
                "--domain=cluster.local",
            ],
            env={**_ENV, "REVISION": "default", "CLUSTER_ID": "Kubernetes", "VALIDATION_WEBHOOK_CONFIG_NAME": ISTIOD},
            ports={"https-sds": 15012, "https-webhook": 10250, "metrics": 15014},
            readiness=probe("/ready", 8080, delay=1),
            mounts=[_TOKEN_MOUNT, scratch_mount("local-certs", "/var/run/secrets/istio-dns")],
        )
        workload = Workload(
            name=ISTIOD,
            namespace=ISTIO_NAMESPACE,
            labels={"app": ISTIOD, "istio": "pilot"},
            containers=[container],
            priority="critical",
            replicas=2,
            service_account=ISTIOD,
            user=_USER,
            pod_annotations=_NO_SIDECAR,
        )
        holder = account(ISTIOD, ISTIO_NAMESPACE)
        mesh = {"mesh": yaml.safe_dump(_MESH), "meshNetworks": "networks: {}"}
        self.add(
            manifest("v1", "ConfigMap", "istio", ISTIO_NAMESPACE, data=mesh),
            *grant("istiod-clusterrole-istio-system", holder, _CLUSTER_RULES),
            *grant(ISTIOD, holder, _NAMESPACE_RULES, ISTIO_NAMESPACE),
        )
        self.expose(workload, {"https-sds": (15012, 15012), "https-webhook": (443, 10250), "metrics": (15014, 15014)})
        self.run(workload, wait=True)

    def _declare_gateway(self) -> None:
        runtime = self.args.runtime
        workload = self._gateway()
        zones = max(len(runtime.zones), 1)
        validation = webhook(
            "rev.validation.istio.io",
            {"service": {"name": ISTIOD, "namespace": ISTIO_NAMESPACE, "path": "/validate"}},
            [webhook_rule("CREATE UPDATE", "networking.istio.io", "*", "*")],
            failurePolicy="Ignore",
        )
        configuration = webhook_configuration("Validating", ISTIOD, [validation])
        configuration["metadata"]["labels"] = {"istio.io/rev": "default"}
        # istiod adds its CA, and makes the webhook fail closed once it has seen it work.
        self.add_object(configuration, opts=pulumi.ResourceOptions(ignore_changes=["webhooks[0].failurePolicy"]))
        self.add(horizontal_autoscaler(workload, 2 * zones, 4 * zones), _keepalive_filter())
        self.run(workload, wait=True)
        balancer = service(
            GATEWAY,
            _GATEWAY_LABELS,
            {"tcp": (443, _GATEWAY_PORT)},
            GATEWAY_NAMESPACE,
            annotations=runtime.load_balancer_annotations,
            type="LoadBalancer",
            externalTrafficPolicy=runtime.external_traffic_policy,
        )
        self.add_object(balancer, ready_when="jsonpath={.status.loadBalancer.ingress[0]}")

    def _gateway(self) -> Workload:
        pod_info = [{"path": name, **pod_field(f"metadata.{name}")} for name in ("labels", "annotations")]
        container = Container(
            name="istio-proxy",
            image=self.args.images["istio-proxy"],
            cpu="250m",
            memory="1Gi",
            args=["proxy", "router", f"--domain={GATEWAY_NAMESPACE}.svc.cluster.local"],
            env={
                **_ENV,
                "CA_ADDR": _DISCOVERY_ADDRESS,
                "INSTANCE_IP": pod_field("status.podIP"),
                "ISTIO_META_CLUSTER_ID": "Kubernetes",
                "ISTIO_META_NODE_NAME": pod_field("spec.nodeName"),
                "ISTIO_META_UNPRIVILEGED_POD": "true",
                "ISTIO_META_WORKLOAD_NAME": GATEWAY,
                "TRUST_DOMAIN": "cluster.local",
            },
            ports={"tcp": _GATEWAY_PORT},
            readiness=probe("/healthz/ready", 15021, delay=1),
            mounts=[
                _TOKEN_MOUNT,
                # istiod publishes this ConfigMap in every namespace.
                config_mount("istiod-ca-cert", "/var/run/secrets/istio", "istio-ca-root-cert"),
                Mount("podinfo", "/etc/istio/pod", {"downwardAPI": {"items": pod_info}}),
                scratch_mount("istio-envoy", "/etc/istio/proxy"),
                scratch_mount("istio-data", "/var/lib/istio/data"),
                scratch_mount("workload-socket", "/var/run/secrets/workload-spiffe-uds"),
                scratch_mount("workload-certs", "/var/run/secrets/workload-spiffe-credentials"),
            ],
        )
        return Workload(
            name=GATEWAY,
            namespace=GATEWAY_NAMESPACE,
            labels=_GATEWAY_LABELS,
            containers=[container],
            priority="critical",
            replicas=None,
            service_account=f"{GATEWAY}-service-account",
            user=_USER,
            pod_annotations={**_NO_SIDECAR, "proxy.istio.io/config": "concurrency: 4"},
            vertical_scaling=None,
        )


def _keepalive_filter() -> Manifest:
    """Cloud load balancers drop a connection that is idle for a minute, and a watch often is."""
    keepalive_on, idle_seconds, interval_seconds = (1, 9, 1), (6, 4, 55), (6, 5, 55)
    options = [
        {"level": level, "name": name, "int_value": value, "state": "STATE_LISTENING"}
        for level, name, value in (keepalive_on, idle_seconds, interval_seconds)
    ]
    patch = {
        "applyTo": "LISTENER",
        "match": {"context": "GATEWAY", "listener": {"portNumber": _GATEWAY_PORT}},
        "patch": {
            "operation": "MERGE",
            "value": {"socket_options": options, "per_connection_buffer_limit_bytes": 32768},
        },
    }
    return manifest(
        "networking.istio.io/v1alpha3", "EnvoyFilter", GATEWAY, GATEWAY_NAMESPACE, spec={"configPatches": [patch]}
    )
