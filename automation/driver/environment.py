"""The engine's environment. It is built from an allow-list, so that no stack gets the controller's credentials."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

_ALWAYS = (
    *("HOME", "USER", "LOGNAME", "PATH", "LANG", "TZ", "GOGC", "GOMAXPROCS", "GOMEMLIMIT"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"),
    *("PULUMI_DEBUG_PROVIDERS", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"),
)

# What the engine needs in order to reach a backend or a key service, by the scheme of its URL.
_FOR_SCHEME = {
    "s3": ("AWS_*",),
    "awskms": ("AWS_*",),
    "azblob": ("AZURE_*",),
    "azurekeyvault": ("AZURE_*",),
    "gs": ("GOOGLE_*",),
    "gcpkms": ("GOOGLE_*",),
    "hashivault": ("VAULT_*",),
    "postgres": ("PG*",),
    "http": ("PULUMI_ACCESS_TOKEN",),
    "https": ("PULUMI_ACCESS_TOKEN",),
}

# The engine is short-lived, and spends up to a quarter of its time collecting garbage at Go's usual pace.
ENGINE_DEFAULTS = {"GOGC": "250"}

ENGINE_SWITCHES = {
    "PULUMI_SKIP_UPDATE_CHECK": "true",
    "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER": "true",
    "PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS": "true",
}


def inherited(environ: Mapping[str, str], urls: Iterable[str] = (), patterns: Iterable[str] = ()) -> dict[str, str]:
    """The variables that are always safe, those that the URLs call for, and those that match a pattern."""
    allowed = [*_ALWAYS, *patterns, *(name for url in urls for name in _FOR_SCHEME.get(urlsplit(url).scheme, ()))]
    prefixes = tuple(pattern.removesuffix("*") for pattern in allowed if pattern.endswith("*"))
    return {name: value for name, value in environ.items() if name in allowed or name.startswith(prefixes)}
