"""Which server an object talks to when it names none."""

import re
from dataclasses import dataclass

from stacks.errors import InputError, Problem
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document
from stacks.secret_sync.models import KeyRef
from stacks.secret_sync.settings import PREFIX, SecretSyncSettings
from stacks.system import Context

CLOUD_HOST = "https://app.infisical.com/api"
CONFIG_NAME = "infisical-config"
NOT_A_URL = "must be an http or https URL with no user, query or fragment"

_CA_KEYS = {"name": "tls.caRef.secretName", "namespace": "tls.caRef.secretNamespace", "key": "tls.caRef.key"}
_URL = re.compile(r"(https?://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?)((?:/[\w.~-]*)*)", re.I | re.A)


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """`host` may come from a file under review. `trusted_host` never does, so only it is allowed unasked."""

    host: str | None
    trusted_host: str | None
    ca: KeyRef | None = None


def api_url(text: str) -> str | None:
    """The API's base URL for an address, or None if the address is malformed."""
    match = _URL.fullmatch(text.strip())
    if match is None:
        return None
    return match[1].lower() + match[2].rstrip("/").removesuffix("/api") + "/api"


def origin(url: str) -> str:
    match = _URL.fullmatch(url)
    return match[1].lower() if match else ""


def read_defaults(context: Context, settings: SecretSyncSettings) -> Defaults:
    configured = api_url(settings.host_api) if settings.host_api else None
    if settings.host_api and configured is None:
        raise InputError(Problem(subject=f"{PREFIX}HOST_API", message=NOT_A_URL))
    where = ("v1", "ConfigMap", CONFIG_NAME, settings.config_namespace)
    try:
        config = live = context.lookup.get(*where)
        if config and config.file:
            live = context.cluster.get(*where) if context.cluster else None
    except ClusterError as error:
        if error.status != 403:
            raise
        # An installation limited to one namespace. The ConfigMap may name a private host, so the cloud is no default.
        return Defaults(host=configured, trusted_host=configured)
    fallback = configured or CLOUD_HOST
    return Defaults(host=_host(config) or fallback, trusted_host=_host(live) or fallback, ca=_ca(config))


def _host(config: Document | None) -> str | None:
    if config is None or not config.get("data", "hostAPI"):
        return None
    host = api_url(str(config.get("data", "hostAPI")))
    if host is None:
        raise InputError(config.problem(("data", "hostAPI"), NOT_A_URL))
    return host


def _ca(config: Document | None) -> KeyRef | None:
    if config is None:
        return None
    parts = {field: str(config.get("data", key, default="")) for field, key in _CA_KEYS.items()}
    if any(parts.values()) and not all(parts.values()):
        raise InputError(config.problem(("data",), f"must set all of {', '.join(_CA_KEYS.values())}, or none"))
    return KeyRef(**parts) if parts["name"] else None
