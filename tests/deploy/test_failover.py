"""Replicas, shards, signals and outages: the chart's Pods on real PostgreSQL, with a simulated Alibaba Cloud."""

import time
from collections import Counter
from contextlib import contextmanager, suppress

import psutil
import pytest

from sandbox.alicloud.tokens import VPC
from tests.deploy.networks import ALICLOUD, ZONE
from tests.deploy.postgres import PASSWORD

SHARD = "stackwright.dev/shard"
QUICK_LEASE = {"lease": {"seconds": 20, "renewDeadlineSeconds": 16, "retrySeconds": 1}}


@contextmanager
def frozen(pod):
    processes = [psutil.Process(pod.pid), *pod.children()]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_a_standby_finishes_a_dead_leaders_work_and_waits_for_a_frozen_one(
    installation, shared_backend, postgres, network, cluster
):
    installation.install(ALICLOUD, shared_backend, QUICK_LEASE, {"replicas": 2})
    first = installation.start_pod(own_host=True).wait_until_leading()
    second = installation.start_pod(own_host=True)
    second.eventually(lambda: second.get("/readyz").is_success)

    interrupted = network()
    creating = interrupted.hold_write(3)
    interrupted.create()
    creating.wait()
    first.kill()
    creating.release()
    cluster.delete(first.document)
    second.eventually(lambda: interrupted.in_phase("settled"))
    assert first.name in second.lines("unlocked")[0]["detail"]
    assert second.metric("stackwright_recoveries_total", action="adopted") > 0
    one_zone = interrupted.holds()

    third = installation.start_pod(own_host=True)
    growing = interrupted.hold_write()
    interrupted.add_zone()
    growing.wait()
    with frozen(second):
        other = network().create()
        third.eventually(lambda: second.name in interrupted.error())
        writes = interrupted.writes()
        third.eventually(lambda: other.in_phase("settled"))
        assert third.metric("stackwright_objects", state="locked") == 1
        assert (interrupted.writes(), len(postgres.locks())) == (writes, 1)
    assert second.wait() == 1
    assert second.lines("exiting")[0]["reason"] == "LeadershipLost"
    growing.release()
    cluster.delete(second.document)

    other.add_zone()
    third.eventually(lambda: interrupted.in_phase("settled") and other.in_phase("settled"))
    assert one_zone[VPC] == 1
    assert interrupted.holds() == other.holds() != one_zone
    assert postgres.locks() == []
    assert not any(PASSWORD in pod.log() for pod in installation.pods)


@pytest.mark.parametrize("each", [2, pytest.param(10, marks=pytest.mark.extended)], ids="{} each".format)
def test_two_shards_split_the_objects_and_a_move_writes_nothing(installation, shared_backend, network, cluster, each):
    installation.install(ALICLOUD, shared_backend, {"shards": ["b"]})
    main, shard = installation.start_pod(), installation.start_pod("stackwright-b")
    networks = [network(labels={SHARD: "b"} if number % 2 else {}).create() for number in range(2 * each)]

    def settled():
        return [pod.metric("stackwright_objects", state="settled") for pod in (main, shard)]

    main.eventually(lambda: settled() == [each, each], seconds=500, every=1)
    assert len(cluster.list("coordination.k8s.io/v1", "Lease", installation.namespace)) == 2
    assert [len(pod.lines("applied")) for pod in (main, shard)] == [each, each]

    moved = networks[0]
    mark = moved.sandbox.mark()
    cluster.patch(moved.get(), {"metadata": {"labels": {SHARD: "b"}}})
    main.eventually(lambda: settled() == [each - 1, each + 1])
    assert moved.writes(after=mark) == []
    assert moved.holds()[VPC] == 1
    assert [pod.metric("stackwright_engine_runs_total") for pod in (main, shard)] == [each, each]


def test_sigterm_in_mid_update_leaves_no_lock(installation, network):
    def locks():
        return list((installation.directory / "volume").glob(".pulumi/locks/**/*.json"))

    installation.install(ALICLOUD)
    patient, one = installation.start_pod(), network()
    creating = one.hold_write(2)
    one.create()
    creating.wait()
    psutil.Process(patient.pid).terminate()
    patient.eventually(lambda: patient.get("/readyz").text == "shutting down\n")
    assert len(locks()) == 1
    creating.release()
    assert (patient.wait(), locks()) == (0, [])
    assert one.in_phase("settled")
    one_zone = one.holds()

    installation.install(ALICLOUD, {"shutdownSeconds": 0})
    hasty = installation.start_pod()
    growing = one.hold_write()
    one.add_zone()
    growing.wait()
    assert (hasty.stop(), locks()) == (0, [])
    assert one.in_phase("working")
    growing.release()

    last = installation.start_pod()
    last.eventually(lambda: one.in_phase("settled"))
    assert one.holds() == one_zone + Counter(ZONE)


@pytest.mark.private_sandbox
@pytest.mark.parametrize("seconds", [3, pytest.param(60, marks=pytest.mark.extended)])
def test_an_outage_of_the_backend_or_the_api_server_loses_nothing(
    installation, shared_backend, postgres, network, sandbox, seconds
):
    installation.install(ALICLOUD, shared_backend)
    pod, one = installation.start_pod(), network()

    creating = one.hold_write(3)
    one.create()
    creating.wait()
    postgres.stop()
    creating.release()
    time.sleep(seconds)
    postgres.start()
    pod.eventually(lambda: one.in_phase("settled"))
    one_zone = one.holds()
    assert [one_zone[kind] for kind in (VPC, *ZONE)] == [1] * 5

    growing = one.hold_write()
    one.add_zone()
    growing.wait()
    sandbox.stop_api_server()
    growing.release()
    time.sleep(seconds)
    sandbox.start_api_server()
    # An outage longer than the renew deadline ends the process, which a kubelet would then restart.
    if seconds > 45:
        assert pod.wait() == 1
        pod.start()
    pod.eventually(lambda: one.in_phase("settled"))
    assert one.holds() == one_zone + Counter(ZONE)
    assert len(one.get().get("status", "egressCIDRs")) == 2
    assert postgres.locks() == []
