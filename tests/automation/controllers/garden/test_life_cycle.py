"""One Garden from its creation to its deletion, on the real etcd, kube-apiserver and kube-controller-manager.

Engine runs over its objects are costly, so the scenarios are chapters of one test.
"""

import base64
import functools
import json
import os
from contextlib import closing
from pathlib import Path

import pytest

from sandbox.core.kube import KubeError
from stacks.garden.system import GardenSystem
from tests.stacks.garden import tasks
from tests.stacks.garden.landscape import DEPLOYMENTS, PATIENCE, SECRETS, SEEDS, components_in, logged
from tests.stacks.garden.manifests import BACKUP, CONFIRMATION, OPERATION, encrypting, garden, merged, secret

pytestmark = [pytest.mark.private_sandbox, pytest.mark.timeout(3600)]

WANTED = garden(annotations={CONFIRMATION: None}, etcd=BACKUP, kubernetes=encrypting("limitranges"))
STUCK = merged(
    WANTED, {"metadata": {"annotations": {"images.stackwright.dev/gardener-resource-manager": "never-ready"}}}
)
STORED = {"secrets": "/api/v1/secrets", "configmaps": "/api/v1/configmaps", "limitranges": "/api/v1/limitranges"}


@pytest.mark.parametrize(
    "change_list", [False, pytest.param(True, marks=pytest.mark.extended)], ids=["one list", "encrypted list changes"]
)
def test_a_garden_comes_up_is_repaired_rotates_every_credential_and_is_deleted(
    sandbox, crds, kube, controller, landscape, stackwright, kubectl, tmp_path, change_list
):
    crds.install(GardenSystem().crds())
    running = controller("garden", STACKWRIGHT_LOG_LEVEL="debug", STACKWRIGHT_GARDEN_SEED_TIMEOUT_SECONDS=0)
    story = Story(sandbox, landscape, running, stackwright)

    story.waits_for_what_it_needs()
    story.is_held_by_a_component_that_never_becomes_ready()
    story.comes_up_in_order()
    story.serves_kubectl(kubectl, tmp_path / "virtual")
    story.rests()
    story.encrypts_the_listed_resources()
    if change_list:
        story.changes_the_encrypted_resources()
    story.refuses_operations_out_of_order()
    story.prepares_every_rotation()
    story.completes_every_rotation()
    story.has_leaked_nothing()
    story.brings_back_a_deleted_api_server()
    story.is_deleted_in_order_once_confirmed()


