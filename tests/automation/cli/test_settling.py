import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from automation.cli.ordering import require_no_cycle, reversed_graph, run_in_order
from automation.cli.settling import Ending, Settler
from automation.driver.options import RunOptions
from automation.driver.results import Hold, Outcome, Result
from stacks.errors import InputError, MissingInputError, Problem, Remedy, StackwrightError
from stacks.system import Decision

THROTTLED = StackwrightError("throttled", remedy=Remedy.WAIT, retry_after=timedelta(seconds=20))


def result(outcome=Outcome.APPLIED, *, fingerprint=None, steps=(), hold=None, **decision):
    plan = SimpleNamespace(
        decision=Decision(args=None, **decision), context=SimpleNamespace(warnings=[], deleting=False)
    )
    return Result(plan=plan, stack="a", outcome=outcome, fingerprint=fingerprint, steps=steps, hold=hold)


class Script:
    """Passes that end as they are told, the last one for ever, under a clock that only pauses move."""

    def __init__(self, *answers, timeout=100):
        self.answers, self.now, self.passes, self.reasons = list(answers), 0, [], []
        settler = Settler(deadline=timeout, pause=self._pause, clock=lambda: self.now)
        self.account = settler.settle(self._one_pass, RunOptions(), self.reasons.append)

    def _pause(self, seconds):
        self.now += seconds
        return False

    def _one_pass(self, options):
        self.passes.append((self.now, options.fingerprint))
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


def test_each_pass_gets_the_last_fingerprint_unless_the_last_failed():
    script = Script(
        result(fingerprint="one", steps=["a"], pending=["control plane"], notes=["upgrading"]),
        result(Outcome.SKIPPED, fingerprint="one", pending=["control plane"], notes=["upgrading"]),
        THROTTLED,
        result(fingerprint="two", steps=["b"]),
    )
    assert script.passes == [(0, None), (0.5, "one"), (1.25, "one"), (21.25, None)]
    assert script.reasons == ["control plane", "throttled"]
    account = script.account
    assert (account.ending, account.steps, account.notes, account.error) == (
        Ending.SETTLED,
        ["a", "b"],
        ["upgrading"],
        None,
    )


def test_time_runs_out_with_what_is_still_pending():
    script = Script(result(pending=["a hook"], look_again=timedelta(seconds=2)), timeout=30)
    assert (script.account.ending, script.account.pending, script.now) == (Ending.TIMED_OUT, ["a hook"], 30)
    assert len(script.passes) > 15


def test_a_held_pass_ends_the_loop_and_counts_no_step_as_done():
    account = Script(result(Outcome.HELD, steps=["a"], hold=Hold(steps=["a"], digest="d"), pending=["more"])).account
    assert (account.ending, account.steps, account.hold.digest) == (Ending.HELD, [], "d")


@pytest.mark.parametrize(
    "error",
    [
        StackwrightError("refused keys", remedy=Remedy.PERSON),
        StackwrightError("unreachable backend"),
        MissingInputError(Problem(message="no Secret")),
        KeyError("a bug"),
    ],
)
def test_an_error_that_will_not_pass_is_not_retried(error):
    script = Script(error)
    assert (script.account.ending, len(script.passes)) == (Ending.FAILED, 1)


@given(st.lists(st.sets(st.integers(0, 7)), max_size=8), st.sets(st.integers(0, 7), max_size=2), st.booleans())
def test_a_stack_runs_exactly_when_all_before_it_succeeded(edges, failing, backwards):
    graph = {node: {other for other in earlier if other < node} for node, earlier in enumerate(edges)}
    graph = reversed_graph(graph) if backwards else graph
    ran, skipped = [], []

    def work(node):
        assert graph[node] <= set(ran) - failing
        ran.append(node)
        return node not in failing

    run_in_order(graph, work, lambda node, _: skipped.append(node))
    assert sorted(ran + skipped) == sorted(graph)
    assert all(graph[node] & (failing | set(skipped)) for node in skipped)


def test_independent_stacks_run_side_by_side():
    all_started, finished = threading.Barrier(3, timeout=120), []
    run_in_order({node: set() for node in "abc"}, lambda _: finished.append(all_started.wait()) or True, print)
    assert sorted(finished) == [0, 1, 2]


def test_a_cycle_is_named():
    with pytest.raises(InputError, match="wait for each other: a → b → a"):
        require_no_cycle({"a": {"b"}, "b": {"a"}})
