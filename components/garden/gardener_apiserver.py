"""gardener-apiserver, and its registration with the virtual cluster."""

import ipaddress

import pulumi

from components.garden.api_server import wire_api_server
from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.names import GARDENER_APISERVER, GARDENER_GROUPS
from components.garden.objects import account, binding, manifest, rule, service
from components.garden.workload import TOKEN_KUBECONFIG, Container, Workload, probe

_PORT = 8443
_SYSTEM = "kube-system"


class GardenerApiServer(GardenComponent):
    component = "gardener-apiserver"

    def declare(self) -> None:
        workload = self._workload()
        holder = [account(GARDENER_APISERVER, _SYSTEM)]
        self.add(
            binding("gardener.cloud:apiserver:auth-delegator", "system:auth-delegator", holder),
            binding(
                "gardener.cloud:apiserver:auth-reader", "extension-apiserver-authentication-reader", holder, _SYSTEM
            ),
            service(GARDENER_APISERVER, None, {"https": (443, 443)}, _SYSTEM),
            virtual=True,
        )
        exposed = self.expose(workload, {"https": (443, _PORT)})
        address = pulumi.get(exposed, "spec").apply(lambda spec: spec.get("clusterIP") or pulumi.UNKNOWN)
        self.run(workload, wait=True)
        self.add(*_endpoints(address), virtual=True)
        # An APIService without a server breaks discovery for every client, so these come last and go first.
        self.then()
        self.add(*(self._api_service(group, version) for group, version in GARDENER_GROUPS.items()), virtual=True)

    def _workload(self) -> Workload:
        server = self.args.gardener.api_server
        wiring = wire_api_server(GARDENER_APISERVER, server, self.args.secrets)
        wiring.set(
            cluster_identity=self.args.gardener.cluster_identity,
            kubeconfig=TOKEN_KUBECONFIG,
            authentication_kubeconfig=TOKEN_KUBECONFIG,
            authorization_kubeconfig=TOKEN_KUBECONFIG,
            authorization_always_allow_paths="/healthz,/livez,/readyz",
            log_level="info",
            log_format="json",
            secure_port=_PORT,
        )
        self.add(*wiring.config_maps)
        access = self.virtual_access(GARDENER_APISERVER, "gardener.cloud:system:apiserver", [rule("*", "*", "*")])
        container = Container(
            name=GARDENER_APISERVER,
            image=self.args.images["gardener-apiserver"],
            cpu="100m",
            memory="256Mi",
            args=wiring.args,
            ports={"https": _PORT},
            mounts=[*wiring.mounts, access],
            liveness=probe("/livez", _PORT, delay=15, scheme="HTTPS"),
            readiness=probe("/readyz", _PORT, delay=15, scheme="HTTPS"),
        )
        return Workload(
            name=GARDENER_APISERVER,
            labels={"app": "gardener", "role": "apiserver"},
            containers=[container],
            priority=500,
            replicas=server.replicas,
            pod_annotations={"checksum/references": server.references_checksum},
            min_ready_seconds=30,
        )

    def _api_service(self, group: str, version: str) -> Manifest:
        spec = {
            "group": group,
            "version": version,
            "service": {"name": GARDENER_APISERVER, "namespace": _SYSTEM, "port": 443},
            "caBundle": self.args.credentials.ca_bundles["ca-gardener"],
            "groupPriorityMinimum": 10000,
            "versionPriority": 20,
        }
        return manifest("apiregistration.k8s.io/v1", "APIService", f"{version}.{group}", None, spec=spec)


def _endpoints(address: pulumi.Output[str]) -> list[Manifest]:
    """The virtual cluster has no pods, so its Service leads to the runtime cluster's. Newer servers read the slice."""
    ports = [{"name": "https", "port": 443, "protocol": "TCP"}]
    return [
        manifest(
            "v1",
            "Endpoints",
            GARDENER_APISERVER,
            _SYSTEM,
            labels={"endpointslice.kubernetes.io/skip-mirror": "true"},
            subsets=[{"addresses": [{"ip": address}], "ports": ports}],
        ),
        manifest(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            GARDENER_APISERVER,
            _SYSTEM,
            labels={"kubernetes.io/service-name": GARDENER_APISERVER},
            addressType=address.apply(lambda ip: f"IPv{ipaddress.ip_address(ip).version}"),
            endpoints=[{"addresses": [address], "conditions": {"ready": True}}],
            ports=ports,
        ),
    ]
