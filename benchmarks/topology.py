"""`stackwright render` of 500 clusters of one class, against 50."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import STACKWRIGHT, Bench, run
from benchmarks.measuring import Comparison, wall
from stacks.manifests.reader import read_documents
from stacks.manifests.yaml_text import dump_documents

_EXAMPLE = Path(__file__).parents[1] / "examples" / "topology" / "basic.yaml"
_FEW, _MANY = 50, 500


def render_growth(bench: Bench) -> Iterator[Comparison]:
    files = {count: write_fleet(bench.new_folder(), count) for count in (1, _FEW, _MANY)}
    seconds: dict[int, list[float]] = {count: [] for count in files}
    for _ in range(bench.samples):
        for count, file in files.items():
            seconds[count].append(wall(run, STACKWRIGHT, "render", "-f", file, "-o", "json"))
    yield Comparison(
        key="topology_render_growth",
        target=12,
        ours=seconds[_MANY],
        peer=seconds[_FEW],
        peer_name=f"Stackwright, {_FEW} clusters",
        others={"Stackwright, 1 cluster": seconds[1]},
    )


def write_fleet(folder: Path, count: int) -> Path:
    """The example's class, and its Cluster under `count` names."""
    documents = read_documents([_EXAMPLE])
    [cluster] = (document.body for document in documents if document.kind == "Cluster")
    clusters = ({**cluster, "metadata": {**cluster["metadata"], "name": f"shop-{n}"}} for n in range(count))
    file = folder / "fleet.yaml"
    file.write_text(
        dump_documents([*(document.body for document in documents if document.kind != "Cluster"), *clusters])
    )
    return file
