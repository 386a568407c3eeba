"""Reads the host, the CA and the login: from a v1alpha1 object itself, or from an InfisicalAuth and its connection."""

from dataclasses import replace
from typing import Any

from stacks.errors import InputError, MissingInputError
from stacks.manifests.document import Document, FieldPath, Kind
from stacks.manifests.models import parse
from stacks.manifests.secrets import secret_keys
from stacks.secret_sync import models
from stacks.secret_sync.access import Access, Endpoint, Login, Method
from stacks.secret_sync.checker import Checker
from stacks.secret_sync.hosts import NOT_A_URL, api_url
from stacks.secret_sync.kinds import AUTH, CONNECTION
from stacks.secret_sync.models import KeyRef
from stacks.secret_sync.settings import PREFIX
from stacks.system import Mode

AUTHENTICATION = ("spec", "authentication")

_ALPHA_BLOCKS = {
    "universalAuth": Method.UNIVERSAL,
    "kubernetesAuth": Method.KUBERNETES,
    "ldapAuth": Method.LDAP,
    "awsIamAuth": Method.AWS_IAM,
    "azureAuth": Method.AZURE,
    "gcpIdTokenAuth": Method.GCP_ID_TOKEN,
    "gcpIamAuth": Method.GCP_IAM,
}
_BETA_BLOCKS = {method: block.removesuffix("Auth") for block, method in _ALPHA_BLOCKS.items()}
_CREDENTIAL_KEYS = {Method.UNIVERSAL: ("clientId", "clientSecret"), Method.LDAP: ("username", "password")}
_LEGACY_REFERENCES = (
    (*AUTHENTICATION, "serviceToken", "serviceTokenSecretReference"),
    (*AUTHENTICATION, "serviceAccount", "serviceAccountSecretReference"),
    ("spec", "tokenSecretReference"),
)


def login_block(check: Checker) -> str | None:
    """The name of the one login method that a v1alpha1 object fills in."""
    get = check.document.get
    for path in _LEGACY_REFERENCES:
        if get(*path, "secretName"):
            fix = "Remove it, and sign in as a machine identity, for example with universalAuth."
            check.fail(path[:3], "is a legacy login, which is not supported", fix)
    blocks = [
        block
        for block in _ALPHA_BLOCKS
        if get(*AUTHENTICATION, block, "identityId") or get(*AUTHENTICATION, block, "credentialsRef", "secretName")
    ]
    if len(blocks) == 1:
        return blocks[0]
    if blocks:
        check.fail(AUTHENTICATION, f"sets {len(blocks)} login methods: {', '.join(blocks)}", "Keep exactly one.")
    else:
        check.fail(AUTHENTICATION, "sets no login method", f"Fill in one of {', '.join(_ALPHA_BLOCKS)}.")
    return None


def alpha_access(check: Checker, spec: models.AlphaSpec, block: str) -> Access:
    at = (*AUTHENTICATION, block)
    method = _ALPHA_BLOCKS[block]
    fields = check.document.get(*at)
    secrets = {}
    if method is not Method.UNIVERSAL:
        check.require(at, "identityId")
    if method in _CREDENTIAL_KEYS:
        check.require_names((*at, "credentialsRef"), "secretName", "secretNamespace")
        name, namespace = fields["credentialsRef"]["secretName"], fields["credentialsRef"]["secretNamespace"]
        secrets = {key: KeyRef(name=name, namespace=namespace, key=key) for key in _CREDENTIAL_KEYS[method]}
    if fields.get("serviceAccountTokenPath"):
        check.warn((*at, "serviceAccountTokenPath"), "has no effect", "Remove it.")
    ca = None
    if spec.tls.ca_ref and spec.tls.ca_ref.secret_name:
        reference = spec.tls.ca_ref
        ca = KeyRef(name=reference.secret_name, namespace=reference.secret_namespace, key=reference.key)
        check.require_names(("spec", "tls", "caRef"), "secretName", "secretNamespace")
    endpoint = _endpoint(check, spec.host_api, ("spec", "hostAPI"), ca, ("spec", "tls", "caRef"))
    login = _login(check, at, method, secrets, request_token=bool(fields.get("autoCreateServiceAccountToken")))
    return Access(host=endpoint.host, ca=endpoint.ca, login=login)


def referenced_access(check: Checker, reference: models.NamespacedName) -> Access | None:
    auth = _follow(check, ("spec", "infisicalAuthRef"), AUTH, reference)
    return auth_access(replace(check, document=auth)) if auth else None


