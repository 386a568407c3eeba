"""No change is lost between watches."""

import threading

import pytest

from automation.runtime import dependencies
from automation.runtime.controller import DEFAULT_FINALIZER
from stacks.kubernetes.client import KubernetesCluster
from stacks.kubernetes.cluster import ClusterError
from stacks.kubernetes.crd import custom_resource_definition
from tests.automation.runtime.widgets import GADGET, WidgetController, Widgets, WidgetSystem
from tests.support.waiting import eventually


class ForgetfulCluster(KubernetesCluster):
    """After `lose_watches`, each watch waits for `resume` and then asks for a version that the server has dropped."""

    def __init__(self, access):
        super().__init__(access)
        self.open = []
        self.expired = set()
        self.stale = set()
        self.resume = threading.Event()

    def lose_watches(self):
        self.stale = {"Widget", "ConfigMap"}
        for watch in self.open:
            watch.close()

    def watch(self, selection, resource_version, **options):
        if selection.kind in self.stale:
            self.resume.wait()
            self.stale.discard(selection.kind)
            with pytest.raises(ClusterError) as refusal:
                list(super().watch(selection, "1", **options))
            self.expired.add((selection.kind, refusal.value.status))
            raise refusal.value
        self.open.append(super().watch(selection, resource_version, **options))
        return self.open[-1]


class NeverRetries(WidgetController):
    """So that only a watch can bring a waiting object back."""

    def retry_after(self, run, error, failures):
        return None


def objects(manager, state):
    return manager.metrics.value("stackwright_objects", controller="widget", state=state)


@pytest.mark.private_sandbox
def test_nothing_is_lost_to_a_restarted_api_server_or_an_expired_watch(manage, widgets, cluster, sandbox):
    def change_everything(round_name):
        widgets.put(f"new-{round_name}")
        widgets.put("edited", colour=round_name)
        widgets.delete(f"deleted-{round_name}")
        cluster.patch(widgets.get(f"vanished-{round_name}"), {"metadata": {"finalizers": None}})
        widgets.delete(f"vanished-{round_name}")
        widgets.put_config_map(f"source-{round_name}")

    def has_caught_up(round_name):
        settled = (f"new-{round_name}", "edited", f"waiting-{round_name}")
        return all(widgets.in_phase(name, "settled") for name in settled) and not widgets.get(f"deleted-{round_name}")

    controller = NeverRetries(WidgetSystem())
    with ForgetfulCluster(cluster.access) as forgetful, manage(controller, cluster=forgetful) as manager:
        widgets.put("edited")
        for round_name in ("restart", "expiry"):
            widgets.put(f"deleted-{round_name}")
            widgets.put(f"vanished-{round_name}")
            widgets.put(f"waiting-{round_name}", source=f"source-{round_name}")
        eventually(lambda: (objects(manager, "settled"), objects(manager, "failed")) == (5, 2))

        sandbox.stop_api_server()
        eventually(lambda: "cannot watch" in (manager.readiness_trouble() or ""))
        assert manager.health_trouble() is None
        sandbox.start_api_server()
        change_everything("restart")
        eventually(lambda: has_caught_up("restart") and manager.readiness_trouble() is None)
        eventually(lambda: manager.metrics.value("stackwright_failing_watches") == 0)

        forgetful.lose_watches()
        change_everything("expiry")
        forgetful.resume.set()
        eventually(lambda: has_caught_up("expiry"))
        assert forgetful.expired == {("Widget", 410), ("ConfigMap", 410)}
        eventually(lambda: (objects(manager, "settled"), objects(manager, "failed")) == (5, 0))


def test_a_kind_is_served_once_its_crd_arrives(manage, cluster, crds, namespace):
    crd = custom_resource_definition(GADGET)
    crds.remove(crd["metadata"]["name"])
    gadgets = Widgets(cluster, namespace, GADGET)
    with manage() as manager:
        eventually(lambda: manager.readiness_trouble() is None)
        crds.install(crd)
        gadgets.put("late")
        settled = eventually(lambda: gadgets.in_phase("late", "settled"))
    assert settled.get("metadata", "finalizers") == [DEFAULT_FINALIZER]


def test_a_kind_is_watched_only_while_something_refers_to_it(manage, widgets, monkeypatch):
    def is_watched():
        return any(thread.name == "watch ConfigMap" for thread in set(threading.enumerate()) - earlier)

    monkeypatch.setattr(dependencies, "_PRUNE_SECONDS", 0)
    earlier = set(threading.enumerate())
    with manage(NeverRetries(WidgetSystem())):
        widgets.put("one", source="first")
        eventually(is_watched)
        widgets.put("one", colour="red")
        eventually(lambda: not is_watched())

        widgets.put("one", source="second")
        eventually(lambda: widgets.in_phase("one", "failed"))
        widgets.put_config_map("second")
        eventually(lambda: widgets.in_phase("one", "settled"))
