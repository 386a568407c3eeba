"""The functions that Infisical adds to sprig's. As in Go, a string may hold any bytes: those that are not UTF-8 are
kept as surrogate escapes."""

import base64
import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat, pkcs12
from gotpl.funcs import sprig

from stacks.manifests.yaml_text import dump_value, load_value

_PEM_BLOCK = re.compile(r"-----BEGIN ([^-\n]+)-----\s.*?-----END \1-----", re.DOTALL)
_JSON_FUNCTIONS = ("toJson", "toPrettyJson", "toRawJson", "mustToJson", "mustToPrettyJson", "mustToRawJson")
_CURVES = {"P-256": ec.SECP256R1(), "P-384": ec.SECP384R1(), "P-521": ec.SECP521R1()}


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _encode_base64(text: str) -> str:
    return base64.b64encode(_bytes(text)).decode()


def _decode_base64(text: str) -> str:
    return base64.b64decode(re.sub("[\r\n]", "", text), validate=True).decode(errors="surrogateescape")


def _plain(value: Any) -> Any:
    """Template data as JSON data, with an entry's fields under the names that Go's encoders give them."""
    if dataclasses.is_dataclass(value):
        return {name[0].lower() + name[1:]: item for name, item in vars(value).items()}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _json_function(name: str) -> Callable[[object], object]:
    """Sprig's encoders would turn an entry into an empty string."""
    encode = sprig.hermetic_text_func_map()[name]
    return lambda value: encode(_plain(value))


def _to_yaml(value: object) -> str:
    return dump_value(_plain(value), sort_keys=True).removesuffix("\n")


def _from_yaml(text: str) -> dict[str, Any]:
    value = load_value(text) or {}
    if not isinstance(value, dict):
        raise ValueError("not a YAML map")
    return value


def _filter_pem(block_type: str, text: str) -> str:
    blocks = list(_PEM_BLOCK.finditer(text.replace("\r\n", "\n")))
    if text and not blocks:
        raise ValueError("no PEM block")
    return "".join(f"{block[0]}\n" for block in blocks if block[1].upper() == block_type.upper())


def _is_root(certificate: x509.Certificate) -> bool:
    return certificate.issuer == certificate.subject


def _chain(certificates: list[x509.Certificate]) -> list[x509.Certificate]:
    """The certificates from the leaf to the root."""
    issuers = {certificate.issuer for certificate in certificates if not _is_root(certificate)}
    [leaf] = [certificate for certificate in certificates if certificate.subject not in issuers]
    by_subject = {certificate.subject: certificate for certificate in certificates if certificate != leaf}
    chain = [leaf]
    while chain[-1].issuer in by_subject:
        chain.append(by_subject.pop(chain[-1].issuer))
    return chain


def _pem(certificates: list[x509.Certificate]) -> str:
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in certificates)


def _filter_chain(part: str, text: str) -> str:
    chain = _chain(x509.load_pem_x509_certificates(_bytes(text)))
    issued = [certificate for certificate in chain if not _is_root(certificate)]
    return _pem({"leaf": issued[:1], "intermediate": issued[1:], "root": chain[len(issued) :]}[part])


def _private_pem(key: Any) -> str:
    return str(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode())


def _pkcs12_key(password: str, archive: str) -> str:
    return _private_pem(pkcs12.load_key_and_certificates(_bytes(archive), _bytes(password) or None)[0])


def _pkcs12_certificates(password: str, archive: str) -> str:
    _, leaf, others = pkcs12.load_key_and_certificates(_bytes(archive), _bytes(password) or None)
    return _pem(_chain([leaf, *others] if leaf else others))


def _numbers(jwk: Mapping[str, str], *names: str) -> list[int]:
    return [int.from_bytes(base64.urlsafe_b64decode(jwk[name] + "==")) for name in names]


def _public_numbers(jwk: Mapping[str, str]) -> rsa.RSAPublicNumbers | ec.EllipticCurvePublicNumbers:
    if jwk["kty"] == "RSA":
        return rsa.RSAPublicNumbers(*_numbers(jwk, "e", "n"))
    x, y = _numbers(jwk, "x", "y")
    return ec.EllipticCurvePublicNumbers(x, y, _CURVES[jwk["crv"]])


def _jwk_public_key(text: str) -> str:
    key = _public_numbers(json.loads(text)).public_key()
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def _jwk_private_key(text: str) -> str:
    jwk = json.loads(text)
    public = _public_numbers(jwk)
    if isinstance(public, rsa.RSAPublicNumbers):
        p, q, d, dp, dq, qi = _numbers(jwk, "p", "q", "d", "dp", "dq", "qi")
        return _private_pem(rsa.RSAPrivateNumbers(p, q, d, dp, dq, qi, public).private_key())
    return _private_pem(ec.EllipticCurvePrivateNumbers(_numbers(jwk, "d")[0], public).private_key())


FUNCTIONS: Mapping[str, Callable[..., object]] = {
    "encodeBase64": _encode_base64,
    "decodeBase64ToBytes": _decode_base64,
    # Sprig's pair would damage binary data here, and would write its own error text into a target.
    "b64enc": _encode_base64,
    "b64dec": _decode_base64,
    **{name: _json_function(name) for name in _JSON_FUNCTIONS},
    "toYaml": _to_yaml,
    "fromYaml": _from_yaml,
    "filterPEM": _filter_pem,
    "filterCertChain": _filter_chain,
    "pkcs12key": lambda archive: _pkcs12_key("", archive),
    "pkcs12keyPass": _pkcs12_key,
    "pkcs12cert": lambda archive: _pkcs12_certificates("", archive),
    "pkcs12certPass": _pkcs12_certificates,
    "jwkPublicKeyPem": _jwk_public_key,
    "jwkPrivateKeyPem": _jwk_private_key,
}
