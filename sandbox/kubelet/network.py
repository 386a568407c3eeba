"""Finds the local port behind a name of the cluster, as its DNS, Services and Istio gateway would."""

from sandbox.kubelet.cache import GARDEN_NAMESPACE, Cache, Key, key_of
from sandbox.kubelet.druid import Druid
from sandbox.kubelet.workloads import Workloads

_GATEWAY_PORT = 443
# Set aside for documentation. The gateway is reached by its host names, through the proxy.
_LOAD_BALANCER_ADDRESS = "192.0.2.1"


class Network:
    def __init__(self, cache: Cache, workloads: Workloads, druid: Druid) -> None:
        self._cache = cache
        self._workloads = workloads
        self._druid = druid

    def sync(self) -> None:
        services = self._cache.services
        for service in services.all():
            if service["spec"]["type"] == "LoadBalancer" and not service["status"]["loadBalancer"]:
                services.write_status(service, {"loadBalancer": {"ingress": [{"ip": _LOAD_BALANCER_ADDRESS}]}})

    def route(self, host: str, port: int) -> int | None:
        host, port = self._behind_gateway(host, port)
        key = self._service_key(host)
        return self._druid.local_port(key, port) or self._behind_service(key, port)

    def _behind_gateway(self, host: str, port: int) -> tuple[str, int]:
        for virtual_service in self._cache.virtual_services.all() if port == _GATEWAY_PORT else ():
            if host in virtual_service["spec"]["hosts"] and virtual_service["spec"].get("tls"):
                destination = virtual_service["spec"]["tls"][0]["route"][0]["destination"]
                return destination["host"], destination.get("port", {}).get("number", port)
        return host, port

    def _service_key(self, host: str) -> Key:
        for service in self._cache.services.all():
            if service["spec"].get("clusterIP") == host:
                return key_of(service)
        name, _, namespace = host.removesuffix(".cluster.local").removesuffix(".svc").partition(".")
        return namespace or GARDEN_NAMESPACE, name

    def _behind_service(self, key: Key, port: int) -> int | None:
        spec = (self._cache.services.get(*key) or {}).get("spec", {})
        targets = [each["targetPort"] for each in spec.get("ports", ()) if each["port"] == port]
        if not targets or not spec.get("selector"):
            return None
        for pod in self._workloads.ready_pods(key[0]):
            if spec["selector"].items() <= pod.template["metadata"]["labels"].items():
                return pod.local_port(targets[0])
        return None
