"""Access tokens for direct calls to ARM."""

import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import httpx

from stacks.azure.ambient import cli_token
from stacks.azure.credentials import Credential
from stacks.azure.errors import UNKNOWN_CODE
from stacks.azure.settings import AzureSettings
from stacks.errors import StackwrightError

_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_EXCHANGE_AUDIENCE = "api://AzureADTokenExchange"
_MARGIN_SECONDS = 300
_CLI_TOKEN_SECONDS = 240  # the CLI hands out a token with at least five minutes left


class Login:
    """Tokens are kept by the whole credential, so naming a client without its secret gains nothing."""

    def __init__(self, http: httpx.Client, settings: AzureSettings) -> None:
        self._http = http
        self._authority = settings.authority_host
        self._scope = f"{settings.resource_manager_endpoint}/.default"
        self._tokens: dict[Credential, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def token(self, credential: Credential) -> str:
        now = time.monotonic()
        with self._lock:
            self._tokens = {known: entry for known, entry in self._tokens.items() if entry[1] > now}
            if kept := self._tokens.get(credential):
                return kept[0]
        try:
            token, seconds = self._ambient(credential) if credential.ambient else self._explicit(credential)
        except (OSError, httpx.HTTPError, ValueError, KeyError) as error:
            raise _failure(credential, f"{type(error).__name__}: {error}") from None
        with self._lock:
            self._tokens[credential] = token, now + seconds
        return token

    def forget(self, credential: Credential) -> None:
        with self._lock:
            self._tokens.pop(credential, None)

    def _explicit(self, credential: Credential) -> tuple[str, float]:
        tenant, client = credential.tenant_id, credential.client_id
        if credential.client_secret:
            proof = {"client_secret": credential.client_secret.get_secret_value()}
        elif credential.certificate:
            password = credential.certificate_password and credential.certificate_password.get_secret_value()
            content = credential.certificate.get_secret_value().encode()
            proof = self._signed(content, password or None, tenant, client, credential.source)
        else:
            proof = _asserted(Path(str(credential.token_file)).read_text())
        return self._exchange(credential, tenant, client, proof)

    def _ambient(self, credential: Credential) -> tuple[str, float]:
        variables = os.environ
        tenant, client = variables.get("ARM_TENANT_ID", ""), variables.get("ARM_CLIENT_ID", "")
        if path := variables.get("ARM_CLIENT_CERTIFICATE_PATH"):
            password = variables.get("ARM_CLIENT_CERTIFICATE_PASSWORD")
            proof = self._signed(Path(path).read_bytes(), password, tenant, client, path)
        elif secret := variables.get("ARM_CLIENT_SECRET"):
            proof = {"client_secret": secret}
        elif variables.get("ARM_USE_OIDC") == "true":
            proof = _asserted(self._oidc_token(variables))
        else:
            return cli_token(credential.subscription_id, self._scope), _CLI_TOKEN_SECONDS
        return self._exchange(credential, tenant, client, proof)

    def _oidc_token(self, variables: Mapping[str, str]) -> str:
        if token := variables.get("ARM_OIDC_TOKEN"):
            return token
        if path := variables.get("ARM_OIDC_TOKEN_FILE_PATH"):
            return Path(path).read_text()
        url = httpx.URL(variables.get("ARM_OIDC_REQUEST_URL") or variables["ACTIONS_ID_TOKEN_REQUEST_URL"])
        bearer = variables.get("ARM_OIDC_REQUEST_TOKEN") or variables["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]
        reply = self._http.get(
            url.copy_set_param("audience", _EXCHANGE_AUDIENCE), headers={"Authorization": f"Bearer {bearer}"}
        )
        return str(reply.raise_for_status().json()["value"])

    def _signed(self, content: bytes, password: str | None, tenant: str, client: str, source: str) -> dict[str, str]:
        from stacks.azure.certificates import ClientCertificate

        return _asserted(ClientCertificate.load(content, password, source).assertion(client, self._url(tenant)))

    def _url(self, tenant: str) -> str:
        return f"{self._authority}/{tenant}/oauth2/v2.0/token"

    def _exchange(self, credential: Credential, tenant: str, client: str, proof: dict[str, str]) -> tuple[str, float]:
        form = {"grant_type": "client_credentials", "client_id": client, "scope": self._scope, **proof}
        reply = self._http.post(self._url(tenant), data=form)
        body = reply.json()
        if not reply.is_success:
            raise _failure(credential, str(body.get("error_description") or reply.status_code).splitlines()[0])
        return body["access_token"], float(body["expires_in"]) - _MARGIN_SECONDS


def _asserted(assertion: str) -> dict[str, str]:
    return {"client_assertion_type": _ASSERTION_TYPE, "client_assertion": assertion.strip()}


def _failure(credential: Credential, reason: str) -> StackwrightError:
    return StackwrightError(f"Cannot sign in to Azure with {credential.source}: {reason}", code=UNKNOWN_CODE)
