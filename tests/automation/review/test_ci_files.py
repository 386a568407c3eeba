"""The composite action and the CI examples."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import closing

import pytest

from automation.cli.main import run
from automation.tools.conda import conda_prefix
from stacks.manifests.yaml_text import load_value
from tests.automation.cli.networks import ADD_ZONE, Network
from tests.automation.review.forge_server import TOKEN, ForgeServer
from tests.support.names import EXAMPLES, REPOSITORY

ACTION = load_value((REPOSITORY / "action.yml").read_text())
GITLAB = load_value((EXAMPLES / "ci/gitlab-ci.yml").read_text())


def test_actionlint_accepts_the_workflows_and_the_action(toolchain, tmp_path):
    tools = conda_prefix(toolchain, "actionlint=1.7.12", "shellcheck") / "bin"
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / "action.yml").write_bytes((REPOSITORY / "action.yml").read_bytes())
    for example in EXAMPLES.glob("ci/github-*.yml"):
        # As a local action, ours has its inputs checked too.
        (workflows / example.name).write_text(re.sub(r"your-org/stackwright@\S+", "./", example.read_text()))
    # actionlint does not look inside a composite action's steps, so they go through it as a job.
    steps_as_a_job = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}},
    }
    (workflows / "steps.yml").write_text(json.dumps(steps_as_a_job, indent=1))
    command = [tools / "actionlint", "-verbose", "-shellcheck", tools / "shellcheck"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Found 0 errors in 4 files" in done.stderr


@pytest.mark.slow
def test_the_actions_scripts_post_a_report_with_a_failure_and_then_fail(tmp_path):
    for folder, edits in (("base", ()), ("work", (ADD_ZONE,))):
        Network("good").write(tmp_path / folder / "my manifests/good.yaml", *edits)
    Network("bad").write(tmp_path / "work/$(more).yaml", ("workers:", "wrokers:"))
    (tmp_path / "stackwright").symlink_to(sys.prefix)
    inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
    inputs |= {"files": "my manifests\n$(more).yaml\n", "base": "../base", "number": "7", "token": TOKEN}
    values = {f"inputs.{name}": value for name, value in inputs.items()} | {"inputs.comment != 'true'": "false"}

    codes = []
    with closing(ForgeServer("github")) as server:
        runner = {
            "RUNNER_TEMP": tmp_path,
            "GITHUB_OUTPUT": tmp_path / "output",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        }
        runner |= {"GITHUB_API_URL": server.url, "GITHUB_REPOSITORY": "acme/fleet", "NO_PROXY": "127.0.0.1"}
        runner |= {"STACKWRIGHT_SYSTEMS": "alicloud"}
        for step in ACTION["runs"]["steps"][2:]:
            variables = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            codes.append(subprocess.call(command, cwd=tmp_path / "work", env={**os.environ, **runner, **variables}))
            values["steps.preview.outputs.code"] = (tmp_path / "output").read_text().removeprefix("code=").strip()
    assert codes == [0, 0, 1]
    (comment,) = server.comments
    assert "1 stack failed. 4 to create in 1 of 2 stacks." in comment["body"]
    assert (tmp_path / "summary").read_text().strip() in comment["body"]


def test_the_gitlab_example_uses_options_that_exist(capsys):
    scripts = [line for job in GITLAB.values() if "script" in job for line in job["script"]]
    commands = [shlex.split(line)[1:] for line in scripts if re.match("stackwright (preview|comment)", line)]
    assert len(commands) == 3
    for name, *arguments in commands:
        assert run([name, "--help"]) == 0
        offered = set(re.findall(r"-[-\w]+", capsys.readouterr().out))
        assert {word for word in arguments if word.startswith("-")} <= offered
