"""An offline preview of a repository, against one plain `pulumi preview`."""

import json
from collections.abc import Iterator

from benchmarks.bench import STACKWRIGHT, Bench, run
from benchmarks.measuring import Comparison, wall
from benchmarks.networks import network
from stacks.manifests.yaml_text import dump_documents

_STACKS = 200


def offline_preview(bench: Bench) -> Iterator[Comparison]:
    base, head, project = bench.new_folder(), bench.new_folder(), bench.new_folder()
    names = [bench.new_name() for _ in range(_STACKS)]
    for name in names:
        (base / f"{name}.yaml").write_text(dump_documents(network(name)))
        (head / f"{name}.yaml").write_text(dump_documents(network(name, revision=int(name == names[0]))))

    # The peer reads only the one file.
    manifest = project / "network.yaml"
    manifest.write_text(dump_documents(network(names[0])))
    run(STACKWRIGHT, "up", "-f", manifest, "--yes")
    run(STACKWRIGHT, "init", "-f", manifest.name, cwd=project)
    [configuration] = project.glob("Pulumi.*.yaml")
    stack = configuration.stem.removeprefix("Pulumi.")
    manifest.write_text(dump_documents(network(names[0], revision=1)))

    def with_stackwright() -> None:
        report = json.loads(run(STACKWRIGHT, "preview", "-f", ".", "--base", base, "-o", "json", cwd=head))
        if [entry["stack"] for entry in report["stacks"] if entry["steps"]] != [stack]:
            raise RuntimeError(f"the preview did not find the one change: {report}")

    ours, theirs = [], []
    for _ in range(bench.samples):
        ours.append(wall(with_stackwright))
        theirs.append(wall(lambda: run("pulumi", "preview", "--stack", stack, cwd=project)))
    yield Comparison(key="preview_wall", target=1, ours=ours, peer=theirs, peer_name="pulumi preview of one stack")
