"""What the examples expect to find."""

from collections.abc import Sequence

from sandbox.core import seeds
from sandbox.core.cloud import Manifest
from sandbox.infisical.auth import Logins
from sandbox.infisical.controls import Console

ACCOUNT = "demo"
PROJECT = "shop"
NAMESPACE = "shop"
CREDENTIALS = {"clientId": "sandbox-client", "clientSecret": "sandbox-client-secret"}


def install(console: Console, logins: Logins) -> Sequence[Manifest]:
    logins.add_identity(ACCOUNT, CREDENTIALS["clientId"], {"universal-auth": CREDENTIALS})
    console.set_dynamic_secret(ACCOUNT, PROJECT, "orders-db", default_ttl="1h", max_ttl="24h")
    console.set_secrets(ACCOUNT, PROJECT, {"SMTP_HOST": "mail.shop.example", "LOG_LEVEL": "info"}, path="/shared")
    console.set_secrets(
        ACCOUNT,
        PROJECT,
        {"API_KEY": "sandbox-api-key", "CACHE_HOST": "cache.shop.example", "CACHE_PASSWORD": "sandbox-cache-password"},
        path="/web",
    )
    console.set_imports(ACCOUNT, PROJECT, [("dev", "/shared")], path="/web")
    return [seeds.namespace(NAMESPACE), seeds.secret(NAMESPACE, "infisical-login", CREDENTIALS)]
