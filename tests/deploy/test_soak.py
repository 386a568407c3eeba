"""A controller that is changed again and again must stop growing."""

from dataclasses import dataclass

import psutil
import pytest

from automation.runtime.annotations import last_pass
from tests.deploy.networks import ALICLOUD

MIB = 2**20


@dataclass(frozen=True)
class Usage:
    memory: int
    processes: int
    threads: int
    open_files: int
    disk_files: int
    disk_bytes: int


def usage(pod, *folders):
    processes = [psutil.Process(pod.pid), *pod.children()]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return Usage(
        memory=sum(process.memory_info().rss for process in processes),
        processes=len(processes),
        threads=sum(process.num_threads() for process in processes),
        open_files=sum(process.num_fds() for process in processes),
        disk_files=len(files),
        disk_bytes=sum(path.stat().st_size for path in files),
    )


@pytest.mark.parametrize(
    ("objects", "early_rounds", "rounds"),
    [
        pytest.param(1, 2, 5, id="5 changes"),
        pytest.param(4, 15, 75, id="300 changes", marks=[pytest.mark.extended, pytest.mark.timeout(7200)]),
    ],
)
def test_memory_processes_files_and_disk_level_off(installation, network, objects, early_rounds, rounds):
    installation.install(ALICLOUD, {"extraEnv": [{"name": "STACKWRIGHT_HISTORY_LIMIT", "value": "2"}]})
    pod, networks = installation.start_pod(), [network().create() for _ in range(objects)]
    pod.eventually(lambda: all(each.in_phase("settled") for each in networks))

    def fingerprints():
        return {last_pass(each.get()).fingerprint for each in networks}

    def change(numbers):
        for number in numbers:
            stale = {None, *fingerprints()}
            for each in networks:
                each.move_pods(f"172.{16 + number % 16}.0.0/16")
            pod.eventually(lambda stale=stale: not fingerprints() & stale)
        pod.eventually(lambda: pod.metric("controller_runtime_active_workers") == 0)
        return usage(pod, pod.home / "tmp", installation.directory / "volume")

    early = change(range(early_rounds))
    late = change(range(early_rounds, rounds))

    print(early, late, sep="\n")
    assert pod.metric("stackwright_engine_runs_total") > objects * rounds
    assert (late.processes, late.disk_files) == (early.processes, early.disk_files)
    assert late.disk_bytes < 1.05 * early.disk_bytes
    assert late.memory < early.memory + 12 * MIB
    # Idle connections come and go, by a few.
    assert late.threads <= early.threads + 2
    assert late.open_files <= early.open_files + 8
