import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandbox.core.cloud import Cloud, World
from sandbox.core.errors import CloudError
from sandbox.core.faults import Effect, Fault
from sandbox.core.store import Record
from sandbox.core.web import LOOPBACK, Response, WebServer
from tests.support.waiting import DEADLINE_SECONDS, eventually


class Shelf(Cloud):
    name = "shelf"

    def put(self, item, account="a"):
        with self.call(account, "Put", item, write=True):
            self.store.put(Record(account=account, id=item, type="item"))

    def items(self):
        return [record.id for record in self.store.list()]

    def arm(self, effect, **fields):
        return self.world.faults.arm(Fault(cloud=self.name, effect=effect, **fields))

    def handle(self, request):
        self.put(request.path.lstrip("/"))
        return Response({})


@pytest.fixture
def shelf():
    return Shelf(World(), "")


@given(nth=st.integers(1, 6), times=st.none() | st.integers(1, 4), accounts=st.lists(st.sampled_from("ab")))
def test_a_fault_strikes_exactly_its_accounts_chosen_writes(nth, times, accounts):
    shelf = Shelf(World(), "")
    shelf.arm(Effect.ERROR, account="a", writes_only=True, nth=nth, times=times, code="Full")
    refused = []
    for index, account in enumerate(accounts):
        with shelf.call(account, "Look"):
            pass
        try:
            shelf.put(str(index), account)
        except CloudError:
            refused.append(str(index))

    own = [str(index) for index, account in enumerate(accounts) if account == "a"]
    assert refused == own[nth - 1 :][:times]
    assert [call.id for call in shelf.world.calls.list() if call.error == "Full"] == refused
    assert len(shelf.items()) == len(accounts) - len(refused)


def test_a_fault_can_name_its_actions(shelf):
    shelf.arm(Effect.ERROR, action="Lo*")
    shelf.put("one")
    with pytest.raises(CloudError), shelf.call("a", "Look"):
        pass


def test_an_error_after_the_change_leaves_the_change(shelf):
    shelf.arm(Effect.ERROR_AFTER)
    with pytest.raises(CloudError) as raised:
        shelf.put("one")
    assert raised.value.after_change
    assert shelf.items() == ["one"]


def test_a_refused_call_changes_nothing(shelf):
    def put_and_refuse():
        with shelf.call("a", "Put", write=True):
            shelf.store.put(Record(account="a", id="half", type="item"))
            raise CloudError("Full", "no room")

    with pytest.raises(CloudError):
        put_and_refuse()
    assert shelf.items() == []


@pytest.mark.parametrize(
    ("effect", "while_held"), [(Effect.BLOCK_BEFORE, ["other"]), (Effect.BLOCK_AFTER, ["held", "other"])]
)
def test_a_held_write_blocks_no_other_and_goes_on_when_released(shelf, effect, while_held):
    fault = shelf.arm(effect)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(shelf.put, "held")
        assert [call.id for call in shelf.world.faults.wait_until_reached(fault, DEADLINE_SECONDS)] == ["held"]
        shelf.put("other")
        seen, done = shelf.items(), held.done()
        shelf.world.faults.release(fault)
        held.result()
    assert (seen, done) == (while_held, False)
    assert sorted(shelf.items()) == ["held", "other"]


def test_clearing_ends_a_delay(shelf):
    shelf.arm(Effect.DELAY, seconds=3600)
    with ThreadPoolExecutor() as pool:
        delayed = pool.submit(shelf.put, "one")
        eventually(shelf.items, every=0.01)
        done = delayed.done()
        shelf.world.faults.clear()
    assert not done


def test_a_held_write_whose_http_caller_died_is_never_made(shelf):
    server = WebServer()
    server.start(shelf.handle)
    fault = shelf.arm(Effect.BLOCK_BEFORE)
    with socket.create_connection((LOOPBACK, server.port)) as connection:
        connection.sendall(b"PUT /lost HTTP/1.1\r\n\r\n")
        assert shelf.world.faults.wait_until_reached(fault, DEADLINE_SECONDS)
    shelf.world.faults.release(fault)

    with closing(HTTPConnection(LOOPBACK, server.port)) as connection:
        connection.request("PUT", "/kept")
        assert connection.getresponse().status == 200
    server.stop()
    assert shelf.items() == ["kept"]


def test_the_clock_can_be_stopped_and_moved(shelf):
    start = datetime(2030, 1, 1, tzinfo=UTC)
    shelf.clock.freeze(start)
    shelf.clock.advance(timedelta(days=1))
    assert shelf.clock.now() == start + timedelta(days=1)
