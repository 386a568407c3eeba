"""What the administrator decides. Each setting is a `STACKWRIGHT_SECRET_SYNC_*` variable."""

from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, PositiveFloat, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

PREFIX = "STACKWRIGHT_SECRET_SYNC_"


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Patterns = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class SecretSyncSettings(BaseSettings):
    """Lists are separated by commas, and `*` in an entry matches any text."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, populate_by_name=True)

    host_api: str | None = Field(default=None, validation_alias=AliasChoices(f"{PREFIX}HOST_API", "INFISICAL_HOST_API"))
    config_namespace: str = "infisical-operator-system"
    allow_hosts: Patterns = ()
    """Origins beside the default host, such as `https://*.example.com`."""
    allow_read_from: Patterns = ()
    """Pairs `OWN:OTHER`: objects in one namespace may use credentials, accounts and CAs of the other."""
    allow_write_to: Patterns = ()
    """Pairs `OWN:OTHER`: objects in one namespace may have targets in the other."""
    allow_cloud_identity: Patterns = ()
    """Namespaces whose objects may sign in with this process's own AWS, Azure or Google identity."""
    allow_key_files: Patterns = ()
    """Pairs `NAMESPACE:PATH`: objects in the namespace may sign in with that Google key file."""
    lease_check_seconds: PositiveFloat = 60
    timeout_seconds: PositiveFloat = 15

    @field_validator("allow_read_from", "allow_write_to", "allow_key_files")
    @classmethod
    def _pairs(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        if any(":" not in entry for entry in entries):
            raise ValueError("each entry must be a pair with a colon, such as team-a:shared or *:*")
        return entries
