"""Turns a kubeconfig context into TLS settings and request authentication."""

import base64
import json
import os
import ssl
import subprocess
import threading
from collections.abc import Generator, Mapping
from typing import Any

import httpx2
from lightkube import ConfigError
from lightkube.config.client_adapter import user_auth, verify_cluster
from lightkube.config.models import Cluster, FileStr, User

from stacks.kubernetes.kubeconfig import Access, kubeconfig_error

_PLUGIN_SECONDS = 300


def credentials_for(access: Access) -> tuple[ssl.SSLContext, httpx2.Auth | None]:
    cluster = Cluster(
        certificate_auth=access.cluster.get("certificate-authority"),
        certificate_auth_data=access.cluster.get("certificate-authority-data"),
        insecure=bool(access.cluster.get("insecure-skip-tls-verify")),
    )
    user = User(
        username=access.user.get("username"),
        password=access.user.get("password"),
        token=access.user.get("token"),
        token_file=access.user.get("tokenFile"),
        auth_provider=access.user.get("auth-provider"),
        client_cert=access.user.get("client-certificate"),
        client_cert_data=access.user.get("client-certificate-data"),
        client_key=access.user.get("client-key"),
        client_key_data=access.user.get("client-key-data"),
    )
    try:
        tls = verify_cluster(cluster, user, abs_file=str)
        auth = user_auth(user)
    except (ConfigError, OSError, TypeError, ValueError) as error:
        raise kubeconfig_error(f"the kubeconfig's certificates or credentials cannot be used: {error}") from None
    # Python 3.13 turns this on, and it refuses cluster CAs that kubectl accepts.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if auth is None and "exec" in access.user:
        auth = PluginAuth(access, tls)
    return tls, auth


class PluginAuth(httpx2.Auth):
    """Runs a credential plugin at first use and after a 401. lightkube's own refuses the `v1` protocol."""

    def __init__(self, access: Access, tls: ssl.SSLContext) -> None:
        self._access = access
        self._tls = tls
        self._lock = threading.Lock()
        self._credential: Mapping[str, Any] | None = None

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        credential = self._sign(request, refused=None)
        response = yield request
        if response.status_code == httpx2.codes.UNAUTHORIZED:
            self._sign(request, refused=credential)
            yield request

    def _sign(self, request: httpx2.Request, refused: Mapping[str, Any] | None) -> Mapping[str, Any]:
        with self._lock:
            if self._credential is None or self._credential is refused:
                self._credential = self._run_plugin()
                self._load_certificate(self._credential)
            credential = self._credential
        if credential.get("token"):
            request.headers["Authorization"] = f"Bearer {credential['token']}"
        return credential

    def _load_certificate(self, credential: Mapping[str, Any]) -> None:
        if credential.get("clientCertificateData"):
            pem = f"{credential['clientCertificateData']}\n{credential.get('clientKeyData', '')}"
            self._tls.load_cert_chain(FileStr(base64.b64encode(pem.encode()).decode()))

    def _run_plugin(self) -> Mapping[str, Any]:
        plugin = self._access.user["exec"]
        spec: dict[str, Any] = {"interactive": False}
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = self._access.cluster
        info = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        variables = {entry["name"]: entry["value"] for entry in plugin.get("env") or ()}
        name = f"the kubeconfig's credential plugin {plugin.get('command')}"
        try:
            # Its standard error stays ours: plugins print log-in instructions there.
            finished = subprocess.run(
                [plugin["command"], *(plugin.get("args") or ())],
                env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(info)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                timeout=_PLUGIN_SECONDS,
                check=True,
            )
            return dict(json.loads(finished.stdout)["status"])
        except OSError as error:
            raise kubeconfig_error(f"{name} cannot be run: {error.strerror}", plugin.get("installHint")) from None
        except subprocess.SubprocessError:
            raise kubeconfig_error(f"{name} failed", "Log in to the cluster again.") from None
        except (KeyError, TypeError, ValueError):
            raise kubeconfig_error(f"{name} gave no credential") from None
