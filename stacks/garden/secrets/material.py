"""Makes the Secret that a request describes."""

import base64
import hashlib
import secrets
import string
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, assert_never

from cryptography.exceptions import InvalidSignature

from components.garden.names import NAMESPACE
from stacks.errors import Remedy, StackwrightError
from stacks.garden.access import kubeconfig
from stacks.garden.secrets import certificates, inventory, recipes
from stacks.manifests.yaml_text import dump_value

Data = Mapping[str, bytes]
Reader = Callable[[str], Data]
"""The data of another Secret, by name."""

ENCRYPTION_CONFIGURATION_KEY = "encryption-configuration.yaml"

_DONATED_KEYS: dict[type, tuple[str, ...]] = {
    recipes.Authority: ("ca.crt", "ca.key"),
    recipes.SigningKey: ("id_rsa",),
    recipes.EncryptionKey: ("key", "secret"),
    recipes.HealthCheckToken: ("static_tokens.csv",),
    recipes.Password: ("username", "password", "auth"),
}


def build_secret(request: recipes.Request, read: Reader, now: datetime) -> dict[str, Any]:
    try:
        data = _donated(request, read(request.donor)) if request.donor else _generated(request, read, now)
        labels = _labels(request, data, read, now)
    except (KeyError, ValueError, TypeError, InvalidSignature):
        source = f"Secret {NAMESPACE}/{request.donor}" if request.donor else "a Secret that it is made from"
        message = f"Cannot make {request.purpose}: {source} lacks a key or holds one that is damaged."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="KeyUnreadable") from None
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": request.name, "namespace": NAMESPACE, "labels": labels},
        "type": "kubernetes.io/tls" if isinstance(request.recipe, recipes.Certificate) else "Opaque",
        "immutable": True,
        "data": {key: base64.b64encode(value).decode() for key, value in data.items()},
    }


def _donated(request: recipes.Request, donor: Data) -> Data:
    data = {key: donor[key] for key in _DONATED_KEYS[type(request.recipe)]}
    if isinstance(request.recipe, recipes.Authority):
        # A Secret cannot be corrected once it is made, so prove first that this pair can sign.
        trial = recipes.Certificate(signer="", common_name="trial", client=True)
        certificates.new_certificate(trial, data, certificates.expiry(data["ca.crt"]), timedelta(0))
    return data


def _generated(request: recipes.Request, read: Reader, now: datetime) -> Data:
    match recipe := request.recipe:
        case recipes.Authority():
            return certificates.new_authority(request.name, now, timedelta(days=recipe.days))
        case recipes.Certificate():
            return certificates.new_certificate(recipe, read(recipe.signer), now, timedelta(days=recipe.days))
        case recipes.SigningKey():
            return {"id_rsa": certificates.key_pem(certificates.new_key(4096))}
        case recipes.EncryptionKey():
            return {"key": f"key{_seconds(request.rotation_start or now)}".encode(), "secret": _random(32)}
        case recipes.HealthCheckToken():
            return {"static_tokens.csv": _random(128) + b",health-check,health-check,"}
        case recipes.Password():
            password = _random(32)
            digest = base64.b64encode(hashlib.sha1(password).digest())
            return {"username": b"admin", "password": password, "auth": b"admin:{SHA}" + digest}
        case recipes.Bundle():
            return {recipe.key: b"".join(read(name)[recipe.member_key].rstrip() + b"\n" for name in recipe.members)}
        case recipes.Kubeconfig():
            client = read(recipe.client_certificate) if recipe.client_certificate else None
            text = kubeconfig(
                recipe.server, read(recipe.ca_bundle)["bundle.crt"], client=client, token_file=recipe.token_file
            )
            return {"kubeconfig": text.encode()}
        case recipes.EncryptionConfiguration():
            return {ENCRYPTION_CONFIGURATION_KEY: _encryption_configuration(recipe, read).encode()}
        case _:
            assert_never(recipe)


def _encryption_configuration(recipe: recipes.EncryptionConfiguration, read: Reader) -> str:
    def entry(resources: tuple[str, ...], *, encrypt: bool) -> dict[str, Any]:
        keys = [{"name": key["key"].decode(), "secret": key["secret"].decode()} for key in map(read, recipe.keys)]
        providers: list[Any] = [{"aescbc": {"keys": keys}}, {"identity": {}}]
        return {"resources": list(resources), "providers": providers if encrypt else providers[::-1]}

    entries = [
        entry(recipe.encrypted, encrypt=True),
        *([entry(recipe.readable, encrypt=False)] if recipe.readable else []),
    ]
    return dump_value(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": entries}
    )


def _labels(request: recipes.Request, data: Data, read: Reader, now: datetime) -> dict[str, str]:
    recipe = request.recipe
    labels = {
        **inventory.MANAGER_LABELS,
        "name": request.purpose,
        inventory.CHECKSUM_LABEL: request.checksum,
        inventory.START_LABEL: _seconds(request.rotation_start) if request.rotation_start else "",
        inventory.ISSUED_LABEL: _seconds(now),
    }
    if certificate := data.get("tls.crt") or data.get("ca.crt"):
        labels[inventory.EXPIRY_LABEL] = _seconds(certificates.expiry(certificate))
    if isinstance(recipe, recipes.Certificate):
        digests = "".join(hashlib.sha256(value).hexdigest() for _, value in sorted(read(recipe.signer).items()))
        labels["checksum-of-signing-ca"] = hashlib.sha256(digests.encode()).hexdigest()[:63]
    if isinstance(recipe, recipes.Bundle):
        labels["bundle-for"] = request.purpose.removesuffix("-bundle")
    if type(recipe) in _DONATED_KEYS:
        labels["persist"] = "true"
    return labels


def _random(length: int) -> bytes:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length)).encode()


def _seconds(time: datetime) -> str:
    return str(int(time.timestamp()))
