"""RSA keys and X.509 certificates, in the encodings that Gardener stores."""

import ipaddress
from collections.abc import Mapping
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from stacks.garden.secrets.recipes import Certificate

_CERTIFICATE_BITS = 3072
_CLOCK_SKEW = timedelta(minutes=5)


def new_key(bits: int = _CERTIFICATE_BITS) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=bits)


def key_pem(key: rsa.RSAPrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def new_authority(common_name: str, now: datetime, lifetime: timedelta) -> dict[str, bytes]:
    key = new_key()
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
    certificate = _builder(subject, key, now, lifetime, authority=True).issuer_name(subject).sign(key, hashes.SHA256())
    return {"ca.crt": certificate.public_bytes(serialization.Encoding.PEM), "ca.key": key_pem(key)}


def new_certificate(
    recipe: Certificate, ca: Mapping[str, bytes], now: datetime, lifetime: timedelta
) -> dict[str, bytes]:
    issuer = x509.load_pem_x509_certificate(ca["ca.crt"])
    # Checking an RSA key costs more than the signature. The verification below catches a wrong one.
    signing_key = serialization.load_pem_private_key(ca["ca.key"], None, unsafe_skip_rsa_key_validation=True)
    if not isinstance(signing_key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise ValueError("the key is neither RSA nor ECDSA")
    key = new_key()
    attributes = ((NameOID.ORGANIZATION_NAME, recipe.organization), (NameOID.COMMON_NAME, recipe.common_name))
    subject = x509.Name([x509.NameAttribute(oid, value) for oid, value in attributes if value])
    usages = {ExtendedKeyUsageOID.SERVER_AUTH: bool(recipe.hosts), ExtendedKeyUsageOID.CLIENT_AUTH: recipe.client}
    builder = (
        _builder(subject, key, now, lifetime, authority=False)
        .issuer_name(issuer.subject)
        .add_extension(x509.ExtendedKeyUsage([usage for usage, wanted in usages.items() if wanted]), critical=False)
    )
    for extension in issuer.extensions:
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            identifier = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
            builder = builder.add_extension(identifier, critical=False)
    if recipe.hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, recipe.hosts)), critical=False)
    certificate = builder.sign(signing_key, hashes.SHA256())
    certificate.verify_directly_issued_by(issuer)
    return {"tls.crt": certificate.public_bytes(serialization.Encoding.PEM), "tls.key": key_pem(key)}


def expiry(pem: bytes) -> datetime:
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc


def _builder(
    subject: x509.Name, key: rsa.RSAPrivateKey, now: datetime, lifetime: timedelta, *, authority: bool
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=True,
        key_encipherment=True,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
