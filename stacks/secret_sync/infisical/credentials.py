"""Reads from the cluster what a login needs."""

from pydantic import SecretStr

from stacks.errors import MissingInputError, Problem
from stacks.manifests.secrets import secret_value
from stacks.secret_sync.access import Login
from stacks.secret_sync.models import KeyRef
from stacks.system import Context

_TOKEN_SECONDS = 600


def read_key(context: Context, reference: KeyRef) -> str:
    secret = context.lookup.get("v1", "Secret", reference.name, reference.namespace)
    name = f"Secret {reference.namespace}/{reference.name}"
    if secret is None:
        raise _missing(context, f"{name} does not exist", "Create it.")
    value = secret_value(secret, reference.key)
    # A value made with `echo` ends in a newline, which no credential does.
    text = value.get_secret_value().rstrip("\r\n") if isinstance(value, SecretStr) else ""
    if not text:
        raise _missing(context, f"{name} has no value for the key {reference.key}", "Add it.")
    return text


def service_account_token(context: Context, login: Login) -> str:
    assert login.service_account
    name, namespace = login.service_account.name, login.service_account.namespace
    cluster = context.require_cluster()
    account = cluster.get("v1", "ServiceAccount", name, namespace)
    if account is None:
        raise _missing(context, f"ServiceAccount {namespace}/{name} does not exist", "Create it.")
    if login.request_token:
        spec = {"expirationSeconds": _TOKEN_SECONDS, "audiences": list(login.audiences)}
        request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec}
        reply = cluster.request("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", body=request)
        return str(reply["status"]["token"])
    secret_name = account.get("secrets", 0, "name")
    if not secret_name:
        raise _missing(context, f"{account.ref} lists no token Secret", "Set autoCreateServiceAccountToken: true.")
    return read_key(context, KeyRef(name=secret_name, namespace=namespace, key="token"))


def _missing(context: Context, message: str, fix: str) -> MissingInputError:
    return MissingInputError(Problem(subject=str(context.root.ref), message=message, fix=fix, file=context.root.file))
