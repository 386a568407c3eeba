"""Whether the holder of a stack's lock, on another host, is provably gone."""

from datetime import datetime

import structlog

from automation.driver.results import LockHolder
from automation.runtime.conditions import timestamp
from stacks.errors import StackwrightError
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.manifests.document import Document
from stacks.system import utc_now

CONTAINER = "controller"

_FORMAT = {"stackwright.dev/format": "1"}
_MOST_PODS = 500

log = structlog.get_logger()


class PodRoster:
    """The ConfigMap in which each Pod of an installation enters its name before it runs anything.

    A Pod that is gone cannot be told from a laptop by asking the API server, so only hosts on the roster are judged.
    """

    def __init__(self, cluster: Cluster, namespace: str, installation: str) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._name = f"{installation}-pods"

    def enrol(self, pod_name: str) -> None:
        entry = {pod_name: timestamp(utc_now())}
        metadata = {"name": self._name, "namespace": self._namespace, "annotations": _FORMAT}
        roster = Document({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": entry})
        try:
            self._cluster.create(roster.body)
        except ClusterError as error:
            if error.status != 409:
                raise
            entries = self._cluster.patch(roster, {"data": entry}).get("data")
            if oldest := sorted(entries, key=entries.get)[:-_MOST_PODS]:
                self._cluster.patch(roster, {"data": dict.fromkeys(oldest)})

    def holder_is_gone(self, holder: LockHolder) -> bool:
        try:
            roster = self._cluster.get("v1", "ConfigMap", self._name, self._namespace)
            if roster is None or roster.get("data", holder.host) is None:
                return False
            return has_ended(self._cluster.get("v1", "Pod", holder.host, self._namespace), holder.since)
        except StackwrightError as error:
            log.warning("cannot look for a lock's holder", holder=str(holder), error=str(error))
            return False


def has_ended(pod: Document | None, running_at: datetime) -> bool:
    """Whether the controller container that was running in the Pod at that time has stopped.

    Both times come from the Pod's node. The status is cut to whole seconds, which can only make it look earlier.
    """
    if pod is None:
        return True
    for index, container in enumerate(pod.get("status", "containerStatuses", default=[])):
        if container.get("name") == CONTAINER:
            moments = (
                pod.get("status", "containerStatuses", index, *path)
                for path in (
                    ("state", "running", "startedAt"),
                    ("state", "terminated", "finishedAt"),
                    ("lastState", "terminated", "finishedAt"),
                )
            )
            return any(moment and datetime.fromisoformat(moment) > running_at for moment in moments)
    return False
