"""How this installation reaches a virtual garden. What is deployed depends on the manifest alone."""

import os

from pydantic import Field, NonNegativeInt, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


def _runs_in_the_cluster() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ


class GardenSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STACKWRIGHT_GARDEN_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    in_cluster: bool = Field(default_factory=_runs_in_the_cluster)
    """Use the runtime cluster's Service names rather than `api.<domain>`."""
    proxy_url: str | None = Field(default=None, repr=False)
    """An HTTP proxy, such as a bastion, through which the virtual API server and etcd's sidecar are reached."""
    ready_timeout_seconds: PositiveInt = 600
    seed_timeout_seconds: NonNegativeInt = 120
    condition_threshold_seconds: NonNegativeInt = 60
    """How long a failing health check is Progressing before it is False."""
