from datetime import UTC, datetime, timedelta

import pytest

from automation.controllers.garden.conditions import next_condition
from stacks.garden import health
from stacks.manifests.document import Document

NOW = datetime(2030, 1, 1, 12, 1, tzinfo=UTC)
ROLLED_OUT = {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}


@pytest.mark.parametrize(
    ("was", "since", "troubles", "expected"),
    [
        pytest.param(None, None, ["down"], "False", id="never healthy"),
        pytest.param("True", "11:00:00", ["down"], "Progressing", id="a new failure is tolerated"),
        pytest.param("Progressing", "12:00:01", ["down"], "Progressing", id="within the threshold"),
        pytest.param("Progressing", "12:00:00", ["down"], "False", id="past the threshold"),
        pytest.param("False", "12:00:59", ["down"], "False", id="stays false"),
        pytest.param("False", "12:00:59", [], "True", id="recovers at once"),
    ],
)
def test_a_failing_check_is_progressing_until_the_threshold(was, since, troubles, expected):
    stored = {"status": was, "lastTransitionTime": f"2030-01-01T{since}Z"} if was else {}
    assert next_condition("Healthy", "Parts", troubles, stored, NOW, timedelta(minutes=1)).status == expected


@pytest.mark.parametrize(
    ("kind", "status", "expected"),
    [
        ("Deployment", {}, None),
        ("Deployment", {"observedGeneration": 1}, "has a change that its controller has not taken up"),
        ("Deployment", {"availableReplicas": 1}, "is not ready: 1 of 2 replicas are available"),
        ("Deployment", {"replicas": 3}, "is still rolling out"),
        ("Etcd", {"ready": True}, None),
        ("Etcd", {}, "is not ready"),
        ("Etcd", {"ready": True, "lastError": "no quorum"}, "reports an error: no quorum"),
    ],
)
def test_a_workloads_trouble_is_named(kind, status, expected):
    metadata = {"name": "a", "namespace": "garden", "generation": 2}
    body = {"apiVersion": "g/v1", "kind": kind, "metadata": metadata, "spec": {"replicas": 2}}
    workload = Document({**body, "status": ROLLED_OUT | status})
    assert health.troubles({workload.ref: workload}, [workload.ref]) == (
        [f"{kind} garden/a {expected}"] if expected else []
    )
