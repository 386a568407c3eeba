"""One stack, whether plain `pulumi` or the command line made it."""

import shutil
import sys

from stacks.manifests.yaml_text import load_value
from tests.automation.cli.networks import Network
from tests.support.names import REPOSITORY

NO_CHANGES = ("preview", "--expect-no-changes", "--non-interactive", "--stack")


def test_plain_pulumi_from_the_repository_root(sandbox, stackwright, pulumi, environment, tmp_path):
    # A copy of the root's own project, so that the test leaves no stack config in the checkout.
    shutil.copy(REPOSITORY / "Pulumi.yaml", tmp_path)
    shutil.copytree(REPOSITORY / "program", tmp_path / "program")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    network = Network()
    network.write(tmp_path / "examples/network.yaml")
    stack = network.stack(environment)

    assert [row["stack"] for row in stackwright("init", "-f", "examples/network.yaml", "-o", "json").json()] == [stack]
    assert (tmp_path / "Pulumi.yaml").read_bytes() == (REPOSITORY / "Pulumi.yaml").read_bytes()
    assert not (tmp_path / ".stackwright").exists()
    pulumi("stack", "select", "--create", stack)
    pulumi("up", "--yes", "--skip-preview")
    assert len(sandbox.inventory("alicloud", network.account, "alicloud:vpc/network:Network")) == 1

    mark = sandbox.mark()
    assert stackwright("preview", "-f", "examples", "--expect-no-changes").stdout.startswith("No changes.")
    assert sandbox.writes("alicloud", network.account, after=mark) == []


def test_plain_pulumi_in_the_users_folder_and_two_environments(sandbox, stackwright, pulumi, environment, tmp_path):
    network, other_environment = Network(), f"{environment}-two"
    network.write(tmp_path / "manifests/network.yaml", ("cn-beijing\n", "${REGION}\n"))
    (tmp_path / "vars.env").write_text("REGION=cn-beijing\n")
    # The user's own package of this name must not hide ours.
    (tmp_path / "stacks").mkdir()
    (tmp_path / "stacks/__init__.py").touch()
    inputs = ("-f", "manifests", "--env-file", "vars.env")
    stack, other_stack = network.stack(environment), network.stack(other_environment)

    stackwright("up", *inputs, "--yes")
    stackwright("init", *inputs)
    assert sys.prefix not in (tmp_path / "Pulumi.yaml").read_text()
    salt = stackwright("export", stack).json()["deployment"]["secrets_providers"]["state"]["salt"]
    assert load_value((tmp_path / f"Pulumi.{stack}.yaml").read_text())["encryptionsalt"] == salt
    pulumi(*NO_CHANGES, stack, PULUMI_PYTHON_CMD=None)

    # The same object in another environment, here with another account, is another stack with resources of its own.
    second = Network(f"{network.namespace}2")
    network.write(tmp_path / "second.yaml", (network.key_id, second.key_id))
    (made,) = stackwright("up", "-f", "second.yaml", "--environment", other_environment, "-y", "-o", "json").json()[
        "stacks"
    ]
    assert {step["op"] for step in made["steps"]} == {"create"}
    assert {row["stack"]: row["resources"] for row in stackwright("list", "-o", "json").json()} == {
        stack: 15,
        other_stack: 15,
    }


def test_init_keeps_the_users_settings_and_refuses_another_project(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("STACKWRIGHT_BACKEND_URL", f"file://{tmp_path}/state")
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", "alicloud")
    network = Network()
    network.write(tmp_path / "network.yaml")
    config = tmp_path / f"infra/Pulumi.{network.stack('default')}.yaml"

    cli("init", "-f", "network.yaml", "--dir", "infra", "--ambient-credentials")
    config.write_text(config.read_text() + "  pulumi:tags: {team: net}\nencryptionsalt: mine\n")
    cli("init", "-f", "network.yaml", "--dir", "infra")
    assert load_value(config.read_text()) == {
        "encryptionsalt": "mine",
        "config": {
            "pulumi:tags": {"team": "net"},
            "stackwright:object": f"Infrastructure/{network.namespace}/network",
            "stackwright:manifests": ["../network.yaml"],
            "stackwright:environment": "default",
        },
    }

    (tmp_path / "Pulumi.yaml").write_text("name: theirs\nruntime: go\n")
    assert "belongs to another Pulumi project" in cli("init", "-f", "network.yaml", code=2).stderr
    assert list(tmp_path.glob("Pulumi.*.yaml")) == []
