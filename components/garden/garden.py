"""A whole Garden: every component, in the order of `graph.AFTER`."""

import pulumi

from components.garden import (
    admission_controller,
    autoscaling,
    etcd,
    foundation,
    gardener_apiserver,
    gardener_controllers,
    istio,
    kube_apiserver,
    kube_controller_manager,
    logs,
    monitoring,
    nginx,
    policy,
    resource_manager,
    virtual_system,
)
from components.garden.args import GardenArgs
from components.garden.base import Clusters, GardenComponent
from components.garden.graph import AFTER, OBSERVABILITY
from components.kubernetes import cluster_provider

_COMPONENTS: tuple[type[GardenComponent], ...] = (
    foundation.GardenNamespace,
    policy.GardenPolicy,
    foundation.EtcdCrds,
    foundation.VpaCrds,
    foundation.HvpaCrd,
    foundation.IstioCrds,
    foundation.FluentCrds,
    foundation.PrometheusCrds,
    resource_manager.RuntimeResourceManager,
    foundation.RuntimeSystem,
    autoscaling.VerticalPodAutoscaler,
    autoscaling.HvpaController,
    etcd.EtcdDruid,
    istio.Istio,
    nginx.NginxIngress,
    logs.FluentOperator,
    logs.Vali,
    logs.FluentResources,
    logs.FluentBit,
    monitoring.PrometheusOperator,
    monitoring.Alertmanager,
    monitoring.Plutono,
    etcd.Etcds,
    kube_apiserver.KubeApiServerService,
    kube_apiserver.KubeApiServerSni,
    kube_apiserver.KubeApiServer,
    kube_apiserver.VirtualCluster,
    resource_manager.VirtualResourceManager,
    kube_controller_manager.KubeControllerManager,
    virtual_system.VirtualSystem,
    virtual_system.OperatorAccess,
    gardener_apiserver.GardenerApiServer,
    admission_controller.AdmissionController,
    gardener_controllers.GardenerControllerManager,
    gardener_controllers.GardenerScheduler,
    monitoring.KubeStateMetrics,
    monitoring.MetricsExporter,
    foundation.Revision,
)


class Garden(pulumi.ComponentResource):
    """A virtual garden with all that it needs in the runtime cluster."""

    def __init__(self, name: str, args: GardenArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:garden:Garden", name, None, opts)
        child = pulumi.ResourceOptions(parent=self)
        clusters = Clusters(cluster_provider("runtime", args.cluster, opts=child))
        last: dict[str, list[pulumi.Resource]] = {}
        for kind in _COMPONENTS:
            after = list(dict.fromkeys(resource for earlier in AFTER[kind.component] for resource in last[earlier]))
            switched_off = kind.component in OBSERVABILITY and not args.runtime.observability
            # A component that is left out still holds its dependants back until its own turn has come.
            last[kind.component] = (
                kind(args, clusters, after, child).last if kind.enabled(args) and not switched_off else after
            )
        self.register_outputs({})
