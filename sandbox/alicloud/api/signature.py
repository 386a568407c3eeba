"""Alibaba Cloud's request signature, version 3."""

import hashlib
import hmac
import re
from dataclasses import dataclass
from urllib.parse import quote

from sandbox.core.errors import CloudError
from sandbox.core.web import Request

_ALGORITHM = "ACS3-HMAC-SHA256"
_AUTHORIZATION = re.compile(rf"{_ALGORITHM} Credential=([^,]*),SignedHeaders=([^,]+),Signature=([0-9a-f]{{64}})")
_MUST_SIGN = {"host", "x-acs-action", "x-acs-version", "x-acs-date", "x-acs-signature-nonce", "x-acs-content-sha256"}


@dataclass(frozen=True)
class Signature:
    key_id: str
    text: str
    digest: str

    @classmethod
    def of(cls, request: Request) -> "Signature":
        match = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        signed = match[2].split(";") if match else []
        if not match or not _MUST_SIGN <= set(signed) <= request.headers.keys():
            raise CloudError("IncompleteSignature", "The request signature does not conform to Aliyun standards.")
        canonical = [
            request.method,
            request.path,
            "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(request.query.items())),
            "".join(f"{name}:{request.headers[name].strip()}\n" for name in signed),
            match[2],
            hashlib.sha256(request.body).hexdigest(),
        ]
        hashed = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
        return cls(key_id=match[1], text=f"{_ALGORITHM}\n{hashed}", digest=match[3])

    def was_made_with(self, secret: str) -> bool:
        return hmac.compare_digest(hmac.new(secret.encode(), self.text.encode(), "sha256").hexdigest(), self.digest)
