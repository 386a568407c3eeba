"""Gardener's extension contract: which operation an object asks for, and how its progress is written."""

import enum
from datetime import datetime
from typing import Any

from automation.runtime.conditions import shorten, timestamp
from stacks.manifests.document import Document

OPERATION_ANNOTATION = "gardener.cloud/operation"
FORCE_DELETION_ANNOTATION = "confirmation.gardener.cloud/force-deletion"


class Operation(enum.StrEnum):
    CREATE = "Create"
    RECONCILE = "Reconcile"
    DELETE = "Delete"
    MIGRATE = "Migrate"
    RESTORE = "Restore"


class State(enum.StrEnum):
    PROCESSING = "Processing"
    SUCCEEDED = "Succeeded"
    ERROR = "Error"


_PROGRESS = {State.PROCESSING: 1, State.SUCCEEDED: 100, State.ERROR: 50}


def request_of(root: Document) -> str | None:
    return root.annotations.get(OPERATION_ANNOTATION)


def has_succeeded(root: Document) -> bool:
    return bool(root.get("status", "lastOperation", "state") == State.SUCCEEDED)


def operation_of(root: Document) -> Operation:
    """The order of the checks is Gardener's."""
    last = root.get("status", "lastOperation", "type")
    if request_of(root) == "migrate":
        return Operation.MIGRATE
    if root.get("metadata", "deletionTimestamp"):
        return Operation.DELETE
    if request_of(root) == "restore":
        return Operation.RESTORE
    if last is None:
        return Operation.CREATE
    if last in (Operation.CREATE, Operation.MIGRATE, Operation.RESTORE) and not has_succeeded(root):
        return Operation(last)
    return Operation.RECONCILE


def is_requested(root: Document, *, on_change: bool) -> bool:
    if request_of(root) in ("reconcile", "migrate", "restore") or root.get("metadata", "deletionTimestamp"):
        return True
    changed = root.get("status", "observedGeneration") != root.get("metadata", "generation")
    return not has_succeeded(root) or (on_change and changed)


def is_paused(root: Document, cluster: Document | None) -> bool:
    """The object awaits its state, has moved to another seed, or belongs to a shoot that has failed."""
    if request_of(root) == "wait-for-state":
        return True
    migrated = root.get("status", "lastOperation", "type") == Operation.MIGRATE and has_succeeded(root)
    if migrated and request_of(root) not in ("migrate", "restore"):
        return True
    return cluster is not None and cluster.get("spec", "shoot", "status", "lastOperation", "state") == "Failed"


def is_force_deleted(cluster: Document | None) -> bool:
    value = cluster.get("spec", "shoot", "metadata", "annotations", FORCE_DELETION_ANNOTATION) if cluster else None
    # The spellings that Go takes for true.
    return value in ("1", "t", "T", "true", "True", "TRUE")


def last_operation(root: Document, state: State, description: str, now: datetime) -> dict[str, Any]:
    return {
        "type": operation_of(root).value,
        "state": state.value,
        "progress": _PROGRESS[state],
        "description": shorten(description),
        "lastUpdateTime": timestamp(now),
    }
