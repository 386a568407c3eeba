"""gardener-controller-manager and gardener-scheduler, and the shape that they share with the admission controller."""

from collections.abc import Sequence

from components.garden.args import ControllerArgs, Manifest
from components.garden.base import GardenComponent
from components.garden.names import CONTROLLER_MANAGER, SCHEDULER
from components.garden.objects import READ, WRITE, config_map, leader_election_rules, name_of, rule, without_empty
from components.garden.workload import TOKEN_KUBECONFIG, Container, Mount, Workload, config_mount, probe

CONNECTION = {"kubeconfig": TOKEN_KUBECONFIG, "qps": 100, "burst": 130}


class GardenerService(GardenComponent):
    """A Gardener binary that takes one configuration file and talks to the virtual cluster."""

    def workload(
        self,
        name: str,
        config: Manifest,
        ports: dict[str, int],
        rules: Sequence[Manifest],
        *,
        priority: int = 200,
        replicas: int = 1,
        mounts: Sequence[Mount] = (),
    ) -> Workload:
        role = name.removeprefix("gardener-")
        server = {"healthProbes": {"port": ports["health"]}, "metrics": {"port": ports["metrics"]}}
        config = without_empty({**config, "logFormat": "json", "server": {**server, **config.get("server", {})}})
        files = config_map(f"{name}-config", {"config.yaml": config})
        self.add(files)
        directory = f"/etc/{name}/config"
        container = Container(
            name=name,
            image=self.args.images[name],
            cpu="100m",
            memory="200Mi",
            args=[f"--config={directory}/config.yaml"],
            ports=ports,
            liveness=probe("/healthz", ports["health"], delay=30),
            readiness=probe("/readyz", ports["health"]),
            mounts=[
                config_mount("config", directory, name_of(files)),
                self.virtual_access(name, f"gardener.cloud:system:{role}", rules),
                *mounts,
            ],
        )
        labels = {"app": "gardener", "role": role}
        return Workload(name=name, labels=labels, containers=[container], priority=priority, replicas=replicas)

    def run_controller(
        self, name: str, args: ControllerArgs, config: Manifest, ports: dict[str, int], rules: Sequence[Manifest]
    ) -> None:
        election = {"leaderElect": True, "resourceName": _lease(name), "resourceNamespace": "kube-system"}
        shared = {"leaderElection": election, "logLevel": args.log_level, "featureGates": dict(args.feature_gates)}
        replicas = 2 if self.args.highly_available else 1
        workload = self.workload(name, {**config, **shared}, ports, rules, replicas=replicas)
        self.expose(workload, {"metrics": (ports["metrics"], ports["metrics"])})
        self.run(workload, wait=True)


def _lease(name: str) -> str:
    return f"{name}-leader-election"


class GardenerControllerManager(GardenerService):
    component = "controller-manager"

    def declare(self) -> None:
        gardener = self.args.gardener
        busy = ("controllerRegistration", "secretBinding", "shootMaintenance", "shootReference")
        controllers = {
            **{name: {"concurrentSyncs": 20} for name in busy},
            "project": without_empty({"concurrentSyncs": 20, "quotas": list(gardener.project_quotas)}),
            "seed": {"concurrentSyncs": 20, "shootMonitorPeriod": "5m"},
            "seedExtensionsCheck": {"conditionThresholds": [{"type": "ExtensionsReady", "duration": "1m"}]},
            "seedBackupBucketsCheck": {"conditionThresholds": [{"type": "BackupBucketsReady", "duration": "1m"}]},
            "event": {"concurrentSyncs": 10, "ttlNonShootEvents": "2h"},
        }
        config = {
            "apiVersion": "controllermanager.config.gardener.cloud/v1alpha1",
            "kind": "ControllerManagerConfiguration",
            "gardenClientConnection": CONNECTION,
            "controllers": controllers,
        }
        ports = {"health": 2718, "metrics": 2719}
        self.run_controller(CONTROLLER_MANAGER, gardener.controller_manager, config, ports, [rule("*", "*", "*")])


class GardenerScheduler(GardenerService):
    component = "scheduler"

    def declare(self) -> None:
        config = {
            "apiVersion": "scheduler.config.gardener.cloud/v1alpha1",
            "kind": "SchedulerConfiguration",
            "clientConnection": CONNECTION,
            "schedulers": {"shoot": {"candidateDeterminationStrategy": self.args.gardener.scheduler_strategy}},
        }
        rules = [
            rule("core.gardener.cloud", "cloudprofiles seeds", READ),
            rule("core.gardener.cloud", "shoots shoots/status", f"{READ} update patch"),
            rule("core.gardener.cloud", "shoots/binding", "update"),
            rule("core", "configmaps", WRITE),
            rule("core", "events", "create update patch"),
            *leader_election_rules(_lease(SCHEDULER)),
        ]
        self.run_controller(SCHEDULER, self.args.gardener.scheduler, config, {"health": 10251, "metrics": 19251}, rules)
