"""The one description of a workload, and the objects that it comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from components.garden.args import Manifest
from components.garden.names import NAMESPACE, TOKEN_DIRECTORY
from components.garden.objects import manifest, without_empty

TOKEN_KUBECONFIG = f"{TOKEN_DIRECTORY}/kubeconfig"

_NOBODY = 65532
# Replicas, spread and token mounts are written out here, so the resource manager's webhooks have nothing to add.
_SKIP_HIGH_AVAILABILITY = {"high-availability-config.resources.gardener.cloud/skip": "true"}
_SKIP_POD_WEBHOOKS = {
    "projected-token-mount.resources.gardener.cloud/skip": "true",
    "topology-spread-constraints.resources.gardener.cloud/skip": "true",
}


@dataclass(frozen=True)
class Mount:
    """A volume and where it goes. One without a source is a StatefulSet's claim."""

    name: str
    path: str
    source: Manifest | None


def secret_mount(name: str, path: str, secret: str) -> Mount:
    return Mount(name, path, {"secret": {"secretName": secret, "defaultMode": 0o640}})


def config_mount(name: str, path: str, config_map: str) -> Mount:
    return Mount(name, path, {"configMap": {"name": config_map}})


def scratch_mount(name: str, path: str) -> Mount:
    return Mount(name, path, {"emptyDir": {}})


def projected_mount(name: str, path: str, keys: Mapping[str, Sequence[str]]) -> Mount:
    """Keys of several Secrets in one folder."""
    sources = [
        {"secret": {"name": secret, "items": [{"key": key, "path": key} for key in wanted]}}
        for secret, wanted in keys.items()
    ]
    return Mount(name, path, {"projected": {"sources": sources, "defaultMode": 0o640}})


def token_mount(generic_kubeconfig: str, token_secret: str) -> Mount:
    """Access to the virtual cluster, at `TOKEN_KUBECONFIG`."""
    return projected_mount("kubeconfig", TOKEN_DIRECTORY, {generic_kubeconfig: ["kubeconfig"], token_secret: ["token"]})


def probe(path: str, port: int, *, delay: int = 10, **request: Any) -> Manifest:
    return {"httpGet": {"path": path, "port": port, **request}, "initialDelaySeconds": delay, "timeoutSeconds": 15}


def pod_field(path: str) -> Manifest:
    return {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}


