"""Locks, the engine's environment, worker slots and the fork server. None of it needs the engine."""

import os
import shutil
import socket
import subprocess
import threading
from datetime import UTC, datetime

import psutil
import pytest

from automation.driver.backend import split_password
from automation.driver.driver import Driver
from automation.driver.environment import inherited
from automation.driver.failures import command_error
from automation.driver.locks import is_gone
from automation.driver.results import LockHolder
from automation.driver.settings import DriverSettings
from automation.driver.slots import Slots
from stacks.errors import InputError, StackwrightError
from tests.automation.driver.bundle_system import BundleSystem, bundle
from tests.support.passes import Passes
from tests.support.waiting import eventually


def holder(pid, host=None):
    return LockHolder(pid=pid, user="u", host=host or socket.gethostname(), since=datetime.now(UTC), location="x")


def test_a_holder_is_gone_only_with_proof(tmp_path):
    with subprocess.Popen([shutil.copy(shutil.which("sleep"), tmp_path / "pulumi"), "600"]) as engine:
        assert not is_gone(holder(engine.pid), elsewhere=lambda _: True)
        engine.kill()
    assert is_gone(holder(engine.pid), elsewhere=lambda _: False)
    assert is_gone(holder(os.getpid()), elsewhere=lambda _: False), "the number now belongs to another program"
    assert not is_gone(holder(engine.pid, "laptop"), elsewhere=lambda _: False)


def test_the_engines_refusal_names_each_holder():
    output = (
        "error: the stack is currently locked by 1 lock(s). Either wait or delete the lock file with `pulumi cancel`.\n"
        "  s3://state/.pulumi/locks/a.json: created by ci@example.org@runner-7 (pid 41) at 2026-01-02T03:04:05Z\n"
    )

    [found] = command_error("s", output).holders

    assert (found.user, found.host, found.pid) == ("ci@example.org", "runner-7", 41)


def test_the_engine_gets_a_clouds_variables_only_for_its_backend_or_on_request():
    environ = {"HOME": "/h", "AWS_PROFILE": "p", "ARM_CLIENT_SECRET": "s", "STACKWRIGHT_PASSPHRASE": "x"}

    assert inherited(environ, ["file:///state"]) == {"HOME": "/h"}
    assert set(inherited(environ, ["s3://state"])) == {"HOME", "AWS_PROFILE"}
    assert set(inherited(environ, patterns=["ARM_*"])) == {"HOME", "ARM_CLIENT_SECRET"}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://me:p%40ss@db:5432/state?sslmode=require", ("postgres://me@db:5432/state?sslmode=require", "p@ss")),
        ("postgres://me@db/state?password=pw", ("postgres://me@db/state", "pw")),
        ("s3://state?region=north", ("s3://state?region=north", None)),
    ],
)
def test_a_password_is_taken_out_of_the_backends_url(url, expected):
    assert split_password(url) == expected


def test_changes_get_a_free_slot_ahead_of_drift_checks():
    slots, order = Slots(1, patient=0, patience_seconds=600), []

    def run(name):
        with slots.hold(background=name == "drift check"):
            order.append(name)

    threads = [threading.Thread(target=run, args=[name]) for name in ("drift check", "change")]
    with slots.hold():
        for waiting, thread in enumerate(threads, 1):
            thread.start()
            eventually(lambda: len(slots._waiting) == waiting, every=0.01)  # noqa: B023
    for thread in threads:
        thread.join()

    assert order == ["change", "drift check"]


def test_a_long_run_makes_room_for_another():
    slots, order = Slots(1, patient=1, patience_seconds=0.01), []

    with slots.hold():
        with slots.hold():
            order.append("second")
        order.append("first")

    assert order == ["second", "first"]


def test_a_render_masks_secrets_and_the_fork_server_then_stops():
    before = set(psutil.Process().children())
    login = {"kind": "Secret", "stringData": {"password": "hush-hush"}}

    with Driver(DriverSettings(idle_seconds=0.05)) as driver:
        [resource] = Passes(driver).render(BundleSystem(), bundle("shop", {"login": login})).resources
        eventually(lambda: set(psutil.Process().children()) <= before, every=0.05)

    assert (resource.type, resource.inputs["stringData"]) == ("kubernetes:core/v1:Secret", {"password": "[secret]"})


def test_an_unknown_kind_of_backend_is_named():
    with pytest.raises(InputError, match=r"no state backend postgresql://\. Use one of .*postgres://"):
        Driver(DriverSettings(backend_url="postgresql://me:hush@db/state"))


def test_damaged_state_and_foreign_exports_are_refused(tmp_path):
    (tmp_path / ".pulumi/stacks/stackwright").mkdir(parents=True)
    (tmp_path / ".pulumi/stacks/stackwright/one.json").write_text("{")
    foreign = {"deployment": {"resources": [{"urn": "urn:pulumi:other::stackwright::a:b:C::x"}]}}

    with Driver(DriverSettings(backend_url=f"file://{tmp_path}")) as driver:
        with pytest.raises(StackwrightError, match=r"one\.json is damaged"):
            driver.export("one")
        with pytest.raises(InputError, match="export of stack other, not of two"):
            driver.restore("two", foreign)
        with pytest.raises(InputError, match="not a stack name"):
            driver.export("../one")
