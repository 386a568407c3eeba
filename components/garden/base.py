"""What every Garden component shares: the two clusters, its place in the order, and waiting for readiness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pulumi

from components.garden.args import GardenArgs, Manifest
from components.garden.names import COMPONENT_LABEL, STACK_LABELS, resource_name
from components.garden.objects import account, grant, name_of, service, token_secret
from components.garden.workload import (
    Mount,
    Workload,
    companions,
    controller_object,
    service_monitor,
    token_mount,
)
from components.kubernetes import KubernetesObject

# The provider also checks that the status is of the current generation.
_ROLLED_OUT = 'jsonpath={.status.conditions[?(@.type=="Progressing")].reason}=NewReplicaSetAvailable'
_OWNS_PODS = ("Deployment", "StatefulSet")


@dataclass
class Clusters:
    """The virtual cluster's provider exists only once its API server has been declared."""

    runtime: pulumi.ProviderResource
    virtual: pulumi.ProviderResource | None = None


class GardenComponent(pulumi.ComponentResource):
    """Declares its objects in stages. The first stage waits for `after`, and each other for the one before.

    Dependants wait for `last` alone. Depending on the component itself would store every pair of objects in state.
    """

    component: ClassVar[str]

    def __init__(
        self,
        args: GardenArgs,
        clusters: Clusters,
        after: Sequence[pulumi.Resource],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(f"stackwright:garden:{type(self).__name__}", self.component, None, opts)
        self.args = args
        self.clusters = clusters
        self._after = list(after)
        self._stage: list[pulumi.Resource] = []
        self.declare()
        self.register_outputs({})

    @classmethod
    def enabled(cls, args: GardenArgs) -> bool:
        return True

    def declare(self) -> None:
        raise NotImplementedError

    @property
    def last(self) -> list[pulumi.Resource]:
        return self._stage or self._after

    def then(self) -> None:
        """Starts a stage."""
        self._after, self._stage = self.last, []

    def add(self, *manifests: Manifest, virtual: bool = False) -> None:
        for each in manifests:
            self.add_object(each, virtual=virtual)

    def add_object(
        self,
        manifest: Manifest,
        *,
        virtual: bool = False,
        ready_when: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> KubernetesObject:
        metadata = manifest["metadata"]
        annotations = dict(metadata.get("annotations", {}))
        if ready_when:
            annotations["pulumi.com/waitFor"] = ready_when
        if manifest["kind"] not in _OWNS_PODS:
            # A foreground deletion needs a garbage collector, and the virtual cluster's is among the first to go.
            annotations["pulumi.com/deletionPropagationPolicy"] = "background"
        labels = {**metadata.get("labels", {}), **STACK_LABELS, COMPONENT_LABEL: self.component}
        provider = self.clusters.virtual if virtual else self.clusters.runtime
        assert provider is not None, f"{self.component} must come after the virtual cluster"
        timeout = f"{self.args.ready_timeout_seconds}s"
        options = pulumi.ResourceOptions(
            parent=self,
            provider=provider,
            depends_on=self._after,
            custom_timeouts=pulumi.CustomTimeouts(create=timeout, update=timeout, delete=timeout),
        )
        declared = KubernetesObject(
            resource_name(self.component, name_of(manifest), virtual=virtual),
            {**manifest, "metadata": {**metadata, "labels": labels, "annotations": annotations}},
            pulumi.ResourceOptions.merge(options, opts),
            await_ready=ready_when is not None,
        )
        self._stage.append(declared)
        return declared

    def run(self, *workloads: Workload, wait: bool = False) -> None:
        """Declares workloads after all that has been added so far. With `wait`, dependants wait for their rollout."""
        for workload in workloads:
            self.add(*companions(workload))
        self.then()
        for workload in workloads:
            declared = controller_object(workload, self.args.runtime.zones)
            self.add_object(declared, ready_when=_ROLLED_OUT if wait else None)

    def expose(
        self, workload: Workload, ports: Mapping[str, tuple[int, int]] | None = None, *, monitor: bool = False
    ) -> KubernetesObject:
        """A Service of the workload's name, by default on all the ports of its first container."""
        ports = ports or {name: (port, port) for name, port in workload.containers[0].ports.items()}
        if monitor and self.args.runtime.observability:
            self.add(service_monitor(workload))
        return self.add_object(
            service(workload.name, workload.labels, ports, workload.namespace, annotations=self.routing_annotations)
        )

    @property
    def routing_annotations(self) -> dict[str, str]:
        return {"service.kubernetes.io/topology-mode": "auto"} if self.args.runtime.topology_aware_routing else {}

    def virtual_access(self, account_name: str, role_name: str = "", rules: Sequence[Manifest] = ()) -> Mount:
        """Asks for a token for the virtual cluster, grants it the rules, and returns the mount that holds it."""
        secret = f"shoot-access-{account_name}"
        self.add(token_secret(secret, account_name))
        if rules:
            self.add(*grant(role_name, account(account_name, "kube-system"), rules), virtual=True)
        return token_mount(self.args.secrets["generic-token-kubeconfig"], secret)
