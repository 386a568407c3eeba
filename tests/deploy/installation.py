"""The chart on the real API server. No kubelet runs there, so its Pods are started as local processes."""

import json
import subprocess
from functools import cache

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from stacks.manifests.secrets import secret_values
from tests.support.commands import STACKWRIGHT, Background
from tests.support.names import REPOSITORY, unique

CHART = REPOSITORY / "deploy/chart"
RELEASE = "stackwright"
PASSPHRASE = "a passphrase for the chart's tests"
BASE_VALUES = {"state": {"passphraseSecret": "state"}}

_OWN_HOST_NAME = ("unshare", "--uts", "--map-root-user", "sh", "-c", 'hostname "$0" && exec "$@"')


def values_arguments(*values):
    return [f"--set-json={json.dumps(each)}" for each in (BASE_VALUES, *values)]


def switched_on(*systems):
    return {"systems": {name: {"enabled": True} for name in systems}}


@cache
def can_name_hosts():
    try:
        return subprocess.run([*_OWN_HOST_NAME, "probe", "true"], capture_output=True, check=False).returncode == 0
    except FileNotFoundError:
        return False


class Installation:
    def __init__(self, helm, cluster, namespace, directory):
        self.helm = helm
        self.cluster = cluster
        self.namespace = namespace
        self.directory = directory
        self.pods = []

    def install(self, *values):
        restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
        self.cluster.patch(self.cluster.get("v1", "Namespace", self.namespace), restricted)
        self.put_secret("state", passphrase=PASSPHRASE)
        self.helm("upgrade", "--install", RELEASE, CHART, "--namespace", self.namespace, *values_arguments(*values))

    def uninstall(self):
        self.helm("uninstall", RELEASE, "--namespace", self.namespace, "--ignore-not-found")

    def close(self):
        for pod in self.pods:
            pod.kill()
            # pytest shows this only for a test that failed.
            print(f"--- {pod.name}\n{pod.log()[-20000:]}")
        self.uninstall()

    def put_secret(self, name, **values):
        metadata = {"name": name, "namespace": self.namespace}
        self.cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values})

    def start_pod(self, deployment=RELEASE, *, own_host=False):
        """Runs the container's own arguments and variables, with the ServiceAccount's token as its only credential."""
        if own_host and not can_name_hosts():
            pytest.skip("this machine does not let `unshare` give a process a host name of its own")
        template = self.cluster.get("apps/v1", "Deployment", deployment, self.namespace).get("spec", "template")
        metadata = {**template["metadata"], "name": unique(deployment), "namespace": self.namespace}
        pod = self.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
        container = pod.get("spec", "containers", 0)
        home = self.directory / pod.name
        (home / "tmp").mkdir(parents=True)
        (self.directory / "volume").mkdir(exist_ok=True)
        variables = {
            "PULUMI_BACKEND_URL": None,
            "PULUMI_CONFIG_PASSPHRASE": None,
            "STACKWRIGHT_ENVIRONMENT": None,
            "KUBECONFIG": self._write_kubeconfig(pod, home / "kubeconfig"),
            "TMPDIR": home / "tmp",
            **self._variables(pod, container),
        }
        command = [str(STACKWRIGHT), *container["args"], "--http-address=127.0.0.1:0"]
        self.pods.append(Pod(pod, [*_OWN_HOST_NAME, pod.name, *command] if own_host else command, home, variables))
        return self.pods[-1]

    def _variables(self, pod, container):
        def secret(name):
            return {key: value.get_secret_value() for key, value in secret_values(self._secret(name)).items()}

        variables = {}
        for source in container.get("envFrom", ()):
            variables |= secret(source["secretRef"]["name"])
        for entry in container["env"]:
            match entry.get("valueFrom"):
                case {"fieldRef": {"fieldPath": path}}:
                    value = pod.get(*path.split("."))
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = secret(name)[key]
                case _:
                    value = entry.get("value", "").replace("/var/lib/stackwright", str(self.directory / "volume"))
            variables[entry["name"]] = value
        return variables

    def _secret(self, name):
        return self.cluster.get("v1", "Secret", name, self.namespace)

    def _write_kubeconfig(self, pod, path):
        account = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/{pod.get('spec', 'serviceAccountName')}"
        request = {"spec": {"expirationSeconds": 4 * 3600}}
        token = self.cluster.request("POST", f"{account}/token", body=request)["status"]["token"]
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "pod",
            "clusters": [{"name": "pod", "cluster": self.cluster.access.cluster}],
            "users": [{"name": "pod", "user": {"token": token}}],
            "contexts": [{"name": "pod", "context": {"cluster": "pod", "user": "pod"}}],
        }
        path.write_text(json.dumps(config))
        return path


class Pod(Background):
    def __init__(self, document, command, home, variables):
        self.document = document
        self.name = document.name
        self.home = home
        super().__init__(command, home, variables, home / "log")

    def lines(self, event):
        """Every finished line of the log must be JSON."""
        lines = [json.loads(line) for line in self.log().split("\n")[:-1]]
        return [line for line in lines if line["event"] == event]

    def get(self, path):
        port = self.eventually(lambda: self.lines("serving probes and metrics"))[-1]["port"]
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=60)

    def metric(self, name, **labels):
        samples = (s for family in text_string_to_metric_families(self.get("/metrics").text) for s in family.samples)
        return sum(
            sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()
        )

    def wait_until_leading(self):
        self.eventually(lambda: self.lines("started") and self.get("/readyz").is_success)
        return self
