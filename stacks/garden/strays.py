"""Finds the Garden's objects in the runtime cluster, so that one that state has lost is not left behind."""

from components.garden.names import STACK_LABELS
from stacks.kubernetes.adoption import owned_object, written_by_stackwright
from stacks.kubernetes.cluster import Cluster
from stacks.system import Owned

# Each in the version that is declared. Namespaces, CRDs and Etcds are absent: they take others' data with them.
DISPOSABLE_KINDS = {
    "v1": ("ConfigMap", "Secret", "Service", "ServiceAccount"),
    "admissionregistration.k8s.io/v1": (
        "MutatingWebhookConfiguration",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration",
    ),
    "apps/v1": ("Deployment", "StatefulSet"),
    "autoscaling/v2": ("HorizontalPodAutoscaler",),
    "autoscaling.k8s.io/v1": ("VerticalPodAutoscaler",),
    "fluentbit.fluent.io/v1alpha2": (
        "ClusterFilter",
        "ClusterFluentBitConfig",
        "ClusterInput",
        "ClusterOutput",
        "ClusterParser",
        "FluentBit",
    ),
    "monitoring.coreos.com/v1": ("Alertmanager", "ServiceMonitor"),
    "networking.istio.io/v1alpha3": ("EnvoyFilter",),
    "networking.istio.io/v1beta1": ("DestinationRule", "Gateway", "VirtualService"),
    "networking.k8s.io/v1": ("Ingress", "IngressClass"),
    "policy/v1": ("PodDisruptionBudget",),
    "rbac.authorization.k8s.io/v1": ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
    "scheduling.k8s.io/v1": ("PriorityClass",),
}


def disposable_objects(cluster: Cluster) -> list[Owned]:
    """Operators copy our labels to what they make, so the field manager must be ours too."""
    return [
        owned_object(live)
        for api_version, kinds in DISPOSABLE_KINDS.items()
        for kind in kinds
        for live in cluster.list(api_version, kind, labels=STACK_LABELS)
        if written_by_stackwright(live) and not live.get("metadata", "deletionTimestamp")
    ]
