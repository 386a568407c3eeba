import pytest

from tests.stacks.garden.landscape import Landscape


@pytest.fixture
def landscape(kube, stackwright, tmp_path):
    return Landscape(kube, stackwright, tmp_path)
