"""Resync, change and fleet creation, against the plain Automation API on the same program."""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from automation.driver.driver import Driver
from automation.driver.options import RunOptions
from automation.driver.settings import DriverSettings
from benchmarks.bench import Bench, Manifest, RunningController
from benchmarks.measuring import Comparison, cpu, cpu_so_far, wait_until, wall
from benchmarks.networks import decided, network, plain_create, plain_up
from stacks.alicloud.system import AlicloudSystem
from stacks.manifests.document import Document

_PLAIN = "plain Automation API"
_PASSES = "controller_runtime_reconcile_total"
_RESYNCS_A_SAMPLE = 100
_FLEET = 50
_FLEET_CONCURRENCY = 4
_FLEET_SAMPLES = 3


def idle_and_change(bench: Bench) -> Iterator[Comparison]:
    ours, theirs = bench.new_namespace(), bench.new_name()
    plain_create(*decided(bench, network(theirs, "three-zones")))
    with bench.controller({"STACKWRIGHT_WATCH_NAMESPACE": ours}) as controller:
        root = [bench.cluster.apply(manifest) for manifest in network(ours, "three-zones")][-1]
        _wait_for_ready(bench, root, None)
        changes, plain_changes = [], []
        for revision in range(1, bench.samples + 1):
            changes.append(wall(_change, bench, root, network(ours, "three-zones", revision=revision)[1]))
            peer = decided(bench, network(theirs, "three-zones", revision=revision))
            plain_changes.append(wall(plain_up, *peer))
        yield Comparison(key="change_wall", target=0.6, ours=changes, peer=plain_changes, peer_name=_PLAIN)
        resyncs = [_resync_cpu(bench, controller, root) for _ in range(bench.samples)]
    yield Comparison(
        key="idle_cpu",
        target=1 / 200,
        ours=resyncs,
        peer=[cpu(plain_up, *peer, True) for _ in range(bench.samples)],
        peer_name=f"{_PLAIN}, with refresh",
        others={"Stackwright, reading the cloud again": _observing_cpu(bench)},
    )


def _change(bench: Bench, root: Document, shoot_cluster: Manifest) -> None:
    before = _live(bench, root).get("status", "state")
    bench.cluster.apply(shoot_cluster)
    bench.cluster.patch(root, {"metadata": {"annotations": {"gardener.cloud/operation": "reconcile"}}})
    _wait_for_ready(bench, root, before)


def _wait_for_ready(bench: Bench, root: Document, old_state: object) -> None:
    def is_ready() -> object:
        live = _live(bench, root)
        return live.get("status", "lastOperation", "state") == "Succeeded" and live.get("status", "state") != old_state

    wait_until(is_ready, every=0.02)


def _live(bench: Bench, root: Document) -> Document:
    return bench.cluster.get(root.api_version, root.kind, root.name, root.namespace) or root


def _resync_cpu(bench: Bench, controller: RunningController, root: Document) -> float:
    """A label is touched to wake the object. The watch event and the metrics requests count against us."""
    passes, used = controller.metric(_PASSES), cpu_so_far(controller.process)
    for _ in range(_RESYNCS_A_SAMPLE):
        bench.cluster.patch(root, {"metadata": {"labels": {"resync": bench.new_name()}}})
        time.sleep(0.03)
    return (cpu_so_far(controller.process) - used) / (controller.metric(_PASSES) - passes)


def _observing_cpu(bench: Bench) -> list[float]:
    """A pass that was asked for: it loads, observes and decides, and finds the fingerprint unchanged."""
    system, context = AlicloudSystem(), bench.context(network(bench.new_name(), "three-zones"))
    with Driver() as driver:
        options = RunOptions(fingerprint=driver.up(system, context).fingerprint)
        return [cpu(driver.up, system, context, options) for _ in range(bench.samples)]


def fleet(bench: Bench) -> Iterator[Comparison]:
    ours, theirs = [], []
    for _ in range(min(bench.samples, _FLEET_SAMPLES)):
        bench.use_new_backend()
        ours.append(wall(_create_with_driver, bench, [network(bench.new_name()) for _ in range(_FLEET)]))
        bench.use_new_backend()
        stacks, programs = zip(*(decided(bench, network(bench.new_name())) for _ in range(_FLEET)), strict=True)
        # Processes rather than threads, so that the peer's programs do not share one interpreter lock.
        with ProcessPoolExecutor(_FLEET_CONCURRENCY, multiprocessing.get_context("spawn")) as pool:
            theirs.append(wall(lambda: list(pool.map(plain_create, stacks, programs))))  # noqa: B023
    yield Comparison(key="fleet_wall", target=0.6, ours=ours, peer=theirs, peer_name=_PLAIN)


def _create_with_driver(bench: Bench, networks: Sequence[list[Manifest]]) -> None:
    system = AlicloudSystem()
    with Driver(DriverSettings(workers=_FLEET_CONCURRENCY)) as driver, ThreadPoolExecutor(_FLEET_CONCURRENCY) as pool:
        list(pool.map(lambda manifests: driver.up(system, bench.context(manifests)), networks))
