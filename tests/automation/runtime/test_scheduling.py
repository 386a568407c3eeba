"""The queue, the engine slots and the back-off."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from automation.driver.settings import DriverSettings
from automation.runtime.keys import Key
from automation.runtime.metrics import Metrics
from automation.runtime.queue import WorkQueue
from automation.runtime.retry import Backoff, default_retry
from automation.runtime.slots import EngineSlots
from stacks.errors import Remedy, StackwrightError
from stacks.manifests.document import ObjectRef

A, B, C, D = KEYS = [Key("widget", ObjectRef("", "Widget", "", name)) for name in "abcd"]


@pytest.fixture
def queue():
    return WorkQueue(Metrics())


def test_changes_go_ahead_of_the_first_listing(queue):
    queue.add(A, routine=True)
    queue.add(B, routine=True)
    queue.add(C)
    queue.add(B)
    assert [queue.get() for _ in range(3)] == [C, B, A]


def test_the_earliest_timer_wins_and_a_pass_cancels_it(queue):
    queue.add_after(A, 3600)
    queue.add_after(A, 0.01)
    queue.add_after(B, 0.02)
    queue.add_after(B, 3600)
    queue.add_after(C, 0.03)
    queue.add(C)
    queue.add_after(D, 0.05)
    taken = []
    while D not in taken:
        taken.append(queue.get())
        queue.done(taken[-1])
    assert sorted(taken, key=KEYS.index) == KEYS


def test_a_damped_key_waits_for_its_neighbours_changes_but_not_for_its_own(queue):
    queue.damp(A, 3600)
    queue.nudge(A)
    assert queue.idle
    queue.nudge(B)
    queue.add(A)
    assert [queue.get(), queue.get()] == [B, A]


def test_a_closed_queue_hands_out_nothing(queue):
    queue.add(A)
    queue.close()
    assert queue.get() is None


@given(st.lists(st.tuples(st.sampled_from(["add", "routine", "get", "done"]), st.sampled_from(KEYS)), max_size=60))
def test_a_key_has_one_pass_at_a_time_and_every_change_is_followed_by_one(operations):
    metrics = Metrics()
    queue = WorkQueue(metrics)
    owed, active = set(), set()
    for operation, key in operations:
        if operation in ("add", "routine"):
            queue.add(key, routine=operation == "routine")
            owed.add(key)
        elif operation == "get" and owed - active:
            taken = queue.get()
            assert taken in owed - active
            owed.remove(taken)
            active.add(taken)
        elif operation == "done" and key in active:
            queue.done(key)
            active.remove(key)
        assert metrics.value("workqueue_depth", name="widget", controller="widget") == len(owed - active)
    assert queue.idle == (not owed and not active)


def slots(woken, **settings):
    return EngineSlots(DriverSettings(**{"patient_workers": 0, **settings}), woken.append)


def test_a_drift_check_leaves_the_last_worker_free_and_waits_behind_changes():
    woken = []
    engines = slots(woken, workers=2)
    assert engines.take(A, background=True)
    assert not engines.take(B, background=True)
    assert engines.take(C)
    assert not engines.take(D)

    engines.give_back(A)
    engines.give_back(C)
    assert woken == [D]
    assert engines.take(D)
    engines.give_back(D)
    assert woken == [D, B]


def test_a_long_run_frees_its_slot_while_patient_workers_last():
    woken = []
    engines = slots(woken, workers=1, patient_workers=1, patience_seconds=1e-9)
    assert [engines.take(key) for key in (A, B, C)] == [True, True, False]
    engines.serve_line()
    assert woken == []


def test_shutdown_starts_no_run_and_lets_the_holders_go_on():
    engines = slots([], workers=2)
    engines.take(A)
    engines.close()
    assert (engines.take(A), engines.take(B)) == (True, False)


@given(st.integers(min_value=1, max_value=10**6))
def test_the_backoff_doubles_up_to_its_limit(failures):
    full = min(2 * 2 ** min(failures - 1, 20), 300)
    assert 0.89 * full <= Backoff(2, 300).after(failures).total_seconds() <= full


@pytest.mark.parametrize(
    ("fields", "shortest", "longest"),
    [
        pytest.param({"remedy": Remedy.RETRY}, 260, 300, id="a lasting failure slows to minutes"),
        pytest.param({"remedy": Remedy.WAIT}, 26, 30, id="waiting stays prompt"),
        pytest.param({"remedy": Remedy.PERSON}, 800, 900, id="what needs a person is rarely tried"),
        pytest.param({"retry_after": timedelta(seconds=7)}, 7, 7, id="a server's own time is kept"),
    ],
)
def test_default_retry(fields, shortest, longest):
    assert shortest <= default_retry(StackwrightError("", **fields), failures=20).total_seconds() <= longest