class Story:
    def __init__(self, sandbox, landscape, controller, stackwright):
        self.sandbox = sandbox
        self.landscape = landscape
        self.kube = landscape.kube
        self.controller = controller
        self.stackwright = stackwright
        self.encrypted = {"secrets", "limitranges"}
        self.until = functools.partial(controller.eventually, seconds=PATIENCE, every=0.5)

    def waits_for_what_it_needs(self):
        without_vpa = {"settings": {"verticalPodAutoscaler": {"enabled": False}}}
        self.kube.apply(garden(runtime=without_vpa))
        self.until(lambda: self.landscape.fails_with("verticalpodautoscalers.autoscaling.k8s.io"))
        assert self.kube.get("/api/v1/namespaces/garden") is None

        self.kube.apply(STUCK)
        self.until(lambda: self.landscape.fails_with("Secret garden/backup does not exist"))
        self.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "garden"}})
        self.kube.apply(secret("backup", hostPath="/backups"))

    def is_held_by_a_component_that_never_becomes_ready(self):
        self.until(lambda: self.kube.get(f"{DEPLOYMENTS}/gardener-resource-manager"))
        path = self.kube.path_of(self.kube.apply(merged(garden(), {"metadata": {"name": "second"}})))
        self.until(lambda: "A cluster holds one Garden" in str(self.kube.get(path).get("status")))
        self.kube.delete(path)
        self.until(lambda: self.kube.get(path) is None)
        assert self.landscape.operation["state"] == "Processing"

        self.controller.kill()
        impatient = {"STACKWRIGHT_GARDEN_READY_TIMEOUT_SECONDS": 1}
        failed = self.stackwright("up", "-f", "-", "--yes", stdin=json.dumps(STUCK), code=1, **impatient)
        assert '"garden/gardener-resource-manager" failed to fully initialize or become live' in failed.stderr
        self.kube.apply(WANTED)
        self.controller.start()

    def comes_up_in_order(self):
        seen = set()

        def has_succeeded():
            seen.add(self.landscape.operation["progress"])
            return self.landscape.has_succeeded()

        self.until(has_succeeded)
        assert any(0 < progress < 100 for progress in seen)
        created = components_in(self.controller, "creating", "created")
        assert len(tasks.assert_in_order(created, tasks.creation_pairs())) >= 30
        assert not {"hvpa", "hvpa-crd", "vali", "plutono", "fluent-crds"} & set(created)
        effects = " ".join(logged(self.controller, "effect"))
        assert not any(word in effects for word in ("Seed with", "Rewrite", "snapshot", "new tokens"))
        metadata = self.kube.get(self.landscape.path)["metadata"]
        assert metadata["finalizers"] == ["gardener.cloud/operator"]
        assert self.kube.get(
            f"{SECRETS}/{metadata['annotations']['generic-token-kubeconfig.secret.gardener.cloud/name']}"
        )
        self.until(self.landscape.is_healthy)

    def serves_kubectl(self, kubectl, file):
        self.first = self.landscape.kubeconfig()
        file.write_text(self.first)
        virtual = functools.partial(kubectl, "--kubeconfig", file)
        virtual("create", "secret", "generic", "kept", "--from-literal=a=b")
        virtual("create", "configmap", "kept", "--from-literal=a=b")
        virtual("create", "-f", "-", stdin='{"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "kept"}}')
        # kube-controller-manager makes this account, with the token that it was given.
        self.until(lambda: virtual("get", "serviceaccount", "default", code=None).code == 0)
        self.first_token = virtual("create", "token", "default").stdout.strip()
        assert "NotFound" in virtual("get", "clusterrolebinding", "gardener.cloud:system:seeds", code=1).stderr
        pod = self.kube.get(f"{DEPLOYMENTS}/virtual-garden-kube-apiserver")["spec"]["template"]["spec"]
        assert "--authorization-mode=RBAC,Webhook" in pod["containers"][0]["args"]

    def rests(self):
        runs, keys = len(logged(self.controller, "engine started")), self._key_secrets()
        self.landscape.annotate(OPERATION, "reconcile")
        self.until(self.landscape.has_succeeded)
        assert (len(logged(self.controller, "engine started")), self._key_secrets()) == (runs, keys)

    def encrypts_the_listed_resources(self):
        (key,) = self.landscape.encryption_keys()
        self._assert_encrypted_with(key)

    def changes_the_encrypted_resources(self):
        (key,) = self.landscape.encryption_keys()
        with self.landscape.reading_throughout(self.first, *STORED.values()):
            self.kube.merge(self.landscape.path, {"spec": {"virtualCluster": {"kubernetes": encrypting("configmaps")}}})
            self.until(self.landscape.has_succeeded)
        self.encrypted = {"secrets", "configmaps"}
        self._assert_encrypted_with(key)
        assert self.landscape.status["encryptedResources"] == ["configmaps"]
        assert len(self.sandbox.calls("etcd-backup")) == 1

    def refuses_operations_out_of_order(self):
        record = self.landscape.record()
        with pytest.raises(KubeError, match="cannot complete the rotation of certificateAuthorities"):
            self.landscape.annotate(OPERATION, "rotate-ca-complete")
        assert (
            "must be Prepared" in self.stackwright("rotate", self.landscape.stack, "rotate-ca-complete", code=2).stderr
        )
        # The admission policy does not split a list, so this one reaches the controller.
        self.landscape.annotate(OPERATION, "rotate-ca-start;rotate-serviceaccount-key-complete")
        self.until(lambda: any(event["reason"] == "OperationRefused" for event in self.kube.items("/api/v1/events")))
        self.until(self.landscape.has_succeeded)
        assert self.landscape.record() == record

    def prepares_every_rotation(self):
        (old_key,) = self.landscape.encryption_keys()
        snapshots = len(self.sandbox.calls("etcd-backup"))
        (old_password,) = self.landscape.keys("observability-ingress")
        old_token = self.landscape.data("shoot-access-kube-controller-manager")["token"]
        seed = {"apiVersion": "core.gardener.cloud/v1beta1", "kind": "Seed"}
        with closing(self.landscape.client(self.first)) as virtual:

            def answer():
                virtual.merge(f"{SEEDS}/eu", {"metadata": {"annotations": {OPERATION: None}}})

            virtual.request(
                "POST", SEEDS, {**seed, "metadata": {"name": "eu", "annotations": {OPERATION: "reconcile"}}}
            )
            with self.landscape.reading_throughout(self.first, *STORED.values()):
                started = self.stackwright("rotate", self.landscape.stack, "rotate-credentials-start")
                assert "must fetch the new CA bundle" in started.stdout
                self.until(lambda: self.landscape.fails_with("Seed eu carries the operation reconcile"))
            for operation in ("renew-garden-access-secrets", "renew-kubeconfig"):
                answer()
                self.until(functools.partial(self.landscape.fails_with, f"No answer to {operation} from Seed eu"))
                assert self.landscape.phases() == ["Preparing"] * 3
            answer()
        self.until(lambda: self.landscape.has_succeeded() and self.landscape.phases() == ["Prepared"] * 3)

        new_key, kept_key = self.landscape.encryption_keys()
        assert kept_key == old_key != new_key
        self._assert_encrypted_with(new_key)
        assert len(self.sandbox.calls("etcd-backup")) == snapshots + 1
        (password,) = self.landscape.keys("observability-ingress")
        assert password != old_password
        assert self.landscape.data("shoot-access-kube-controller-manager")["token"] != old_token

        self.second = self.landscape.kubeconfig()
        with closing(self.landscape.client(self.second)) as virtual:
            issued = virtual.request("POST", "/api/v1/namespaces/default/serviceaccounts/default/token", {"spec": {}})
        self.second_token = issued["status"]["token"]
        assert self._answers() == {
            "old CA": 200,
            "old certificate": 200,
            "old token": 200,
            "new": 200,
            "new token": 200,
        }

    def completes_every_rotation(self):
        new_key = self.landscape.encryption_keys()[0]
        with self.landscape.reading_throughout(self.second, *STORED.values()):
            self.landscape.annotate(OPERATION, "rotate-credentials-complete")
            self.until(lambda: self.landscape.has_succeeded() and self.landscape.phases() == ["Completed"] * 3)
        assert self._answers() == {"old CA": 0, "old certificate": 401, "old token": 401, "new": 200, "new token": 200}
        assert self.landscape.encryption_keys() == [new_key]
        purposes = [purpose for purpose, _ in self._key_secrets()]
        assert len(purposes) == len(set(purposes))
        self._assert_encrypted_with(new_key)
        with closing(self.landscape.client(self.second)) as virtual:
            assert not any("labels" in each["metadata"] for each in virtual.items("/api/v1/namespaces/default/secrets"))
        operators = self.landscape.data("gardener")["kubeconfig"].decode()
        assert self.landscape.answer(self.second, trusting=operators) == 200

    def has_leaked_nothing(self):
        state = Path(os.environ["PULUMI_BACKEND_URL"].removeprefix("file://"))
        public = [
            self.controller.log(),
            str(self.kube.items("/api/v1/events")),
            str(self.kube.get(self.landscape.path)),
        ]
        text = "".join([*public, *(file.read_text() for file in state.rglob("*.json"))]).encode()
        for value in (
            self.landscape.keys("kube-apiserver-static-token")[0]["static_tokens.csv"][:128],
            self.landscape.keys("kube-apiserver-etcd-encryption-key")[0]["secret"],
            self.landscape.keys("stackwright-admin")[0]["tls.key"],
            self.landscape.data("shoot-access-gardener-apiserver")["token"],
        ):
            assert value not in text
            assert base64.b64encode(value) not in text

    def brings_back_a_deleted_api_server(self):
        path, keys = f"{DEPLOYMENTS}/virtual-garden-kube-apiserver", self._key_secrets()
        uid = self.kube.get(path)["metadata"]["uid"]
        self.kube.delete(path)
        self.until(lambda: (self.kube.get(path) or {"metadata": {"uid": uid}})["metadata"]["uid"] != uid)
        self.until(lambda: self.landscape.has_succeeded() and self.landscape.answer(self.second) == 200)
        assert self._key_secrets() == keys
        with closing(self.landscape.client(self.second)) as virtual:
            assert virtual.get("/api/v1/namespaces/default/secrets/kept")["data"] == {"a": "Yg=="}

    def is_deleted_in_order_once_confirmed(self):
        with pytest.raises(KubeError, match="deleted only with the annotation"):
            self.kube.delete(self.landscape.path)
        earlier = len(components_in(self.controller, "deleting", "deleted"))
        self.landscape.annotate(CONFIRMATION, "true")
        self.kube.delete(self.landscape.path)
        self.until(lambda: self.kube.get(self.landscape.path) is None)
        deleted = components_in(self.controller, "deleting", "deleted")[earlier:]
        assert len(tasks.assert_in_order(deleted, tasks.deletion_pairs())) >= 30
        assert [each["metadata"]["name"] for each in self.kube.items(SECRETS)] == ["backup"]
        assert self.kube.items("/apis/apps/v1/deployments") == []
        assert self.stackwright("list", "-o", "json").json() == []

    def _answers(self):
        answer = self.landscape.answer
        return {
            "old CA": answer(self.second, trusting=self.first),
            "old certificate": answer(self.first, trusting=self.second),
            "old token": answer(self.second, token=self.first_token),
            "new": answer(self.second),
            "new token": answer(self.second, token=self.second_token),
        }

    def _assert_encrypted_with(self, key):
        in_etcd = {resource: set(self.landscape.stored_with(resource).values()) for resource in STORED}
        assert in_etcd == {resource: {key if resource in self.encrypted else None} for resource in STORED}

    def _key_secrets(self):
        managed = self.kube.items(f"{SECRETS}?labelSelector=managed-by=secrets-manager")
        return sorted((each["metadata"]["labels"]["name"], each["metadata"]["uid"]) for each in managed)
