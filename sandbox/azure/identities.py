"""Microsoft Entra: applications, their proofs and their tokens."""

import base64
import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from sandbox.core.errors import CloudError
from sandbox.core.store import Record, Store

TENANT = "11111111-1111-1111-1111-111111111111"

_DIRECTORY = "directory"


@dataclass(frozen=True, kw_only=True)
class Principal:
    client_id: str
    subscription: str
    role: str
    """`Contributor`, `Reader` or `None`."""


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store

    def register(self, client_id: str, subscription: str, role: str = "Contributor", **proofs: str | None) -> None:
        """The proofs are `secret`, `certificate` (PEM) and `federated_token`."""
        known = self._store.get(_DIRECTORY, client_id)
        token = known.private["token"] if known else secrets.token_hex(16)
        private = {"subscription": subscription, "role": role, "token": token, **proofs}
        self._store.put(Record(account=_DIRECTORY, id=client_id, type="application", private=private, hidden=True))

    def sign_in(self, tenant: str, client_id: str, proof: Mapping[str, Any]) -> str:
        """An access token for `client_secret`, `client_assertion` or, from the provider, a `certificate`."""
        if tenant != TENANT:
            raise CloudError("invalid_request", f"AADSTS90002: Tenant '{tenant}' not found.")
        application = self._store.get(_DIRECTORY, client_id)
        if application is None:
            message = f"AADSTS700016: Application with identifier '{client_id}' was not found in the directory."
            raise CloudError("unauthorized_client", message)
        known = application.private
        if secret := proof.get("client_secret"):
            if secret != known.get("secret"):
                raise CloudError("invalid_client", "AADSTS7000215: Invalid client secret provided.", 401)
        elif not _proves(proof, known):
            raise CloudError("invalid_client", "AADSTS700027: Client assertion failed signature validation.", 401)
        return f"{client_id}.{known['token']}"

    def ambient_token(self, subscription: str) -> str:
        for application in self._store.list(_DIRECTORY):
            if application.private["subscription"] == subscription:
                return f"{application.id}.{application.private['token']}"
        raise CloudError("SubscriptionNotFound", f"The subscription '{subscription}' could not be found.", 404)

    def principal(self, token: str) -> Principal:
        client_id, _, value = token.rpartition(".")
        application = self._store.get(_DIRECTORY, client_id)
        if application is None or application.private["token"] != value:
            raise CloudError("InvalidAuthenticationToken", "The access token is invalid.", 401)
        known = application.private
        return Principal(client_id=client_id, subscription=known["subscription"], role=known["role"])


def guid_for(*parts: str) -> str:
    digits = hashlib.sha256("\0".join(parts).lower().encode()).hexdigest()
    return "-".join(digits[start:end] for start, end in ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32)))


def _proves(proof: Mapping[str, Any], known: Mapping[str, Any]) -> bool:
    assertion = proof.get("client_assertion") or ""
    if assertion and assertion == known.get("federated_token"):
        return True
    if not known.get("certificate"):
        return False
    certificate = x509.load_pem_x509_certificate(known["certificate"].encode())
    if "certificate" in proof:
        return bool(proof["certificate"] == certificate)
    key = certificate.public_key()
    assert isinstance(key, rsa.RSAPublicKey)
    try:
        header, claims, signature = assertion.split(".")
        key.verify(_decoded(signature), f"{header}.{claims}".encode(), padding.PKCS1v15(), hashes.SHA256())
        names_it = _decoded(json.loads(_decoded(header))["x5t"]) == certificate.fingerprint(hashes.SHA1())
        return names_it and json.loads(_decoded(claims))["aud"].endswith(f"/{TENANT}/oauth2/v2.0/token")
    except (InvalidSignature, ValueError, KeyError):
        return False


def _decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(f"{text}==")
