"""The Garden's spec, in both its v1.91 shape and its current one."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from stacks.garden.fields import AddressRanges, DnsName, Ignored, Quantity, TimeOfDay, Version
from stacks.garden.server_models import (
    AdmissionController,
    ControllerManager,
    GardenerApiServer,
    KubeApiServer,
    KubeControllerManager,
    Reference,
    Scheduler,
)
from stacks.manifests.document import Document, Kind
from stacks.manifests.models import Model

GARDEN = Kind(group="operator.gardener.cloud", kind="Garden", versions=("v1alpha1",), namespaced=False)


def has_current_shape(garden: Document) -> bool:
    """The two CRDs share a name and a version. Address ranges are lists only in the current one."""
    return isinstance(garden.get("spec", "virtualCluster", "networking", "services"), list)


class Domain(Model):
    name: DnsName
    provider: Ignored = None

    @model_validator(mode="before")
    @classmethod
    def _from_plain_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, {"type": "object"}]}


def _unique(domains: tuple[Domain, ...]) -> tuple[Domain, ...]:
    if len({domain.name for domain in domains}) < len(domains):
        raise ValueError("must not list a domain twice")
    return domains


Domains = Annotated[tuple[Domain, ...], AfterValidator(_unique)]


class IngressController(Model):
    kind: Literal["nginx"] = "nginx"
    provider_config: dict[str, str | int | bool] = Field(default_factory=dict)


class Ingress(Model):
    domain: DnsName | None = None
    domains: Domains = ()
    controller: IngressController = Field(default_factory=IngressController)

    @property
    def names(self) -> tuple[str, ...]:
        listed = (self.domain, *(domain.name for domain in self.domains))
        return tuple(dict.fromkeys(name for name in listed if name))

    @model_validator(mode="after")
    def _has_a_domain(self) -> "Ingress":
        if not self.names:
            raise ValueError("needs at least one entry under domains")
        return self


class RuntimeNetworking(Model):
    pods: AddressRanges
    services: AddressRanges
    nodes: AddressRanges | None = None
    block_cidrs: Ignored = Field(default=None, alias="blockCIDRs")
    ip_families: Ignored = None


class Provider(Model):
    zones: tuple[str, ...] = ()
    region: Ignored = None


class LoadBalancerServices(Model):
    annotations: dict[str, str] = Field(default_factory=dict)
    external_traffic_policy: Literal["Cluster", "Local"] | None = None
    proxy_protocol: Ignored = None


class VerticalPodAutoscaler(Model):
    enabled: bool = True
    feature_gates: Ignored = None
    max_allowed: Ignored = None


class TopologyAwareRouting(Model):
    enabled: bool = False


class Settings(Model):
    load_balancer_services: LoadBalancerServices = Field(default_factory=LoadBalancerServices)
    persistent_volume_claim_autoscaler: Ignored = None
    topology_aware_routing: TopologyAwareRouting = Field(default_factory=TopologyAwareRouting)
    vertical_pod_autoscaler: VerticalPodAutoscaler | None = None


class Volume(Model):
    minimum_size: Quantity | None = None


class RuntimeCluster(Model):
    ingress: Ingress
    networking: RuntimeNetworking
    provider: Provider = Field(default_factory=Provider)
    settings: Settings = Field(default_factory=Settings)
    volume: Volume = Field(default_factory=Volume)

    @property
    def vpa(self) -> bool:
        return self.settings.vertical_pod_autoscaler is not None and self.settings.vertical_pod_autoscaler.enabled


class Storage(Model):
    capacity: Quantity = "10Gi"
    class_name: str | None = None


class Backup(Model):
    provider: str = Field(min_length=1)
    secret_ref: Reference
    bucket_name: str | None = Field(default=None, pattern="^[^/]")
    provider_config: Ignored = None
    region: Ignored = None


class EventsEtcd(Model):
    storage: Storage | None = None
    autoscaling: Ignored = None


class MainEtcd(EventsEtcd):
    backup: Backup | None = None


class Etcd(Model):
    main: MainEtcd = Field(default_factory=MainEtcd)
    events: EventsEtcd = Field(default_factory=EventsEtcd)


class HighAvailability(Model):
    pass


class ControlPlane(Model):
    high_availability: HighAvailability | None = None


class Dns(Model):
    domains: Domains = Field(min_length=1)


class Gardener(Model):
    cluster_identity: str = Field(min_length=1)
    api_server: GardenerApiServer = Field(default_factory=GardenerApiServer, alias="gardenerAPIServer")
    gardener_admission_controller: AdmissionController = Field(default_factory=AdmissionController)
    gardener_controller_manager: ControllerManager = Field(default_factory=ControllerManager)
    gardener_scheduler: Scheduler = Field(default_factory=Scheduler)
    gardener_dashboard: Ignored = None
    gardener_discovery_server: Ignored = None
    gardener_resource_manager: Ignored = None


class Kubernetes(Model):
    version: Version
    api_server: KubeApiServer = Field(default_factory=KubeApiServer, alias="kubeAPIServer")
    kube_controller_manager: KubeControllerManager = Field(default_factory=KubeControllerManager)

    @property
    def minor_version(self) -> tuple[int, int]:
        return 1, int(self.version.split(".")[1])


class TimeWindow(Model):
    begin: TimeOfDay
    end: TimeOfDay


class Maintenance(Model):
    time_window: TimeWindow


class VirtualNetworking(Model):
    services: AddressRanges


class VirtualCluster(Model):
    dns: Dns
    gardener: Gardener
    kubernetes: Kubernetes
    maintenance: Maintenance
    networking: VirtualNetworking
    control_plane: ControlPlane = Field(default_factory=ControlPlane)
    etcd: Etcd = Field(default_factory=Etcd)

    @property
    def domains(self) -> tuple[str, ...]:
        return tuple(domain.name for domain in self.dns.domains)

    @property
    def highly_available(self) -> bool:
        return self.control_plane.high_availability is not None


class GardenModel(Model):
    runtime_cluster: RuntimeCluster
    virtual_cluster: VirtualCluster
    dns: Ignored = None
    extensions: Ignored = None
    resources: Ignored = None
