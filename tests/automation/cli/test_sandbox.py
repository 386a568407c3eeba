import json
import shlex

import pytest

from automation.cli.main import run
from sandbox import lifecycle
from sandbox.alicloud import tokens
from stacks.manifests.reader import read_documents
from tests.support.commands import Command, is_alive
from tests.support.names import EXAMPLES


@pytest.fixture
def directory(tmp_path):
    yield tmp_path / "a sandbox"
    lifecycle.stop(tmp_path / "a sandbox")


def test_from_up_to_down(stackwright, toolchain, directory, tmp_path):
    stackwright("sandbox", "up", "--dir", directory, "--systems", "alicloud")
    members = lifecycle.processes(directory)
    stackwright("sandbox", "up", "--dir", directory, "--systems", "alicloud")
    assert lifecycle.processes(directory) == members

    exports = stackwright("sandbox", "env", "--dir", directory, STACKWRIGHT_BACKEND_URL="s3://production").stdout
    variables = dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
    assert variables["STACKWRIGHT_BACKEND_URL"] == ""
    kubectl = Command("kubectl", tmp_path)
    kubectl("get", "infrastructures,secret", "-n", "shoot--demo--sandbox", KUBECACHEDIR=tmp_path, **variables)
    # The sandbox has this Secret already, and its copy must not conflict with the example's.
    [login] = (each.body for each in read_documents([EXAMPLES / "secret-sync/basic.yaml"]) if each.kind == "Secret")
    kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(login), KUBECACHEDIR=tmp_path, **variables)

    stackwright(
        "sandbox",
        "fault",
        "--cloud",
        "alicloud",
        "--error",
        "Throttling",
        "--times",
        2,
        "--action",
        "CreateVpc",
        **variables,
    )
    stackwright("up", "-f", EXAMPLES / "alicloud/basic.yaml", "--yes", STACKWRIGHT_SYSTEMS="alicloud", **variables)
    items = stackwright("sandbox", "inventory", "--cloud", "alicloud", "-o", "json", **variables).json()
    [vpc] = [item for item in items if item["type"] == tokens.VPC]
    assert vpc.keys() == {"cloud", "type", "id", "properties"}
    calls = stackwright("sandbox", "calls", "-o", "json", **variables).json()
    assert [call for call in calls if call["action"] == "CreateVpc"] == [
        {"cloud": "alicloud", "action": "CreateVpc", "id": id_, "write": True} for id_ in ("", "", vpc["id"])
    ]

    stackwright("sandbox", "down", **variables)
    assert len(members) == 4
    assert not any(map(is_alive, members))


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["env"], 1, "No sandbox is running"),
        (["down"], 0, "No sandbox is running"),
        (["fault", "--cloud", "alicloud"], 2, "Give --delay, --error or --clear"),
        (["fault", "--error", "Throttling"], 2, "Give --cloud"),
        (["fault", "--cloud", "alicloud", "--delay", "1", "--times", "2"], 2, "Give --error"),
        (["fault", "--cloud", "alibaba", "--delay", "1"], 2, "alicloud"),
    ],
)
def test_a_mistake_gets_one_clear_message(directory, capsys, arguments, code, text):
    assert run(["sandbox", *arguments, "--dir", str(directory)]) == code
    assert text in "".join(capsys.readouterr())
    assert not directory.exists()


def test_the_description_of_another_version_is_refused(directory, capsys):
    directory.mkdir()
    (directory / "sandbox.json").write_text(json.dumps({"format": 99}))
    assert run(["sandbox", "env", "--dir", str(directory)]) == 1
    assert "cannot read" in capsys.readouterr().err
