"""The kill matrix on the simulated Azure. A stack holds one resource, so each phase has one write."""

import pytest

from sandbox.core.faults import Effect
from tests.chaos.matrix import WORKERS, Case, Matrix, Meanwhile, Subject
from tests.stacks.azure.objects import Objects
from tests.stacks.azure.support import Subscription, azure_system, network

pytestmark = pytest.mark.timeout(3600)

PATTERN = "*/VirtualNetwork"


class Network(Subject):
    """Each revision has one more address range, and another tag."""

    def __init__(self, sandbox, objects):
        self._sandbox, self._objects, self._azure = sandbox, objects, Subscription(sandbox)
        self._azure.put()

    def apply(self, revision):
        prefixes = [f"10.{index}.0.0/16" for index in range(revision + 1)]
        manifest = network(owner={"armId": self._azure.path()}, prefixes=prefixes, tags={f"revision{revision}": "yes"})
        self._objects.apply(self._azure.secret, manifest)

    def delete(self):
        self._objects.delete(network())

    def is_ready(self):
        return self._objects.ready_condition(network()).get("status") == "True"

    def is_gone(self):
        return self._objects.get(network()) is None

    def contents(self):
        items = self._sandbox.inventory("azure", self._azure.id)
        return [(item.type, item.properties.get("addressSpace"), item.properties.get("tags")) for item in items]

    def count_writes(self):
        return len(self._azure.writes())

    def trap(self, nth, effect):
        return self._sandbox.at_write("azure", self._azure.id, nth, effect)


@pytest.fixture
def matrix(sandbox, kube, crds, namespaces, controller):
    crds.install(azure_system(crd_pattern=PATTERN).crds())
    running = controller("azure", STACKWRIGHT_AZURE_CRD_PATTERN=PATTERN, **WORKERS)
    return Matrix(running, lambda: Network(sandbox, Objects(kube, namespaces.new())))


def test_an_unanswered_write_leaves_exactly_the_wanted_resources(matrix):
    assert matrix.check([Case(1, Effect.BLOCK_AFTER)]) == 3


@pytest.mark.extended
def test_every_write_survives_every_strike(matrix):
    assert matrix.check(matrix.every_case()) == 9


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
    assert matrix.check([Case(1, Effect.BLOCK_AFTER)], meanwhile, phases) == len(phases)
