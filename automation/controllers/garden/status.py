"""The Garden's status, in the shape of whichever CRD the object follows."""

from importlib import metadata
from typing import Any

from automation.runtime.conditions import shorten, timestamp
from automation.runtime.controller import Status
from automation.runtime.run import Run
from stacks.garden.models import has_current_shape
from stacks.garden.record import GardenRecord
from stacks.garden.takeover import OPERATOR_NAME


def last_operation(run: Run, state: str, description: str, progress: int | None = None) -> Status:
    """Without `progress`, the stored one stays. The time moves only with the content."""
    stored = run.root.get("status", "lastOperation", default={})
    operation = {
        "type": "Delete" if run.deleting else "Reconcile",
        "state": state,
        "progress": stored.get("progress", 0) if progress is None else progress,
        "description": shorten(description),
    }
    time = stored.get("lastUpdateTime") if operation.items() <= stored.items() else None
    return {"lastOperation": {**operation, "lastUpdateTime": time or timestamp(run.clock())}}


def from_record(run: Run, record: GardenRecord | None) -> Status:
    """Until the record is this stack's, the status may be gardener-operator's, and a take-over will need it."""
    if record is None or record.stack != run.stack:
        return {}
    rotations = record.dump()["rotations"]
    resources = list(record.encrypted_resources)
    credentials: dict[str, Any] = {"rotation": rotations} if rotations else {}
    is_current_shape = has_current_shape(run.root)
    if is_current_shape:
        credentials["encryptionAtRest"] = {"provider": {"type": "aescbc"}, "resources": resources or None}
    else:
        for rotation in rotations.values():
            rotation.pop("autoCompleteAfterPrepared", None)
    return {
        "gardener": {"id": run.stack, "name": OPERATOR_NAME, "version": metadata.version("stackwright")},
        "credentials": credentials or None,
        "encryptedResources": None if is_current_shape else resources or None,
    }
