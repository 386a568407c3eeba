"""The names that Gardener fixes. Gardenlets, extensions and runbooks depend on them."""

NAMESPACE = "garden"
ISTIO_NAMESPACE = "istio-system"
GATEWAY_NAMESPACE = "virtual-garden-istio-ingress"

KUBE_APISERVER = "virtual-garden-kube-apiserver"
KUBE_CONTROLLER_MANAGER = "virtual-garden-kube-controller-manager"
RESOURCE_MANAGER = "gardener-resource-manager"
VIRTUAL_RESOURCE_MANAGER = "virtual-garden-gardener-resource-manager"
GARDENER_APISERVER = "gardener-apiserver"
ADMISSION_CONTROLLER = "gardener-admission-controller"
CONTROLLER_MANAGER = "gardener-controller-manager"
SCHEDULER = "gardener-scheduler"
ETCD_DRUID = "etcd-druid"
ISTIOD = "istiod"
GATEWAY = "istio-ingressgateway"
VPA_WEBHOOK = "vpa-webhook"

ETCD_ROLES = ("main", "events")
ETCD_API_VERSION = "druid.gardener.cloud/v1alpha1"
ETCD_CLIENT_PORT = 2379
ETCD_BACKUP_PORT = 8080

GARDENER_GROUPS = {
    "core.gardener.cloud": "v1beta1",
    "seedmanagement.gardener.cloud": "v1alpha1",
    "operations.gardener.cloud": "v1alpha1",
    "settings.gardener.cloud": "v1alpha1",
}

OPERATION_ANNOTATION = "gardener.cloud/operation"
DELETION_ANNOTATION = "confirmation.gardener.cloud/deletion"
TOKEN_SECRET_LABELS = {"resources.gardener.cloud/purpose": "token-requestor", "resources.gardener.cloud/class": "shoot"}
TOKEN_DIRECTORY = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig"
RESOURCE_MANAGER_USER = "gardener.cloud:system:resource-manager"
EXTERNAL_ACCESS_SECRET = "gardener"
INTERNAL_ACCESS_SECRET = "gardener-internal"

# What follows is ours.
COMPONENT_LABEL = "stackwright.dev/garden-component"
STACK_LABELS = {"stackwright.dev/system": "garden"}
REVISION_CONFIG_MAP = "stackwright-garden-revision"
VIRTUAL_PROVIDER = "virtual-garden"


def etcd_name(role: str) -> str:
    return f"virtual-garden-etcd-{role}"


def etcd_url(role: str) -> str:
    return f"https://{etcd_name(role)}-client:{ETCD_CLIENT_PORT}"


def service_hosts(service: str, namespace: str = NAMESPACE) -> tuple[str, ...]:
    """Every name of a Service, the fully qualified one last."""
    qualified = f"{service}.{namespace}"
    return service, qualified, f"{qualified}.svc", f"{qualified}.svc.cluster.local"


def api_hosts(domains: tuple[str, ...]) -> tuple[str, ...]:
    """The public names of the virtual API server, the external host first."""
    return tuple(f"{prefix}.{domain}" for domain in domains for prefix in ("api", "gardener"))


def resource_name(component: str, name: str, *, virtual: bool) -> str:
    """A Pulumi resource's name says which component declares it, and for which cluster."""
    return f"{component}/virtual/{name}" if virtual else f"{component}/{name}"


def component_of(resource: str) -> str:
    return resource.partition("/")[0]


def is_virtual(resource: str) -> bool:
    return resource.split("/")[1:-1] == ["virtual"]
