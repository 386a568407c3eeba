import pytest

from stacks.secret_sync.system import SecretSyncSystem
from tests.stacks.secret_sync.organization import Objects, Organization


@pytest.fixture
def system(sandbox):
    return SecretSyncSystem()


@pytest.fixture
def infisical(sandbox, kube, namespace):
    organization = Organization(sandbox)
    kube.apply(organization.login(namespace))
    return organization


@pytest.fixture
def objects(kube, namespace):
    return Objects(kube, namespace)
