"""The controller with 100 and with 1,000 objects: from its start until all are settled, and then at rest."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.bench import Bench
from benchmarks.measuring import Comparison, summed_pss_mib, wait_until
from benchmarks.networks import network

_FEW, _MANY = 100, 1000
_RESTARTS = 3


@dataclass(frozen=True)
class _Start:
    seconds: float
    engine_runs: float
    mib: float


def growth(bench: Bench) -> Iterator[Comparison]:
    few_first, *few_again = _starts(bench, _FEW)
    many_first, *many_again = _starts(bench, _MANY)
    yield Comparison(
        key="growth",
        target=12,
        ours=[many_first.seconds],
        peer=[few_first.seconds],
        peer_name=f"Stackwright, {_FEW} objects",
        facts={"pss_mib_after_creating": many_first.mib},
    )
    yield Comparison(
        key="growth_on_restart",
        target=12,
        ours=[start.seconds for start in many_again],
        peer=[start.seconds for start in few_again],
        peer_name=f"Stackwright, {_FEW} objects",
        facts={
            "pss_mib_after_restart": max(start.mib for start in many_again),
            "engine_runs_after_restart": sum(start.engine_runs for start in many_again),
        },
    )


def _starts(bench: Bench, count: int) -> list[_Start]:
    """The first start creates every stack. The others find them settled."""
    bench.use_new_backend()
    group = bench.new_name()
    for _ in range(count):
        *references, root = network(bench.new_namespace())
        root["metadata"]["labels"] = {"group": group}
        for manifest in (*references, root):
            bench.cluster.create(manifest)
    return [_start(bench, group, count, every=0.1 if restart else 1) for restart in range(1 + _RESTARTS)]


def _start(bench: Bench, group: str, count: int, every: float) -> _Start:
    started = time.perf_counter()
    with bench.controller({"STACKWRIGHT_WATCH_LABEL_SELECTOR": f"group={group}"}) as controller:
        wait_until(lambda: controller.metric("stackwright_objects", state="settled") == count, every)
        seconds = time.perf_counter() - started
        runs = controller.metric("stackwright_engine_runs_total")
        return _Start(seconds, runs, summed_pss_mib(controller.process))
