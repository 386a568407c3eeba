"""What the runtime reads from objects and remembers on them."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from automation.runtime.annotations import LAST_PASS, PREVIEW_ONLY, SUSPEND, LastPass, describe_state, last_pass
from automation.runtime.conditions import Condition, merge_conditions
from automation.runtime.managed import Address, mark_of, objects_in, pack, unpack
from automation.runtime.pods import has_ended
from stacks.manifests.document import Document

NOON = datetime(2026, 1, 1, 12, 0, 0, 500_000, tzinfo=UTC)
BEFORE, SAME_SECOND, AFTER = "2026-01-01T11:00:00Z", "2026-01-01T12:00:00Z", "2026-01-01T12:00:01Z"


def document(**metadata):
    return Document({"apiVersion": "v1", "kind": "Thing", "metadata": {"uid": "u", **metadata}})


def remembering(phase, uid="u"):
    return {LAST_PASS: LastPass(uid=uid, stack="s", phase=phase).encode()}


@pytest.mark.parametrize(
    ("metadata", "state"),
    [
        pytest.param({}, "new", id="never seen"),
        pytest.param({"annotations": remembering("settled")}, "settled", id="the last phase"),
        pytest.param({"annotations": remembering("settled", uid="other")}, "new", id="a copy inherits nothing"),
        pytest.param({"annotations": {LAST_PASS: '{"version": 2}'}}, "new", id="another format is no memory"),
        pytest.param({"annotations": {SUSPEND: "True", **remembering("held")}}, "suspended", id="suspension wins"),
        pytest.param({"annotations": {SUSPEND: "false"}}, "new", id="a switch can be off"),
        pytest.param({"annotations": {PREVIEW_ONLY: "ture"}}, "preview-only", id="a misspelt switch is on"),
        pytest.param({"deletionTimestamp": AFTER, "annotations": remembering("working")}, "deleting", id="deletion"),
        pytest.param({"deletionTimestamp": AFTER, "annotations": remembering("held")}, "held", id="held deletion"),
    ],
)
def test_describe_state(metadata, state):
    assert describe_state(document(**metadata)) == state


@given(st.text())
def test_any_text_in_the_annotation_is_survived(text):
    assert last_pass(document(annotations={LAST_PASS: text})) is None


def test_a_transition_time_moves_only_with_the_status():
    existing = [
        {"type": "Theirs", "status": "True"},
        {"type": "Same", "status": "False", "reason": "Old", "lastTransitionTime": BEFORE, "severity": "Error"},
        {"type": "Flipped", "status": "False", "lastTransitionTime": BEFORE},
    ]
    updates = [
        Condition(type="Flipped", status=True, reason="Done"),
        Condition(type="Same", status=False, reason="New"),
    ]
    assert merge_conditions(existing, updates, NOON) == [
        {"type": "Theirs", "status": "True"},
        {"type": "Same", "status": "False", "reason": "New", "message": "", "lastTransitionTime": BEFORE},
        {"type": "Flipped", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": SAME_SECOND},
    ]


def entry(manager, *fields):
    return {"manager": manager, "operation": "Apply", "fieldsV1": {f"f:{field}": {} for field in fields}}


APPLIED = {"resourceVersion": "1", "managedFields": [entry("stackwright", "data", "type")]}


@pytest.mark.parametrize(
    ("before", "change", "drifts"),
    [
        pytest.param(APPLIED, {"managedFields": [*APPLIED["managedFields"], entry("hpa", "x")]}, False, id="added"),
        pytest.param(APPLIED, {"managedFields": [entry("stackwright", "type")]}, True, id="our field was taken"),
        pytest.param(APPLIED, {"uid": "other"}, True, id="made anew"),
        pytest.param(APPLIED, {"deletionTimestamp": AFTER}, True, id="being deleted"),
        pytest.param({"generation": 1}, {}, False, id="the status of an adopted object"),
        pytest.param({"generation": 1}, {"generation": 2}, True, id="the spec of an adopted object"),
        pytest.param({"managedFields": [entry("stackwright", "stringData")]}, {}, True, id="untracked Secret data"),
    ],
)
def test_what_counts_as_drift(before, change, drifts):
    after = {**before, "resourceVersion": "2", **change}
    assert (mark_of(document(**before)) != mark_of(document(**after))) is drifts


def test_only_objects_in_our_cluster_are_managed():
    def provider(name):
        return {"urn": name, "id": "1", "type": "pulumi:providers:kubernetes", "inputs": {"clusterIdentifier": name}}

    resources = [
        provider("ours"),
        provider("virtual"),
        {"type": "kubernetes:core/v1:Secret", "id": "ns/a", "provider": "ours::1"},
        {
            "type": "kubernetes:apps/v1:DeploymentPatch",
            "id": "ns/b",
            "provider": "ours::1",
            "inputs": {"kind": "Deployment"},
        },
        {"type": "kubernetes:core/v1:Namespace", "id": "ns", "provider": "ours::1"},
        {"type": "kubernetes:core/v1:Secret", "id": "ns/elsewhere", "provider": "virtual::1"},
        {"type": "kubernetes:core/v1:Secret", "id": "ns/replaced", "provider": "ours::1", "delete": True},
    ]
    found = list(objects_in({"deployment": {"resources": resources}}, "ours"))
    assert found == [
        Address("v1", "Secret", "ns", "a"),
        Address("apps/v1", "Deployment", "ns", "b"),
        Address("v1", "Namespace", "", "ns"),
    ]
    marks = dict.fromkeys(found, "mark")
    assert unpack(pack(marks)) == marks


@pytest.mark.parametrize(
    ("container", "ended"),
    [
        pytest.param({"state": {"running": {"startedAt": BEFORE}}}, False, id="still the same container"),
        pytest.param({"state": {"running": {"startedAt": SAME_SECOND}}}, False, id="too close to tell"),
        pytest.param({"state": {"running": {"startedAt": AFTER}}}, True, id="restarted since"),
        pytest.param({"state": {"terminated": {"finishedAt": AFTER}}}, True, id="evicted"),
        pytest.param({"lastState": {"terminated": {"finishedAt": AFTER}}}, True, id="in a crash loop"),
        pytest.param({"lastState": {"terminated": {"finishedAt": BEFORE}}}, False, id="a status that lags"),
        pytest.param({"name": "sidecar", "state": {"running": {"startedAt": AFTER}}}, False, id="another container"),
    ],
)
def test_whether_a_lock_outlived_its_container(container, ended):
    pod = Document({"status": {"containerStatuses": [{"name": "controller", **container}]}})
    assert has_ended(pod, NOON) is ended
