"""What a cluster's record holds: the little that cannot be read from its objects."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import Field, ValidationError

from stacks.errors import Remedy, StackwrightError
from stacks.kubernetes.record import Record, RecordStore
from stacks.manifests.models import Model
from stacks.system import Context
from stacks.topology.hooks.names import Hook

_CLUSTER_LABEL = "stackwright.dev/cluster"
_ENVIRONMENT_ANNOTATION = "stackwright.dev/environment"


class Reply(Model):
    """What a lifecycle hook last said. After `until` it is asked again."""

    allowed: bool
    message: str = ""
    until: datetime


class Progress(Model):
    version: str | None = None
    """The last `topology.version` that was accepted."""
    variables: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The last accepted values, kept if a rule reads `oldSelf`."""
    first_workers: tuple[str, ...] = ()
    """Those that were created together with the control plane. They never wait for it to be provisioned."""
    types: tuple[tuple[str, str], ...] = ()
    """The API version and kind of all that was ever declared, to find it without the class."""
    pending_hooks: dict[Hook, str] = Field(default_factory=dict)


class Memory(Model):
    progress: Progress = Field(default_factory=Progress)
    replies: dict[str, Reply] = Field(default_factory=dict)


def record_store(context: Context) -> RecordStore:
    return RecordStore(
        cluster=context.require_cluster(),
        stack=context.stack,
        namespace=context.root.namespace,
        labels={_CLUSTER_LABEL: context.root.name},
        annotations={_ENVIRONMENT_ANNOTATION: context.environment},
    )


def claim_of_another(context: Context, memory: Memory) -> StackwrightError | None:
    """The refusal, if the Cluster is another environment's. Its objects name no stack, so only a record tells."""
    if memory.progress.version is not None:
        return None
    store = record_store(context)
    for record in store.cluster.list("v1", "Secret", store.namespace, store.labels):
        if record.name != store.name:
            message = (
                f"Cluster {store.namespace}/{context.root.name} is managed in the environment "
                f"{record.annotations.get(_ENVIRONMENT_ANNOTATION)!r}, and this is {context.environment!r}. "
                f"Use that environment. To move the Cluster here, release its stack there and delete {record.ref}."
            )
            return StackwrightError(message, remedy=Remedy.PERSON, code="AnotherEnvironment")
    return None


def read_memory(context: Context) -> Memory:
    store = record_store(context)
    return _parsed(store, store.read())


def update_memory(context: Context, change: Callable[[Memory], Memory]) -> None:
    store = record_store(context)
    record = store.read()
    store.write(record, change(_parsed(store, record)).model_dump(mode="json", by_alias=True))


def _parsed(store: RecordStore, record: Record) -> Memory:
    try:
        return Memory.model_validate(record.data)
    except ValidationError:
        message = f"The record Secret {store.namespace}/{store.name} is damaged. Restore it, or delete it."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="RecordUnreadable") from None
