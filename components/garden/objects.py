"""Builders of the small Kubernetes objects that many components need. Lists of words are written as one string."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from components.garden.args import Manifest
from components.garden.names import NAMESPACE, TOKEN_SECRET_LABELS
from components.values import Unknown

RBAC_GROUP = "rbac.authorization.k8s.io"
READ = "get list watch"
WRITE = f"{READ} create update patch delete"
MANAGE = f"{WRITE} deletecollection"


def without_empty(values: Mapping[str, Any]) -> Manifest:
    """The API server drops empty fields, and declaring them would look like drift."""
    return {key: value for key, value in values.items() if value not in (None, "", [], (), {})}


def manifest(
    api_version: str,
    kind: str,
    name: str,
    namespace: str | None = NAMESPACE,
    *,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **fields: Any,
) -> Manifest:
    metadata = without_empty({"name": name, "namespace": namespace, "labels": labels, "annotations": annotations})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def name_of(declared: Manifest) -> str:
    return str(declared["metadata"]["name"])


def flags(**values: object) -> list[str]:
    """`secure_port=443` gives `--secure-port=443`. None leaves a flag out."""
    return [
        f"--{name.replace('_', '-')}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in values.items()
        if value is not None
    ]


def switches(values: Mapping[str, bool]) -> str | None:
    return ",".join(f"{name}={str(on).lower()}" for name, on in sorted(values.items())) or None


def config_map(prefix: str, files: Mapping[str, Any], namespace: str = NAMESPACE) -> Manifest:
    """Named after its content, so that a change rolls the pods that mount it. Data that is not text becomes YAML."""
    data = {name: content if isinstance(content, str) else yaml.safe_dump(content) for name, content in files.items()}
    digest = hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:8]
    return manifest("v1", "ConfigMap", f"{prefix}-{digest}", namespace, immutable=True, data=data)


def service(
    name: str,
    selector: Mapping[str, str] | None,
    ports: Mapping[str, tuple[int, int]],
    namespace: str = NAMESPACE,
    *,
    annotations: Mapping[str, str] | None = None,
    **spec: Any,
) -> Manifest:
    """Each port is the Service's and then the container's."""
    listed = [{"name": key, "port": own, "targetPort": to, "protocol": "TCP"} for key, (own, to) in ports.items()]
    spec = without_empty({"selector": selector, "ports": listed, **spec})
    return manifest("v1", "Service", name, namespace, labels=selector, annotations=annotations, spec=spec)


def rule(groups: str, resources: str, verbs: str, names: str = "") -> Manifest:
    """`core` is the group without a name."""
    listed = ["" if group == "core" else group for group in groups.split()]
    return without_empty(
        {"apiGroups": listed, "resources": resources.split(), "resourceNames": names.split(), "verbs": verbs.split()}
    )


def leader_election_rules(lease: str) -> list[Manifest]:
    return [
        rule("coordination.k8s.io", "leases", "create"),
        rule("coordination.k8s.io", "leases", "get watch update", lease),
    ]


def account(name: str, namespace: str = NAMESPACE) -> Manifest:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def subject(kind: str, name: str) -> Manifest:
    return {"apiGroup": RBAC_GROUP, "kind": kind, "name": name}


def role(
    name: str, rules: Sequence[Manifest], namespace: str | None = None, labels: Mapping[str, str] | None = None
) -> Manifest:
    kind = "Role" if namespace else "ClusterRole"
    return manifest(f"{RBAC_GROUP}/v1", kind, name, namespace, labels=labels, rules=list(rules))


def binding(name: str, role_name: str, subjects: Sequence[Manifest], namespace: str | None = None) -> Manifest:
    kind = "Role" if namespace else "ClusterRole"
    reference = {"apiGroup": RBAC_GROUP, "kind": kind, "name": role_name}
    return manifest(f"{RBAC_GROUP}/v1", f"{kind}Binding", name, namespace, roleRef=reference, subjects=list(subjects))


def grant(name: str, holder: Manifest, rules: Sequence[Manifest], namespace: str | None = None) -> list[Manifest]:
    """A role and its binding, for the whole cluster unless a namespace is given."""
    return [role(name, rules, namespace), binding(name, name, [holder], namespace)]


def token_secret(name: str, account_name: str) -> Manifest:
    """The virtual cluster's resource manager creates the account in kube-system, and keeps its token in here."""
    annotations = {
        "serviceaccount.resources.gardener.cloud/name": account_name,
        "serviceaccount.resources.gardener.cloud/namespace": "kube-system",
    }
    return manifest("v1", "Secret", name, labels=TOKEN_SECRET_LABELS, annotations=annotations, type="Opaque")


def webhook_rule(operations: str, group: str, resources: str, version: str = "v1") -> Manifest:
    return {
        "operations": operations.split(),
        "apiGroups": ["" if group == "core" else group],
        "apiVersions": [version],
        "resources": resources.split(),
    }


def webhook(name: str, client: Manifest, rules: Sequence[Manifest], **fields: Any) -> Manifest:
    return {
        "name": name,
        "clientConfig": client,
        "rules": list(rules),
        "admissionReviewVersions": ["v1", "v1beta1"],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "timeoutSeconds": 10,
        **fields,
    }


def service_client(name: str, path: str, ca_bundle: str | Unknown) -> Manifest:
    return {"service": {"name": name, "namespace": NAMESPACE, "path": path}, "caBundle": ca_bundle}


def url_client(name: str, path: str, ca_bundle: str | Unknown) -> Manifest:
    """For the virtual API server, to which a Service of the runtime cluster is just a host."""
    return {"url": f"https://{name}.{NAMESPACE}{path}", "caBundle": ca_bundle}


def webhook_configuration(kind: str, name: str, webhooks: Sequence[Manifest]) -> Manifest:
    """`kind` is Mutating or Validating."""
    return manifest("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", name, None, webhooks=webhooks)


def expression(key: str, operator: str, values: str = "") -> Manifest:
    return without_empty({"key": key, "operator": operator, "values": values.split()})
