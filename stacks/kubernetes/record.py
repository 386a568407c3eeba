"""What a system must remember between passes: one Secret for each stack, which every door reads alike."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stacks.errors import Remedy, StackwrightError
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document

RECORD_TYPE = "stackwright.dev/record"
RECORD_LABEL = "stackwright.dev/record"
_KEY = "record.json"


@dataclass(frozen=True)
class Record:
    """`data` is in the format `version`, which is older than the store's when a migration is due."""

    version: int
    data: Mapping[str, Any] = field(repr=False)
    secret: Document | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class RecordStore:
    cluster: Cluster
    stack: str
    namespace: str
    version: int = 1
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"stackwright-{self.stack.replace('.', '-')}"

    def read(self) -> Record:
        """The record, empty if none was written."""
        secret = self.cluster.get("v1", "Secret", self.name, self.namespace)
        if secret is None:
            return Record(self.version, {})
        try:
            content = json.loads(base64.b64decode(secret.get("data", _KEY, default="")))
            record = Record(int(content["version"]), dict(content["data"]), secret)
        except (ValueError, KeyError, TypeError):
            raise self._unreadable(secret, "is damaged. Restore it from a backup") from None
        if record.version > self.version:
            raise self._unreadable(secret, f"has format {record.version}, from a newer Stackwright. Upgrade this one")
        return record

    def write(self, previous: Record, data: Mapping[str, Any]) -> Record:
        """Stores the data. It fails with status 409 if someone else has written since `previous` was read."""
        content = json.dumps({"version": self.version, "data": data}, sort_keys=True)
        marks = {"labels": {RECORD_LABEL: "true", **self.labels}, "annotations": dict(self.annotations)}
        metadata = {"name": self.name, "namespace": self.namespace, **marks}
        body = {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": RECORD_TYPE,
            "metadata": previous.secret.get("metadata") if previous.secret else metadata,
            "data": {_KEY: base64.b64encode(content.encode()).decode()},
        }
        stored = self.cluster.replace(body) if previous.secret else self.cluster.create(body)
        return Record(self.version, data, stored)

    def delete(self) -> None:
        metadata = {"name": self.name, "namespace": self.namespace}
        self.cluster.delete(Document({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}))

    def _unreadable(self, secret: Document, reason: str) -> StackwrightError:
        message = f"The record of stack {self.stack}, {secret.ref}, {reason}."
        return StackwrightError(message, remedy=Remedy.PERSON, code="RecordUnreadable")
