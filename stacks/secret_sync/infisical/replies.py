"""The parts of the server's replies that we read."""

from typing import Any, TypeVar

from pydantic import AwareDatetime, Field, ValidationError

from stacks.manifests.models import OpenModel
from stacks.secret_sync.infisical.errors import InfisicalError
from stacks.secret_sync.infisical.transport import Call

ReplyT = TypeVar("ReplyT", bound=OpenModel)


class Token(OpenModel):
    access_token: str = Field(repr=False, pattern=r"^[!-~]+$")
    expires_in: float = Field(default=0, ge=0, le=1e12)
    """Zero means never."""


class Project(OpenModel):
    id: str
    slug: str


class DynamicSecret(OpenModel):
    id: str
    name: str
    default_ttl: str = Field(default="", alias="defaultTTL")
    max_ttl: str = Field(default="", alias="maxTTL")


class ServerLease(OpenModel):
    id: str = Field(pattern=r"^[\w-]{1,100}$")
    version: int = 1
    created_at: AwareDatetime
    expire_at: AwareDatetime
    status: str = ""
    dynamic_secret: DynamicSecret | None = None

    @property
    def revocation_failed(self) -> bool:
        return self.status == "Failed to delete"


class OneLease(OpenModel):
    lease: ServerLease


class NewLease(OneLease):
    dynamic_secret: DynamicSecret
    data: Any = Field(repr=False)


class Leases(OpenModel):
    leases: tuple[ServerLease, ...]


class Secret(OpenModel):
    secret_key: str
    secret_value: str = Field(repr=False)
    secret_path: str = ""
    secret_value_hidden: bool = False


class OneSecret(OpenModel):
    secret: Secret


class Import(OpenModel):
    secret_path: str
    secrets: tuple[Secret, ...] = ()


class Secrets(OpenModel):
    secrets: tuple[Secret, ...]
    imports: tuple[Import, ...] = ()


def read_reply(model: type[ReplyT], body: Any, call: Call) -> ReplyT:
    try:
        return model.model_validate(body)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its content"
    # Raised out here so that it keeps no link to pydantic's error, which holds the reply.
    message = f"Could not {call.purpose}: Infisical's reply has an unexpected shape at {where}"
    raise InfisicalError(message, status=0, code="UnexpectedReply")
