"""Signing in with a client certificate."""

import base64
import hashlib
import json
import os
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pydantic import SecretStr

from stacks.errors import InputError, Problem

_ASSERTION_SECONDS = 600


@dataclass(frozen=True)
class ClientCertificate:
    certificate: x509.Certificate
    key: rsa.RSAPrivateKey

    @classmethod
    def load(cls, content: bytes, password: str | None, source: str) -> "ClientCertificate":
        """Reads PEM or PKCS #12."""
        secret = password.encode() if password else None
        key: object
        try:
            if b"-----BEGIN" in content:
                key = serialization.load_pem_private_key(content, secret if b"ENCRYPTED" in content else None)
                chain = x509.load_pem_x509_certificates(content)
            else:
                key, leaf, _ = pkcs12.load_key_and_certificates(content, secret)
                chain = [leaf] if leaf else []
        except (ValueError, TypeError):
            key, chain = None, []
        for certificate in chain:
            if isinstance(key, rsa.RSAPrivateKey) and certificate.public_key() == key.public_key():
                return cls(certificate, key)
        message = "the client certificate cannot be read"
        fix = "Give the certificate with its RSA key, and the key's password if it has one."
        raise InputError(Problem(subject=source, message=message, fix=fix))

    def assertion(self, client_id: str, audience: str) -> str:
        """A token that proves the key to Microsoft Entra. Its protocol names a certificate by SHA-1."""
        now = int(time.time())
        header = {"alg": "RS256", "typ": "JWT", "x5t": _url_safe(self.certificate.fingerprint(hashes.SHA1()))}
        claims = {"aud": audience, "iss": client_id, "sub": client_id, "jti": str(uuid.uuid4())}
        claims_and_times = {**claims, "nbf": now, "exp": now + _ASSERTION_SECONDS}
        signed = ".".join(_url_safe(json.dumps(part).encode()) for part in (header, claims_and_times))
        return f"{signed}.{_url_safe(self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"

    def to_file(self) -> tuple[Path, SecretStr]:
        """The provider takes only a path. Only the key's holder can derive the file's password."""
        private = self.key.private_bytes(
            serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        password = hashlib.sha256(b"stackwright certificate file\0" + private).hexdigest()
        encryption = (
            serialization.PrivateFormat.PKCS12.encryption_builder()
            # The only scheme that the provider's PKCS #12 reader knows.
            .key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC)
            .hmac_hash(hashes.SHA1())
            .build(password.encode())
        )
        name = f"stackwright-{os.getuid()}-{self.certificate.fingerprint(hashes.SHA256()).hex()[:32]}.pfx"
        path = Path(tempfile.gettempdir()) / name
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(pkcs12.serialize_key_and_certificates(None, self.key, self.certificate, None, encryption))
        Path(draft.name).replace(path)
        return path, SecretStr(password)


def _url_safe(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
