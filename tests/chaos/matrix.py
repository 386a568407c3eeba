"""The kill matrix: strikes each write of a create, an update and a delete, and compares with an undisturbed run.

A system joins by subclassing `Subject`. Many subjects share one controller, each stopped at a write of its
own, so that one SIGKILL tries them all.
"""

import enum
import itertools
import os
import random
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass

from sandbox.core.faults import Effect

STRIKES = (Effect.BLOCK_BEFORE, Effect.BLOCK_AFTER, Effect.ERROR_AFTER)
PHASES = ("create", "update", "delete")
BATCH = 8
WORKERS = {"STACKWRIGHT_WORKERS": BATCH}
"""For the controller's environment. Each stopped subject holds a worker."""

GONE = "gone"
_GOALS = {"create": 0, "update": 1, "delete": GONE}


class Meanwhile(enum.StrEnum):
    """What happens while the controller is down."""

    NOTHING = "nothing"
    EDIT = "edited"
    DELETE = "deleted"
    LOSE_STATE = "state lost"
    LOSE_STATE_AND_EDIT = "state lost and edited"
    LOSE_STATE_AND_DELETE = "state lost and deleted"


class Subject(ABC):
    """One root object, with an account or a namespace that nothing else writes to."""

    @abstractmethod
    def apply(self, revision):
        """Creates or edits the object. Revisions are 0, 1 and 2, and no later one needs approval."""

    @abstractmethod
    def delete(self):
        """Asks for the object's deletion."""

    @abstractmethod
    def is_ready(self):
        """Whether the controller reports that the last revision is in place."""

    @abstractmethod
    def is_gone(self):
        """Whether the object has gone."""

    @abstractmethod
    def contents(self):
        """What exists for this subject, in a form that is equal for any two subjects at one revision."""

    @abstractmethod
    def count_writes(self):
        """How many writes there have been so far."""

    @abstractmethod
    def trap(self, nth, effect):
        """Strikes the nth write from now. The result has `reached()` and `release()`."""

    def aim_at(self, goal):
        self.delete() if goal == GONE else self.apply(goal)

    def has_reached(self, goal):
        return self.is_gone() if goal == GONE else self.is_ready()


@dataclass(frozen=True)
class Case:
    nth: int
    effect: Effect


@dataclass(frozen=True)
class Trial:
    phase: str
    case: Case
    correct: bool
    contents: object


class Matrix:
    """`controller` is a running `stackwright controller`; `new_subject` makes a subject that does not exist yet."""

    def __init__(self, controller, new_subject):
        self._controller = controller
        self._new_subject = new_subject
        self.writes = {}
        self.wanted = {}
        self._learn(0, 1, GONE)

    def every_case(self, effects=STRIKES):
        return [Case(nth, effect) for effect in effects for nth in range(1, max(self.writes.values()) + 1)]

    def sample(self, seed):
        """One case of each strike."""
        chosen = random.Random(seed)
        return [Case(chosen.randint(1, max(self.writes.values())), effect) for effect in STRIKES]

    def check(self, cases, meanwhile=Meanwhile.NOTHING, phases=PHASES, *, wrap=False):
        """Asserts that every trial ends with exactly the wanted resources, and returns how many there were.

        A case whose number is beyond a phase's writes sits that phase out, or with `wrap` counts around again.
        """
        trials = self.run(cases, meanwhile, phases, wrap=wrap)
        assert trials
        wrong = [trial for trial in trials if not trial.correct]
        assert not wrong, f"{len(wrong)} of {len(trials)} trials ended wrong: {wrong}\nWanted: {self.wanted}"
        return len(trials)

    def run(self, cases, meanwhile=Meanwhile.NOTHING, phases=PHASES, *, wrap=False):
        if "edited" in meanwhile and "update" in phases and 2 not in self.wanted:
            self._learn(0, 1, 2, GONE)
        trials = []
        for start in range(0, len(cases), BATCH):
            subjects = {self._new_subject(): case for case in cases[start : start + BATCH]}
            for phase in PHASES:
                count = self.writes[phase]
                struck = {
                    subject: Case((case.nth - 1) % count + 1, case.effect)
                    for subject, case in subjects.items()
                    if phase in phases and count and (wrap or case.nth <= count)
                }
                goal = self._run_phase(subjects, struck, _GOALS[phase], meanwhile if struck else Meanwhile.NOTHING)
                for subject, case in struck.items():
                    contents = subject.contents()
                    trials.append(Trial(phase, case, contents == self.wanted[goal], contents))
                if goal == GONE:
                    break
        return trials

    def _learn(self, *goals):
        """An undisturbed life. Writes are counted in the first, whose delete starts from where a trial's does."""
        subject, phases = self._new_subject(), {goal: phase for phase, goal in _GOALS.items()}
        for goal in goals:
            before = subject.count_writes()
            subject.aim_at(goal)
            self._wait_for([subject], goal)
            self.wanted.setdefault(goal, subject.contents())
            if goal in phases:
                self.writes.setdefault(phases[goal], subject.count_writes() - before)
        assert all(self.wanted[earlier] != self.wanted[later] for earlier, later in itertools.pairwise(goals))

    def _run_phase(self, subjects, struck, goal, meanwhile):
        traps = {subject: subject.trap(case.nth, case.effect) for subject, case in struck.items()}
        for subject in subjects:
            subject.aim_at(goal)
        self._controller.eventually(
            lambda: all(trap.reached() for trap in traps.values()),
            seconds=600,
            describe=lambda: f"Not reached: {[struck[s] for s, trap in traps.items() if not trap.reached()]}",
        )
        kill = meanwhile is not Meanwhile.NOTHING or any(c.effect is not Effect.ERROR_AFTER for c in struck.values())
        if kill:
            self._controller.kill()
        for trap in traps.values():
            trap.release()
        goal = _interfere(subjects, goal, meanwhile)
        if kill:
            self._controller.start()
        self._wait_for(subjects, goal)
        return goal

    def _wait_for(self, subjects, goal):
        self._controller.eventually(lambda: all(subject.has_reached(goal) for subject in subjects), seconds=600)


def _interfere(subjects, goal, meanwhile):
    if "state lost" in meanwhile:
        shutil.rmtree(os.environ["PULUMI_BACKEND_URL"].removeprefix("file://"))
    if goal == GONE or meanwhile in (Meanwhile.NOTHING, Meanwhile.LOSE_STATE):
        return goal
    goal = GONE if "deleted" in meanwhile else goal + 1
    for subject in subjects:
        subject.aim_at(goal)
    return goal
