"""The virtual cluster's controller manager."""

from components.garden.api_server import CIPHER_SUITES, Wiring
from components.garden.args import GardenArgs
from components.garden.base import GardenComponent
from components.garden.kube_apiserver import runtime_config
from components.garden.names import KUBE_CONTROLLER_MANAGER, NAMESPACE
from components.garden.objects import account, binding, service
from components.garden.workload import TOKEN_KUBECONFIG, Container, Workload, probe

_PORT = 10257
_ACCOUNT = "kube-controller-manager"

# By the first version that has them: the controllers of nodes and volumes, and the one of static tokens.
_UNUSED = {
    (1, 25): (
        "attachdetach cloud-node-lifecycle nodeipam nodelifecycle persistentvolume-binder persistentvolume-expander "
        "serviceaccount-token ttl"
    ),
    (1, 33): "device-taint-eviction-controller",
    (1, 34): "podcertificaterequest-cleaner-controller",
}
_CONTROLLERS_OF_API = {
    "apps/v1": "daemonset deployment replicaset statefulset disruption",
    "autoscaling/v1": "horizontalpodautoscaling",
    "autoscaling/v2": "horizontalpodautoscaling",
    "batch/v1": "cronjob job ttl-after-finished",
    "certificates.k8s.io/v1": "csrapproving csrcleaner csrsigning",
    "discovery.k8s.io/v1": "endpointslice endpointslicemirroring",
    "policy/v1": "disruption",
    "policy/v1/poddisruptionbudgets": "disruption",
}


def controllers(args: GardenArgs) -> str:
    """A controller whose API is off would wait for its cache for ever."""
    groups = [names for since, names in _UNUSED.items() if args.kubernetes_version >= since]
    groups += [_CONTROLLERS_OF_API.get(api, "") for api, served in runtime_config(args).items() if not served]
    disabled = sorted({name for names in groups for name in names.split()})
    return ",".join(["*", "bootstrapsigner", "tokencleaner", *(f"-{name}" for name in disabled)])


class KubeControllerManager(GardenComponent):
    component = "kube-controller-manager"

    def declare(self) -> None:
        wiring = self._wiring()
        container = Container(
            name="kube-controller-manager",
            image=self.args.images["kube-controller-manager"],
            cpu="100m",
            memory="128Mi",
            command=["/usr/local/bin/kube-controller-manager"],
            args=wiring.args,
            ports={"metrics": _PORT},
            mounts=[*wiring.mounts, self.virtual_access(_ACCOUNT)],
            liveness=probe("/healthz", _PORT, delay=15, scheme="HTTPS"),
        )
        workload = Workload(
            name=KUBE_CONTROLLER_MANAGER,
            labels={"app": "kubernetes", "role": "controller-manager"},
            containers=[container],
            priority=300,
            pod_labels={"gardener.cloud/role": "controlplane"},
        )
        self.add(service(workload.name, workload.labels, {"metrics": (_PORT, _PORT)}, clusterIP="None"))
        holder = account(_ACCOUNT, "kube-system")
        self.add(binding(f"gardener.cloud:target:{_ACCOUNT}", "system:kube-controller-manager", [holder]), virtual=True)
        self.run(workload, wait=True)

    def _wiring(self) -> Wiring:
        secrets = self.args.secrets
        wiring = Wiring(args=list(self.args.controller_manager_flags))
        wiring.set(
            kubeconfig=TOKEN_KUBECONFIG,
            authentication_kubeconfig=TOKEN_KUBECONFIG,
            authorization_kubeconfig=TOKEN_KUBECONFIG,
            cluster_name=NAMESPACE,
            controllers=controllers(self.args),
            concurrent_gc_syncs=250,
            concurrent_namespace_syncs=100,
            concurrent_resource_quota_syncs=100,
            resource_quota_sync_period="1m",
            service_cluster_ip_range=",".join(self.args.service_ranges),
            use_service_account_credentials=True,
            secure_port=_PORT,
            profiling=False,
            tls_cipher_suites=CIPHER_SUITES,
            v=2,
        )
        wiring.secret("ca", "/srv/kubernetes/ca", secrets["ca-bundle"], root_ca_file="bundle.crt")
        wiring.secret(
            "ca-client",
            "/srv/kubernetes/ca-client",
            secrets["ca-client"],
            cluster_signing_kube_apiserver_client_cert_file="ca.crt",
            cluster_signing_kube_apiserver_client_key_file="ca.key",
            cluster_signing_legacy_unknown_cert_file="ca.crt",
            cluster_signing_legacy_unknown_key_file="ca.key",
        )
        wiring.secret(
            "service-account-key",
            "/srv/kubernetes/service-account-key",
            secrets["service-account-key"],
            service_account_private_key_file="id_rsa",
        )
        wiring.secret(
            "server",
            "/var/lib/kube-controller-manager-server",
            secrets["kube-controller-manager-server"],
            tls_cert_file="tls.crt",
            tls_private_key_file="tls.key",
        )
        return wiring
