"""The virtual cluster's API server, the way to it, and the provider that writes through it."""

import pulumi

from components.garden.api_server import Wiring, wire_api_server
from components.garden.args import GardenArgs
from components.garden.base import GardenComponent
from components.garden.istio import passthrough_route
from components.garden.names import KUBE_APISERVER, VIRTUAL_PROVIDER, api_hosts
from components.garden.objects import service, switches
from components.garden.workload import Container, Workload, horizontal_autoscaler, probe
from components.inputs import to_input
from components.kubernetes import cluster_provider

_LABELS = {"app": "kubernetes", "role": "apiserver"}
_PORT = 443
_MOST_REPLICAS = 6
_DEFAULT_PLUGINS = (
    "Priority",
    "NamespaceLifecycle",
    "LimitRanger",
    "PodSecurity",
    "ServiceAccount",
    "NodeRestriction",
    "DefaultStorageClass",
    "DefaultTolerationSeconds",
    "ResourceQuota",
    "StorageObjectInUseProtection",
    "MutatingAdmissionWebhook",
    "ValidatingAdmissionWebhook",
)


def runtime_config(args: GardenArgs) -> dict[str, bool]:
    """The APIs that are of no use without nodes are off, unless the user turns them on."""
    unused = ["apps/v1", "autoscaling/v2", "batch/v1", "storage.k8s.io/v1/csinodes"]
    if args.kubernetes_version < (1, 30):
        unused += ["policy/v1/poddisruptionbudgets", "storage.k8s.io/v1/csidrivers"]
    else:
        # Newer servers never become ready unless they can list CSIDrivers.
        unused.append("policy/v1")
    return {**dict.fromkeys(unused, False), **args.kube_apiserver.runtime_config}


class KubeApiServerService(GardenComponent):
    component = "kube-apiserver-service"

    def declare(self) -> None:
        annotations = {"networking.istio.io/exportTo": "*", **self.routing_annotations}
        self.add(service(KUBE_APISERVER, _LABELS, {"kube-apiserver": (_PORT, _PORT)}, annotations=annotations))


class KubeApiServerSni(GardenComponent):
    component = "kube-apiserver-sni"

    def declare(self) -> None:
        self.add(*passthrough_route(KUBE_APISERVER, KUBE_APISERVER, api_hosts(self.args.domains)))


