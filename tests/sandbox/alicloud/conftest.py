import pytest

from sandbox.alicloud.cloud import AlibabaCloud
from sandbox.alicloud.controls import Controls
from sandbox.alicloud.resources.catalogue import RESOURCE_TYPES
from sandbox.core.cloud import World


@pytest.fixture
def cloud():
    return AlibabaCloud(World(), "")


@pytest.fixture
def key(cloud):
    return cloud.controls()["new_key"]()


@pytest.fixture
def region(cloud, key):
    return Controls(cloud).region(key["account"], "cn-beijing")


@pytest.fixture
def make(region):
    """Creates a resource under the cloud's rules, without loading the SDK."""
    return lambda token, **inputs: RESOURCE_TYPES[token].create(region, inputs)
