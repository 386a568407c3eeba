"""The same strikes on the plain Automation API. That it fails some shows that the matrix can tell."""

import json
import sys
from collections import Counter
from contextlib import closing

import pytest

from sandbox.core.faults import Effect
from tests.chaos.alicloud_subject import Network
from tests.chaos.matrix import PHASES, STRIKES
from tests.support.commands import Command
from tests.support.names import REPOSITORY, unique


@pytest.mark.extended
@pytest.mark.timeout(7200)
def test_the_plain_automation_api_duplicates_or_orphans_resources(sandbox, tmp_path):
    with closing(Command(sys.executable, tmp_path)) as python:

        def start(network, phase):
            manifests = json.dumps(network.manifests(0 if phase == "create" else 1))
            operation = "destroy" if phase == "delete" else "up"
            return python.start("-m", "tests.chaos.plain_automation", operation, manifests, cwd=REPOSITORY)

        def brought_to(phase):
            network = Network(sandbox, None, unique("shoot"))
            for earlier in PHASES[: PHASES.index(phase)]:
                assert start(network, earlier).wait() == 0
            return network

        def is_correct(phase, nth, effect, wanted):
            network = brought_to(phase)
            trap = network.trap(nth, effect)
            run = start(network, phase)
            run.eventually(trap.reached)
            run.wait() if effect is Effect.ERROR_AFTER else run.kill()
            trap.release()
            return start(network, phase).wait() == 0 and network.contents() == wanted

        correct, trials = Counter(), Counter()
        for phase in PHASES:
            network = brought_to(phase)
            before = network.count_writes()
            assert start(network, phase).wait() == 0
            for effect in STRIKES:
                for nth in range(1, network.count_writes() - before + 1):
                    trials[phase, effect] += 1
                    correct[phase, effect] += is_correct(phase, nth, effect, network.contents())

    for (phase, effect), count in trials.items():
        print(f"{phase}, {effect}: {correct[phase, effect]} of {count}")
    print(f"Plain Automation API: {correct.total()} of {trials.total()} trials correct")
    assert 0 < correct.total() < trials.total()
