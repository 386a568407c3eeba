"""Gardens for tests: the basic example, with changes."""

import copy
import json

from stacks.manifests.reader import read_documents
from tests.support.names import EXAMPLES

BASIC = EXAMPLES / "garden/basic.yaml"
HIGHLY_AVAILABLE = EXAMPLES / "garden/highly-available.yaml"
OPERATION = "gardener.cloud/operation"
CONFIRMATION = "confirmation.gardener.cloud/deletion"
BACKUP = {"main": {"backup": {"provider": "local", "bucketName": "backups", "secretRef": {"name": "backup"}}}}

_GARDEN = next(document.body for document in read_documents([BASIC]) if document.kind == "Garden")


def merged(old, patch):
    """As a JSON merge patch: None removes a key."""
    if not isinstance(patch, dict):
        return copy.deepcopy(patch)
    old = old if isinstance(old, dict) else {}
    keys = [key for key in {**old, **patch} if patch.get(key, ...) is not None]
    return {key: merged(old.get(key), patch[key]) if key in patch else copy.deepcopy(old[key]) for key in keys}


def garden(*, annotations=None, runtime=None, **virtual):
    """Keyword arguments are fields of `spec.virtualCluster`."""
    spec = {"runtimeCluster": runtime or {}, "virtualCluster": virtual}
    return merged(_GARDEN, {"metadata": {"annotations": annotations or {}}, "spec": spec})


def encrypting(*resources):
    """The value of `kubernetes` for a list of encrypted resources."""
    return {"kubeAPIServer": {"encryptionConfig": {"resources": list(resources)}}}


def secret(name, **values):
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": "garden"},
        "stringData": values,
    }


def with_every_option():
    """A Garden that sets every field that we act on, and what it refers to. Its webhooks are never called."""
    webhook = {
        "clusters": [{"name": "hook", "cluster": {"server": "https://hook.garden.svc"}}],
        "contexts": [{"name": "hook", "context": {"cluster": "hook"}}],
        "current-context": "hook",
    }
    shared = {
        "auditConfig": {"auditPolicy": {"configMapRef": {"name": "policies"}}},
        "auditWebhook": {"kubeconfigSecretName": "hook", "batchMaxSize": 7},
        "logging": {"verbosity": 1, "httpAccessVerbosity": 1},
        "requests": {"maxNonMutatingInflight": 300, "maxMutatingInflight": 100},
        "watchCacheSizes": {"default": 50, "resources": [{"resource": "secrets", "size": 0}]},
    }
    pod_security = {"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration"}
    kube_apiserver = {
        **shared,
        "admissionPlugins": [
            {"name": "PodSecurity", "config": {**pod_security, "defaults": {"enforce": "baseline"}}},
            {"name": "ValidatingAdmissionWebhook", "kubeconfigSecretName": "hook"},
            {"name": "LimitRanger", "disabled": True},
        ],
        "apiAudiences": ["landscape"],
        "authentication": {"webhook": {"kubeconfigSecretName": "hook", "cacheTTL": "1m"}},
        "defaultNotReadyTolerationSeconds": 60,
        "encryptionConfig": {"resources": ["configmaps"]},
        "eventTTL": "2h",
        "featureGates": {"WatchList": False},
        "resourcesToStoreInETCDEvents": [{"group": "coordination.k8s.io", "resource": "leases"}],
        "serviceAccountConfig": {"issuer": "https://issuer.demo.example", "maxTokenExpiration": "720h"},
        "structuredAuthentication": {"configMapName": "policies"},
        "tlsMinVersion": "VersionTLS12",
    }
    limit = {"apiGroups": ["core.gardener.cloud"], "apiVersions": ["*"], "resources": ["shoots"], "size": "100k"}
    gardener = {
        "gardenerAPIServer": {**shared, "encryptionConfig": {"resources": ["shoots.core.gardener.cloud"]}},
        "gardenerAdmissionController": {"resourceAdmissionConfiguration": {"limits": [limit]}},
        "gardenerControllerManager": {"defaultProjectQuotas": [{"config": {"kind": "ResourceQuota"}}]},
        "gardenerScheduler": {"logLevel": "debug", "strategy": "SameRegion"},
    }
    runtime = {
        "ingress": {"controller": {"providerConfig": {"worker-processes": 4}}},
        "provider": {"zones": ["a", "b"]},
        "settings": {"topologyAwareRouting": {"enabled": True}, "loadBalancerServices": {"annotations": {"a": "b"}}},
        "volume": {"minimumSize": "20Gi"},
    }
    policies = {
        "policy": json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}),
        "config.yaml": json.dumps(
            {
                "apiVersion": "apiserver.config.k8s.io/v1",
                "kind": "AuthenticationConfiguration",
                "anonymous": {"enabled": False},
            }
        ),
    }
    return [
        garden(
            annotations={"stackwright.dev/observability": "true", "stackwright.dev/hvpa": "true"},
            runtime=runtime,
            controlPlane={"highAvailability": {}},
            etcd=BACKUP,
            gardener=gardener,
            kubernetes={
                "kubeAPIServer": kube_apiserver,
                "kubeControllerManager": {"certificateSigningDuration": "24h"},
            },
        ),
        secret("backup", hostPath="/backups"),
        secret("hook", kubeconfig=json.dumps(webhook)),
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "policies", "namespace": "garden"},
            "data": policies,
        },
    ]
