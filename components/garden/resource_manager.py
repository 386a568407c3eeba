"""gardener-resource-manager, once for each cluster.

Pulumi applies this stack's own objects. The resource managers remain for what others rely on: tokens for the
virtual cluster, the webhooks that complete etcd-druid's pods, and the ManagedResources of gardenlets and extensions.
"""

from collections.abc import Mapping, Sequence

from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.foundation import CustomResourceDefinitions, priority_class_object
from components.garden.names import NAMESPACE, RESOURCE_MANAGER, RESOURCE_MANAGER_USER, VIRTUAL_RESOURCE_MANAGER
from components.garden.objects import (
    READ,
    account,
    binding,
    config_map,
    expression,
    grant,
    leader_election_rules,
    name_of,
    rule,
    service_client,
    subject,
    url_client,
    webhook,
    webhook_configuration,
    webhook_rule,
)
from components.garden.workload import Container, Mount, Workload, config_mount, probe, secret_mount

_CONFIG_DIRECTORY = "/etc/gardener-resource-manager-config"
_TLS_DIRECTORY = "/etc/gardener-resource-manager-tls"
_TARGET_DIRECTORY = "/etc/gardener-resource-manager-target"
_PORTS = {"server": 10250, "metrics": 8080, "health": 8081}
_ON = {"enabled": True}
_GROUP = "resources.gardener.cloud"
_TOKEN_INVALIDATOR_PATH = "/webhooks/invalidate-service-account-token-secret"


class _ResourceManager(GardenComponent):
    def run_manager(
        self, name: str, settings: Manifest, *, priority: int | str, certificate: str, mounts: Sequence[Mount] = ()
    ) -> None:
        config = config_map(name, {"config.yaml": _configuration(name, settings)})
        container = Container(
            name=RESOURCE_MANAGER,
            image=self.args.images["gardener-resource-manager"],
            cpu="23m",
            memory="47Mi",
            args=[f"--config={_CONFIG_DIRECTORY}/config.yaml"],
            ports=_PORTS,
            liveness=probe("/healthz", _PORTS["health"], delay=30),
            readiness=probe("/readyz", _PORTS["health"]),
            mounts=[
                config_mount("config", _CONFIG_DIRECTORY, name_of(config)),
                secret_mount("tls", _TLS_DIRECTORY, self.args.secrets[certificate]),
                *mounts,
            ],
        )
        workload = Workload(
            name=name, labels={"app": name}, containers=[container], priority=priority, replicas=2, service_account=name
        )
        self.add(config)
        ports = {"server": (443, _PORTS["server"]), "metrics": (_PORTS["metrics"], _PORTS["metrics"])}
        self.expose(workload, ports, monitor=True)
        self.run(workload, wait=True)
        # Webhooks that fail closed come after their server, and so go before it.
        self.then()


