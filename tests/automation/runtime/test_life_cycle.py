"""The runtime on the real API server, engine and Kubernetes provider."""

import psutil

from automation.driver.driver import Driver
from automation.driver.options import APPROVE_ANNOTATION
from automation.driver.settings import DriverSettings
from automation.runtime.annotations import PREVIEW_ONLY, RECONCILE_NOW, SUSPEND, describe_state, last_pass
from automation.runtime.controller import DEFAULT_FINALIZER
from tests.automation.runtime.widgets import WidgetController, WidgetSystem
from tests.support.waiting import eventually


def count(manager, metric):
    return manager.metrics.value(f"stackwright_{metric}_total", controller="widget")


def test_an_object_is_applied_kept_in_shape_left_in_peace_and_destroyed(manage, widgets, cluster, driver, monkeypatch):
    with manage() as manager:
        widgets.put("one", data={"colour": "red"}, source="palette")
        waiting = eventually(lambda: widgets.in_phase("one", "failed"))
        assert waiting.get("status", "conditions", 0, "reason") == "ReferenceNotFound"
        assert waiting.get("metadata", "finalizers") is None

        widgets.put_config_map("palette", shade="dark")
        settled = eventually(lambda: widgets.in_phase("one", "settled"))
        assert widgets.data("one") == {"colour": "red", "shade": "dark"}
        assert settled.get("metadata", "finalizers") == [DEFAULT_FINALIZER]
        assert settled.get("status", "uid") == widgets.config_map("one").get("metadata", "uid")

        widgets.put_config_map("palette", shade="light")
        eventually(lambda: widgets.data("one")["shade"] == "light" and manager.idle)

        runs = count(manager, "engine_runs")
        cluster.patch(widgets.config_map("one"), {"metadata": {"labels": {"added-by": "someone"}}})
        cluster.patch(widgets.config_map("one"), {"data": {"colour": "green"}})
        eventually(lambda: widgets.events("one", "DriftRepaired") and manager.idle)
        assert widgets.data("one")["colour"] == "red"
        assert count(manager, "engine_runs") == runs + 1
        assert count(manager, "drift_repairs") == 1

    before = widgets.get("one"), cluster.list("v1", "Event", widgets.namespace)
    with monkeypatch.context() as patched:
        patched.setattr("subprocess.Popen", None)
        children = set(psutil.Process().children(recursive=True))
        with manage() as manager:
            eventually(lambda: count(manager, "skipped_runs") and manager.idle)
            assert set(psutil.Process().children(recursive=True)) <= children
    assert count(manager, "engine_runs") == 0
    assert (widgets.get("one"), cluster.list("v1", "Event", widgets.namespace)) == before

    cluster.delete(widgets.config_map("one"))
    with manage() as manager:
        eventually(lambda: widgets.data("one") and manager.idle)
        widgets.delete("one")
        eventually(lambda: widgets.get("one") is None)
    assert widgets.config_map("one") is None
    assert driver.stacks() == []


def test_annotations_preview_suspend_request_and_approve(manage, widgets, cluster):
    with manage(hold_deletions=True) as manager:
        untouched = widgets.put("one", annotations={PREVIEW_ONLY: "true"}, data={"a": "1"}, precious=True)
        [preview] = eventually(lambda: widgets.events("one", "Preview"))
        assert preview.get("message") == "Would create ConfigMap target."
        assert widgets.get("one") == untouched
        assert widgets.config_map("one") is None

        widgets.put("one", data={"a": "1"}, precious=True)
        eventually(lambda: widgets.in_phase("one", "settled"))

        widgets.annotate("one", RECONCILE_NOW, "monday")
        eventually(lambda: last_pass(widgets.get("one")).request == "monday" and manager.idle)
        assert count(manager, "drift_checks") == 1

        widgets.annotate("one", SUSPEND, "true")
        widgets.put("one", data={"a": "1"}, precious=True, target="two")
        eventually(lambda: manager.metrics.value("stackwright_objects", controller="widget", state="suspended"))
        assert widgets.get("one").get("status", "observedGeneration") == 1
        widgets.annotate("one", SUSPEND, None)

        held = eventually(lambda: widgets.in_phase("one", "held"))
        plan = last_pass(held).held
        assert describe_state(held) == "held"
        assert plan.steps == ("replace ConfigMap target (metadata.name)",)
        assert plan.digest in held.get("status", "conditions", 0, "message")
        assert (widgets.data("one"), widgets.data("two")) == ({"a": "1"}, None)
        widgets.annotate("one", APPROVE_ANNOTATION, plan.digest)
        eventually(lambda: widgets.in_phase("one", "settled"))
        assert (widgets.data("one"), widgets.data("two")) == (None, {"a": "1"})

        widgets.delete("one")
        deletion = last_pass(eventually(lambda: widgets.in_phase("one", "held"))).held
        assert widgets.data("two") == {"a": "1"}
        assert count(manager, "held_changes") == 2
        widgets.annotate("one", APPROVE_ANNOTATION, deletion.digest)
        eventually(lambda: widgets.get("one") is None)
        assert widgets.data("two") is None


def test_work_without_the_engine_goes_on_while_every_worker_is_busy(manage, widgets, cluster, toolchain):
    system = WidgetSystem()
    settings = DriverSettings(workers=1, patient_workers=0)
    with (
        Driver(settings, toolchain) as driver,
        manage(WidgetController(system), driver=driver, pass_threads=1, shutdown_seconds=0) as manager,
    ):
        widgets.put("lease", data={"a": "1"}, choreSeconds=0.2)
        widgets.put("stuck", data={"a": "1"})
        eventually(lambda: widgets.in_phase("lease", "settled") and widgets.in_phase("stuck", "settled"))

        # The provider waits for the ConfigMap to go, and so keeps the only worker.
        cluster.patch(widgets.config_map("stuck"), {"metadata": {"finalizers": ["example.org/hold"]}})
        widgets.delete("stuck")
        eventually(lambda: widgets.config_map("stuck").get("metadata", "deletionTimestamp"))
        for number in range(5):
            widgets.put(f"queued-{number}", data={"a": "1"})
        eventually(lambda: manager.metrics.value("stackwright_waiting_for_engine") == 5)
        chores = len(system.chores)
        eventually(lambda: len(system.chores) >= chores + 3)

        for number in range(1, 5):
            widgets.put(f"queued-{number}", colour="none")
        widgets.put("queued-0", data={"a": "2"})
        cluster.patch(widgets.config_map("stuck"), {"metadata": {"finalizers": None}})
        eventually(lambda: widgets.in_phase("queued-0", "settled") and widgets.get("stuck") is None)
        assert [event.get("message") for event in widgets.events("queued-0", "Applied")] == ["create ConfigMap target"]
        assert widgets.data("queued-0") == {"a": "2"}
