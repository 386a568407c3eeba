"""A planted value is found in its targets and its record, and nowhere else."""

import base64
import contextlib
import json
import os
import threading
from pathlib import Path

import psutil
import pytest

from tests.stacks.secret_sync.manifests import LOGIN, consumer, dynamic, static, target

MARKER = "planted7marker7value"


def forms(text):
    """The text, and its base64 at each of the three alignments."""
    shifted = (base64.b64encode(b"x" * shift + text.encode())[4:-4] for shift in range(3))
    return [text.encode(), *shifted]


class Snooper(threading.Thread):
    """Keeps reading the command lines of this test's children, and the files that come and go."""

    def __init__(self, folders):
        super().__init__(daemon=True)
        self._folders = folders
        self.seen = {}
        self.done = threading.Event()

    def run(self):
        while not self.done.wait(0.2):
            self.look()

    def look(self):
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                line = " ".join(child.cmdline())
                self.seen["argv", line] = line.encode()
        for folder in self._folders:
            for parent, _, names in os.walk(folder):
                for path in (Path(parent, name) for name in names):
                    with contextlib.suppress(OSError):
                        if path.is_file() and (version := (str(path), path.stat().st_mtime_ns)) not in self.seen:
                            self.seen[version] = path.read_bytes()


@pytest.fixture
def snooper(sandbox, tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(scratch))
    home = Path(os.environ["PULUMI_HOME"])
    state = os.environ["PULUMI_BACKEND_URL"].removeprefix("file://")
    running = Snooper([scratch, state, home / "logs", home / "workspaces"])
    running.start()
    yield running
    running.done.set()
    running.join()


def test_a_marker_reaches_only_its_targets_and_record(
    our_crds, infisical, objects, kube, stackwright, controller, snooper
):
    namespace = objects.namespace
    infisical.set_dynamic_secret(data={"password": f"{MARKER}-{{random}}"})
    infisical.set_secrets({"KEY": f"{MARKER}-first"})
    settings = {"configMapName": "settings", "configMapNamespace": namespace}
    leased, synced = dynamic(namespace), static(namespace, managedKubeConfigMapReferences=[settings])
    failing = {"data": {"x": "{{ fail .KEY.Value }}"}}
    broken = static(namespace, "broken", managedKubeSecretReferences=[target("broken", namespace, template=failing)])
    # The API server refuses this one, so its error comes through the engine.
    docker = {"secretType": "kubernetes.io/dockerconfigjson", "template": {"data": {".dockerconfigjson": "{{ .KEY }}"}}}
    refused = static(namespace, "refused", managedKubeSecretReferences=[target("refused", namespace, **docker)])

    def command(*arguments, roots, code=0):
        text = "\n---\n".join(map(json.dumps, roots))
        return stackwright(
            *arguments, "-f", "-", "--systems", "secret-sync", stdin=text, code=code, STACKWRIGHT_DEBUG=1
        )

    outputs = [command("up", "--yes", roots=[synced]).output]
    infisical.set_secrets({"KEY": f"{MARKER}-second"})
    outputs.append(command("preview", "-o", "markdown", roots=[synced, broken], code=1).output)
    assert "settings" in outputs[-1]

    for manifest in (consumer("db", namespace), leased, synced, broken, refused):
        kube.apply(manifest)
    running = controller("secret-sync", STACKWRIGHT_WATCH_NAMESPACE=namespace, STACKWRIGHT_LOG_LEVEL="debug")
    objects.await_condition(leased, "Reconcile")
    objects.await_condition(synced, "ReadyToSyncSecrets")
    objects.await_condition(broken, "ReadyToSyncSecrets", "False", saying="error calling fail")
    objects.await_condition(refused, "ReadyToSyncSecrets", "False", saying="dockerconfigjson")
    running.stop()
    snooper.done.set()
    snooper.join()
    snooper.look()

    places = {**snooper.seen, "commands": "".join(outputs).encode(), "log": running.log().encode()}
    for prefix, plurals in (
        ("/api/v1", ("secrets", "configmaps", "events")),
        ("/apis/apps/v1", ("deployments",)),
        ("/apis/secrets.infisical.com/v1alpha1", ("infisicalsecrets", "infisicaldynamicsecrets")),
    ):
        for plural in plurals:
            for item in kube.items(f"{prefix}/namespaces/{namespace}/{plural}"):
                name = item["metadata"]["name"]
                places[plural, name, "data"] = json.dumps(item.pop("data", None)).encode()
                places[plural, name] = json.dumps(item).encode()

    def holders(text):
        return {place for place, content in places.items() if any(form in content for form in forms(text))}

    [record] = [each["metadata"]["name"] for each in objects.records() if "dynamic" in each["metadata"]["name"]]
    assert any(place[0] == "argv" and "pulumi" in place[1] for place in places)
    assert any(b"ciphertext" in content for content in places.values())
    assert holders(infisical.credentials["clientSecret"]) == {("secrets", LOGIN, "data")}
    assert holders(MARKER) == {
        ("secrets", "db", "data"),
        ("secrets", record, "data"),
        ("secrets", "app", "data"),
        ("configmaps", "settings", "data"),
    }
