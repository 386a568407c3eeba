"""The driver's settings. Each is also a `STACKWRIGHT_*` variable."""

import os
from pathlib import Path

from pydantic import AliasChoices, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


def _default_backend() -> str:
    state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return f"file://{Path(state_home) / 'stackwright'}"


class DriverSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STACKWRIGHT_", env_ignore_empty=True, frozen=True, populate_by_name=True, hide_input_in_errors=True
    )

    backend_url: str = Field(
        default_factory=_default_backend,
        validation_alias=AliasChoices("STACKWRIGHT_BACKEND_URL", "PULUMI_BACKEND_URL"),
        repr=False,
    )
    passphrase: SecretStr | None = Field(
        default=None, validation_alias=AliasChoices("STACKWRIGHT_PASSPHRASE", "PULUMI_CONFIG_PASSPHRASE")
    )
    passphrase_file: Path | None = Field(
        default=None, validation_alias=AliasChoices("STACKWRIGHT_PASSPHRASE_FILE", "PULUMI_CONFIG_PASSPHRASE_FILE")
    )
    secrets_provider: str | None = None
    """For new stacks, such as `awskms://…`. An existing stack keeps the one in its state."""
    kube_context: str | None = None
    workers: PositiveInt = 4
    parallel: PositiveInt = 16
    run_timeout_seconds: PositiveFloat = 3 * 3600
    idle_seconds: PositiveFloat = 60
    history_limit: PositiveInt = 10
    pass_variables: str = ""
    """Comma-separated names of further variables that the engine may see. A trailing `*` matches a prefix."""
