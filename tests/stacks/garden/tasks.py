"""gardener-operator's two task graphs, written down apart from the product's own."""

SYSTEM = (1, 2, 7, 8, *range(10, 22))

# The component, or else the effect or checkpoint, that performs each task, and the tasks that it waits for.
RECONCILIATION = {
    1: ("CreateKey", ()),
    2: ("CreateKey", ()),
    3: ("etcd-crds", ()),
    4: ("vpa-crds", ()),
    5: ("hvpa-crd", ()),
    6: ("istio-crds", ()),
    7: ("fluent-crds", ()),
    8: ("prometheus-crds", ()),
    9: ("resource-manager", (3, 4, 5, 6, 8)),
    10: ("nginx-ingress", (9,)),
    11: ("runtime-system", (9,)),
    12: ("vpa", (9,)),
    13: ("hvpa", (9,)),
    14: ("etcd-druid", (9,)),
    15: ("istio", (9,)),
    16: ("fluent-operator", (7, 9)),
    17: ("fluent-resources", (7, 9)),
    18: ("fluent-bit", (7, 9)),
    19: ("vali", (9,)),
    20: ("prometheus-operator", (8, 9)),
    21: ("alertmanager", (2, 8, 9)),
    22: ("etcd", SYSTEM),
    23: ("etcd", (22,)),
    24: ("kube-apiserver-service", SYSTEM),
    25: ("kube-apiserver-sni", (24,)),
    26: ("kube-apiserver", (23,)),
    27: ("kube-apiserver", (26,)),
    28: ("kube-controller-manager", (27,)),
    29: ("virtual-resource-manager", (27,)),
    30: ("virtual-resource-manager", (29,)),
    31: ("gardener-apiserver", (23, 27, 30)),
    32: ("gardener-apiserver", (31,)),
    33: ("admission-controller", (32,)),
    34: ("controller-manager", (32,)),
    35: ("scheduler", (32,)),
    36: ("virtual-system", (29,)),
    37: ("operator-access", (30,)),
    38: ("RenewTokens", (28, 31, 33, 34, 35, 37)),
    39: ("virtual-cluster", (24,)),
    40: ("AskSeeds", (38, 39)),
    41: ("seed-access-renewed", (40,)),
    42: ("AskSeeds", (41,)),
    43: ("seed-kubeconfig-renewed", (42,)),
    44: ("Relabel", (32, 39)),
    45: ("SnapshotEtcd", (44,)),
    46: ("Relabel", (32, 39, 45)),
    47: ("kube-state-metrics", (9, 27)),
    48: ("metrics-exporter", (9, 27, 32)),
    49: ("plutono", (2, 9)),
}

_GARDENER = (
    *("scheduler", "controller-manager", "admission-controller", "gardener-apiserver"),
    *("virtual-system", "operator-access", "kube-controller-manager"),
)
_VIRTUAL = ("virtual-resource-manager", "kube-apiserver-sni", "kube-apiserver-service", "kube-apiserver", "etcd")
_ADD_ONS = ("etcd-druid", "hvpa", "vpa", "nginx-ingress", "fluent-bit", "fluent-resources")
_CRDS = ("etcd-crds", "vpa-crds", "hvpa-crd", "istio-crds", "fluent-crds", "prometheus-crds")

# The components that must be gone before each one is deleted.
DELETION = {
    "prometheus-operator": ("alertmanager",),
    "virtual-system": ("gardener-apiserver",),
    "virtual-resource-manager": _GARDENER,
    "kube-apiserver-sni": ("virtual-resource-manager",),
    "kube-apiserver-service": ("kube-apiserver-sni",),
    "kube-apiserver": ("virtual-resource-manager",),
    "etcd": ("kube-apiserver",),
    **dict.fromkeys(_ADD_ONS, _VIRTUAL),
    **dict.fromkeys(("fluent-operator", "vali"), ("fluent-bit", "fluent-resources")),
    "runtime-system": (*_ADD_ONS, "fluent-operator", "vali", "istio", "prometheus-operator"),
    "resource-manager": ("runtime-system",),
    **dict.fromkeys(_CRDS, ("resource-manager",)),
}


def creation_pairs():
    """(earlier, later) for each edge between two different performers."""
    edges = ((RECONCILIATION[before][0], performer) for performer, waits in RECONCILIATION.values() for before in waits)
    return {(earlier, later) for earlier, later in edges if earlier != later}


def deletion_pairs():
    return {(earlier, later) for later, waits in DELETION.items() for earlier in waits}


def assert_in_order(events, pairs):
    """`events` are the components of the steps' starts and ends, as they happened. Returns the pairs it could check."""
    checked = {(earlier, later) for earlier, later in pairs if earlier in events and later in events}
    for earlier, later in checked:
        assert earlier not in events[events.index(later) :], f"{later} began before {earlier} had ended"
    return checked
