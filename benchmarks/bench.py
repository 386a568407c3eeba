"""The one sandbox that all measurements share, reached as a user reaches it: through the command."""

import contextlib
import itertools
import json
import os
import shlex
import socket
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from stacks.kubernetes.client import connect
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document
from stacks.manifests.lookup import DocumentLookup
from stacks.system import Context, Mode

STACKWRIGHT = str(Path(sysconfig.get_path("scripts")) / "stackwright")

Manifest = dict[str, Any]


def run(*command: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def as_list(manifests: Sequence[Manifest]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})


@dataclass(frozen=True)
class RunningController:
    process: psutil.Process
    client: httpx.Client

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels. It is zero until the controller answers."""
        try:
            families = text_string_to_metric_families(self.client.get("/metrics").text)
        except httpx.TransportError:
            if self.process.status() == psutil.STATUS_ZOMBIE:
                raise
            return 0
        samples = (sample for family in families for sample in family.samples)
        return sum(
            sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()
        )


@dataclass(frozen=True)
class Bench:
    folder: Path
    cluster: Cluster
    samples: int
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def new_name(self) -> str:
        return f"bench-{next(self.numbers)}"

    def new_namespace(self) -> str:
        name = self.new_name()
        self.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def use_new_backend(self) -> None:
        os.environ["PULUMI_BACKEND_URL"] = f"file://{self.new_folder()}"

    def context(self, manifests: Sequence[Manifest]) -> Context:
        """For the root that comes last among the manifests."""
        documents = [Document(manifest) for manifest in manifests]
        return Context(root=documents[-1], lookup=DocumentLookup(documents), mode=Mode.APPLY, cluster=self.cluster)

    @contextlib.contextmanager
    def controller(self, settings: Mapping[str, str]) -> Iterator[RunningController]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        variables = {**os.environ, "STACKWRIGHT_HTTP_ADDRESS": address, "STACKWRIGHT_LOG_FORMAT": "json", **settings}
        command = [STACKWRIGHT, "controller", "--systems", "alicloud"]
        with (
            (self.folder / "controller.log").open("ab") as log,
            subprocess.Popen(command, env=variables, stdout=log, stderr=log) as process,
            httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
        ):
            try:
                yield RunningController(psutil.Process(process.pid), client)
            finally:
                process.terminate()


@contextlib.contextmanager
def open_bench(samples: int) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="stackwright-bench-") as name:
        sandbox = Path(name) / "sandbox"
        # The other systems' CRDs would slow every Kubernetes client, ours and the peers' alike, and blur the ratios.
        os.environ["STACKWRIGHT_SYSTEMS"] = "alicloud"
        run(STACKWRIGHT, "sandbox", "up", "--dir", sandbox)
        del os.environ["STACKWRIGHT_SYSTEMS"]
        try:
            words = shlex.split(run(STACKWRIGHT, "sandbox", "env", "--dir", sandbox), comments=True)
            os.environ.update(word.partition("=")[::2] for word in words if "=" in word)
            cluster = connect()
            if cluster is None:
                raise RuntimeError("the sandbox gave no kubeconfig")
            yield Bench(Path(name), cluster, samples)
        finally:
            run(STACKWRIGHT, "sandbox", "down", "--dir", sandbox)
