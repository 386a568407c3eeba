"""A running Garden in the sandbox, seen as its users see it and through no code of the product."""

import base64
import json
import os
import ssl
import threading
from contextlib import contextmanager

import httpx
import yaml

from sandbox.core.kube import Kube, KubeError
from tests.stacks.garden.manifests import OPERATION

GARDENS = "/apis/operator.gardener.cloud/v1alpha1/gardens"
DEPLOYMENTS = "/apis/apps/v1/namespaces/garden/deployments"
SECRETS = "/api/v1/namespaces/garden/secrets"
SEEDS = "/apis/core.gardener.cloud/v1beta1/seeds"
PATIENCE = 1200
ROTATIONS = ("certificateAuthorities", "serviceAccountKey", "etcdEncryptionKey")


class Landscape:
    def __init__(self, kube, stackwright, folder, name="demo"):
        self.kube = kube
        self.path = f"{GARDENS}/{name}"
        self._stackwright = stackwright
        self._folder = folder
        self._proxy = os.environ["STACKWRIGHT_GARDEN_PROXY_URL"]

    @property
    def status(self):
        return self.kube.get(self.path).get("status", {})

    @property
    def operation(self):
        return self.status.get("lastOperation", {})

    @property
    def stack(self):
        return self.record()["stack"]

    def record(self):
        return json.loads(self.data("stackwright-garden")["record.json"])["data"]

    def has_succeeded(self):
        garden = self.kube.get(self.path)
        status = garden.get("status", {})
        taken_up = OPERATION not in garden["metadata"].get("annotations", {})
        current = status.get("observedGeneration") == garden["metadata"]["generation"]
        return taken_up and current and status.get("lastOperation", {}).get("state") == "Succeeded"

    def fails_with(self, *words):
        operation = self.operation
        return operation.get("state") == "Error" and all(word in operation["description"] for word in words)

    def is_healthy(self):
        return [condition["status"] for condition in self.status.get("conditions", ())] == ["True"] * 4

    def phases(self):
        rotation = self.status.get("credentials", {}).get("rotation", {})
        return [rotation.get(name, {}).get("phase") for name in ROTATIONS]

    def annotate(self, key, value):
        self.kube.merge(self.path, {"metadata": {"annotations": {key: value}}})

    def data(self, secret):
        return {key: base64.b64decode(value) for key, value in self.kube.get(f"{SECRETS}/{secret}")["data"].items()}

    def keys(self, purpose):
        """The data of each stored Secret for a purpose, the newest first."""
        found = [each["metadata"] for each in self.kube.items(f"{SECRETS}?labelSelector=name={purpose}")]
        found.sort(key=lambda metadata: metadata["labels"]["issued-at-time"], reverse=True)
        return [self.data(metadata["name"]) for metadata in found]

    def encryption_keys(self):
        return [key["key"].decode() for key in self.keys("kube-apiserver-etcd-encryption-key")]

    def kubeconfig(self):
        return self._stackwright("kubeconfig", self.stack).stdout

    def client(self, kubeconfig, *, trusting=None, token=None):
        """`trusting` is another kubeconfig, whose CAs replace this one's. A token replaces the certificate."""
        cluster = yaml.safe_load(trusting or kubeconfig)["clusters"][0]["cluster"]
        user = yaml.safe_load(kubeconfig)["users"][0]["user"]
        identity = () if token else (user["client-certificate-data"], user["client-key-data"])
        tls = self._tls(base64.b64decode(cluster["certificate-authority-data"]), *map(base64.b64decode, identity))
        return Kube(cluster["server"], tls, token, self._proxy)

    def answer(self, kubeconfig, **credentials):
        """The status with which the virtual API server meets a client, or 0 if they cannot talk at all."""
        client = self.client(kubeconfig, **credentials)
        try:
            client.request("GET", "/api")
        except KubeError as error:
            return error.status
        finally:
            client.close()
        return 200

    def stored_with(self, resource):
        """For each object in etcd, by `namespace/name`: the name of the key that encrypts it, or None."""
        client, prefix = self.keys("etcd-client")[0], f"/registry/{resource}/".encode()
        tls = self._tls(self.keys("ca-etcd-bundle")[0]["bundle.crt"], client["tls.crt"], client["tls.key"])
        span = {"key": prefix, "range_end": prefix[:-1] + b"0"}
        reply = httpx.post(
            "https://virtual-garden-etcd-main-client:2379/v3/kv/range",
            json={name: base64.b64encode(value).decode() for name, value in span.items()},
            verify=tls,
            proxy=self._proxy,
            timeout=60,
        )
        stored = {}
        for entry in reply.raise_for_status().json()["kvs"]:
            key, value = base64.b64decode(entry["key"]), base64.b64decode(entry["value"])
            encrypted = value.startswith(b"k8s:enc:aescbc:v1:")
            stored[key.removeprefix(prefix).decode()] = value.split(b":")[4].decode() if encrypted else None
        return stored

    @contextmanager
    def reading_throughout(self, kubeconfig, *paths):
        """Keeps listing the paths. Only a connection that a restart breaks may fail, never an answer."""
        client, stop, counts, refusals = self.client(kubeconfig), threading.Event(), [], []

        def read():
            while not stop.wait(0.5):
                try:
                    counts.append(min(len(client.request("GET", path)["items"]) for path in paths))
                except KubeError as error:
                    # The sandbox's one etcd member restarts for new certificates, and requests then time out.
                    if error.status and "etcd" not in str(error) and error.status != 504:
                        refusals.append(str(error))

        reader = threading.Thread(target=read)
        reader.start()
        try:
            yield
        finally:
            stop.set()
            reader.join()
            client.close()
        assert not refusals
        assert min(counts) > 0

    def _tls(self, authorities, *identity):
        tls = ssl.create_default_context(cadata=authorities.decode())
        if identity:
            chain = self._folder / "identity.pem"
            chain.write_bytes(b"\n".join(identity))
            tls.load_cert_chain(chain)
        return tls


def logged(controller, *stages):
    """The details of a controller's debug lines for the stages, in order."""
    lines = (json.loads(line) for line in controller.log().splitlines() if line.startswith("{") and line.endswith("}"))
    return [line.get("detail") for line in lines if line["event"] in stages]


def components_in(controller, *verbs):
    """The component of each start and end of a step with one of the verbs, such as `creating` and `created`."""
    steps = (detail.split() for detail in logged(controller, "step started", "step done"))
    return [words[-1].partition("/")[0] for words in steps if words[0] in verbs]
