"""The driver on the real engine, Kubernetes provider and API server."""

import base64
import json
import os
import shutil
import threading
from pathlib import Path

import psutil
import pytest

from automation.driver.driver import Driver
from automation.driver.options import Stage
from automation.driver.results import EngineError, FieldChange, Op, Outcome, StackLockedError
from automation.driver.settings import DriverSettings
from automation.driver.wire import masked
from stacks.errors import StackwrightError
from tests.automation.driver.bundle_system import BundleSystem, bundle
from tests.support.waiting import eventually

MARKER = "marker-5f1c9e-never-in-clear"


def state_folder():
    return Path(os.environ["PULUMI_BACKEND_URL"].removeprefix("file://"))


def stored_bytes():
    return {
        path: path.read_bytes() for path in state_folder().rglob("*") if path.is_file() and path.name != "meta.yaml"
    }


def ops(result):
    return sorted((step.op, step.name) for step in result.steps)


def names(cluster, namespace):
    return sorted(live.name for live in cluster.list("v1", "ConfigMap", namespace))


def refuse_any_process():
    raise AssertionError("the pass wanted to start a process")


def test_objects_are_previewed_applied_repaired_and_destroyed(passes, driver, cluster, namespace):
    system = BundleSystem()
    secret = {"kind": "Secret", "stringData": {"password": MARKER}}
    first = bundle(namespace, {"settings": {"data": {"size": "1"}}, "login": secret})

    assert ops(passes.preview(system, first)) == [(Op.CREATE, "login"), (Op.CREATE, "settings")]
    assert stored_bytes() == {}

    created = passes.up_once(system, first)
    assert ops(created) == [(Op.CREATE, "login"), (Op.CREATE, "settings")]
    live = cluster.get("v1", "ConfigMap", "settings", namespace)
    assert created.outputs["uids"]["settings"] == live.get("metadata", "uid")
    [summary] = driver.stacks()
    assert (summary.stack, summary.system, summary.root.name, summary.resources) == (
        created.stack,
        "bundle",
        "bundle",
        2,
    )

    with Driver() as restarted:
        again = type(passes)(restarted, cluster=cluster, environment=summary.environment)
        skipped = again.up_once(system, first, fingerprint=created.fingerprint, before_engine=refuse_any_process)
    assert skipped.outcome is Outcome.SKIPPED

    before = stored_bytes()
    drift_check = {"fingerprint": created.fingerprint, "refresh": True, "background": True}
    assert passes.up_once(system, first, **drift_check).outcome is Outcome.UNCHANGED
    assert stored_bytes() == before

    cluster.patch(live, {"data": {"size": "9"}})
    assert ops(passes.up_once(system, first, **drift_check)) == [(Op.UPDATE, "settings")]
    assert cluster.get("v1", "ConfigMap", "settings", namespace).get("data") == {"size": "1"}

    rotated = {"kind": "Secret", "stringData": {"password": MARKER + "-2"}}
    second = bundle(namespace, {"settings": {"data": {"size": "2"}}, "login": rotated})
    changed = passes.up_once(system, second, fingerprint=created.fingerprint)
    steps = {step.name: step for step in changed.steps}
    assert steps["settings"].changes == [FieldChange(path="data.size", old="1", new="2")]
    assert steps["login"].op is Op.UPDATE
    assert changed.outputs == created.outputs

    everything = repr(changed).encode() + json.dumps(driver.export(changed.stack)).encode()
    for content in (everything, *stored_bytes().values()):
        assert MARKER.encode() not in content
        assert base64.b64encode(MARKER.encode())[:24] not in content

    assert ops(passes.destroy(system, second)) == [(Op.DELETE, "login"), (Op.DELETE, "settings")]
    assert names(cluster, namespace) == []
    assert stored_bytes() == {}


def test_a_precious_replacement_waits_for_its_own_digest(passes, cluster, namespace):
    system = BundleSystem()

    def frozen(value, **spec):
        objects = {"vault": {"immutable": True, "data": {"key": value}}, "notes": {"data": {"text": value}}}
        return bundle(namespace, objects, precious=["vault"], **spec)

    created = passes.up_once(system, frozen("a"))
    other_digest = passes.preview(system, frozen("c")).hold.digest

    held = passes.up_once(
        system, frozen("b", chores=["sweep"]), fingerprint=created.fingerprint, approvals=frozenset({other_digest})
    )
    assert held.outcome is Outcome.HELD
    [step] = held.hold.steps
    assert (step.op, step.name) == (Op.REPLACE, "vault")
    assert step.causes == [FieldChange(path="data.key", old="a", new="b", replaces=True)]
    assert system.performed == []
    assert cluster.get("v1", "ConfigMap", "notes", namespace).get("data") == {"text": "a"}

    approved = passes.up_once(system, frozen("b", chores=["sweep"]), approvals=frozenset({held.hold.digest}))
    assert ops(approved) == [(Op.REPLACE, "vault"), (Op.UPDATE, "notes")]
    assert system.performed == ["sweep"]

    dropped = passes.up_once(system, bundle(namespace, {}), fingerprint=approved.fingerprint)
    assert [(step.op, step.name) for step in dropped.hold.steps] == [(Op.DELETE, "vault")]

    deletion = passes.destroy_once(system, frozen("b"), hold_deletion=True)
    assert deletion.outcome is Outcome.HELD
    assert names(cluster, namespace) == ["notes", "vault"]
    passes.destroy_once(system, frozen("b"), hold_deletion=True, approvals=frozenset({deletion.hold.digest}))
    assert names(cluster, namespace) == []


