"""The Lease and the roster of Pods, on the real API server."""

import threading
from dataclasses import replace

import httpx
import pytest
from pydantic import ValidationError

from automation.driver.results import LockHolder
from automation.runtime.election import Election, lease_name
from automation.runtime.health import serve_probes
from automation.runtime.manager import Manager
from automation.runtime.pods import PodRoster
from automation.runtime.settings import RuntimeSettings
from stacks.errors import StackwrightError
from stacks.system import utc_now
from tests.automation.runtime.widgets import WidgetController, WidgetSystem
from tests.support.waiting import eventually


def test_each_shard_has_a_lease_of_its_own():
    selectors = ("", "shard=a", "shard=b", "!shard")
    names = [lease_name(RuntimeSettings(watch_label_selector=selector)) for selector in selectors]
    assert names[0] == "stackwright"
    assert len(set(names)) == len(selectors)


def test_a_leader_must_give_up_before_its_lease_expires():
    with pytest.raises(ValidationError, match="must each be longer than the last"):
        RuntimeSettings(lease_seconds=30)


@pytest.fixture
def replica(cluster, driver, widgets):
    def make():
        settings = RuntimeSettings(watch_namespace=widgets.namespace, lease_retry_seconds=0.1)
        election = Election(cluster, settings, widgets.namespace)
        return Manager([WidgetController(WidgetSystem())], cluster, driver, settings, election=election), election

    return make


def test_a_standby_is_ready_does_nothing_and_takes_over_from_a_leader_that_stops(replica, widgets):
    (first, first_election), (second, second_election) = replica(), replica()
    probes = serve_probes(
        "127.0.0.1:0", second.metrics.registry, healthy=second.health_trouble, ready=second.readiness_trouble
    )
    with first, probes as port, httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
        eventually(first_election.won.is_set)
        assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 503)
        with second:
            widgets.put("one")
            eventually(lambda: widgets.in_phase("one", "settled") and http.get("/readyz").is_success)
            leading = f'leader_election_master_status{{name="{second_election.name}"}}'
            assert f"{leading} 0.0" in http.get("/metrics").text
            assert second.metrics.value("workqueue_adds_total", name="widget", controller="widget") == 0

            first.stop()
            eventually(second_election.won.is_set, seconds=50)
            widgets.put("two")
            eventually(lambda: widgets.in_phase("two", "settled"))
            assert f"{leading} 1.0" in http.get("/metrics").text
            assert http.get("/other").status_code == 404


def test_a_leader_that_loses_the_lease_stops_and_leaves_the_lease_alone(replica, cluster, namespace):
    manager, election = replica()

    def take_the_lease():
        election.won.wait()
        lease = cluster.get("coordination.k8s.io/v1", "Lease", election.name, namespace)
        cluster.patch(lease, {"spec": {"holderIdentity": "another"}})

    threading.Thread(target=take_the_lease, daemon=True).start()
    with pytest.raises(StackwrightError, match="Lost the Lease"):
        manager.run()
    lease = cluster.get("coordination.k8s.io/v1", "Lease", election.name, namespace)
    assert lease.get("spec", "holderIdentity") == "another"


def test_only_a_pod_of_this_installation_is_ever_judged_gone(cluster, namespace):
    roster = PodRoster(cluster, namespace, "ours")
    holder = LockHolder(pid=7, user="someone", host="ours-1", since=utc_now(), location="")
    assert not roster.holder_is_gone(holder)

    roster.enrol("ours-1")
    roster.enrol("ours-2")
    PodRoster(cluster, namespace, "theirs").enrol("theirs-1")
    assert roster.holder_is_gone(holder)
    assert roster.holder_is_gone(replace(holder, host="ours-2"))
    assert not roster.holder_is_gone(replace(holder, host="theirs-1"))
    assert not roster.holder_is_gone(replace(holder, host="ours-laptop"))
