"""The same strikes on the plain Automation API. That it fails some shows that the matrix can tell."""

from collections import Counter

import pytest

from sandbox.core.faults import Effect
from stacks.alicloud.system import AlicloudSystem
from tests.chaos import plain_automation
from tests.chaos.alicloud_subject import Network
from tests.chaos.matrix import PHASES, STRIKES
from tests.support.commands import kill_tree
from tests.support.names import unique


@pytest.mark.extended
@pytest.mark.timeout(7200)
def test_the_plain_automation_api_duplicates_or_orphans_resources(sandbox, passes, tmp_path):
    def ready_for(phase):
        network = Network(sandbox, None, unique("shoot"))
        if phase != "create":
            passes.up(AlicloudSystem(), network.manifests(0 if phase == "update" else 1))
        return network

    def start(network, phase, **options):
        manifests = network.manifests(0 if phase == "create" else 1)
        return plain_automation.start(manifests, tmp_path, destroy=phase == "delete", **options)

    def succeeds(process):
        process.join()
        return process.exitcode == 0

    def is_correct(phase, nth, effect, wanted):
        network = ready_for(phase)
        trap = network.trap(nth, effect)
        run = start(network, phase)
        trap.wait()
        if effect is not Effect.ERROR_AFTER:
            kill_tree(run.pid)
        run.join()
        trap.release()
        return succeeds(start(network, phase, retry=True)) and network.contents() == wanted

    correct, trials = Counter(), Counter()
    for phase in PHASES:
        undisturbed = ready_for(phase)
        before = undisturbed.count_writes()
        assert succeeds(start(undisturbed, phase))
        for effect in STRIKES:
            for nth in range(1, undisturbed.count_writes() - before + 1):
                trials[phase, effect] += 1
                correct[phase, effect] += is_correct(phase, nth, effect, undisturbed.contents())
            print(f"{phase}, {effect}: {correct[phase, effect]} of {trials[phase, effect]}", flush=True)

    print(f"Plain Automation API: {correct.total()} of {trials.total()} trials correct")
    assert 0 < correct.total() < trials.total()