class KubeApiServer(GardenComponent):
    component = "kube-apiserver"

    def declare(self) -> None:
        args = self.args
        wiring = wire_api_server("kube-apiserver", args.kube_apiserver, args.secrets, _DEFAULT_PLUGINS)
        wiring.set(
            secure_port=_PORT,
            external_hostname=api_hosts(args.domains)[0],
            service_cluster_ip_range=",".join(args.service_ranges),
            runtime_config=switches(runtime_config(args)),
            enable_aggregator_routing=True,
            enable_bootstrap_token_auth=True,
            requestheader_username_headers="X-Remote-User",
            requestheader_group_headers="X-Remote-Group",
            requestheader_extra_headers_prefix="X-Remote-Extra-",
        )
        self._wire_keys(wiring)
        self._wire_user_files(wiring)
        self._wire_authorization(wiring)
        bearer = pulumi.Output.concat("Bearer ", to_input(args.credentials.health_check_token))
        request = {"scheme": "HTTPS", "httpHeaders": [{"name": "Authorization", "value": bearer}]}
        container = Container(
            name="kube-apiserver",
            image=args.images["kube-apiserver"],
            cpu="600m",
            memory="512Mi",
            command=["/usr/local/bin/kube-apiserver"],
            args=wiring.args,
            ports={"https": _PORT},
            mounts=wiring.mounts,
            liveness=probe("/livez", _PORT, delay=15, **request),
            readiness=probe("/readyz", _PORT, delay=10, **request),
            # The binary carries the capability to bind its port, and cannot start if that is dropped.
            security={"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}},
        )
        workload = Workload(
            name=KUBE_APISERVER,
            labels=_LABELS,
            containers=[container],
            priority=500,
            replicas=args.kube_apiserver.replicas,
            pod_labels={"gardener.cloud/role": "controlplane"},
            pod_annotations={"checksum/references": args.kube_apiserver.references_checksum},
            min_ready_seconds=30,
            vertical_scaling="Off",
        )
        self.add(
            *wiring.config_maps, horizontal_autoscaler(workload, 3 if args.highly_available else 2, _MOST_REPLICAS)
        )
        self.run(workload, wait=True)

    def _wire_keys(self, wiring: Wiring) -> None:
        def mount(volume: str, purpose: str, **files: str) -> None:
            wiring.secret(volume, f"/srv/kubernetes/{volume}", self.args.secrets[purpose], **files)

        mount("ca-client", "ca-client-bundle", client_ca_file="bundle.crt")
        mount("ca-front-proxy", "ca-front-proxy-bundle", requestheader_client_ca_file="bundle.crt")
        mount("aggregator", "kube-aggregator", proxy_client_cert_file="tls.crt", proxy_client_key_file="tls.key")
        mount("service-account-key", "service-account-key", service_account_signing_key_file="id_rsa")
        mount("service-account-key-bundle", "service-account-key-bundle", service_account_key_file="bundle.key")
        mount("token", "kube-apiserver-static-token", token_auth_file="static_tokens.csv")

    def _wire_user_files(self, wiring: Wiring) -> None:
        server = self.args.kube_apiserver
        if server.oidc_ca_bundle:
            content = {"ca.crt": server.oidc_ca_bundle}
            wiring.config("kube-apiserver-oidc-ca", "oidc-ca", "/srv/kubernetes/oidc", content, oidc_ca_file="ca.crt")
        if server.authentication_config:
            wiring.config(
                "kube-apiserver-authentication",
                "authentication-config",
                "/etc/kubernetes/structured/authentication",
                {"config.yaml": server.authentication_config},
                authentication_config="config.yaml",
            )
        if server.authentication_webhook_secret:
            wiring.secret(
                "authentication-webhook-kubeconfig",
                "/etc/kubernetes/webhook/authentication",
                server.authentication_webhook_secret,
                authentication_token_webhook_config_file="kubeconfig",
            )
        if server.sni_secret:
            directory = "/srv/kubernetes/tls-sni/0"
            patterns = f":{','.join(server.sni_domain_patterns)}" if server.sni_domain_patterns else ""
            wiring.secret("tls-sni-0", directory, server.sni_secret)
            wiring.set(tls_sni_cert_key=f"{directory}/tls.crt,{directory}/tls.key{patterns}")

    def _wire_authorization(self, wiring: Wiring) -> None:
        if not self.args.gardener.seed_authorizer:
            wiring.set(authorization_mode="RBAC")
            return
        wiring.set(
            authorization_mode="RBAC,Webhook",
            authorization_webhook_cache_authorized_ttl="0s",
            authorization_webhook_cache_unauthorized_ttl="0s",
        )
        wiring.secret(
            "authorization-webhook-kubeconfig",
            "/etc/kubernetes/webhook/authorization",
            self.args.secrets["seed-authorizer-kubeconfig"],
            authorization_webhook_config_file="kubeconfig",
        )


class VirtualCluster(GardenComponent):
    """The provider for the virtual cluster. The engine configures it only after the API server has rolled out."""

    component = "virtual-cluster"

    def declare(self) -> None:
        self.clusters.virtual = cluster_provider(
            VIRTUAL_PROVIDER,
            # Fixed, since a new CA or address must never replace the provider and all that it manages.
            VIRTUAL_PROVIDER,
            kubeconfig=pulumi.Output.secret(to_input(self.args.credentials.kubeconfig)),
            opts=pulumi.ResourceOptions(parent=self, depends_on=self.last),
        )
