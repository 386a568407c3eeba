"""Builders of Infisical manifests, whose defaults fit the project that `Organization` makes."""

PROJECT = "shop"
LOGIN = "login"
VERSION = "secrets.infisical.com/version"


def resource(kind, name, namespace, version="v1alpha1", **spec):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": f"secrets.infisical.com/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def secret(name, namespace, values, **metadata):
    metadata = {"name": name, "namespace": namespace, **metadata}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values}


def universal_auth(namespace, **fields):
    return {"universalAuth": {"credentialsRef": {"secretName": LOGIN, "secretNamespace": namespace}, **fields}}


def target(name, namespace, **fields):
    return {"secretName": name, "secretNamespace": namespace, **fields}


def source(**fields):
    return {"secretName": "db", "projectSlug": PROJECT, "environmentSlug": "dev", "secretsPath": "/", **fields}


def scope(**fields):
    return {"projectSlug": PROJECT, "envSlug": "dev", "secretsPath": "/", **fields}


def dynamic(namespace="team", name="db", **spec):
    defaults = {
        "dynamicSecret": source(),
        "leaseTTL": "1h",
        "leaseRevocationPolicy": "Revoke",
        "managedSecretReference": target(name, namespace),
        "authentication": universal_auth(namespace),
    }
    return resource("InfisicalDynamicSecret", name, namespace, **defaults | spec)


def static(namespace="team", name="app", **spec):
    defaults = {
        "authentication": universal_auth(namespace, secretsScope=scope()),
        "managedKubeSecretReferences": [target(name, namespace)],
    }
    return resource("InfisicalSecret", name, namespace, **defaults | spec)


def successor(namespace="team", name="app", **spec):
    """An InfisicalStaticSecret, followed by its InfisicalAuth and InfisicalConnection."""
    here = {"name": name, "namespace": namespace}
    defaults = {
        "infisicalAuthRef": here,
        "syncOptions": {"refreshInterval": "1m"},
        "sources": [{"projectSlug": PROJECT, "environmentSlug": "dev", "secretPath": "/"}],
        "targets": [{**here, "kind": "Secret", "creationPolicy": "Orphan"}],
    }
    keys = {f"{key}Ref": {"name": LOGIN, "namespace": namespace, "key": key} for key in ("clientId", "clientSecret")}
    auth = {"infisicalConnectionRef": here, "method": "universal", "universal": keys}
    return [
        resource("InfisicalStaticSecret", name, namespace, "v1beta1", **defaults | spec),
        resource("InfisicalAuth", name, namespace, "v1beta1", **auth),
        resource("InfisicalConnection", name, namespace, "v1beta1"),
    ]


def workload(kind, name, namespace, *, reloads=True, container=None, **pod):
    labels = {"app": name}
    annotations = {"secrets.infisical.com/auto-reload": "true"} if reloads else {}
    pod = {"containers": [{"name": "main", "image": "app", **(container or {})}], **pod}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    }


def consumer(secret_name, namespace):
    return workload("Deployment", "consumer", namespace, container={"envFrom": [{"secretRef": {"name": secret_name}}]})
