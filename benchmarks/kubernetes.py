"""Creating 20 Kubernetes objects, against OpenTofu and, as the floor, kubectl."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from automation.driver.driver import Driver
from automation.tools.conda import conda_prefix
from automation.tools.toolchain import Toolchain
from benchmarks.bench import Bench, Manifest, as_list, run
from benchmarks.measuring import Comparison, wait_until, wall
from benchmarks.objects_system import OBJECTS, ObjectsSystem

_COUNT = 20
_TOFU_PACKAGES = ("opentofu=1.11.5", "terraform-provider-kubernetes=3.1.0")

_WIDGET_SPEC = {"type": "object", "properties": {"size": {"type": "string"}}}
_WIDGET_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": f"widgets.{OBJECTS.group}"},
    "spec": {
        "group": OBJECTS.group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": _WIDGET_SPEC}}},
            }
        ],
    },
}


def creation(bench: Bench) -> Iterator[Comparison]:
    bench.cluster.apply(_WIDGET_CRD)
    wait_until(lambda: bench.cluster.served_versions(OBJECTS.group, "Widget"), every=0.2)
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"size": "1"}}
    widget = {"apiVersion": OBJECTS.api_version, "kind": "Widget", "spec": {"size": "1"}}
    with Driver() as driver:
        yield _compare(bench, driver, "create_vs_tofu", 1.25, config_map, _typed_resources)
        yield _compare(bench, driver, "custom_vs_tofu", 0.15, widget, _manifest_resources)


def _compare(
    bench: Bench,
    driver: Driver,
    key: str,
    target: float,
    template: Manifest,
    resources: Callable[[Sequence[Manifest]], Manifest],
) -> Comparison:
    def objects() -> list[Manifest]:
        namespace = bench.new_namespace()
        return [{**template, "metadata": {"name": f"item-{n}", "namespace": namespace}} for n in range(_COUNT)]

    def with_driver(manifests: list[Manifest]) -> None:
        root = {"apiVersion": OBJECTS.api_version, "kind": OBJECTS.kind, "metadata": {"name": bench.new_name()}}
        result = driver.up(ObjectsSystem(), bench.context([{**root, "spec": {"objects": manifests}}]))
        if len(result.steps) != _COUNT:
            raise RuntimeError(f"the driver created {len(result.steps)} objects")

    def with_kubectl(manifests: list[Manifest]) -> None:
        run("kubectl", "apply", "--server-side", "-f", "-", stdin=as_list(manifests))

    ours, tofu, kubectl = [], [], []
    for _ in range(1 + bench.samples):
        ours.append(wall(with_driver, objects()))
        tofu.append(wall(_initialised_tofu(bench.new_folder(), resources(objects()))))
        kubectl.append(wall(with_kubectl, objects()))
    # The first round warms all three.
    return Comparison(
        key=key, target=target, ours=ours[1:], peer=tofu[1:], peer_name="OpenTofu", others={"kubectl": kubectl[1:]}
    )


def _typed_resources(manifests: Sequence[Manifest]) -> Manifest:
    blocks = {each["metadata"]["name"]: {"metadata": each["metadata"], "data": each["data"]} for each in manifests}
    return {"kubernetes_config_map_v1": blocks}


def _manifest_resources(manifests: Sequence[Manifest]) -> Manifest:
    return {"kubernetes_manifest": {each["metadata"]["name"]: {"manifest": each} for each in manifests}}


def _initialised_tofu(folder: Path, resources: Manifest) -> Callable[[], str]:
    prefix = conda_prefix(Toolchain.default(), *_TOFU_PACKAGES)
    [provider] = prefix.glob("**/plugins/*/hashicorp/kubernetes")
    mirror = provider.parents[2]
    configuration = {
        "terraform": {"required_providers": {"kubernetes": {"source": str(provider.relative_to(mirror))}}},
        "provider": {"kubernetes": {"config_path": os.environ["KUBECONFIG"]}},
        "resource": resources,
    }
    (folder / "main.tf.json").write_text(json.dumps(configuration))
    run(prefix / "bin/tofu", "init", f"-plugin-dir={mirror}", cwd=folder)
    return lambda: run(prefix / "bin/tofu", "apply", "-auto-approve", cwd=folder)
