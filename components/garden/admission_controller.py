"""gardener-admission-controller: the virtual cluster's validating webhooks, and the authorizer of Seeds."""

from typing import Any

from components.garden.args import Manifest
from components.garden.gardener_controllers import CONNECTION, GardenerService
from components.garden.names import ADMISSION_CONTROLLER
from components.garden.objects import (
    RBAC_GROUP,
    READ,
    expression,
    rule,
    url_client,
    webhook,
    webhook_configuration,
    webhook_rule,
    without_empty,
)
from components.garden.workload import secret_mount

_CORE = "core.gardener.cloud"
_PORTS = {"https": 2719, "health": 2722, "metrics": 2723}
_TLS_DIRECTORY = "/etc/gardener-admission-controller/srv"
_PROJECTS = {"matchLabels": {"gardener.cloud/role": "project"}}
_USER_PROJECTS = {**_PROJECTS, "matchExpressions": [expression("app", "NotIn", "gardener")]}
_RULES = [
    rule(_CORE, "backupbuckets backupentries controllerinstallations projects secretbindings seeds shoots", READ),
    rule("seedmanagement.gardener.cloud", "managedseeds", READ),
    rule("operations.gardener.cloud", "bastions", READ),
    rule("core", "namespaces secrets serviceaccounts", READ),
    rule("core", "configmaps", "get"),
    rule("certificates.k8s.io", "certificatesigningrequests", READ),
    rule("coordination.k8s.io", "leases", READ),
]
_WRITES_OF_SEEDS = [
    webhook_rule("CREATE UPDATE DELETE", _CORE, "seeds", "v1beta1"),
    webhook_rule("CREATE DELETE", _CORE, "backupbuckets", "v1beta1"),
    webhook_rule("CREATE", _CORE, "backupentries internalsecrets shootstates", "v1beta1"),
    webhook_rule("CREATE", "operations.gardener.cloud", "bastions", "v1alpha1"),
    webhook_rule("CREATE", "core", "secrets serviceaccounts"),
    webhook_rule("CREATE", RBAC_GROUP, "clusterrolebindings"),
    webhook_rule("CREATE", "certificates.k8s.io", "certificatesigningrequests"),
    webhook_rule("CREATE", "coordination.k8s.io", "leases"),
]
# The webhook lets everyone but Seeds pass. Not calling it for them keeps its outage from blocking its own repair.
_FROM_A_SEED = {
    "name": "from-a-seed",
    "expression": (
        "request.userInfo.?groups.orValue([]).exists(g, "
        "g == 'gardener.cloud:system:seeds' || g.startsWith('system:serviceaccounts:seed-'))"
    ),
}


class AdmissionController(GardenerService):
    component = "admission-controller"

    def declare(self) -> None:
        gardener = self.args.gardener
        server = {
            "webhooks": {"port": _PORTS["https"], "tls": {"serverCertDir": _TLS_DIRECTORY}},
            "resourceAdmissionConfiguration": gardener.resource_admission,
        }
        config = {
            "apiVersion": "admissioncontroller.config.gardener.cloud/v1alpha1",
            "kind": "AdmissionControllerConfiguration",
            "gardenClientConnection": CONNECTION,
            "logLevel": gardener.admission_log_level,
            "server": without_empty(server),
        }
        certificate = secret_mount("server", _TLS_DIRECTORY, self.args.secrets["gardener-admission-controller-cert"])
        workload = self.workload(
            ADMISSION_CONTROLLER, config, _PORTS, _RULES, priority=400, replicas=2, mounts=[certificate]
        )
        self.expose(workload, {"https": (443, _PORTS["https"]), "metrics": (_PORTS["metrics"], _PORTS["metrics"])})
        # Before the rollout, so that a new CA is trusted by the time that its certificate is served.
        self.add(webhook_configuration("Validating", ADMISSION_CONTROLLER, self._webhooks()), virtual=True)
        self.run(workload, wait=True)

    def _webhooks(self) -> list[Manifest]:
        gardener = self.args.gardener
        hooks = []

        def add(name: str, path: str, rules: list[Manifest], **fields: Any) -> None:
            client = url_client(
                ADMISSION_CONTROLLER, f"/webhooks/{path}", self.args.credentials.ca_bundles["ca-gardener"]
            )
            hooks.append(webhook(f"{name}.gardener.cloud", client, rules, **fields))

        def secrets(operations: str) -> list[Manifest]:
            return [webhook_rule(operations, "core", "secrets")]

        deletion = "validate-namespace-deletion"
        add(deletion, deletion, [webhook_rule("DELETE", "core", "namespaces")], namespaceSelector=_PROJECTS)
        kubeconfigs = "validate-kubeconfig-secrets"
        add(kubeconfigs, kubeconfigs, secrets("CREATE UPDATE"), namespaceSelector=_USER_PROJECTS)
        add(
            "internal-domain-secret",
            "admission/validate-internal-domain",
            secrets("CREATE UPDATE DELETE"),
            objectSelector={"matchLabels": {"role": "internal-domain"}},
        )
        audited = [
            webhook_rule("CREATE UPDATE", _CORE, "shoots", "v1beta1"),
            webhook_rule("UPDATE", "core", "configmaps"),
        ]
        add("audit-policies", "audit-policies", audited, namespaceSelector=_PROJECTS)
        add(
            "admission-plugin-secret",
            "validate-admission-plugin-secret",
            secrets("UPDATE"),
            namespaceSelector=_PROJECTS,
        )
        if limits := (gardener.resource_admission or {}).get("limits"):
            limited = [
                {
                    "operations": ["CREATE", "UPDATE"],
                    **{key: limit[key] for key in ("apiGroups", "apiVersions", "resources")},
                }
                for limit in limits
            ]
            add("validate-resource-size", "validate-resource-size", limited, namespaceSelector=_USER_PROJECTS)
        if gardener.seed_authorizer:
            only_seeds = {"matchConditions": [_FROM_A_SEED]} if self.args.kubernetes_version >= (1, 30) else {}
            add(
                "seed-restriction",
                "admission/seedrestriction",
                _WRITES_OF_SEEDS,
                matchPolicy="Equivalent",
                **only_seeds,
            )
        return hooks
