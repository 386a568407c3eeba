"""The kinds that the components' controllers serve. This module loads no Pulumi SDK."""

from dataclasses import dataclass

from components.garden.args import Manifest


@dataclass(frozen=True)
class CustomKind:
    """The first version is the stored one."""

    group: str
    kind: str
    versions: tuple[str, ...]
    status: bool = True

    @property
    def plural(self) -> str:
        word = self.kind.lower()
        if word.endswith("y") and not word.endswith("ay"):
            return f"{word[:-1]}ies"
        return f"{word}es" if word.endswith("s") else f"{word}s"

    @property
    def name(self) -> str:
        return f"{self.plural}.{self.group}"

    def definition(self) -> Manifest:
        """A CRD that accepts any content. Where the kind's own project has installed one, that one is kept."""
        subresources: Manifest = {"status": {}} if self.status else {}
        if self.kind == "Etcd":
            subresources["scale"] = {
                "specReplicasPath": ".spec.replicas",
                "statusReplicasPath": ".status.replicas",
                "labelSelectorPath": ".status.labelSelector",
            }
        versions = [
            {
                "name": version,
                "served": True,
                "storage": version == self.versions[0],
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
                **({"subresources": subresources} if subresources else {}),
            }
            for version in self.versions
        ]
        metadata: Manifest = {"name": self.name}
        if self.group.endswith(".k8s.io"):
            metadata["annotations"] = {"api-approved.kubernetes.io": "unapproved, installed for Gardener"}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": metadata,
            "spec": {
                "group": self.group,
                "scope": "Cluster" if self.kind.startswith("Cluster") else "Namespaced",
                "names": {"kind": self.kind, "plural": self.plural, "singular": self.kind.lower()},
                "versions": versions,
            },
        }


def _kinds(group: str, versions: str, kinds: str, *, status: bool = True) -> tuple[CustomKind, ...]:
    return tuple(CustomKind(group, kind, tuple(versions.split()), status) for kind in kinds.split())


_FLUENT_KINDS = (
    "FluentBit Collector FluentBitConfig Filter Output Parser "
    "ClusterFluentBitConfig ClusterInput ClusterFilter ClusterOutput ClusterParser"
)

# By component. istiod does without the kinds that are not installed, so only those that Gardener uses are here.
CUSTOM_KINDS: dict[str, tuple[CustomKind, ...]] = {
    "etcd-crds": _kinds("druid.gardener.cloud", "v1alpha1", "Etcd EtcdCopyBackupsTask"),
    "vpa-crds": (
        *_kinds("autoscaling.k8s.io", "v1 v1beta2", "VerticalPodAutoscaler"),
        *_kinds("autoscaling.k8s.io", "v1 v1beta2", "VerticalPodAutoscalerCheckpoint", status=False),
    ),
    "hvpa-crd": _kinds("autoscaling.k8s.io", "v1alpha1", "Hvpa"),
    "istio-crds": (
        *_kinds("networking.istio.io", "v1alpha3 v1beta1", "Gateway VirtualService DestinationRule"),
        *_kinds("networking.istio.io", "v1alpha3", "EnvoyFilter"),
    ),
    "fluent-crds": _kinds("fluentbit.fluent.io", "v1alpha2", _FLUENT_KINDS, status=False),
    "prometheus-crds": (
        *_kinds("monitoring.coreos.com", "v1", "Alertmanager Prometheus ThanosRuler"),
        *_kinds("monitoring.coreos.com", "v1", "ServiceMonitor PodMonitor Probe PrometheusRule", status=False),
        *_kinds("monitoring.coreos.com", "v1alpha1", "PrometheusAgent"),
        *_kinds("monitoring.coreos.com", "v1alpha1", "AlertmanagerConfig ScrapeConfig", status=False),
    ),
    "resource-manager": _kinds("resources.gardener.cloud", "v1alpha1", "ManagedResource"),
}
