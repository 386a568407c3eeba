"""The kill matrix on the simulated Alibaba Cloud."""

import pytest

from sandbox.core.faults import Effect
from stacks.alicloud.system import AlicloudSystem
from tests.chaos.alicloud_subject import Network
from tests.chaos.matrix import WORKERS, Matrix, Meanwhile

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture
def matrix(sandbox, kube, crds, namespaces, controller):
    crds.install(AlicloudSystem().crds())
    running = controller("alicloud", STACKWRIGHT_ALICLOUD_RECONCILE_ON_CHANGE="true", **WORKERS)
    return Matrix(running, lambda: Network(sandbox, kube, namespaces.new()))


def test_a_sample_of_strikes_leaves_exactly_the_wanted_resources(matrix):
    assert matrix.check(matrix.sample(seed=1), wrap=True) == 9
    assert matrix.check(matrix.sample(seed=2)[1:2], Meanwhile.LOSE_STATE_AND_EDIT, ["update"], wrap=True) == 1
    assert matrix.check(matrix.sample(seed=3)[1:2], Meanwhile.DELETE, ["create"], wrap=True) == 1


@pytest.mark.extended
def test_every_write_survives_every_strike(matrix):
    trials = matrix.check(matrix.every_case())

    assert trials == 3 * sum(matrix.writes.values())
    print(f"Stackwright: {trials} of {trials} trials correct; writes {matrix.writes}")


@pytest.mark.extended
@pytest.mark.parametrize(
    ("meanwhile", "phases"),
    [
        (Meanwhile.EDIT, ["create"]),
        (Meanwhile.EDIT, ["update"]),
        (Meanwhile.DELETE, ["create"]),
        (Meanwhile.DELETE, ["update"]),
        (Meanwhile.LOSE_STATE, ["create", "update", "delete"]),
        (Meanwhile.LOSE_STATE_AND_EDIT, ["update"]),
        (Meanwhile.LOSE_STATE_AND_DELETE, ["create"]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else str(value),
)
def test_every_unanswered_write_survives_what_happens_meanwhile(matrix, meanwhile, phases):
    most = max(matrix.writes[phase] for phase in phases)
    cases = [case for case in matrix.every_case([Effect.BLOCK_AFTER]) if case.nth <= most]

    assert matrix.check(cases, meanwhile, phases) == sum(matrix.writes[phase] for phase in phases)
