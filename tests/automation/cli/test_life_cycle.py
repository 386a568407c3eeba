"""The commands against the real engine and API server, and the simulated Alibaba Cloud."""

import json
import os
import pty
import signal
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from stacks.manifests.reader import documents_from_text
from tests.automation.cli.networks import KEY_SECRET, MOVE_ZONE, Network
from tests.support.commands import STACKWRIGHT, is_alive
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def one_system(monkeypatch):
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", "alicloud")


def state_folder():
    return Path(os.environ["PULUMI_BACKEND_URL"].removeprefix("file://"))


def identities(export):
    return [(entry["urn"], entry.get("id")) for entry in json.loads(export)["deployment"]["resources"]]


def test_up_hold_approve_export_release_import_destroy(sandbox, cli, environment, tmp_path):
    network = Network()
    file, stack = network.write(tmp_path / "network.yaml"), network.stack(environment)

    first = cli("up", "-f", file, "--yes")
    assert f"Infrastructure {network.namespace}/network: settled (15 created" in first.stdout
    (row,) = cli("list", "-o", "json").json()
    assert (row["stack"], row["object"]) == (stack, f"Infrastructure/{network.namespace}/network")
    assert (row["state"], row["resources"], row["held"], bool(row["lastChange"])) == ("applied", 15, False, True)

    network.write(file, MOVE_ZONE)
    mark = sandbox.mark()
    (planned,) = cli("preview", "-f", file, "-o", "json", "--expect-no-changes", code=4).json()["stacks"]
    assert planned["held"]
    held = cli("up", "-f", file, "--yes", "--approve", "0" * 16, code=3).stdout
    assert 'cidrBlock: "10.60.0.0/19" → "10.60.32.0/19"' in held
    assert f"--approve {planned['digest']}" in held
    assert sandbox.writes("alicloud", network.account, after=mark) == []
    (done,) = cli("up", "-f", file, "--yes", "--approve", planned["digest"], "-o", "json").json()["stacks"]
    assert done["outcome"] == "settled"
    assert {(step["op"], step["name"]) for step in done["steps"]} == {(s["op"], s["name"]) for s in planned["steps"]}

    lock = state_folder() / f".pulumi/locks/organization/stackwright/{stack}/theirs.json"
    lock.parent.mkdir(parents=True, exist_ok=True)
    lock.write_text(
        json.dumps({"pid": 7, "username": "runner", "hostname": "elsewhere", "timestamp": "2025-01-01T00:00:00Z"})
    )
    assert "runner@elsewhere" in cli("unlock", stack, code=1).stderr
    assert "runner@elsewhere" in cli("release", stack, code=1).stderr
    assert "Removed the lock of runner@elsewhere" in cli("unlock", stack, "--force").stdout

    export = cli("export", stack).stdout
    assert "ciphertext" in export
    assert KEY_SECRET not in export
    (tmp_path / "export.json").write_text(export)
    assert f"Did you mean {stack}?" in cli("export", stack[:-1], code=2).stderr
    mark = sandbox.mark()
    cli("release", stack)
    assert cli("list", "-o", "json").json() == []
    cli("import", stack, "-f", "export.json")
    assert identities(cli("export", stack).stdout) == identities(export)
    assert sandbox.writes("alicloud", network.account, after=mark) == []

    assert "destroyed (15 deleted" in cli("destroy", "-f", file, "--yes").stdout
    assert sandbox.inventory("alicloud", network.account) == []
    assert cli("list", "-o", "json").json() == []


def without_secret(network):
    return "---\n".join(part for part in network.text().split("---\n") if "kind: Secret" not in part)


@pytest.mark.parametrize(
    ("manifest", "code", "words"),
    [
        pytest.param(lambda n: n.text(("100.96.0.0/11", "10.60.0.0/17")), 2, "overlap", id="overlapping CIDRs"),
        pytest.param(lambda n: n.text(("workers:", "wrokers:")), 2, "Did you mean 'workers'?", id="a misspelt field"),
        pytest.param(without_secret, 2, "cloudprovider was not found", id="a missing Secret"),
        pytest.param(lambda n: n.text(("KeyOfThe", "RefusedKey")), 1, "InvalidAccessKeyId", id="refused credentials"),
        pytest.param(Network.text, 1, "backend", id="an unreachable backend"),
    ],
)
def test_a_mistake_gives_one_clear_message_and_changes_nothing(sandbox, stackwright, manifest, code, words):
    mark = sandbox.mark()
    # A port of our own that is bound and does not listen refuses every connection.
    with closing(socket.socket()) as closed:
        closed.bind(("127.0.0.1", 0))
        backend = f"postgres://user:hunter2@127.0.0.1:{closed.getsockname()[1]}/state" if words == "backend" else None
        failed = stackwright(
            "up", "-f", "-", "--yes", stdin=manifest(Network()), code=code, STACKWRIGHT_BACKEND_URL=backend
        )
    (message,) = failed.stderr.splitlines()
    assert message.startswith("error: ")
    assert words in message
    assert "hunter2" not in failed.output
    assert KEY_SECRET not in failed.output
    assert sandbox.writes(after=mark) == []
    assert list(state_folder().rglob("*.json")) == []


def test_one_bad_manifest_stops_up_before_any_stack_changes(sandbox, cli, tmp_path):
    Network().write(tmp_path / "good.yaml")
    Network().write(tmp_path / "bad.yaml", ("workers:", "wrokers:"))
    mark = sandbox.mark()
    assert "bad.yaml" in cli("up", "-f", ".", "--yes", code=2).stderr
    assert sandbox.calls(after=mark) == []


def test_an_interrupt_frees_the_lock_and_a_terminal_is_asked_first(sandbox, stackwright, cli, environment, tmp_path):
    network = Network()
    file, stack = network.write(tmp_path / "network.yaml"), network.stack(environment)
    blocked = sandbox.at_write("alicloud", network.account, 4, "block-after")
    running = stackwright.start("up", "-f", file, "--yes")
    running.eventually(blocked.reached)
    assert "Nothing proves that the holder is gone" in cli("unlock", stack, code=1).stderr

    children = running.children()
    os.kill(running.pid, signal.SIGINT)
    running.eventually(lambda: "Stopping" in running.log())
    blocked.release()
    assert running.wait() == 130
    assert "Traceback" not in running.log()
    eventually(lambda: not any(map(is_alive, children)))
    assert "is not locked" in cli("unlock", stack).stdout

    screen = on_a_terminal("destroy", "-f", file, typed="y\n")
    assert screen.index("to delete") < screen.index("Destroy these stacks?") < screen.index("destroyed")
    assert "\x1b[?25l" in screen, "the live display hides the cursor"
    assert sandbox.inventory("alicloud", network.account) == []


def on_a_terminal(*arguments, typed):
    ours, theirs = pty.openpty()
    variables = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [STACKWRIGHT, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=variables
    ) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0, screen.decode()
    return screen.decode()


def test_crds_leaves_out_what_someone_else_installed(cli, crds):
    ours = [document.body for document in documents_from_text(cli("crds", "--all").stdout)]
    theirs = {**ours[0], "metadata": {"name": ours[0]["metadata"]["name"]}}
    crds.remove(*(crd["metadata"]["name"] for crd in ours))
    crds.install(theirs, ours[1:])
    printed = cli("crds")
    crds.remove(theirs["metadata"]["name"])
    assert [document.body for document in documents_from_text(printed.stdout)] == ours[1:] != []
    assert theirs["metadata"]["name"] in printed.stderr
