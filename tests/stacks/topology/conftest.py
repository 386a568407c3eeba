from contextlib import closing

import pytest

from stacks.topology.system import TopologySystem
from tests.stacks.topology.extension_server import ExtensionServer
from tests.stacks.topology.fleet import STAND_IN_CRDS, Providers


@pytest.fixture
def system():
    return TopologySystem()


@pytest.fixture
def extension(tmp_path):
    with closing(ExtensionServer(tmp_path)) as server:
        yield server


@pytest.fixture
def providers(crds, cluster, namespace):
    crds.install(STAND_IN_CRDS)
    return Providers(cluster, namespace)
