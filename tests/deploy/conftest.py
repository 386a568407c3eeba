from contextlib import closing

import pytest

from automation.tools.conda import conda_prefix
from stacks.registry import load_system
from tests.deploy.installation import Installation
from tests.deploy.networks import Network
from tests.deploy.postgres import PASSWORD, Postgres
from tests.support.commands import Command


@pytest.fixture
def helm(toolchain, tmp_path, monkeypatch):
    for name in ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "helm"))
    return Command(conda_prefix(toolchain, "kubernetes-helm=4.2.0") / "bin/helm", tmp_path)


@pytest.fixture
def installation(helm, cluster, namespace, tmp_path):
    with closing(Installation(helm, cluster, namespace, tmp_path)) as made:
        yield made


@pytest.fixture
def postgres(toolchain):
    with closing(Postgres(toolchain)) as server:
        server.start()
        yield server


@pytest.fixture
def shared_backend(postgres, installation):
    """The values that put an installation's state in PostgreSQL."""
    installation.put_secret("database", PGPASSWORD=PASSWORD)
    return {"state": {"backendUrl": postgres.url, "credentialsSecret": "database"}}


@pytest.fixture
def network(cluster, sandbox, crds, namespaces):
    """`network()` prepares an Infrastructure, and `.create()` on that applies it."""
    crds.install(load_system("alicloud").crds())
    return lambda **options: Network(cluster, sandbox, namespaces.new(), **options)
