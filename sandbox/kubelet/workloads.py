"""Rolls Deployments and StatefulSets out, with one pod whatever `replicas` says, and writes their status."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from sandbox.core.kube import KubeError, Object
from sandbox.kubelet.cache import key_of
from sandbox.kubelet.node import Node
from sandbox.kubelet.pods import Pod
from sandbox.kubelet.replica_sets import sync_replica_set

_TIMES = ("lastUpdateTime", "lastTransitionTime")


@dataclass
class _Rollout:
    wanted: Pod | None = None
    previous: Pod | None = None
    """It serves until the wanted pod is ready."""

    @property
    def pods(self) -> list[Pod]:
        return [pod for pod in (self.wanted, self.previous) if pod]

    @property
    def problem(self) -> str | None:
        return self.wanted.problem if self.wanted else None

    @property
    def available(self) -> bool:
        return self.wanted is None or any(not pod.problem for pod in self.pods)

    def sync(self, node: Node, workload: Object) -> None:
        if not workload["spec"]["replicas"]:
            self.stop()
            return
        if self.wanted is None or self.wanted.template != workload["spec"]["template"]:
            if self.previous is None:
                self.previous = self.wanted
            elif self.wanted:
                self.wanted.stop()
            self.wanted = Pod(node, workload)
        for pod in self.pods:
            pod.sync()
        if self.previous and not self.problem:
            retired, self.previous = self.previous, None
            retired.stop()

    def stop(self) -> None:
        for pod in self.pods:
            pod.stop()
        self.wanted = self.previous = None


class Workloads:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._rollouts: dict[str, _Rollout] = {}

    def ready_pods(self, namespace: str) -> Iterator[Pod]:
        pods = (pod for rollout in list(self._rollouts.values()) for pod in rollout.pods)
        return (pod for pod in pods if pod.namespace == namespace and not pod.problem)

    def ready_pod(self, namespace: str, name: str) -> Pod | None:
        return next((pod for pod in self.ready_pods(namespace) if pod.name == name), None)

    def sync(self) -> None:
        cache, alive = self._node.cache, set()
        for kind, status_of in ((cache.deployments, _deployment_status), (cache.stateful_sets, _stateful_set_status)):
            for workload in kind.all():
                if "deletionTimestamp" in workload["metadata"]:
                    continue
                alive.add(uid := workload["metadata"]["uid"])
                rollout = self._rollouts.setdefault(uid, _Rollout())
                rollout.sync(self._node, workload)
                with suppress(KubeError):
                    kind.write_status(workload, status_of(workload, rollout))
                    if kind is cache.deployments:
                        current = kind.get(*key_of(workload)) or workload
                        sync_replica_set(self._node, current, rolled_out=not rollout.problem)
        for uid in self._rollouts.keys() - alive:
            self._rollouts.pop(uid).stop()

    def stop(self) -> None:
        while self._rollouts:
            self._rollouts.popitem()[1].stop()


def _counts(workload: Object, rollout: _Rollout) -> Object:
    replicas = workload["spec"]["replicas"]
    ready = replicas if rollout.available else 0
    return {
        "observedGeneration": workload["metadata"]["generation"],
        "replicas": replicas * len(rollout.pods),
        "updatedReplicas": replicas,
        "readyReplicas": ready,
        "availableReplicas": ready,
    }


def _stateful_set_status(workload: Object, rollout: _Rollout) -> Object:
    replicas = workload["spec"]["replicas"]
    return {**_counts(workload, rollout), "replicas": replicas, "updatedReplicas": 0 if rollout.problem else replicas}


def _deployment_status(workload: Object, rollout: _Rollout) -> Object:
    available = {
        "type": "Available",
        "status": str(rollout.available),
        "reason": "MinimumReplicasAvailable" if rollout.available else "MinimumReplicasUnavailable",
        "message": f"Deployment {'has' if rollout.available else 'does not have'} minimum availability.",
    }
    progressing = {
        "type": "Progressing",
        "status": "True",
        "reason": "ReplicaSetUpdated" if rollout.problem else "NewReplicaSetAvailable",
        "message": rollout.problem or "The rollout is complete.",
    }
    earlier = workload.get("status", {}).get("conditions", ())
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    conditions = [
        next((old for old in earlier if new.items() <= old.items()), new | dict.fromkeys(_TIMES, now))
        for new in (available, progressing)
    ]
    counts = _counts(workload, rollout)
    return {**counts, "unavailableReplicas": counts["replicas"] - counts["readyReplicas"], "conditions": conditions}
