import pytest

from stacks.alicloud.settings import AlicloudSettings
from stacks.alicloud.system import AlicloudSystem
from stacks.passes import make_plan
from stacks.system import Mode
from tests.stacks.alicloud.shoots import Account
from tests.support.passes import make_context


@pytest.fixture
def cloud(request):
    """The whole sandbox if the test runs the engine, and else the simulated clouds alone."""
    return request.getfixturevalue("sandbox" if "sandbox" in request.fixturenames else "clouds")


@pytest.fixture
def account(cloud):
    return Account(cloud)


@pytest.fixture
def new_system(cloud):
    return lambda **more: AlicloudSystem(AlicloudSettings(endpoint=cloud.url("alicloud"), retry_seconds=0, **more))


@pytest.fixture
def system(new_system):
    return new_system()


@pytest.fixture
def plan(system):
    """Loads, observes and decides against the simulated cloud, with no engine."""

    def make(shoot, *more, system=system, **settings):
        return make_plan(system, make_context(system, shoot.manifests, *more, mode=Mode.APPLY, **settings))

    return make
