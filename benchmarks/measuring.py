"""Samples, their summaries, and the clocks that take them."""

import resource
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import psutil

_PATIENCE_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The ratio is of our median to the peer's. `others` are measured beside them, for context."""

    key: str
    target: float
    ours: Sequence[float]
    peer: Sequence[float]
    peer_name: str
    others: Mapping[str, Sequence[float]] = field(default_factory=dict)
    facts: Mapping[str, float] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.peer)

    @property
    def series(self) -> Mapping[str, Sequence[float]]:
        return {"Stackwright": self.ours, self.peer_name: self.peer, **self.others}


def summary(samples: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(samples), "min": min(samples), "max": max(samples), "samples": len(samples)}


def wall(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def cpu(work: Callable[..., Any], *arguments: Any) -> float:
    """Of this process and the children that it waits for."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    before = used()
    work(*arguments)
    return used() - before


def cpu_so_far(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def summed_pss_mib(process: psutil.Process) -> float:
    return float(sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True))) / 2**20)


def wait_until(check: Callable[[], Any], every: float) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError("the benchmark's work did not finish")
        time.sleep(every)
