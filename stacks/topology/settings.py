"""The topology system's settings. Each is also a `STACKWRIGHT_TOPOLOGY_*` variable."""

from fnmatch import fnmatchcase

from pydantic import PositiveFloat
from pydantic_settings import BaseSettings, SettingsConfigDict


class TopologySettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STACKWRIGHT_TOPOLOGY_", env_ignore_empty=True, frozen=True)

    poll_seconds: PositiveFloat = 10
    """How often to look at a cluster that is being upgraded or deleted."""
    provider_groups: str = ""
    """Comma-separated API groups that the controller may write to, beside the usual ones of providers."""

    def is_provider_group(self, group: str) -> bool:
        usual = (f"*{role}.cluster.x-k8s.io" for role in ("infrastructure", "controlplane", "bootstrap"))
        return any(fnmatchcase(group, pattern.strip()) for pattern in (*usual, *self.provider_groups.split(",")))
