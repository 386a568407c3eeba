"""Stackwright works when it is installed, far from its checkout. These tests download its dependencies."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.commands import STACKWRIGHT, Command
from tests.support.names import EXAMPLES, REPOSITORY

pytestmark = [pytest.mark.extended, pytest.mark.timeout(1200)]


def uv(*arguments, cwd):
    subprocess.run([STACKWRIGHT.with_name("uv"), "--quiet", *arguments], cwd=cwd, check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, REPOSITORY, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_brings_up_an_example(source, toolchain, tmp_path):
    environment, work = tmp_path / "environment", tmp_path / "work"
    # Users keep their manifests in folders with the names of our packages.
    (work / "stacks").mkdir(parents=True)
    manifest = shutil.copy(EXAMPLES / "alicloud/basic.yaml", work / "stacks")
    uv("venv", "--python", sys.executable, environment, cwd=tmp_path)
    pins = REPOSITORY / "constraints.txt"
    uv("pip", "install", "--python", environment, "--constraint", pins, source(tmp_path), cwd=tmp_path)
    assert list(environment.glob("lib/*/site-packages/automation/tools/modules/engine/go.sum"))

    with closing(Command(environment / "bin/stackwright", work)) as stackwright:
        stackwright("sandbox", "up", "--dir", "sandbox", PATH=os.defpath)
        try:
            script = f'eval "$({environment}/bin/stackwright sandbox env --dir sandbox)"; exec stackwright "$@"'
            in_sandbox = Command("bash", work)
            in_sandbox("-c", script, "-", "up", "-f", manifest, "--yes", PATH=os.defpath)
            inventory = in_sandbox("-c", script, "-", "sandbox", "inventory", "-o", "json", PATH=os.defpath).json()
        finally:
            stackwright("sandbox", "down", "--dir", "sandbox")

    assert [item["type"] for item in inventory].count("alicloud:vpc/network:Network") == 1
