"""What the rest stands on in the runtime cluster, and the objects that mark the two ends of a run."""

import pulumi

from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.crd_catalog import CUSTOM_KINDS
from components.garden.names import NAMESPACE, REVISION_CONFIG_MAP
from components.garden.objects import manifest
from components.garden.workload import priority_class

_BASE_PRIORITY = 999_999_000


def priority_class_object(level: int | str, offset: int) -> Manifest:
    return manifest(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        priority_class(level),
        None,
        value=_BASE_PRIORITY + offset,
        description="For the system components of the Garden",
    )


class GardenNamespace(GardenComponent):
    component = "namespace"

    def declare(self) -> None:
        labels = {
            "pod-security.kubernetes.io/enforce": "privileged",
            "high-availability-config.resources.gardener.cloud/consider": "true",
        }
        annotations = {"high-availability-config.resources.gardener.cloud/zones": ",".join(self.args.runtime.zones)}
        self.add_object(
            manifest("v1", "Namespace", NAMESPACE, None, labels=labels, annotations=annotations),
            # It holds the etcd volume claims and the user's own Secrets, which outlive the Garden.
            opts=pulumi.ResourceOptions(protect=True, retain_on_delete=True),
        )


class CustomResourceDefinitions(GardenComponent):
    def declare(self) -> None:
        self.add(*(kind.definition() for kind in CUSTOM_KINDS[self.component] if kind.name in self.args.runtime.crds))


class EtcdCrds(CustomResourceDefinitions):
    component = "etcd-crds"


class VpaCrds(CustomResourceDefinitions):
    component = "vpa-crds"


class HvpaCrd(CustomResourceDefinitions):
    component = "hvpa-crd"


class IstioCrds(CustomResourceDefinitions):
    component = "istio-crds"


class FluentCrds(CustomResourceDefinitions):
    component = "fluent-crds"


class PrometheusCrds(CustomResourceDefinitions):
    component = "prometheus-crds"


class RuntimeSystem(GardenComponent):
    component = "runtime-system"

    def declare(self) -> None:
        self.add(*(priority_class_object(level, level) for level in (100, 200, 300, 400, 500)))


class Revision(GardenComponent):
    """Comes after every other component, so its content is proof of a complete run through any door."""

    component = "revision"

    def declare(self) -> None:
        self.add(
            manifest("v1", "ConfigMap", REVISION_CONFIG_MAP, data={"version": "1", "revision": self.args.revision})
        )
