"""How to reach one Infisical server as one identity. It holds references, never a credential, and is stored."""

import enum

from pydantic import Field

from stacks.manifests.models import Model
from stacks.secret_sync.models import KeyRef, NamespacedName


class Method(enum.StrEnum):
    UNIVERSAL = "universal"
    KUBERNETES = "kubernetes"
    LDAP = "ldap"
    AWS_IAM = "aws-iam"
    AZURE = "azure"
    GCP_ID_TOKEN = "gcp-id-token"
    GCP_IAM = "gcp-iam"


# These sign in as whatever this process runs as.
CLOUD_METHODS = frozenset({Method.AWS_IAM, Method.AZURE, Method.GCP_ID_TOKEN})


class Login(Model):
    method: Method
    identity_id: str = ""
    secrets: dict[str, KeyRef] = Field(default_factory=dict)
    """Fields of the login request, and the Secret key that holds each."""
    service_account: NamespacedName | None = None
    request_token: bool = False
    audiences: tuple[str, ...] = ()
    azure_resource: str = ""
    azure_client_id: str = ""
    key_file: str = ""

    @property
    def namespaces(self) -> list[str]:
        references = [*self.secrets.values(), self.service_account]
        return sorted({reference.namespace for reference in references if reference})


class Endpoint(Model):
    host: str
    """The API's base URL, which ends in /api."""
    ca: KeyRef | None = None


class Access(Endpoint):
    login: Login


class Folder(Model):
    """A project is known by its id, its slug or both. The id counts first, since a slug can be changed."""

    project_id: str = ""
    project_slug: str = ""
    environment: str
    path: str

    def is_same(self, other: "Folder") -> bool:
        if (self.environment, self.path) != (other.environment, other.path):
            return False
        if self.project_id and other.project_id:
            return self.project_id == other.project_id
        return self.project_slug == other.project_slug


def folder_path(text: str) -> str:
    return "/" + "/".join(part for part in text.split("/") if part)
