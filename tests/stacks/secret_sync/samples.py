"""Infisical's own samples, aimed at the sandbox."""

import base64
import copy
import json

from stacks.manifests.reader import read_documents

DYNAMIC = "dynamicSecret.yaml"
CATALOGUES = ("infisicalSecretCrd.yaml", "infisical-secret-crd-with-template.yml")
SUCCESSORS = ("v1beta1/basic.yaml", "v1beta1/multiple-sources.yaml", "v1beta1/with-template.yaml")

ROOT_VALUES = {
    "KEY": "value",
    "BINARY_KEY_BASE64": base64.b64encode(b"binary").decode(),
    "DB_USER": "u",
    "DB_PASS": "p",
    "DB_HOST": "h",
    "DB_NAME": "n",
    "REDIS_HOST": "r",
}


def read(upstream, name):
    documents = read_documents([upstream / "infisical/samples" / name])
    return [copy.deepcopy(document.body) for document in documents]


def prepare(upstream, name, infisical, namespace):
    """The sample, then all that it refers to. Only hosts, ids and namespaces are changed, and one login is kept."""
    [root] = read(upstream, name)
    [login] = read(upstream, "universalAuthIdentitySecret.yaml")
    login["stringData"] = infisical.credentials
    manifests = [root, login]
    if name in CATALOGUES:
        root["spec"]["authentication"] = {"universalAuth": root["spec"]["authentication"]["universalAuth"]}
    if name in SUCCESSORS:
        manifests += _successors_access(upstream, infisical, namespace)
    infisical.set_dynamic_secret("dynamic-secret")
    infisical.set_secrets(ROOT_VALUES)
    infisical.set_secrets({"APP": "a"}, path="/app")
    infisical.set_secrets({"BACKEND": "b"}, path="/shared/deep", tags=["backend"])
    infisical.set_secrets({"FRONTEND": "f"}, path="/shared")
    changes = {
        "hostAPI": infisical.host,
        "address": infisical.host.removesuffix("/api"),
        "projectId": infisical.project_id,
        "projectSlug": "shop",
        "namespace": namespace,
        "secretNamespace": namespace,
    }
    for manifest in manifests:
        manifest["metadata"]["namespace"] = namespace
    return json.loads(
        json.dumps(manifests), object_hook=lambda node: {key: changes.get(key, value) for key, value in node.items()}
    )


def _successors_access(upstream, infisical, namespace):
    [connection] = read(upstream, "v1beta1/infisicalconnection.yaml")
    # Its CA is a placeholder, and the sandbox speaks plain HTTP.
    del connection["spec"]["tls"]
    infisical.add_identity(namespace, {"kubernetes-auth": {"username": f"system:serviceaccount:{namespace}:default"}})
    identity = {"metadata": {"name": "kubernetes-credentials"}, "stringData": {"identityId": namespace}}
    return [
        connection,
        *read(upstream, "v1beta1/universal-auth.yaml"),
        *read(upstream, "v1beta1/kubernetes-auth.yaml"),
        {"apiVersion": "v1", "kind": "Secret", **identity},
    ]
