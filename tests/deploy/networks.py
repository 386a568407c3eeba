"""Alicloud Infrastructures in one namespace and one simulated account, as the work for an installation."""

from collections import Counter

from automation.runtime.annotations import last_pass
from sandbox.alicloud.tokens import EIP, EIP_ASSOCIATION, SNAT_ENTRY, VSWITCH
from tests.support.names import EXAMPLES
from tests.support.passes import documents

ALICLOUD = {"systems": {"alicloud": {"enabled": True, "settings": {"reconcileOnChange": True}}}}
ZONE = (VSWITCH, EIP, EIP_ASSOCIATION, SNAT_ENTRY)


class Network:
    """The basic example, moved to a namespace and an account of its own."""

    def __init__(self, cluster, sandbox, namespace, *, labels=None):
        self.cluster = cluster
        self.sandbox = sandbox
        self.namespace = namespace
        key = sandbox.control("alicloud", "new_key")
        self.account = key["account"]
        text = (EXAMPLES / "alicloud/basic.yaml").read_text()
        text = text.replace("shoot--demo--basic", namespace).replace("ExampleKeyForBasic", key["accessKeyID"])
        text = text.replace("example-secret-that-opens-no-real-account", key["accessKeySecret"])
        *self._inputs, root = documents(text)
        self._root = {**root.body, "metadata": {**root.get("metadata"), "labels": labels or {}}}

    def create(self):
        for document in self._inputs:
            self.cluster.apply(document.body)
        self._created = self.cluster.create(self._root)
        return self

    def get(self):
        created = self._created
        return self.cluster.get(created.api_version, created.kind, created.name, created.namespace)

    def add_zone(self):
        zone = {"name": "cn-beijing-g", "workers": "10.60.32.0/19"}
        addition = {"op": "add", "path": "/spec/providerConfig/networks/zones/-", "value": zone}
        self.cluster.patch(self._created, [addition], patch_type="json")

    def move_pods(self, cidr):
        """Changes the rules of the security group, and asks for a pass as gardenlet would."""
        shoot = self.cluster.get(self._created.api_version, "Cluster", self.namespace)
        self.cluster.patch(shoot, {"spec": {"shoot": {"spec": {"networking": {"pods": cidr}}}}})
        self.cluster.patch(self._created, {"metadata": {"annotations": {"gardener.cloud/operation": "reconcile"}}})

    def in_phase(self, phase):
        live = self.get()
        remembered = last_pass(live)
        return remembered and (remembered.phase, remembered.generation) == (phase, live.get("metadata", "generation"))

    def error(self):
        return self.get().get("status", "lastError", "description", default="")

    def holds(self):
        """How many resources of each type the cloud has."""
        return Counter(item.type for item in self.sandbox.inventory("alicloud", self.account))

    def writes(self, after=0):
        return self.sandbox.writes("alicloud", self.account, after=after)

    def hold_write(self, nth=1):
        """The cloud makes that write, and holds back its reply."""
        return self.sandbox.at_write("alicloud", self.account, nth, "block-after")
