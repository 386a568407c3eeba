"""What the queue holds."""

from dataclasses import dataclass

from stacks.manifests.document import ObjectRef


@dataclass(frozen=True, slots=True)
class Key:
    system: str
    ref: ObjectRef
    check: bool = False
    """The object's health check, which is queued apart from its passes so that a long run does not hold it up."""
