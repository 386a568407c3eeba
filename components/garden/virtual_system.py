"""The namespace and the roles that Gardener expects in the virtual cluster, and the operators' way in."""

from collections.abc import Mapping

import pulumi

from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.names import EXTERNAL_ACCESS_SECRET, INTERNAL_ACCESS_SECRET, NAMESPACE
from components.garden.objects import (
    MANAGE,
    RBAC_GROUP,
    READ,
    account,
    binding,
    grant,
    manifest,
    role,
    rule,
    subject,
    token_secret,
)

_CORE = "core.gardener.cloud"
_OTHER_GROUPS = (
    "dashboard.gardener.cloud operations.gardener.cloud seedmanagement.gardener.cloud settings.gardener.cloud"
)
_SYSTEM = "gardener.cloud:system"
_ROLE_LABEL = "gardener.cloud/role"
_SEEDS = f"{_SYSTEM}:seeds"


def _landscape_rules(verbs: str) -> list[Manifest]:
    """What administrators manage and viewers read, beside Gardener's core group."""
    return [
        rule(_OTHER_GROUPS, "*", verbs),
        rule("core", "events namespaces resourcequotas", verbs),
        rule("events.k8s.io", "events", verbs),
        rule(RBAC_GROUP, "clusterroles clusterrolebindings roles rolebindings", verbs),
        rule("admissionregistration.k8s.io", "mutatingwebhookconfigurations validatingwebhookconfigurations", verbs),
        rule("apiextensions.k8s.io", "customresourcedefinitions", verbs),
        rule("apiregistration.k8s.io", "apiservices", verbs),
        rule("coordination.k8s.io", "leases", verbs),
    ]


def _project_rules(verbs: str) -> list[Manifest]:
    """What members manage and viewers read."""
    return [
        rule(_CORE, "quotas secretbindings shoots", verbs),
        rule("operations.gardener.cloud", "bastions", verbs),
        rule("settings.gardener.cloud", "openidconnectpresets", verbs),
        rule(RBAC_GROUP, "roles rolebindings", verbs),
        rule("core", "configmaps", verbs),
        rule("core", "events resourcequotas serviceaccounts", READ),
        rule("events.k8s.io", "events", READ),
        rule(_CORE, "shoots/viewerkubeconfig", "create"),
    ]


_PROJECT_ROLES = {
    "project-member": [
        *_project_rules(MANAGE),
        rule("core", "secrets", MANAGE),
        rule(_CORE, "shoots/adminkubeconfig", "create"),
    ],
    "project-serviceaccountmanager": [
        rule("core", "serviceaccounts", MANAGE),
        rule("core", "serviceaccounts/token", "create"),
    ],
    "project-viewer": _project_rules(READ),
}


def _aggregate(name: str, selectors: list[Mapping[str, str]], labels: Mapping[str, str] | None = None) -> Manifest:
    aggregation = {"clusterRoleSelectors": [{"matchLabels": selector} for selector in selectors]}
    return manifest(
        f"{RBAC_GROUP}/v1", "ClusterRole", f"{_SYSTEM}:{name}", None, labels=labels, aggregationRule=aggregation
    )


def _operator_roles() -> list[Manifest]:
    admin = [
        rule(_CORE, "*", "*"),
        *_landscape_rules("*"),
        rule("certificates.k8s.io", "certificatesigningrequests", "*"),
    ]
    viewed = "backupbuckets backupentries cloudprofiles controllerinstallations projects quotas seeds shoots"
    administrators = ("admin", "project-member", "project-serviceaccountmanager")
    return [
        role("gardener.cloud:admin", admin, labels={_ROLE_LABEL: "admin"}),
        binding("gardener.cloud:admin", "gardener.cloud:admin", [subject("User", "system:kube-aggregator")]),
        role(
            "gardener.cloud:viewer",
            [rule(_CORE, viewed, READ), *_landscape_rules(READ)],
            labels={_ROLE_LABEL: "viewer"},
        ),
        _aggregate("administrators", [{_ROLE_LABEL: name} for name in administrators]),
        _aggregate("viewers", [{_ROLE_LABEL: name} for name in ("viewer", "project-viewer")]),
    ]


def _project_roles() -> list[Manifest]:
    roles = [role(f"{_SYSTEM}:project-creation", [rule(_CORE, "projects", "create")])]
    for name, rules in _PROJECT_ROLES.items():
        label = {f"rbac.gardener.cloud/aggregate-to-{name}": "true"}
        roles.append(role(f"{_SYSTEM}:{name}-aggregation", rules, labels=label))
        roles.append(_aggregate(name, [label], {_ROLE_LABEL: name}))
    return roles


def _group_grants() -> list[Manifest]:
    everyone = subject("Group", "system:authenticated")
    reviews = [
        rule("authentication.k8s.io", "tokenreviews", "create"),
        rule("authorization.k8s.io", "selfsubjectaccessreviews", "create"),
    ]
    signing_requests = [
        rule("certificates.k8s.io", "certificatesigningrequests", "create get"),
        rule("certificates.k8s.io", "certificatesigningrequests/seedclient", "create"),
    ]
    identity = [rule("core", "configmaps", READ, "cluster-identity")]
    return [
        *grant(
            f"{_SYSTEM}:read-global-resources", everyone, [rule(_CORE, "cloudprofiles exposureclasses seeds", READ)]
        ),
        *grant(f"{_SYSTEM}:user-auth", everyone, reviews),
        *grant(f"{_SYSTEM}:read-cluster-identity-configmap", everyone, identity, "kube-system"),
        *grant(f"{_SYSTEM}:seed-bootstrapper", subject("Group", "system:bootstrappers"), signing_requests),
    ]


class VirtualSystem(GardenComponent):
    component = "virtual-system"

    def declare(self) -> None:
        self.add_object(
            manifest("v1", "Namespace", NAMESPACE, None, labels={"app": "gardener"}),
            virtual=True,
            # It holds the landscape's own objects, and nothing would be left running to finish its deletion.
            opts=pulumi.ResourceOptions(retain_on_delete=True),
        )
        self.add(*_operator_roles(), *_project_roles(), *_group_grants(), virtual=True)
        if not self.args.gardener.seed_authorizer:
            self.add(*grant(_SEEDS, subject("Group", _SEEDS), [rule("*", "*", "*")]), virtual=True)


class OperatorAccess(GardenComponent):
    """The Secrets' kubeconfigs are written outside the stack, since the resource manager keeps changing them."""

    component = "operator-access"

    def declare(self) -> None:
        names = (EXTERNAL_ACCESS_SECRET, INTERNAL_ACCESS_SECRET)
        self.add(*(token_secret(name, name) for name in names))
        holders = [account(name, "kube-system") for name in names]
        self.add(binding(f"{_SYSTEM}:gardener", "cluster-admin", holders), virtual=True)
