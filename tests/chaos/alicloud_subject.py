"""An Infrastructure for the kill matrix."""

import copy
import re
from collections import Counter

from sandbox.alicloud import tokens
from stacks.manifests.reader import read_documents
from tests.chaos.matrix import Subject
from tests.support.names import EXAMPLES

REGION = "cn-beijing"

_ID = re.compile(r"\b(?:vpc|vsw|ngw|eip|sg|stb|vtb)-[a-z0-9]+\b|\b(?:\d+\.){3}\d+\b(?!/)")
_TELLING_FIELDS = {
    tokens.VPC: ("vpcName", "cidrBlock"),
    tokens.VSWITCH: ("vswitchName", "cidrBlock", "vpcId"),
    tokens.NAT_GATEWAY: ("natGatewayName", "vswitchId"),
    tokens.EIP: ("addressName",),
    tokens.EIP_ASSOCIATION: ("allocationId", "instanceId"),
    tokens.SNAT_ENTRY: ("sourceVswitchId", "snatIp"),
    tokens.SECURITY_GROUP: ("securityGroupName", "vpcId"),
    tokens.SECURITY_GROUP_RULE: ("securityGroupId", "ipProtocol", "portRange", "cidrIp"),
}


class Network(Subject):
    """Revision 1 adds a zone and replaces a rule. Revision 2 also swaps the first zone's EIP for the user's."""

    def __init__(self, sandbox, kube, namespace):
        self._sandbox, self._kube, self.namespace = sandbox, kube, namespace
        self._key = sandbox.control("alicloud", "new_key")
        self.account = self._key.pop("account")
        inputs = {"addressName": "the-users", "paymentType": "PayAsYouGo"}
        eip = sandbox.control(
            "alicloud", "create", account=self.account, region=REGION, token=tokens.EIP, inputs=inputs
        )
        self._users_eip = eip["id"]
        self.path = f"/apis/extensions.gardener.cloud/v1alpha1/namespaces/{namespace}/infrastructures/network"

    def manifests(self, revision):
        example = {
            found.kind: copy.deepcopy(found.body) for found in read_documents([EXAMPLES / "alicloud/basic.yaml"])
        }
        secret, cluster, root = example["Secret"], example["Cluster"], example["Infrastructure"]
        secret["stringData"] = self._key
        cluster["metadata"]["name"] = self.namespace
        for place in (secret["metadata"], root["metadata"], root["spec"]["secretRef"]):
            place["namespace"] = self.namespace
        zones = root["spec"]["providerConfig"]["networks"]["zones"]
        if revision >= 1:
            zones.append({"name": "cn-beijing-g", "workers": "10.60.32.0/19"})
            cluster["spec"]["shoot"]["spec"]["networking"]["pods"] = f"100.{96 + 8 * revision}.0.0/16"
        if revision >= 2:
            zones[0]["natGateway"] = {"eipAllocationID": self._users_eip}
        return [secret, cluster, root]

    def apply(self, revision):
        for manifest in self.manifests(revision):
            self._kube.apply(manifest)

    def delete(self):
        self._kube.delete(self.path)

    def is_ready(self):
        live = self._kube.get(self.path)
        status = live.get("status", {})
        succeeded = status.get("lastOperation", {}).get("state") == "Succeeded"
        return succeeded and status.get("observedGeneration") == live["metadata"]["generation"]

    def is_gone(self):
        return self._kube.get(self.path) is None

    def contents(self):
        items = self._sandbox.inventory("alicloud", self.account)
        texts = [(item, " ".join(str(item.properties[f]) for f in _TELLING_FIELDS[item.type])) for item in items]
        names = {key: text.split()[0] for item, text in texts for key in (item.id, item.properties.get("ipAddress"))}
        named = (f"{item.type} {_ID.sub(lambda found: names.get(found[0], found[0]), text)}" for item, text in texts)
        return Counter(line.replace(self.namespace, "") for line in named)

    def count_writes(self):
        return len(self._sandbox.writes("alicloud", self.account))

    def trap(self, nth, effect):
        return self._sandbox.at_write("alicloud", self.account, nth, effect)