def test_lost_state_is_rebuilt_and_what_is_no_longer_wanted_goes(passes, driver, cluster, namespace):
    system = BundleSystem()
    login = {"kind": "Secret", "stringData": {"password": MARKER}}
    created = passes.up_once(system, bundle(namespace, {"kept": {"data": {"a": "1"}}, "gone": {}, "login": login}))
    shutil.rmtree(state_folder())

    edited = bundle(namespace, {"kept": {"data": {"a": "2"}}, "login": login})
    previewed = passes.preview(system, edited)
    assert not state_folder().exists()
    rebuilt = passes.up_once(system, edited)

    assert ops(rebuilt) == ops(previewed) == [(Op.DELETE, f"stray-{namespace}/gone"), (Op.UPDATE, "kept")]
    assert rebuilt.outputs["uids"]["kept"] == created.outputs["uids"]["kept"]
    assert not any(MARKER.encode() in content for content in stored_bytes().values())

    exported = driver.export(rebuilt.stack)
    assert driver.forget(rebuilt.stack)
    driver.restore(rebuilt.stack, exported)
    # Secrets are encrypted afresh, so the texts differ.
    assert masked(driver.export(rebuilt.stack)["deployment"]["resources"]) == masked(
        exported["deployment"]["resources"]
    )

    shutil.rmtree(state_folder())
    passes.destroy(system, edited)
    assert names(cluster, namespace) == []
    assert cluster.get("v1", "Secret", "login", namespace) is None


def test_refusals_name_their_cause_and_change_nothing(passes, cluster, namespace, environment):
    system = BundleSystem()
    passes.up_once(system, bundle(namespace, {"one": {}}))
    before = stored_bytes()

    with pytest.raises(StackwrightError, match=r"belongs to cluster .* aimed at cluster elsewhere"):
        passes.up_once(system, bundle(namespace, {"two": {}}, cluster="elsewhere", chores=["sweep"]))
    with pytest.raises(StackwrightError, match="aimed at cluster elsewhere"):
        passes.destroy_once(system, bundle(namespace, {}, cluster="elsewhere", chores=["sweep"]))
    assert (system.performed, stored_bytes()) == ([], before)

    for settings, message in [
        (DriverSettings(passphrase="another"), "does not decrypt"),
        (DriverSettings(backend_url="postgres://me:hunter22@127.0.0.1:1/state"), "Cannot use the state backend"),
    ]:
        with Driver(settings) as other, pytest.raises(StackwrightError, match=message) as refusal:
            type(passes)(other, cluster=cluster, environment=environment).up_once(
                system, bundle(namespace, {"two": {}})
            )
        assert "hunter22" not in str(refusal.value)
    assert names(cluster, namespace) == ["one"]

    invalid = {
        "kind": "Secret",
        "type": MARKER + "/",
        "stringData": {"a/b": MARKER},
        "metadata": {"labels": {"a": MARKER + "!"}},
    }
    with pytest.raises(EngineError) as failure:
        passes.up_once(system, bundle(namespace, {"one": {}, "bad": invalid}))
    assert failure.value.failures[0].name == "bad"
    assert "[secret]" in str(failure.value)
    assert MARKER not in str(failure.value)


@pytest.mark.parametrize("stop", ["interrupt", "kill"])
def test_a_run_that_is_stopped_leaves_no_process_and_blocks_nobody(stop, passes, cluster, namespace, environment):
    system = BundleSystem()
    never_ready = {"metadata": {"annotations": {"pulumi.com/waitFor": "jsonpath={.data.ready}"}}}
    waiting = bundle(namespace, {"slow": never_ready}, awaited=["slow"])
    errors = []

    def run():
        with pytest.raises(StackwrightError) as error:
            type(passes)(stopped, cluster=cluster, environment=environment).up_once(system, waiting)
        errors.append(error.value)

    ours = set(psutil.Process().children(recursive=True))
    with Driver() as stopped:
        thread = threading.Thread(target=run)
        thread.start()
        eventually(lambda: names(cluster, namespace) == ["slow"])
        started = set(psutil.Process().children(recursive=True)) - ours
        with pytest.raises(StackLockedError, match=r"is locked by .* \(pid \d+\)"):
            passes.up_once(system, bundle(namespace, {"slow": {}}))
        getattr(stopped, stop)()
        thread.join()

    assert errors[0].code == "Interrupted"
    eventually(lambda: not any(process.is_running() and process.status() != "zombie" for process in started))
    progress = []
    finished = passes.up_once(system, bundle(namespace, {"slow": {}}), on_progress=progress.append)
    assert Op.CREATE not in {step.op for step in finished.steps}
    assert any(event.stage is Stage.UNLOCKED for event in progress) == (stop == "kill")
