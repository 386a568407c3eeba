"""The fixtures that every test may use. `docs/sandbox.md` lists them."""

import functools
import os
from contextlib import closing, contextmanager

import hypothesis
import pytest

from automation.tools.toolchain import Toolchain
from sandbox import lifecycle
from sandbox.core.kube import Kube
from tests.support.commands import STACKWRIGHT, Command
from tests.support.kubernetes import Crds, Namespaces
from tests.support.names import UPSTREAM, unique
from tests.support.passes import Passes

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")


def pytest_configure(config):
    config.addinivalue_line("markers", "private_sandbox: gets a sandbox of its own, which it may stop or spoil")
    # No test may find the developer's own cluster, state or cloud login.
    foreign = ("STACKWRIGHT_", "PULUMI_", "ALICLOUD_", "ALIBABA_CLOUD_", "ARM_", "AZURE_", "INFISICAL_", "KUBERNETES_")
    for name in list(os.environ):
        if name.startswith(foreign) and not name.startswith("STACKWRIGHT_TOOLS_"):
            del os.environ[name]
    os.environ.update(
        KUBECONFIG=os.devnull, PULUMI_SKIP_UPDATE_CHECK="true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "toolchain" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.binaries)


@pytest.fixture(scope="session")
def upstream():
    """The folder of upstream's own CRDs and samples."""
    if not UPSTREAM.is_dir():
        pytest.skip(f"upstream's samples are not in {UPSTREAM}")
    return UPSTREAM


@pytest.fixture(scope="session")
def toolchain():
    """The installed binaries. A test that needs them, through any fixture, is marked `binaries`."""
    return Toolchain.default()


@contextmanager
def _running_sandbox(directory, toolchain=None):
    tools = {}
    if toolchain:
        tools = {"bin_dir": toolchain.binary("kube-apiserver").parent, "plugins_dir": toolchain.pulumi_home / "plugins"}
    try:
        yield lifecycle.start(directory, stop_with_caller=True, **tools)
    finally:
        lifecycle.stop(directory)


@contextmanager
def _put_right_afterwards(sandbox):
    yield sandbox
    sandbox.clear_faults()
    sandbox.reset_clock()


@pytest.fixture(scope="session")
def worker_sandbox(toolchain, tmp_path_factory):
    """For fixtures of a wider scope. A test asks for `sandbox`."""
    with _running_sandbox(tmp_path_factory.mktemp("sandbox"), toolchain) as running:
        yield running


@pytest.fixture(scope="session")
def worker_clouds(tmp_path_factory):
    with _running_sandbox(tmp_path_factory.mktemp("clouds")) as running:
        yield running


@pytest.fixture
def clouds(worker_clouds):
    """A sandbox with the simulated clouds alone, which needs no binaries. It sets no variables."""
    with _put_right_afterwards(worker_clouds) as running:
        yield running


@pytest.fixture
def environment():
    """The test's own `--environment`."""
    return unique("env")


@pytest.fixture
def sandbox(request, toolchain, environment, tmp_path_factory, monkeypatch):
    """The worker's sandbox. The process's variables aim at it, with a fresh backend and environment."""
    if request.node.get_closest_marker("private_sandbox"):
        chosen = _running_sandbox(tmp_path_factory.mktemp("sandbox"), toolchain)
    else:
        chosen = _put_right_afterwards(request.getfixturevalue("worker_sandbox"))
    with chosen as running:
        variables = {
            **running.environment(),
            "PULUMI_BACKEND_URL": f"file://{tmp_path_factory.mktemp('state')}",
            "STACKWRIGHT_ENVIRONMENT": environment,
            "KUBECACHEDIR": str(tmp_path_factory.mktemp("kubectl")),
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def kube(sandbox):
    """Requests to the API server by path, through no code of the product."""
    with closing(Kube.from_kubeconfig(sandbox.description.kubeconfig)) as client:
        yield client


@pytest.fixture
def crds(kube):
    return Crds(kube)


@pytest.fixture
def namespaces(kube):
    with closing(Namespaces(kube)) as made:
        yield made


@pytest.fixture
def namespace(namespaces):
    return namespaces.new()


@pytest.fixture
def cluster(sandbox):
    from stacks.kubernetes.client import connect

    with closing(connect()) as connected:
        yield connected


def _new_driver():
    from automation.driver.driver import Driver
    from automation.driver.settings import DriverSettings

    return closing(Driver(DriverSettings(), Toolchain.default()))


@pytest.fixture
def driver(sandbox):
    with _new_driver() as made:
        yield made


@pytest.fixture
def passes(driver, cluster, environment):
    """`passes.up(system, *sources)`, and likewise `preview`, `destroy`, `up_once` and `context`."""
    return Passes(driver, cluster=cluster, environment=environment)


@pytest.fixture(scope="session")
def render():
    """`render(system, *sources)` gives a `Rendering`, offline and with no binaries."""
    with _new_driver() as made:
        yield Passes(made).render


@pytest.fixture
def stackwright(tmp_path):
    """The installed command. It aims at the sandbox if the test uses that too."""
    with closing(Command(STACKWRIGHT, tmp_path)) as command:
        yield command


@pytest.fixture
def pulumi(sandbox, toolchain, tmp_path):
    with closing(Command(toolchain.binary("pulumi"), tmp_path)) as command:
        yield command


@pytest.fixture
def kubectl(sandbox, toolchain, tmp_path):
    with closing(Command(toolchain.binary("kubectl"), tmp_path)) as command:
        yield command


@pytest.fixture
def controller(namespaces, tmp_path_factory):
    """`controller("alicloud", *arguments, VARIABLE=value)` starts one. It is killed before namespaces are removed."""
    with closing(Command(STACKWRIGHT, tmp_path_factory.mktemp("controller"))) as command:
        yield functools.partial(command.start, "controller", "--systems")
