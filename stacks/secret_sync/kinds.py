"""Infisical's kinds, and the names that we share with its operator or add to them."""

from stacks.manifests.document import Kind

GROUP = "secrets.infisical.com"

DYNAMIC_SECRET = Kind(group=GROUP, kind="InfisicalDynamicSecret", versions=("v1alpha1",))
INFISICAL_SECRET = Kind(group=GROUP, kind="InfisicalSecret", versions=("v1alpha1",))
STATIC_SECRET = Kind(group=GROUP, kind="InfisicalStaticSecret", versions=("v1beta1",))
AUTH = Kind(group=GROUP, kind="InfisicalAuth", versions=("v1beta1",))
CONNECTION = Kind(group=GROUP, kind="InfisicalConnection", versions=("v1beta1",))
CONFIG_MAP = Kind(group="", kind="ConfigMap", versions=("v1",))

ROOT_KINDS = (DYNAMIC_SECRET, INFISICAL_SECRET, STATIC_SECRET)

VERSION_ANNOTATION = f"{GROUP}/version"
AUTO_RELOAD_ANNOTATION = f"{GROUP}/auto-reload"

# On a target: the stack that writes it, or its owner's consent to being written.
STACK_ANNOTATION = "stackwright.dev/synced-by"
ADOPT_ANNOTATION = "stackwright.dev/adopt"
# On a target that goes when its stack does, so that it can be found without state.
OWNED_LABEL = "stackwright.dev/sync-owner"
