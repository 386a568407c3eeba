"""A mistake is named by its file, line and patch, before anything is written."""

import pytest

from stacks.errors import InputError, Remedy
from stacks.system import Door
from tests.stacks.topology.fakes import MemoryCluster, plan, problems, run_pass
from tests.stacks.topology.fleet import BASIC, Files, add, wrapped

TEMPLATE = 'node-{{ .builtin.machineDeployment.version | trimPrefix "v" }}'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("value: north", "value: west", "variable 'region' (read by patch 'region'): must be one of \"north\""),
        ("size: large", "sizes: large", "(read by patch 'workerMachines'): is not in the schema. Did you mean 'size'?"),
        ("variable: region", "variable: regoin", "patch 'region': the class defines no variable 'regoin'. Did you"),
        ("variable: machine", "variable: machine.cores", "patch 'workerMachines', on the ExampleMachineTemplate for"),
        ("/spec/template/spec/region", "/spec/template/spec/at/region", "there is no /spec/template/spec/at. Add"),
        ("/spec/template/spec/image", "/spec/template/spec/imag", "there is no /spec/template/spec/imag. Use add."),
        ("/spec/template/spec/region", "/metadata/name", "patch 'region': the path must begin with /spec/"),
        ("/spec/template/spec/image", "/spec/template/spec/image/1", "replace cannot reach into a list"),
        (TEMPLATE, "node-{{ .region | toYaml }}", "patch 'workerMachines': template line 1:"),
        (TEMPLATE, "node-{{ randInt 1 9 }}", "patch 'workerMachines': template line 1:"),
        (TEMPLATE, "node-{{ .region.zone }}", "patch 'workerMachines', on the ExampleMachineTemplate"),
        (TEMPLATE, "'[{{ .region }}'", "of the template's output"),
        ("version: v1.33.1", "version: v1.33", "must be a full version"),
        ("replicas: 3", "replica: 3", "Did you mean 'replicas'?"),
        ("name: batch", "name: web", "'web' is used twice"),
        ("default: 40, minimum: 20", "default: 40, minimum: low", "variable 'machine': is not valid in a schema"),
        ("rule: self == oldSelf", "rule: self = 1", "variable 'region': cannot be compiled"),
    ],
)
def test_the_edited_line_is_named_and_nothing_is_written(tmp_path, old, new, expected):
    text = BASIC.read_text()
    path = tmp_path / "cluster.yaml"
    path.write_text(text.replace(old, new, 1))
    cluster = MemoryCluster()

    with pytest.raises(InputError) as raised:
        run_pass(path, cluster=cluster)

    [problem] = raised.value.problems
    assert (problem.file, problem.line) == (str(path), text[: text.index(old)].count("\n") + 1)
    assert expected in str(problem)
    assert not cluster.bodies


def test_every_problem_is_reported_at_once():
    files = Files().patch("ExampleMachineTemplate", add("a", value=1) | {"valueFrom": {"variable": "region"}})
    files.topology["variables"] = [{"name": "zone", "value": "hunter2"}]
    files.deployments[0]["class"] = "generl"
    files.topology["controlPlane"]["healthCheck"] = {"enabled": True}
    files.cluster["metadata"]["annotations"] = {"topology.cluster.x-k8s.io/upgrade-concurrency": "0"}
    files.remove(files.of_kind("KubeadmConfigTemplate"))

    found = problems(files)

    expected = [
        "there is no KubeadmConfigTemplate fleet/standard",
        "needs exactly one of value",
        "must be a whole number from 1 up",
        "is enabled, but neither",
        "Did you mean 'general'?",
        "variable 'zone': is not defined by the class",
        "variable 'region' (read by patch 'region', 'added'): is required",
    ]
    assert len(found) == len(expected)
    assert [part for part, problem in zip(expected, found, strict=True) if part not in problem] == []
    assert "hunter2" not in "".join(found)


@pytest.mark.parametrize("kind", ["ClusterClass", "ExampleMachineTemplate"])
def test_a_missing_object_is_waited_for(kind):
    with pytest.raises(InputError, match=f"there is no {kind} fleet/standard") as raised:
        plan([body for body in Files() if body["kind"] != kind])
    assert raised.value.remedy is Remedy.WAIT


@pytest.mark.parametrize(("template", "expected"), [("[~, a]", "a[0] is null"), ("9007199254740993", "a is too large")])
def test_what_the_provider_would_corrupt_is_refused(template, expected):
    [problem] = problems(Files().patch("ExampleClusterTemplate", add("a", template=template)))
    assert expected in problem


@pytest.mark.parametrize(
    ("naming", "expected"),
    [
        ("{{ .cluster.nam }}", "there is no key"),
        ("{{ .cluster.name | upper }}", "naming.template"),
        ("Pool_{{ .random }}", "which is not a valid name"),
        ("{{ .cluster.name }}", "would both be MachineDeployment fleet/shop"),
    ],
)
def test_bad_naming_template(naming, expected):
    files = Files()
    files.cluster_class["workers"]["machineDeployments"][0]["naming"] = {"template": naming}
    assert expected in problems(files)[0]


@pytest.mark.parametrize(
    ("selector", "fix"),
    [
        ({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1"}, "in infrastructure.cluster.x-k8s.io/v1beta2."),
        ({"kind": "ExampleClusterTemplat"}, "Did you mean 'ExampleClusterTemplate'?"),
        ({"matchResources": {"controlPlane": True}}, "Check matchResources."),
    ],
)
def test_a_selector_that_matches_nothing_is_warned_of(selector, fix):
    files = Files()
    files.cluster_class["patches"][0]["definitions"][0]["selector"].update(selector)
    [warning] = plan(files).context.warnings
    assert "patch 'region': the selector matches no template" in warning.message
    assert warning.fix.endswith(fix)


def test_a_mistake_inside_a_config_map_names_its_key_and_line():
    config_map, topology = wrapped(Files())
    text = config_map["data"]["class.yaml"].replace("variable: region", "variable: regoin")
    config_map["data"]["class.yaml"] = text
    line = text[: text.index("regoin")].count("\n") + 1

    [problem] = problems(config_map, topology)

    assert problem.startswith(f"configmap/clusterclass-standard/class.yaml:{line}: ClusterClass fleet/standard")


def test_the_controller_writes_only_to_the_groups_of_providers(monkeypatch):
    files = Files()
    for named in (files.of_kind("ExampleClusterTemplate"), files.cluster_class["infrastructure"]["templateRef"]):
        named["apiVersion"] = "machines.example/v1"
    [problem] = problems(*wrapped(files), door=Door.CONTROLLER)
    assert "machines.example is not known as a provider's API group" in problem

    monkeypatch.setenv("STACKWRIGHT_TOPOLOGY_PROVIDER_GROUPS", "other.example, machines.example")
    assert plan(*wrapped(files), door=Door.CONTROLLER).decision.args
