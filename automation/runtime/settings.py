"""The controller's settings. Each is also a `STACKWRIGHT_*` variable."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from stacks.naming import DEFAULT_ENVIRONMENT


class RuntimeSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STACKWRIGHT_", env_ignore_empty=True, frozen=True)

    environment: str = DEFAULT_ENVIRONMENT
    watch_namespace: str = ""
    """Empty means every namespace. Cluster-scoped root objects are watched either way."""
    watch_label_selector: str = ""
    """This shard's root objects."""
    hold_deletions: bool = False
    preview_only: bool = False
    drift_interval_seconds: NonNegativeFloat = 3600
    """Zero turns the periodic drift check off."""
    pass_threads: PositiveInt = 8
    """For passes that need no engine. Each engine worker has a further thread."""
    shutdown_seconds: NonNegativeFloat = 90
    """How long runs may go on after SIGTERM before they are cancelled."""

    leader_elect: bool = False
    installation: str = Field(default="stackwright", pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")
    """Starts the names of the Leases and of the ConfigMap that lists the Pods."""
    pod_name: str | None = None
    pod_namespace: str | None = None
    """Where the Leases are. The default is the kubeconfig's namespace."""
    lease_seconds: PositiveInt = 60
    lease_renew_deadline_seconds: PositiveFloat = 45
    lease_retry_seconds: PositiveFloat = 10

    http_address: str = Field(default="", pattern=r"^(.*:\d{1,5})?$")
    """`HOST:PORT` for the probes and metrics. Empty serves nothing."""
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @model_validator(mode="after")
    def _lease_timings_are_ordered(self) -> Self:
        if not self.lease_retry_seconds < self.lease_renew_deadline_seconds < self.lease_seconds:
            raise ValueError("the Lease's retry period, renew deadline and duration must each be longer than the last")
        return self
