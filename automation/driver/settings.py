"""The driver's settings. Each is also a `STACKWRIGHT_*` variable."""

import os
from pathlib import Path

from pydantic import AliasChoices, Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from stacks.errors import InputError, Problem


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
    fingerprint_key: SecretStr | None = None
    """Keys the fingerprints in place of the passphrase. With neither, they last only as long as the process."""
    kube_context: str | None = None
    workers: PositiveInt = 4
    patient_workers: NonNegativeInt = 8
    """Further workers, for the runs that have taken longer than `patience_seconds`."""
    patience_seconds: PositiveFloat = 20
    parallel: PositiveInt = 16
    run_timeout_seconds: PositiveFloat = 3 * 3600
    idle_seconds: PositiveFloat = 60
    history_limit: PositiveInt = 10
    pass_variables: str = ""
    """Comma-separated names of further variables that the engine may see. A trailing `*` matches a prefix."""

    def read_passphrase(self) -> str | None:
        if self.passphrase or self.passphrase_file is None:
            return self.passphrase.get_secret_value() if self.passphrase else None
        try:
            return self.passphrase_file.read_text().strip() or None
        except OSError as error:
            problem = Problem(file=str(self.passphrase_file), message=f"cannot read the passphrase: {error.strerror}")
            raise InputError(problem) from None
