"""Stack names. Stored state depends on them, so the rule never changes."""

import hashlib
import json
import re

from stacks.manifests.document import ObjectRef

PROJECT = "stackwright"
DEFAULT_ENVIRONMENT = "default"

_READABLE_LENGTH = 80
_HASH_LENGTH = 10


def stack_name(environment: str, root: ObjectRef) -> str:
    """A readable name that is unique to the environment and the object, within Pulumi's 100 characters."""
    identity = json.dumps([environment, root.group, root.kind, root.namespace, root.name])
    digest = hashlib.sha256(identity.encode()).hexdigest()[:_HASH_LENGTH]
    words = (environment, root.kind, root.namespace, root.name)
    readable = ".".join(re.sub(r"[^a-z0-9-]+", "-", word.lower()) for word in words if word)
    return f"{readable[:_READABLE_LENGTH].strip('.-')}-{digest}"
