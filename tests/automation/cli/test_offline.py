import json
import subprocess
import sys

import pytest

from automation.cli import main, options
from stacks.manifests.reader import documents_from_text
from stacks.registry import SYSTEMS
from tests.automation.cli.networks import KEY_SECRET, Network
from tests.support.names import EXAMPLES

NETWORK = Network("shoot--team--one")


@pytest.fixture(autouse=True)
def one_system(monkeypatch):
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", "alicloud")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "automation.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pulumi", "pydantic", "grpc", "httpx", "lightkube", "sandbox"}
    assert "preview" in done.stdout


@pytest.mark.slow
def test_every_command_has_help(cli):
    for name in main._TARGETS:
        assert f"Usage: stackwright {name}" in cli(name, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("validate", "Name a file or folder with -f."),
        ("prevew", "Did you mean 'preview'"),
        ("validate -f absent.yaml", "absent.yaml: cannot be read"),
        ("validate -f . --systems aliclod", "there is no system named 'aliclod'"),
        ("validate -f one.yaml --context nowhere", "no context named 'nowhere'"),
        ("validate -f one.yaml -n other", "does not match --namespace other"),
        ("render -f empty.yaml", "nothing that becomes a stack"),
        ("up -f one.yaml --timeout soon", "write a duration such as 90s"),
        ("up -f one.yaml", "Add --yes."),
        ("preview -f one.yaml --base a --since b", "cannot be used together"),
        ("preview -f one.yaml --base no-such-revision", "neither a path nor a git revision"),
        ("import a -f one.yaml", "one.yaml: is not an export"),
        ("approve a @everyone", "is not a digest"),
        ("init -f -", "cannot name standard input"),
    ],
)
def test_bad_usage_exits_with_2(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("STACKWRIGHT_BACKEND_URL", f"file://{tmp_path}/state")
    NETWORK.write(tmp_path / "one.yaml")
    (tmp_path / "empty.yaml").touch()
    assert message in cli(*arguments.split(), code=2).stderr


def test_a_bad_setting_is_named_without_its_value(cli, monkeypatch):
    monkeypatch.setenv("STACKWRIGHT_WORKERS", "hunter2")
    message = cli("list", code=2).stderr
    assert "STACKWRIGHT_WORKERS" in message
    assert "hunter2" not in message


def test_a_bug_shows_neither_a_traceback_nor_its_text(cli, monkeypatch):
    monkeypatch.setattr("automation.cli.session.read_paths", lambda *_: {}["hunter2"])
    assert cli("validate", "-f", ".", code=1).stderr == (
        "error: unexpected KeyError. This is a bug; set STACKWRIGHT_DEBUG=1 to see where it happened.\n"
    )


def test_validate_reports_every_problem_at_once(cli, tmp_path):
    Network("a").write(tmp_path / "all/a.yaml", ("workers:", "wrokers:"))
    Network("b").write(tmp_path / "all/b.yaml", ("kind: Infrastructure\n", "kind: Infrastucture\n"))
    Network("c").write(tmp_path / "all/c.yaml")
    (tmp_path / "all/d.yaml").write_text("a: [")
    found = cli("validate", "-f", "all", "-o", "json", code=2).json()
    assert [stack["object"] for stack in found["stacks"]] == ["Infrastructure/c/network"]
    assert sorted((each["file"], each["field"], each["fix"]) for each in found["problems"]) == [
        ("all/a.yaml", "spec.providerConfig.networks.zones[0].wrokers", "Did you mean 'workers'?"),
        ("all/b.yaml", "kind", "Did you mean 'Infrastructure'?"),
        ("all/d.yaml", None, "Check the indentation and the quotes."),
    ]
    assert all(each["line"] for each in found["problems"])
    assert found["unrelated"] == {"Namespace": 3}


@pytest.mark.slow
def test_all_the_examples_are_valid_together_under_all_systems(cli, monkeypatch):
    monkeypatch.delenv("STACKWRIGHT_SYSTEMS")
    files = [f"--filename={EXAMPLES / name / 'basic.yaml'}" for name in SYSTEMS]
    assert {stack["system"] for stack in cli("validate", *files, "-o", "json").json()["stacks"]} == set(SYSTEMS)


def test_objects_without_a_namespace_get_the_contexts(cli, tmp_path, monkeypatch):
    NETWORK.write(tmp_path / "one.yaml", (f"  name: network\n  namespace: {NETWORK.namespace}\n", "  name: network\n"))
    config = {
        "current-context": "a",
        "clusters": [{"name": "c", "cluster": {"server": "https://cluster.invalid"}}],
        "contexts": [{"name": name, "context": {"cluster": "c", "namespace": f"of-{name}"}} for name in "ab"],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    for flags, namespace in (((), "of-a"), (("--context", "b"), "of-b"), (("-n", "mine"), "mine")):
        (stack,) = cli("validate", "-f", "one.yaml", "-o", "json", *flags).json()["stacks"]
        assert stack["object"] == f"Infrastructure/{namespace}/network"


@pytest.mark.slow
def test_variants_of_a_manifest_render_as_the_clean_file(stackwright, tmp_path):
    def as_list(text):
        return json.dumps({"apiVersion": "v1", "kind": "List", "items": [d.body for d in documents_from_text(text)]})

    variants = {
        "clean": str.encode,
        "crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        "list": lambda text: as_list(text).encode(),
    }
    for name, encode in variants.items():
        (tmp_path / f"{name}.yaml").write_bytes(encode(NETWORK.text()))
    clean = stackwright("render", "-f", "-", "-o", "json", stdin=NETWORK.text())
    # Two definitions that differed in any way would be refused.
    assert stackwright("render", "-f", ".", "-o", "json").stdout == clean.stdout
    assert {tuple(resource) for resource in clean.json()} == {("stack", "type", "name", "inputs")}
    switch = next(each["inputs"] for each in clean.json() if each["type"] == "alicloud:vpc/switch:Switch")
    assert (switch["cidrBlock"], switch["vpcId"]) == ("10.60.0.0/19", "[unknown]")
    assert KEY_SECRET not in clean.output


@pytest.mark.slow
def test_render_prints_kubernetes_objects_as_manifests(cli):
    printed = cli("render", "-f", EXAMPLES / "topology/basic.yaml", "-o", "yaml", "--systems", "topology").stdout
    assert "Cluster" in [document.kind for document in documents_from_text(printed)]
    assert "pulumi.com/" not in printed


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("0.5s", 0.5), ("10m", 600), ("1h30m5s", 5405)])
def test_durations(text, seconds):
    assert options.seconds(text) == seconds