@dataclass(frozen=True, kw_only=True)
class Container:
    name: str
    image: str
    cpu: str
    memory: str
    command: Sequence[str] = ()
    args: Sequence[str] = ()
    env: Mapping[str, str | Manifest] = field(default_factory=dict)
    ports: Mapping[str, int] = field(default_factory=dict)
    mounts: Sequence[Mount] = ()
    liveness: Manifest | None = None
    readiness: Manifest | None = None
    security: Manifest = field(
        default_factory=lambda: {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    )

    def spec(self) -> Manifest:
        env = [{"name": name, "value" if isinstance(v, str) else "valueFrom": v} for name, v in self.env.items()]
        ports = [{"name": name, "containerPort": port, "protocol": "TCP"} for name, port in self.ports.items()]
        return without_empty(
            {
                "name": self.name,
                "image": self.image,
                "imagePullPolicy": "IfNotPresent",
                "command": list(self.command),
                "args": list(self.args),
                "env": env,
                "ports": ports,
                "resources": {"requests": {"cpu": self.cpu, "memory": self.memory}},
                "livenessProbe": self.liveness,
                "readinessProbe": self.readiness,
                "securityContext": self.security,
                "volumeMounts": [{"name": mount.name, "mountPath": mount.path} for mount in self.mounts],
            }
        )


@dataclass(frozen=True, kw_only=True)
class Workload:
    name: str
    labels: Mapping[str, str]
    """The selector. It cannot change, and equals gardener-operator's so that a take-over replaces no API server."""
    containers: Sequence[Container]
    priority: int | str
    namespace: str = NAMESPACE
    replicas: int | None = 1
    """None leaves the count to a HorizontalPodAutoscaler."""
    service_account: str | None = None
    """Without one, the pods get no token for the runtime cluster."""
    user: int = _NOBODY
    init_containers: Sequence[Container] = ()
    pod_labels: Mapping[str, str] = field(default_factory=dict)
    pod_annotations: Mapping[str, Any] = field(default_factory=dict)
    min_ready_seconds: int | None = None
    vertical_scaling: str | None = "Auto"
    claim: tuple[str, str] | None = None
    """The name and size of a volume claim, which makes the workload a StatefulSet."""

    @property
    def kind(self) -> str:
        return "StatefulSet" if self.claim else "Deployment"

    @property
    def replicated(self) -> bool:
        return self.replicas is None or self.replicas > 1


def priority_class(level: int | str) -> str:
    return f"gardener-garden-system-{level}"


def controller_object(workload: Workload, zones: Sequence[str]) -> Manifest:
    """The Deployment or StatefulSet."""
    spec: Manifest = {
        "replicas": workload.replicas,
        "revisionHistoryLimit": 2,
        "minReadySeconds": workload.min_ready_seconds,
        "selector": {"matchLabels": workload.labels},
        "template": _pod_template(workload, zones),
    }
    if workload.claim:
        name, size = workload.claim
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        spec["volumeClaimTemplates"] = [{"metadata": {"name": name}, "spec": claim}]
    else:
        # No old pod stops before its successor is ready.
        spec["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}
    labels = {**workload.labels, **_SKIP_HIGH_AVAILABILITY}
    return manifest(
        "apps/v1", workload.kind, workload.name, workload.namespace, labels=labels, spec=without_empty(spec)
    )


def companions(workload: Workload) -> list[Manifest]:
    """The ServiceAccount, PodDisruptionBudget and VerticalPodAutoscaler, where the workload has them."""
    objects = []
    if workload.service_account:
        account = manifest(
            "v1", "ServiceAccount", workload.service_account, workload.namespace, automountServiceAccountToken=False
        )
        objects.append(account)
    if not workload.claim:
        objects.append(disruption_budget(workload.name, workload.labels, workload.namespace))
    if workload.vertical_scaling:
        target = {"apiVersion": "apps/v1", "kind": workload.kind, "name": workload.name}
        objects.append(vertical_autoscaler(workload.name, target, workload.namespace, workload.vertical_scaling))
    return objects


def disruption_budget(name: str, labels: Mapping[str, str], namespace: str = NAMESPACE) -> Manifest:
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": labels}, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    return manifest("policy/v1", "PodDisruptionBudget", name, namespace, spec=spec)


def vertical_autoscaler(name: str, target: Manifest, namespace: str = NAMESPACE, mode: str = "Auto") -> Manifest:
    policy = {"containerName": "*", "minAllowed": {"memory": "32Mi"}, "controlledValues": "RequestsOnly"}
    spec = {
        "targetRef": target,
        "updatePolicy": {"updateMode": mode},
        "resourcePolicy": {"containerPolicies": [policy]},
    }
    return manifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", f"{name}-vpa", namespace, spec=spec)


def horizontal_autoscaler(workload: Workload, fewest: int, most: int) -> Manifest:
    cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": workload.kind, "name": workload.name},
        "minReplicas": fewest,
        "maxReplicas": most,
        "metrics": [{"type": "Resource", "resource": cpu}],
    }
    name, namespace = workload.name, workload.namespace
    return manifest(
        "autoscaling/v2", "HorizontalPodAutoscaler", name, namespace, labels=_SKIP_HIGH_AVAILABILITY, spec=spec
    )


def service_monitor(workload: Workload) -> Manifest:
    spec = {"selector": {"matchLabels": workload.labels}, "endpoints": [{"port": "metrics"}]}
    name = f"garden-{workload.name}"
    return manifest("monitoring.coreos.com/v1", "ServiceMonitor", name, labels={"prometheus": "garden"}, spec=spec)


def _pod_template(workload: Workload, zones: Sequence[str]) -> Manifest:
    containers = (*workload.init_containers, *workload.containers)
    volumes = {mount.name: mount.source for container in containers for mount in container.mounts if mount.source}
    spec = {
        "priorityClassName": priority_class(workload.priority),
        "serviceAccountName": workload.service_account,
        "automountServiceAccountToken": workload.service_account is not None,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": workload.user,
            "runAsGroup": workload.user,
            "fsGroup": workload.user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "topologySpreadConstraints": _spread(workload, zones),
        "initContainers": [container.spec() for container in workload.init_containers],
        "containers": [container.spec() for container in workload.containers],
        "volumes": [{"name": name, **source} for name, source in volumes.items()],
    }
    labels = {**workload.labels, **workload.pod_labels, **_SKIP_POD_WEBHOOKS}
    metadata = without_empty({"labels": labels, "annotations": workload.pod_annotations})
    return {"metadata": metadata, "spec": without_empty(spec)}


def _spread(workload: Workload, zones: Sequence[str]) -> list[Manifest]:
    if not workload.replicated:
        return []
    domains = {"kubernetes.io/hostname": "ScheduleAnyway"}
    if len(zones) > 1:
        domains["topology.kubernetes.io/zone"] = "DoNotSchedule"
    return [
        {
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": otherwise,
            "labelSelector": {"matchLabels": workload.labels},
            # Otherwise the pods of the previous rollout would count.
            "matchLabelKeys": ["pod-template-hash"],
        }
        for key, otherwise in domains.items()
    ]
