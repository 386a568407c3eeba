import pytest

from automation.runtime.manager import Manager
from automation.runtime.settings import RuntimeSettings
from tests.automation.runtime.widgets import WIDGET_CRD, WidgetController, Widgets, WidgetSystem


@pytest.fixture
def widgets(cluster, crds, namespace):
    crds.install(WIDGET_CRD)
    return Widgets(cluster, namespace)


@pytest.fixture
def manage(cluster, driver, widgets):
    """`with manage(**settings) as manager` runs the Widget controller on the test's namespace."""

    def manager(controller=None, *, cluster=cluster, driver=driver, **settings):
        settings = RuntimeSettings(watch_namespace=widgets.namespace, **settings)
        return Manager([controller or WidgetController(WidgetSystem())], cluster, driver, settings)

    return manager
