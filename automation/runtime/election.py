"""Leader election on a Lease."""

import hashlib
import socket
import threading
import time
import uuid
from collections.abc import Mapping
from typing import Any

import structlog

from automation.runtime.settings import RuntimeSettings
from stacks.errors import StackwrightError
from stacks.kubernetes.cluster import Cluster, ClusterError
from stacks.manifests.document import Document
from stacks.system import utc_now

_API_VERSION = "coordination.k8s.io/v1"

log = structlog.get_logger()


def lease_name(settings: RuntimeSettings) -> str:
    """Replicas that watch the same objects share a Lease, and each shard has its own."""
    scope = (settings.watch_namespace, settings.watch_label_selector)
    if not any(scope):
        return settings.installation
    return f"{settings.installation}-{hashlib.sha256(' '.join(scope).encode()).hexdigest()[:10]}"


class Election:
    """A Lease expires when this replica has seen it unchanged for its duration, so clocks need not agree.

    Leadership is won once. The leader stops leading at the renew deadline, well before another may begin.
    """

    def __init__(self, cluster: Cluster, settings: RuntimeSettings, namespace: str) -> None:
        self.name = lease_name(settings)
        self.identity = f"{settings.pod_name or socket.gethostname()}_{uuid.uuid4()}"
        self.won = threading.Event()
        self.reachable = False
        self._cluster = cluster
        self._settings = settings
        self._namespace = namespace
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._campaign, name="election", daemon=True)
        self._leads_until = 0.0
        self._seen_version: str | None = None
        self._seen_at = 0.0

    @property
    def leading(self) -> bool:
        return time.monotonic() < self._leads_until

    @property
    def seconds_to_stop(self) -> float:
        """How long a replica that has stopped leading has before another may begin."""
        return self._settings.lease_seconds - self._settings.lease_renew_deadline_seconds

    def start(self) -> None:
        self._thread.start()

    def resign(self) -> None:
        """Lets a standby take over at once. All runs must have ended."""
        self._stopped.set()
        self._thread.join(self._settings.lease_retry_seconds)
        self._leads_until = 0
        try:
            lease = self._read() if self.won.is_set() else None
            if lease and lease.get("spec", "holderIdentity") == self.identity:
                self._cluster.replace({**lease.body, "spec": {**lease.get("spec"), "holderIdentity": ""}})
        except StackwrightError as error:
            log.warning("cannot release the Lease", lease=self.name, error=str(error))

    def _campaign(self) -> None:
        while self.leading or not self.won.is_set():
            try:
                self._try_to_hold()
                self.reachable = True
            except StackwrightError as error:
                # A conflict only means that another replica was quicker.
                self.reachable = isinstance(error, ClusterError) and error.status == 409
                if not self.reachable:
                    log.warning("cannot hold the Lease", lease=self.name, error=str(error))
            if self._stopped.wait(self._settings.lease_retry_seconds):
                return

    def _try_to_hold(self) -> None:
        began = time.monotonic()
        lease = self._read()
        is_ours = lease is not None and lease.get("spec", "holderIdentity") == self.identity
        if self.won.is_set() and lease is not None and not is_ours:
            self._leads_until = 0
            return
        if lease is None:
            metadata = {"name": self.name, "namespace": self._namespace}
            self._cluster.create(
                {"apiVersion": _API_VERSION, "kind": "Lease", "metadata": metadata, "spec": self._claim({})}
            )
        elif is_ours or self._is_free(lease):
            self._cluster.replace({**lease.body, "spec": self._claim(lease.get("spec", default={}))})
        else:
            return
        # A renewal that was answered after the deadline comes too late: the runs are already being stopped.
        if self.leading or not self.won.is_set():
            self._leads_until = began + self._settings.lease_renew_deadline_seconds
            self.won.set()

    def _is_free(self, lease: Document) -> bool:
        version = lease.get("metadata", "resourceVersion")
        if version != self._seen_version:
            self._seen_version, self._seen_at = version, time.monotonic()
        duration = lease.get("spec", "leaseDurationSeconds", default=self._settings.lease_seconds)
        return not lease.get("spec", "holderIdentity") or time.monotonic() > self._seen_at + duration

    def _claim(self, spec: Mapping[str, Any]) -> Mapping[str, Any]:
        now = f"{utc_now():%Y-%m-%dT%H:%M:%S.%fZ}"
        claim = {**spec, "leaseDurationSeconds": self._settings.lease_seconds, "renewTime": now}
        if spec.get("holderIdentity") != self.identity:
            transitions = spec.get("leaseTransitions", -1) + 1
            claim |= {"holderIdentity": self.identity, "acquireTime": now, "leaseTransitions": transitions}
        return claim

    def _read(self) -> Document | None:
        return self._cluster.get(_API_VERSION, "Lease", self.name, self._namespace)
