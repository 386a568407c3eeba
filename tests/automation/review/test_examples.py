"""For every example of every system: a live preview writes nothing, shows no secret, and lists what `up` then does."""

import base64
import json
import os
import re
import time
from contextlib import closing
from pathlib import Path

import pytest

from automation.cli.main import run
from automation.cli.session import Session
from sandbox.core.kube import CRDS
from stacks.manifests.document import Document
from stacks.manifests.reader import read_documents
from stacks.registry import SYSTEMS, load_system
from tests.stacks.garden.manifests import CONFIRMATION, merged
from tests.stacks.topology.extension_server import ExtensionServer
from tests.support.names import EXAMPLES
from tests.support.waiting import DEADLINE_SECONDS

# A Garden starts a control plane of its own, and a cluster holds only one.
COSTLY = [pytest.mark.extended, pytest.mark.private_sandbox, pytest.mark.timeout(1800)]
CASES = [
    pytest.param(name, file, id=f"{name}/{file.stem}", marks=COSTLY if name == "garden" else ())
    for name in SYSTEMS
    for file in sorted((EXAMPLES / name).glob("*.yaml"))
]


@pytest.fixture
def printed():
    return []


@pytest.fixture
def stacks_after(driver, monkeypatch, capfd, printed):
    """Runs a command in this process, on one driver, since each new one would load the SDKs again."""
    monkeypatch.setattr(Session, "driver", driver)

    def call(*arguments, codes=(0,)):
        code = run([*map(str, arguments), "-o", "json"])
        stdout, stderr = capfd.readouterr()
        printed.append(stdout + stderr)
        assert code in codes, stderr
        stacks = json.loads(stdout)["stacks"]
        assert not any(stack["error"] for stack in stacks), stderr
        return {stack["stack"]: stack for stack in stacks}

    return call


def everything_stored(sandbox, kube, namespaces, groups):
    """The count of cloud writes, the state's files, and the version of each object that a pass might write."""
    paths = [f"/api/v1/namespaces/{name}/{plural}" for name in namespaces for plural in ("secrets", "configmaps")]
    for spec in (crd["spec"] for crd in kube.items(CRDS) if crd["spec"]["group"] in groups):
        version = next(version["name"] for version in spec["versions"] if version["storage"])
        paths += [f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"]
    objects = [item["metadata"] for path in paths for item in kube.items(path)]
    state = Path(os.environ["PULUMI_BACKEND_URL"].removeprefix("file://"))
    return {
        "writes": len(sandbox.writes()),
        "objects": {each["uid"]: each.get("generation", each["resourceVersion"]) for each in objects},
        "state": {path: path.read_bytes() for path in state.rglob("*") if path.is_file()},
    }


def secret_values_in(kube, namespaces, documents):
    """From the files, and from the Secrets that the run made. Only the keys that plainly name a secret count."""
    live = [Document(item) for name in namespaces for item in kube.items(f"/api/v1/namespaces/{name}/secrets")]
    for secret in (*live, *(document for document in documents if document.kind == "Secret")):
        encoded = {
            key: base64.b64encode(text.encode()).decode() for key, text in secret.get("stringData", default={}).items()
        }
        for key, value in {**secret.get("data", default={}), **encoded}.items():
            if value and re.search("secret|password|token|key$", key, re.IGNORECASE):
                yield from (value, base64.b64decode(value).decode(errors="replace"))


def confirmed_for_deletion(documents, folder):
    confirmation = {"metadata": {"annotations": {CONFIRMATION: "true"}}}
    items = [merged(each.body, confirmation) if each.kind == "Garden" else each.body for each in documents]
    (folder / "confirmed.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return folder / "confirmed.json"


def steps_of(stack):
    return sorted((step["op"], step["type"], step["name"]) for step in stack["steps"])


def test_every_system_has_examples():
    assert {case.values[0] for case in CASES} == set(SYSTEMS)


@pytest.mark.parametrize(("system", "example"), CASES)
def test_up_does_what_the_preview_listed(
    system, example, sandbox, kube, crds, namespaces, stacks_after, printed, monkeypatch, tmp_path
):
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", system)
    documents = read_documents([example])
    groups = {document.ref.group for document in documents}
    kinds = {document.kind for document in documents}
    crds.install([crd for crd in load_system(system).crds() if crd["spec"]["names"]["kind"] in kinds])
    crds.install(*example.parent.glob("sandbox/*.yaml"))
    names = [namespaces.new(document.name) for document in documents if document.kind == "Namespace"]

    changed, deadline = set(), time.monotonic() + 5 * DEADLINE_SECONDS
    while True:
        before = everything_stored(sandbox, kube, names, groups)
        planned = stacks_after("preview", "-f", example)
        assert everything_stored(sandbox, kube, names, groups) == before
        # With no time to wait, each stack gets the one pass that its preview described.
        done = stacks_after("up", "-f", example, "--yes", "--timeout", "0", codes=(0, 1))
        for name, stack in done.items():
            if stack["outcome"] != "not started":
                assert steps_of(stack) == steps_of(planned[name])
                assert set(planned[name]["effects"]) == set(stack["effects"])
        changed |= {name for name, stack in done.items() if stack["steps"]}
        if all(stack["outcome"] == "settled" for stack in done.values()):
            break
        assert time.monotonic() < deadline, done
    assert changed == set(done)
    assert [value for value in secret_values_in(kube, names, documents) if value in "".join(printed)] == []

    stacks_after("destroy", "-f", confirmed_for_deletion(documents, tmp_path), "--yes", "--timeout", DEADLINE_SECONDS)


def test_a_preview_lists_a_lifecycle_hook_and_does_not_call_it(crds, namespaces, stacks_after, tmp_path, monkeypatch):
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", "topology")
    crds.install(EXAMPLES / "topology/sandbox/crds.yaml")
    namespaces.new("fleet")
    with closing(ExtensionServer(tmp_path)) as extension:
        extension.replies = {"BeforeClusterCreate": {"retryAfterSeconds": 30}}
        (tmp_path / "extension.json").write_text(json.dumps(extension.config()))
        files = ("-f", EXAMPLES / "topology/basic.yaml", "-f", tmp_path / "extension.json")
        (planned,) = stacks_after("preview", *files).values()
        assert ("Call the hook BeforeClusterCreate" in planned["effects"], extension.called) == (True, [])
        (done,) = stacks_after("up", *files, "--yes", "--timeout", "0", codes=(1,)).values()
        assert (done["outcome"], done["steps"], extension.called) == ("timed out", [], ["BeforeClusterCreate"])
