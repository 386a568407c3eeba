"""`python -m benchmarks [GROUP ...]` measures, prints a table and writes `results.json`."""

import argparse
import json
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import alicloud, growth, kubernetes, previews, topology
from benchmarks.bench import Bench, open_bench
from benchmarks.measuring import Comparison, summary

# The thousand objects come last, since they stay in the cluster.
_GROUPS: dict[str, Callable[[Bench], Iterator[Comparison]]] = {
    "change": alicloud.idle_and_change,
    "kubernetes": kubernetes.creation,
    "preview": previews.offline_preview,
    "fleet": alicloud.fleet,
    "topology": topology.render_growth,
    "growth": growth.growth,
}
_RESULTS = Path(__file__).with_name("results.json")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Times Stackwright beside its peers.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(_GROUPS)}; all by default")
    parser.add_argument("--samples", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(_GROUPS):
        parser.error(f"there is no group {min(unknown)}")

    comparisons: list[Comparison] = []
    with open_bench(arguments.samples) as bench:
        for name, measure in _GROUPS.items():
            if name in (arguments.groups or _GROUPS):
                bench.use_new_backend()
                for comparison in measure(bench):
                    _print(comparison)
                    comparisons.append(comparison)
                    _save(comparisons)


def _print(comparison: Comparison) -> None:
    verdict = "met" if comparison.ratio <= comparison.target else "MISSED"
    print(f"{comparison.key:<46}{comparison.ratio:>9.4g}    target {comparison.target:g}: {verdict}")
    for name, samples in comparison.series.items():
        print(
            "  {name:<44}{median:>9.4g} s  {min:.4g} to {max:.4g}, {samples} samples".format(
                name=name, **summary(samples)
            )
        )
    for name, value in comparison.facts.items():
        print(f"  {name:<44}{value:>9.4g}")
    print(flush=True)


def _save(comparisons: Sequence[Comparison]) -> None:
    results = {
        "machine": {"cores": os.cpu_count(), "platform": platform.platform(), "python": platform.python_version()},
        "ratios": {each.key: each.ratio for each in comparisons},
        "targets": {each.key: each.target for each in comparisons},
        "seconds": {each.key: {name: summary(s) for name, s in each.series.items()} for each in comparisons},
        "facts": {name: value for each in comparisons for name, value in each.facts.items()},
    }
    _RESULTS.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