def auth_access(check: Checker) -> Access | None:
    """Reads an InfisicalAuth. The rules are those of the root's namespace, wherever the InfisicalAuth is."""
    spec = parse(check.document, models.AuthSpec, ("spec",))
    method = Method(spec.method)
    at = ("spec", _BETA_BLOCKS[method])
    fields = check.document.get(*at)
    if fields is None:
        check.fail(at, f"is required when the method is {method}")
        return None
    secrets = {}
    for name, reference in fields.items():
        if name.endswith("Ref") and name != "serviceAccountRef":
            check.require_names((*at, name), "name", "namespace")
            secrets[name.removesuffix("Ref")] = KeyRef(**reference)
    login = _login(check, at, method, secrets, request_token=True)
    connection = _follow(check, ("spec", "infisicalConnectionRef"), CONNECTION, spec.infisical_connection_ref)
    if connection is None:
        return None
    endpoint = connection_endpoint(replace(check, document=connection))
    return Access(host=endpoint.host, ca=endpoint.ca, login=login)


def connection_endpoint(check: Checker) -> Endpoint:
    spec = parse(check.document, models.ConnectionSpec, ("spec",))
    ca_at = ("spec", "tls", "caCertificate")
    if spec.tls.ca_certificate:
        check.require_names(ca_at, "name", "namespace")
    return _endpoint(check, spec.address, ("spec", "address"), spec.tls.ca_certificate, ca_at)


def _follow(check: Checker, at: FieldPath, kind: Kind, reference: models.NamespacedName) -> Document | None:
    check.require_names(at, "name", "namespace")
    check.enforce(at, check.policy.reading(reference.namespace))
    if check.problems or check.refusals:
        return None
    document = check.context.lookup.get(kind.api_version, kind.kind, reference.name, reference.namespace)
    name = f"{kind.kind} {reference.namespace}/{reference.name}"
    if document is None and check.context.mode is not Mode.OFFLINE:
        raise MissingInputError(check.document.problem(at, f"{name} does not exist"))
    if document is None:
        check.warn(at, f"{name} is not in the files, so it is not checked")
    return document


def _endpoint(check: Checker, address: str, address_at: FieldPath, ca: KeyRef | None, ca_at: FieldPath) -> Endpoint:
    host = api_url(address) if address else check.defaults.host
    if host:
        check.enforce(address_at, check.policy.host(host))
    elif address:
        check.fail(address_at, NOT_A_URL)
    else:
        check.fail(address_at, "is required, as infisical-config may not be read", f"Set it, or {PREFIX}HOST_API.")
    if ca:
        check.require(ca_at, "key")
    if ca and ca != check.defaults.ca:
        check.enforce(ca_at, check.policy.reading(ca.namespace))
    return Endpoint(host=host or "", ca=ca or check.defaults.ca)


def _login(check: Checker, at: FieldPath, method: Method, secrets: dict[str, KeyRef], *, request_token: bool) -> Login:
    """Both API versions give the remaining fields the same names."""

    def field(name: str, default: Any = "") -> Any:
        return check.document.get(*at, name, default=default)

    if method is Method.KUBERNETES:
        check.require_names((*at, "serviceAccountRef"), "name", "namespace")
    if method is Method.GCP_IAM:
        check.require(at, "serviceAccountKeyFilePath")
    login = Login(
        method=method,
        identity_id=field("identityId"),
        secrets=secrets,
        service_account=field("serviceAccountRef", None),
        request_token=request_token and method is Method.KUBERNETES,
        audiences=field("serviceAccountTokenAudiences", ()),
        azure_resource=field("resource"),
        azure_client_id=field("azureManagedIdentityClientId"),
        key_file=field("serviceAccountKeyFilePath"),
    )
    check.enforce(at, check.policy.login(login))
    if check.context.mode is Mode.OFFLINE:
        _check_keys_in_files(check, login)
    return login


def _check_keys_in_files(check: Checker, login: Login) -> None:
    for reference in login.secrets.values():
        try:
            secret = check.context.lookup.get("v1", "Secret", reference.name, reference.namespace)
            if secret and reference.key not in secret_keys(secret):
                check.problems.append(secret.problem((), f"has no key {reference.key}", "Add it."))
        except InputError as error:
            check.problems.extend(problem for problem in error.problems if problem not in check.problems)
