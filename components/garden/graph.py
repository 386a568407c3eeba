"""The order of the components. Pulumi creates them along these edges and deletes them against them.

It holds every edge of gardener-operator's reconciliation and of its deletion, which are separate graphs there.
"""

from functools import cache

_CRDS = ("etcd-crds", "vpa-crds", "hvpa-crd", "istio-crds", "fluent-crds", "prometheus-crds")
_SYSTEM = ("vpa", "hvpa", "etcd-druid", "istio", "nginx-ingress", "fluent-resources", "fluent-bit", "alertmanager")

# Each component comes after those that it names.
AFTER: dict[str, tuple[str, ...]] = {
    "namespace": (),
    "garden-policy": ("namespace",),
    **dict.fromkeys(_CRDS, ("namespace",)),
    "resource-manager": _CRDS,
    "runtime-system": ("resource-manager",),
    "vpa": ("runtime-system",),
    "hvpa": ("runtime-system",),
    "etcd-druid": ("runtime-system",),
    "istio": ("runtime-system",),
    "nginx-ingress": ("runtime-system",),
    "fluent-operator": ("runtime-system",),
    "vali": ("runtime-system",),
    "fluent-resources": ("fluent-operator", "vali"),
    "fluent-bit": ("fluent-operator", "vali"),
    "prometheus-operator": ("runtime-system",),
    "alertmanager": ("prometheus-operator",),
    "plutono": ("runtime-system",),
    "etcd": _SYSTEM,
    "kube-apiserver-service": _SYSTEM,
    "kube-apiserver-sni": ("kube-apiserver-service",),
    "kube-apiserver": ("etcd",),
    "virtual-cluster": ("kube-apiserver", "kube-apiserver-sni"),
    "virtual-resource-manager": ("virtual-cluster",),
    # It cannot work before the resource manager has issued its token.
    "kube-controller-manager": ("virtual-resource-manager",),
    "virtual-system": ("virtual-resource-manager",),
    "operator-access": ("virtual-resource-manager",),
    "gardener-apiserver": ("virtual-system",),
    "admission-controller": ("gardener-apiserver",),
    "controller-manager": ("gardener-apiserver",),
    "scheduler": ("gardener-apiserver",),
    "kube-state-metrics": ("kube-apiserver",),
    "metrics-exporter": ("gardener-apiserver",),
}
AFTER["revision"] = tuple(name for name in AFTER if not any(name in earlier for earlier in AFTER.values()))

OBSERVABILITY = frozenset(
    {
        "fluent-crds",
        "prometheus-crds",
        "fluent-operator",
        "fluent-resources",
        "fluent-bit",
        "vali",
        "prometheus-operator",
        "alertmanager",
        "plutono",
        "kube-state-metrics",
        "metrics-exporter",
    }
)


@cache
def predecessors(component: str) -> frozenset[str]:
    """Every component that is complete by the time this one starts."""
    return frozenset(AFTER[component]).union(*map(predecessors, AFTER[component]))
