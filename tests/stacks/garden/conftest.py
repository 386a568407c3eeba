import functools
import itertools

import pytest

from stacks.garden import access
from stacks.garden.secrets import certificates
from tests.stacks.garden.world import World

_make_key = certificates.new_key


@functools.cache
def _small_keys():
    return [_make_key(1024) for _ in range(7)]


@pytest.fixture
def new_world(monkeypatch):
    """`new_world(*sources)`. Its RSA keys come from a small pool, since making real ones takes seconds."""
    keys = itertools.cycle(_small_keys())
    monkeypatch.setattr(certificates, "new_key", lambda bits=0: next(keys))

    def make(*sources):
        world = World(*sources)
        monkeypatch.setattr(access, "connect", world.connect)
        return world

    return make


@pytest.fixture
def world(new_world):
    """A Garden that has been brought up."""
    return new_world().settle()
