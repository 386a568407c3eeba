from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from automation.controllers.secret_sync.controller import SecretSyncController
from automation.driver.driver import Driver
from automation.driver.settings import DriverSettings
from automation.runtime.manager import Manager
from automation.runtime.settings import RuntimeSettings
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.secret_sync.system import SecretSyncSystem
from tests.stacks.secret_sync.conftest import infisical, objects  # noqa: F401


class HastyController(SecretSyncController):
    """Tests move the clock by hours, which no timer of the process follows."""

    check_interval = timedelta(seconds=1)


@pytest.fixture
def our_crds(crds):
    crds.install(SecretSyncSystem().crds())


@pytest.fixture
def upstream_crds(crds, upstream):
    crds.install(*(upstream / "infisical/crds").iterdir())


@pytest.fixture
def start_manager(sandbox, cluster, toolchain, namespace):
    """Runs the controller in this process, on the sandbox's clock."""
    with ExitStack() as stack:

        def start(workers=2, **settings):
            system = SecretSyncSystem(SecretSyncSettings(**{"lease_check_seconds": 1, **settings}))
            driver = stack.enter_context(closing(Driver(DriverSettings(workers=workers), toolchain)))
            runtime = RuntimeSettings(watch_namespace=namespace)
            return stack.enter_context(Manager([HastyController(system)], cluster, driver, runtime, clock=sandbox.now))

        yield start
