"""Kubeconfigs for the virtual cluster."""

import base64
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import SecretStr

from components.garden.names import KUBE_APISERVER, NAMESPACE
from components.garden.objects import without_empty
from stacks.garden.secrets.catalog import ADMIN_CERTIFICATE
from stacks.garden.secrets.inventory import Inventory
from stacks.garden.settings import GardenSettings

if TYPE_CHECKING:
    from stacks.kubernetes.client import KubernetesCluster

INTERNAL_SERVER = f"https://{KUBE_APISERVER}.{NAMESPACE}.svc"


def external_server(domain: str) -> str:
    return f"https://api.{domain}"


def server_for(settings: GardenSettings, domain: str) -> str:
    return INTERNAL_SERVER if settings.in_cluster else external_server(domain)


def kubeconfig(
    server: str,
    ca_bundle: bytes,
    *,
    client: Mapping[str, bytes] | None = None,
    token: str | None = None,
    token_file: str | None = None,
    proxy_url: str | None = None,
) -> str:
    cluster = {"server": server, "certificate-authority-data": _base64(ca_bundle), "proxy-url": proxy_url}
    user = {"token": token, "tokenFile": token_file}
    if client:
        user |= {"client-certificate-data": _base64(client["tls.crt"]), "client-key-data": _base64(client["tls.key"])}
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAMESPACE,
            "contexts": [{"name": NAMESPACE, "context": {"cluster": NAMESPACE, "user": NAMESPACE}}],
            "clusters": [{"name": NAMESPACE, "cluster": without_empty(cluster)}],
            "users": [{"name": NAMESPACE, "user": without_empty(user)}],
        }
    )


def trusted_authorities(inventory: Inventory) -> bytes:
    """Every server CA that is still stored, so that a client works on both sides of a rollout."""
    return b"".join(ca.data["ca.crt"].rstrip() + b"\n" for ca in inventory.versions("ca"))


def admin_kubeconfig(inventory: Inventory, settings: GardenSettings, domain: str) -> SecretStr | None:
    """Stackwright's own access. It changes only with the stored Secrets, so every door gives the provider the same."""
    certificates = inventory.versions(ADMIN_CERTIFICATE)
    if not certificates or not inventory.versions("ca"):
        return None
    newest = max(certificates, key=lambda secret: secret.issued_at)
    server, authorities = server_for(settings, domain), trusted_authorities(inventory)
    return SecretStr(kubeconfig(server, authorities, client=newest.data, proxy_url=settings.proxy_url))


def connect(config: SecretStr, *, timeout_seconds: float = 30) -> "KubernetesCluster":
    from stacks.kubernetes.client import KubernetesCluster

    return KubernetesCluster.from_kubeconfig(config.get_secret_value(), timeout_seconds=timeout_seconds)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
