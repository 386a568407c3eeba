"""The Alicloud system's settings. Each is also a `STACKWRIGHT_ALICLOUD_*` variable."""

from pydantic import AnyHttpUrl, Field, NonNegativeFloat
from pydantic_settings import BaseSettings, SettingsConfigDict


class AlicloudSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STACKWRIGHT_ALICLOUD_", env_ignore_empty=True, frozen=True)

    endpoint: AnyHttpUrl | None = None
    """Where direct calls go in place of Alibaba Cloud's public endpoints. The provider is not told of it."""
    retry_seconds: NonNegativeFloat = 0.5
    """The pause before a direct call is first repeated. It doubles each time."""
    reconcile_on_change: bool = False
    """Also reconcile when the spec changes, for clusters where no gardenlet sets the operation annotation."""
    shared_images: str = ""
    """Comma-separated IDs of the images that may be shared with a shoot's account."""
    image_owner_secret: str | None = Field(default=None, pattern=r"^[^/]+/[^/]+$")
    """`namespace/name` of the Secret with the keys of the account that owns those images."""

    @property
    def shared_image_ids(self) -> frozenset[str]:
        return frozenset(self.shared_images.replace(",", " ").split())
