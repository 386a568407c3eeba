from dataclasses import replace

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict, ParseDict
from hypothesis import given
from hypothesis import strategies as st
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc, status_pb2

from sandbox.core.cloud import Cloud, World
from sandbox.core.faults import Effect, Fault
from sandbox.core.processes import free_port
from sandbox.core.properties import UNKNOWN, Secret, from_wire, to_wire
from sandbox.core.provider import Provider, ProviderError
from sandbox.core.provider_server import serve_provider
from sandbox.core.store import Record
from sandbox.core.web import LOOPBACK
from tests.support.waiting import DEADLINE_SECONDS


class Maker(Provider):
    check = diff = read = update = delete = None

    def __init__(self, cloud, account):
        self._cloud, self._account = cloud, account

    def create(self, new, *, preview):
        with self._cloud.call(self._account, "Make", new.name, write=True):
            self._cloud.store.put(Record(account=self._account, id=new.name, type=new.type))
        made = replace(new, id=new.name, outputs={"account": self._account})
        if new.name == "half":
            raise ProviderError("it broke half way", partial=made)
        return made


class Workshop(Cloud):
    name = pulumi_package = "workshop"
    handle = None

    def configure(self, config):
        return Maker(self, config["account"])


@pytest.fixture
def workshop():
    return Workshop(World(), "")


@pytest.fixture
def connect(workshop):
    port, channels = free_port(), []
    server = serve_provider(workshop, port)

    def as_account(account):
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        channels.append(grpc.insecure_channel(f"{LOOPBACK}:{port}", options))
        stub = provider_pb2_grpc.ResourceProviderStub(channels[-1])
        stub.Configure(ParseDict({"args": {"account": to_wire(Secret(account))}}, provider_pb2.ConfigureRequest()))
        return stub

    yield as_account
    for channel in channels:
        channel.close()
    server.stop(None).wait()


def named(name):
    return provider_pb2.CreateRequest(type="workshop:index:Thing", name=name)


def test_each_connection_keeps_its_own_configuration(connect):
    first, second = connect("first"), connect("second")
    assert [stub.Create(named("thing")).properties["account"] for stub in (first, second)] == ["first", "second"]


def test_cancel_ends_only_its_own_connections_calls(workshop, connect):
    faults = workshop.world.faults
    held = {name: faults.arm(Fault(cloud="workshop", effect=Effect.BLOCK_BEFORE, account=name)) for name in "ab"}
    stubs = {name: connect(name) for name in held}
    creates = {name: stub.Create.future(named("thing")) for name, stub in stubs.items()}
    assert all(faults.wait_until_reached(fault, DEADLINE_SECONDS) for fault in held.values())

    stubs["a"].Cancel(Empty())
    assert creates["a"].exception().details() == "context canceled"
    faults.release(held["b"])

    assert creates["b"].result().id == "thing"
    assert [record.account for record in workshop.store.list()] == ["b"]


def test_a_half_made_resource_is_reported_as_the_engine_expects(connect):
    failure = connect("a").Create.future(named("half")).exception()
    status = status_pb2.Status.FromString(dict(failure.trailing_metadata())["grpc-status-details-bin"])
    detail = provider_pb2.ErrorResourceInitFailed()
    assert status.details[0].Unpack(detail)
    assert (detail.id, list(detail.reasons)) == ("half", ["it broke half way"])


LEAVES = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text("abc") | st.just(UNKNOWN)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text("abc"), inner), max_leaves=8)


@given(VALUES)
def test_values_survive_the_wire(value):
    request = ParseDict({"args": to_wire({"value": Secret(value)})}, provider_pb2.ConfigureRequest())
    assert from_wire(MessageToDict(request.args)) == {"value": value}
