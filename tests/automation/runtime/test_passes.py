"""Triggers, errors and hooks, on the real API server. These Widgets have no stack, so no engine runs."""

from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from automation.runtime.annotations import LAST_PASS, RECONCILE_NOW, describe_state, last_pass
from automation.runtime.controller import DEFAULT_FINALIZER
from automation.runtime.errors import ObjectGone, Superseded
from automation.runtime.release import release_object
from automation.runtime.writer import RootWriter
from stacks.errors import StackwrightError
from tests.automation.runtime.widgets import WidgetController, WidgetSystem
from tests.support.waiting import eventually

OPERATION = "example.org/operation"


def test_bad_objects_say_why_and_stop_no_other(manage, widgets):
    with capture_logs() as logs, manage() as manager:
        widgets.put("invalid", invalid=True)
        widgets.put("buggy", bug="hunter2")
        foreign = widgets.put("foreign", foreign=True)
        widgets.put("damaged", annotations={LAST_PASS: "{not json"})

        invalid = eventually(lambda: widgets.in_phase("invalid", "failed"))
        buggy = eventually(lambda: widgets.in_phase("buggy", "failed"))
        eventually(lambda: widgets.in_phase("damaged", "settled"))
        assert "spec.invalid: must not be set" in invalid.get("status", "conditions", 0, "message")
        assert last_pass(buggy).reason == "InternalError"
        assert "hunter2" not in f"{buggy.body['status']}{logs}"
        assert widgets.get("foreign") == foreign

        eventually(lambda: widgets.events("buggy", "InternalError")[0].get("count") >= 2)
        assert [event.get("count") for event in widgets.events("invalid", "InvalidInput")] == [1]
        assert manager.metrics.value("controller_runtime_terminal_reconcile_errors_total", controller="widget") == 1

        widgets.delete("invalid")
        assert widgets.get("invalid") is None


class OnRequest(WidgetController):
    """Works only when asked, as Gardener's extensions do."""

    failing = True

    def triggered(self, run):
        return OPERATION in run.root.annotations

    def begin(self, run):
        run.writer.remove_annotation(OPERATION)
        if self.failing:
            raise StackwrightError("not yet", retry_after=timedelta(milliseconds=50))


def test_a_request_outlives_its_annotation_and_a_spec_change_alone_asks_for_nothing(manage, widgets):
    controller = OnRequest(WidgetSystem())
    with manage(controller):
        widgets.put("one")
        widgets.annotate("one", OPERATION, "reconcile")
        failed = eventually(lambda: widgets.in_phase("one", "failed"))
    assert OPERATION not in failed.annotations

    controller.failing = False
    with manage(controller, drift_interval_seconds=0.05) as manager:
        eventually(lambda: widgets.in_phase("one", "settled"))
        widgets.put("one", colour="blue")

        def passes():
            return manager.metrics.value("controller_runtime_reconcile_total", controller="widget", result="success")

        before = passes()
        eventually(lambda: passes() > before + 3)
        assert widgets.get("one").get("status", "observedGeneration") == 1

        widgets.annotate("one", RECONCILE_NOW, "now")
        eventually(lambda: widgets.get("one").get("status", "observedGeneration") == 2)


class WithExtras(WidgetController):
    check_interval = timedelta(milliseconds=100)

    def check(self, run):
        return {"checks": run.root.get("status", "checks", default=0) + 1}

    def plain_status(self, run):
        return {"found": run.lookup.get("v1", "ConfigMap", "wanted", run.root.namespace) is not None}


def test_checks_and_plain_objects_get_a_status(manage, widgets):
    with manage(WithExtras(WidgetSystem())):
        widgets.put("root", pending=["a rollout"])
        widgets.put("plain", foreign=True)
        eventually(
            lambda: widgets.in_phase("root", "pending") and widgets.get("root").get("status", "checks", default=0) >= 3
        )
        assert widgets.get("root").get("status", "conditions", 0, "reason") == "Pending"

        eventually(lambda: widgets.get("plain").get("status") == {"found": False})
        widgets.put_config_map("wanted")
        eventually(lambda: widgets.get("plain").get("status") == {"found": True})
        assert widgets.get("plain").get("metadata", "finalizers") is None


def test_a_released_object_is_not_taken_again(manage, widgets, cluster):
    with manage() as manager:
        widgets.put("one")
        stale = eventually(lambda: widgets.in_phase("one", "settled"))
        cluster.patch(stale, {"metadata": {"finalizers": [DEFAULT_FINALIZER, "example.org/other"]}})

        release_object(cluster, stale, DEFAULT_FINALIZER)

        eventually(lambda: manager.metrics.value("stackwright_objects", controller="widget", state="suspended"))
        released = widgets.get("one")
        assert released.get("metadata", "finalizers") == ["example.org/other"]
        assert (describe_state(released), last_pass(released)) == ("suspended", None)


def test_the_writer_replaces_only_its_own_fields(widgets, cluster):
    writer = RootWriter(cluster, widgets.put("one", colour="red"))
    writer.set_status({"mine": {"a": 1, "b": None}, "gone": 1})
    cluster.patch(writer.latest, {"status": {"theirs": 1, "gone": None}}, subresource="status")
    widgets.put("one", colour="blue")

    writer.set_status({"mine": {"c": 3}, "gone": None})
    writer.add_finalizer(DEFAULT_FINALIZER)

    assert widgets.get("one").get("status") == {"mine": {"c": 3}, "theirs": 1}
    assert (writer.root.get("spec", "colour"), writer.root.get("metadata", "generation")) == ("red", 1)


def test_the_writer_keeps_a_request_that_came_with_a_newer_spec(widgets, cluster):
    writer = RootWriter(cluster, widgets.put("one", annotations={OPERATION: "reconcile"}))
    widgets.put("one", annotations={OPERATION: "reconcile"}, colour="blue")

    with pytest.raises(Superseded):
        writer.remove_annotation(OPERATION)
    assert OPERATION in widgets.get("one").annotations


@pytest.mark.parametrize("has_status", [True, False])
def test_the_writer_leaves_a_namesake_alone(widgets, cluster, has_status):
    writer = RootWriter(cluster, widgets.put("one"))
    writer.set_status({"first": 1} if has_status else {})
    widgets.delete("one")
    namesake = widgets.put("one")

    with pytest.raises(ObjectGone):
        writer.set_status({"second": 2})
    with pytest.raises(ObjectGone):
        writer.add_finalizer(DEFAULT_FINALIZER)
    assert widgets.get("one") == namesake
