"""Proofs of the cloud identity that this process runs as."""

import base64
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from stacks.errors import Remedy, StackwrightError
from stacks.secret_sync.access import Login, Method

_AZURE_METADATA = "http://169.254.169.254/metadata/identity/oauth2/token"
_AZURE_RESOURCE = "https://management.azure.com/"
_GOOGLE_METADATA = "http://metadata.google.internal/computeMetadata/v1/instance/service-accounts/default/identity"
_GOOGLE_IAM = "https://iamcredentials.googleapis.com/"
_STS_BODY = "Action=GetCallerIdentity&Version=2011-06-15"
_TIMEOUT_SECONDS = 10


class CloudIdentity:
    """`transport` carries the calls to the clouds, and `aws_session` finds AWS credentials. Tests pass both."""

    def __init__(self, transport: httpx.BaseTransport | None = None, aws_session: Any = None) -> None:
        self._transport = transport
        self._aws_session = aws_session

    def prove(self, login: Login, identity_id: str) -> Mapping[str, str]:
        """The fields that the login request needs beside the identity's id."""
        try:
            if login.method is Method.AWS_IAM:
                return self._signed_sts_request()
            if login.method is Method.AZURE:
                return {"jwt": self._azure_token(login)}
            if login.method is Method.GCP_ID_TOKEN:
                return {"jwt": self._google_id_token(identity_id)}
            return {"jwt": self._google_signed_token(login.key_file, identity_id)}
        except httpx.HTTPStatusError as error:
            reason = f"{error.request.url.host} answered {error.response.status_code}"
        except httpx.HTTPError as error:
            reason = f"{error.request.url.host} did not answer"
        except (ValueError, KeyError, TypeError):
            reason = "the cloud's reply holds no token"
        raise _no_identity(f"Could not prove the {login.method} identity: {reason}.", Remedy.RETRY)

    def _request(self, method: str, url: str, **options: Any) -> httpx.Response:
        # A metadata service is local to the machine, and must never be asked through a proxy.
        use_proxy = url.startswith("https:") and self._transport is None
        with httpx.Client(transport=self._transport, timeout=_TIMEOUT_SECONDS, trust_env=use_proxy) as client:
            return client.request(method, url, **options).raise_for_status()

    def _azure_token(self, login: Login) -> str:
        # Manifests append the client id to the resource, since Infisical's operator puts it in the URL unescaped.
        resource, _, client_id = (login.azure_resource or _AZURE_RESOURCE).partition("&client_id=")
        query = {"api-version": "2018-02-01", "resource": resource, "client_id": login.azure_client_id or client_id}
        given = {name: value for name, value in query.items() if value}
        return str(
            self._request("GET", _AZURE_METADATA, params=given, headers={"Metadata": "true"}).json()["access_token"]
        )

    def _google_id_token(self, audience: str) -> str:
        query = {"audience": audience, "format": "full"}
        return self._request("GET", _GOOGLE_METADATA, params=query, headers={"Metadata-Flavor": "Google"}).text.strip()

    def _google_signed_token(self, key_file: str, audience: str) -> str:
        email, bearer = _google_account(key_file)
        reply = self._request(
            "POST",
            f"{_GOOGLE_IAM}v1/projects/-/serviceAccounts/{email}:signJwt",
            json={"payload": json.dumps({"sub": email, "aud": audience})},
            headers={"Authorization": f"Bearer {bearer}"},
        )
        return str(reply.json()["signedJwt"])

    def _signed_sts_request(self) -> Mapping[str, str]:
        """Infisical sends the request to AWS to learn who signed it."""
        try:
            from botocore import auth, awsrequest, exceptions, session
        except ImportError:
            raise _no_identity("The AWS login needs botocore. Install stackwright[aws].") from None
        aws = self._aws_session or session.get_session()
        region = os.environ.get("AWS_REGION") or aws.get_config_variable("region")
        if not region:
            raise _no_identity("The AWS login needs a region. Set AWS_REGION.")
        host = f"sts.{region}.amazonaws.com" + (".cn" if region.startswith("cn-") else "")
        headers = {
            "Host": host,
            "Content-Type": "application/x-www-form-urlencoded; charset=utf-8",
            "Content-Length": str(len(_STS_BODY)),
        }
        request = awsrequest.AWSRequest("POST", f"https://{host}/", headers=headers, data=_STS_BODY)
        try:
            credentials = aws.get_credentials()
            auth.SigV4Auth(credentials and credentials.get_frozen_credentials(), "sts", region).add_auth(request)
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise _no_identity(f"No AWS credentials could be had ({type(error).__name__}).", Remedy.RETRY) from None
        return {
            "iamHttpRequestMethod": "POST",
            "iamRequestBody": base64.b64encode(_STS_BODY.encode()).decode(),
            "iamRequestHeaders": base64.b64encode(json.dumps(dict(request.headers)).encode()).decode(),
        }


def _google_account(key_file: str) -> tuple[str, str]:
    """The account's address, and a self-signed token that Google's IAM API accepts for it."""
    try:
        account = json.loads(Path(key_file).read_bytes())
        email, key_id = str(account["client_email"]), account["private_key_id"]
        key = load_pem_private_key(str(account["private_key"]).encode(), None)
    except (OSError, ValueError, KeyError, TypeError):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise _no_identity(f"{key_file} cannot be read as a Google service account's key file.")
    now = int(time.time())
    header = {"alg": "RS256", "typ": "JWT", "kid": key_id}
    claims = {"iss": email, "sub": email, "aud": _GOOGLE_IAM, "iat": now, "exp": now + 600}
    unsigned = ".".join(_url_safe(json.dumps(part).encode()) for part in (header, claims))
    return email, f"{unsigned}.{_url_safe(key.sign(unsigned.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


def _url_safe(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _no_identity(message: str, remedy: Remedy = Remedy.PERSON) -> StackwrightError:
    return StackwrightError(message, remedy=remedy, code="NoCloudIdentity")
