"""Kubernetes Events. They are a courtesy: one that cannot be written fails nothing."""

import hashlib
import socket
from collections.abc import Callable
from datetime import datetime

import structlog

from automation.runtime.conditions import shorten, timestamp
from stacks.errors import StackwrightError
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document

_COMPONENT = "stackwright"
_LONGEST_MESSAGE = 1024
_LONGEST_NAME_PREFIX = 200

log = structlog.get_logger()


class EventRecorder:
    """An Event is named for its content, so a repeat raises its count, also after a restart."""

    def __init__(self, cluster: Cluster, clock: Callable[[], datetime]) -> None:
        self._cluster = cluster
        self._clock = clock

    def record(self, subject: Document, reason: str, message: str, *, warning: bool = False) -> None:
        uid, now = subject.get("metadata", "uid"), timestamp(self._clock())
        digest = hashlib.sha256(f"{uid}\0{reason}\0{message}".encode()).hexdigest()[:16]
        name = f"{subject.name[:_LONGEST_NAME_PREFIX].rstrip('.-')}.{digest}"
        namespace = subject.namespace or "default"
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": namespace},
            "involvedObject": {
                "apiVersion": subject.api_version,
                "kind": subject.kind,
                "namespace": subject.namespace,
                "name": subject.name,
                "uid": uid,
            },
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": shorten(message, _LONGEST_MESSAGE),
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "source": {"component": _COMPONENT},
            "reportingComponent": _COMPONENT,
            "reportingInstance": socket.gethostname(),
        }
        try:
            if earlier := self._cluster.get("v1", "Event", name, namespace):
                self._cluster.patch(earlier, {"count": earlier.get("count", default=1) + 1, "lastTimestamp": now})
            else:
                self._cluster.create(event)
        except StackwrightError as error:
            log.debug("event not recorded", object=str(subject.ref), reason=reason, error=str(error))
