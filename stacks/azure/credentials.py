"""Chooses an object's credential. A namespace reaches its own Secrets and the global one, and nothing else."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import SecretStr

from stacks.azure.annotations import CREDENTIAL_FROM
from stacks.azure.ids import UNKNOWN_SEGMENT, is_name
from stacks.azure.settings import AzureSettings
from stacks.errors import InputError, MissingInputError, Problem
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document
from stacks.manifests.secrets import secret_value
from stacks.system import Context, Door, Mode

NAMESPACE_SECRET = "aso-credential"
GLOBAL_SECRET = "aso-controller-settings"

_REQUIRED = ("AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID", "AZURE_CLIENT_ID")


@dataclass(frozen=True, kw_only=True)
class Credential:
    """Exactly one of the secret, the certificate and the token file is set, unless the login is ambient."""

    subscription_id: str
    source: str
    tenant_id: str = ""
    client_id: str = ""
    client_secret: SecretStr | None = None
    certificate: SecretStr | None = None
    certificate_password: SecretStr | None = None
    token_file: str | None = None
    ambient: bool = False


class Credentials:
    def __init__(self, context: Context, settings: AzureSettings) -> None:
        self._context = context
        self._settings = settings
        self._offline = context.mode is Mode.OFFLINE
        self._ambient = context.ambient_credentials and context.door is not Door.CONTROLLER and not self._offline

    def subscription_for(self, document: Document) -> str:
        if not self._offline:
            return self.credential_for(document).subscription_id
        try:
            return _text(self._secret_for(document), "AZURE_SUBSCRIPTION_ID") or UNKNOWN_SEGMENT
        except MissingInputError:
            return UNKNOWN_SEGMENT

    def credential_for(self, document: Document) -> Credential:
        if self._ambient:
            from stacks.azure.ambient import ambient_subscription

            return Credential(subscription_id=ambient_subscription(), source="your own login", ambient=True)
        secret = self._secret_for(document)
        for key in (*_REQUIRED, "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE", "AZURE_CLIENT_CERTIFICATE_PASSWORD"):
            secret_value(secret, key)  # refuses SOPS ciphertext
        names = [_text(secret, key) for key in _REQUIRED]
        if faulty := [key for key, name in zip(_REQUIRED, names, strict=True) if not is_name(name)]:
            raise InputError(secret.problem(("data", key), "is missing or not an id", "Set it.") for key in faulty)
        client_secret = _value(secret, "AZURE_CLIENT_SECRET")
        certificate = None if client_secret else _value(secret, "AZURE_CLIENT_CERTIFICATE")
        return Credential(
            subscription_id=names[0],
            tenant_id=names[1],
            client_id=names[2],
            source=str(secret.ref),
            client_secret=client_secret,
            certificate=certificate,
            certificate_password=_value(secret, "AZURE_CLIENT_CERTIFICATE_PASSWORD") if certificate else None,
            token_file=None if client_secret or certificate else self._token_file(secret),
        )

    def global_setting(self, key: str) -> str:
        return _text(self._global_secret, key) if self._global_secret else ""

    @cached_property
    def _global_secret(self) -> Document | None:
        return readable(self._context, "Secret", GLOBAL_SECRET, self._settings.operator_namespace)

    def _secret_for(self, document: Document) -> Document:
        lookup, namespace = self._context.lookup, document.namespace
        if (name := document.annotations.get(CREDENTIAL_FROM)) is not None:
            path = ("metadata", "annotations", CREDENTIAL_FROM)
            if not is_name(name):
                message = "must name a Secret in the object's own namespace"
                raise InputError(document.problem(path, message, "Give the name alone."))
            if secret := lookup.get("v1", "Secret", name, namespace):
                return secret
            problem = document.problem(path, f"the Secret {namespace}/{name} does not exist", "Create it.")
            raise MissingInputError(problem, code="SecretNotFound")
        if secret := lookup.get("v1", "Secret", NAMESPACE_SECRET, namespace):
            return secret
        if self._global_secret and self.global_setting("AZURE_CLIENT_ID"):
            return self._global_secret
        fix = f"Create the Secret {namespace}/{NAMESPACE_SECRET}"
        fix += "." if self._context.door is Door.CONTROLLER else ", or use --ambient-credentials."
        raise MissingInputError(document.problem((), "has no Azure credential", fix), code="SecretNotFound")

    def _token_file(self, secret: Document) -> str:
        """The token proves the controller's identity, which would let any namespace name any client that trusts it."""
        settings = self._settings
        allowed = {name.strip() for name in settings.workload_identity_namespaces.split(",")}
        if settings.federated_token_file is None:
            variable = "STACKWRIGHT_AZURE_FEDERATED_TOKEN_FILE"
        elif not allowed & {"*", secret.namespace} and secret.namespace != settings.operator_namespace:
            variable = "STACKWRIGHT_AZURE_WORKLOAD_IDENTITY_NAMESPACES"
        else:
            return str(settings.federated_token_file)
        message = "has neither AZURE_CLIENT_SECRET nor AZURE_CLIENT_CERTIFICATE"
        raise InputError(secret.problem((), message, f"Add one, or allow workload identity with {variable}."))


def readable(context: Context, kind: str, name: str, namespace: str = "") -> Document | None:
    """An object outside the root's namespace, which a user or a confined controller may not be allowed to read."""
    try:
        return context.lookup.get("v1", kind, name, namespace)
    except ClusterError as error:
        if error.status != 403:
            raise
        context.warn(Problem(message=f"{kind} {name} may not be read, so its Azure settings do not apply"))
        return None


def _value(secret: Document, key: str) -> SecretStr | None:
    value = secret_value(secret, key, offline=True)
    return value if isinstance(value, SecretStr) and value.get_secret_value() else None


def _text(secret: Document, key: str) -> str:
    value = _value(secret, key)
    return value.get_secret_value().strip() if value else ""