class RuntimeResourceManager(_ResourceManager, CustomResourceDefinitions):
    component = "resource-manager"

    def declare(self) -> None:
        super().declare()
        self.add(
            priority_class_object("critical", 550),
            *grant("gardener-resource-manager-seed", account(RESOURCE_MANAGER), [rule("*", "*", "*")]),
        )
        settings = {
            "controllers": {"resourceClass": "seed", "garbageCollector": {**_ON, "syncPeriod": "12h"}},
            "webhooks": dict.fromkeys(
                (
                    "crdDeletionProtection",
                    "highAvailabilityConfig",
                    "podTopologySpreadConstraints",
                    "projectedTokenMount",
                ),
                _ON,
            ),
        }
        self.run_manager(
            RESOURCE_MANAGER, settings, priority="critical", certificate="gardener-resource-manager-server"
        )
        self.add(
            webhook_configuration("Mutating", RESOURCE_MANAGER, self._mutating_webhooks()),
            webhook_configuration("Validating", RESOURCE_MANAGER, [self._crd_protection()]),
        )

    def _client(self, path: str) -> Manifest:
        return service_client(RESOURCE_MANAGER, path, self.args.credentials.ca_bundles["ca-garden-runtime"])

    def _mutating_webhooks(self) -> list[Manifest]:
        def hook(name: str, path: str, rules: list[Manifest], skip_prefix: str = "") -> Manifest:
            return webhook(
                f"{name}.{_GROUP}",
                self._client(f"/webhooks/{path}"),
                rules,
                namespaceSelector={"matchLabels": {f"high-availability-config.{_GROUP}/consider": "true"}},
                objectSelector={
                    "matchExpressions": [expression(f"{skip_prefix or name}.{_GROUP}/skip", "DoesNotExist")]
                },
            )

        pods = [webhook_rule("CREATE", "core", "pods")]
        spread = "pod-topology-spread-constraints"
        availability = hook(
            "high-availability-config",
            "high-availability-config",
            [webhook_rule("CREATE UPDATE", "apps", "deployments statefulsets")],
        )
        # Only workloads that ask for it, so that the webhook's outage cannot stop unrelated ones.
        availability["objectSelector"]["matchExpressions"].append(
            expression(f"high-availability-config.{_GROUP}/type", "Exists")
        )
        return [
            hook("projected-token-mount", "mount-projected-service-account-token", pods),
            hook(spread, spread, pods, "topology-spread-constraints"),
            availability,
        ]

    def _crd_protection(self) -> Manifest:
        return webhook(
            f"crd-deletion-protection.{_GROUP}",
            self._client("/webhooks/validate-crd-deletion"),
            [webhook_rule("DELETE", "apiextensions.k8s.io", "customresourcedefinitions")],
            objectSelector={"matchLabels": {"gardener.cloud/deletion-protected": "true"}},
        )


class VirtualResourceManager(_ResourceManager):
    """It issues every other component's token, so it has a client certificate and needs no bootstrap."""

    component = "virtual-resource-manager"

    def declare(self) -> None:
        name = VIRTUAL_RESOURCE_MANAGER
        rules = [
            rule(_GROUP, "managedresources managedresources/status", f"{READ} update patch"),
            rule("core", "secrets", f"{READ} update patch"),
            rule("core", "events", "create patch"),
            *leader_election_rules(name),
        ]
        self.add(*grant(name, account(name), rules, NAMESPACE))
        user = subject("User", RESOURCE_MANAGER_USER)
        self.add(binding("gardener.cloud:target:resource-manager", "cluster-admin", [user]), virtual=True)
        settings = {
            "sourceClientConnection": {"namespaces": [NAMESPACE]},
            "targetClientConnection": {"kubeconfig": f"{_TARGET_DIRECTORY}/kubeconfig"},
            "controllers": {
                "clusterID": self.args.gardener.cluster_identity,
                "tokenRequestor": {**_ON, "concurrentSyncs": 5},
                "tokenInvalidator": {**_ON, "concurrentSyncs": 5},
            },
            "webhooks": {"tokenInvalidator": _ON},
        }
        kubeconfig = secret_mount("kubeconfig", _TARGET_DIRECTORY, self.args.secrets["resource-manager-kubeconfig"])
        self.run_manager(name, settings, priority=400, certificate=f"{name}-server", mounts=[kubeconfig])
        invalidator = webhook(
            f"token-invalidator.{_GROUP}",
            url_client(name, _TOKEN_INVALIDATOR_PATH, self.args.credentials.ca_bundles["ca"]),
            [webhook_rule("CREATE UPDATE", "core", "secrets")],
            objectSelector={"matchLabels": {f"{_GROUP}/purpose": "token-invalidator"}},
        )
        self.add(webhook_configuration("Mutating", "gardener-resource-manager-shoot", [invalidator]), virtual=True)


def _configuration(name: str, settings: Mapping[str, Manifest]) -> Manifest:
    return {
        "apiVersion": "resourcemanager.config.gardener.cloud/v1alpha1",
        "kind": "ResourceManagerConfiguration",
        "logLevel": "info",
        "logFormat": "json",
        "leaderElection": {"leaderElect": True, "resourceName": name, "resourceNamespace": NAMESPACE},
        "server": {
            "webhooks": {"port": _PORTS["server"], "tls": {"serverCertDir": _TLS_DIRECTORY}},
            "metrics": {"port": _PORTS["metrics"]},
            "healthProbes": {"port": _PORTS["health"]},
        },
        **settings,
    }
