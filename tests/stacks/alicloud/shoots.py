"""Manifests for a shoot, and its account in the simulated cloud."""

import base64
import json
from collections import Counter

from sandbox.alicloud import tokens
from tests.support.names import unique

REGION = "cn-beijing"
PODS = "100.96.0.0/11"
PROVIDER = "alicloud.provider.extensions.gardener.cloud/v1alpha1"
EXTENSIONS = "extensions.gardener.cloud/v1alpha1"
KEY = {"accessKeyID": "LTAIofflineKey000001", "accessKeySecret": "offline-secret-that-is-long-enough"}


def zone(letter, third, **fields):
    return {"name": f"{REGION}-{letter}", "workers": f"10.60.{third}.0/24", **fields}


def with_eip(eip):
    return {"natGateway": {"eipAllocationID": eip["id"]}}


def terraformer_state(tfstate):
    return {"data": base64.b64encode(json.dumps(tfstate).encode()).decode(), "encoding": "base64"}


def changes(steps):
    return sorted((step.op.value, step.name) for step in steps)


class Shoot:
    """Its fields are the manifests' own dicts, for a test to edit."""

    def __init__(self, namespace=None, key=KEY, *, vpc=None, zones=None):
        self.namespace = namespace or unique("shoot--test")
        self.key = {name: key[name] for name in KEY}
        self.networks = {"vpc": vpc or {"cidr": "10.60.0.0/16"}, "zones": zones or [zone("f", 0)]}
        self.config = {"apiVersion": PROVIDER, "kind": "InfrastructureConfig", "networks": self.networks}
        self.shoot = {"spec": {"networking": {"pods": PODS, "services": "100.64.0.0/13"}}}
        self.profile = {}
        self.secret = self._object("v1", "Secret", "cloudprovider", stringData=self.key)
        self.cluster = {
            "apiVersion": EXTENSIONS,
            "kind": "Cluster",
            "metadata": {"name": self.namespace},
            "spec": {"shoot": self.shoot, "cloudProfile": {"spec": self.profile}},
        }
        self.spec = {
            "type": "alicloud",
            "region": REGION,
            "secretRef": {"name": "cloudprovider", "namespace": self.namespace},
            "providerConfig": self.config,
        }
        self.infrastructure = self._object(EXTENSIONS, "Infrastructure", "network", spec=self.spec)
        self.manifests = [self.secret, self.cluster, self.infrastructure]

    @property
    def zones(self):
        return self.networks["zones"]

    def add_pool(self, name="linux", version="1.2", image_id=None, *, encrypted=False, machine_type="ecs.g7"):
        pool = {"machine": {"type": machine_type, "image": {"name": name, "version": version}}}
        if encrypted:
            pool["volume"] = {"encrypted": True}
        self.shoot["spec"].setdefault("provider", {}).setdefault("workers", []).append(pool)
        if image_id:
            versions = [{"version": version, "regions": [{"name": REGION, "id": image_id}]}]
            images = self.profile.setdefault("providerConfig", {}).setdefault("machineImages", [])
            images.append({"name": name, "versions": versions})

    def _object(self, api_version, kind, name, **fields):
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


class Account:
    """A new account, seen from the console."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.key = sandbox.control("alicloud", "new_key")
        self.id = self.key["account"]
        self.control("set_limits", retry_seconds=1)

    def shoot(self, namespace=None, **fields):
        return Shoot(namespace, self.key, **fields)

    def control(self, name, /, **arguments):
        return self.sandbox.control("alicloud", name, account=self.id, **arguments)

    def add(self, thing, /, **arguments):
        return self.control(f"add_{thing}", region=REGION, **arguments)

    def create(self, token, **inputs):
        return self.control("create", region=REGION, token=token, inputs=inputs)

    def create_vpc(self, *, gateway=True, **inputs):
        """A user's own VPC, with a NAT gateway in a vSwitch that no test's zones overlap."""
        vpc = self.create(tokens.VPC, cidrBlock="10.60.0.0/16", **inputs)
        if gateway:
            home = self.create(tokens.VSWITCH, vpcId=vpc["id"], zoneId=f"{REGION}-a", cidrBlock="10.60.250.0/24")
            self.create(tokens.NAT_GATEWAY, vpcId=vpc["id"], vswitchId=home["id"])
        return vpc

    def build_like_gardener(self, shoot, **options):
        place = {"region": REGION, "namespace": shoot.namespace}
        return self.control("build_like_gardener", **place, networks=shoot.networks, pods=PODS, **options)

    def resources(self, token=None):
        return {item.id: item.properties for item in self.sandbox.inventory("alicloud", self.id, token)}

    def only(self, token):
        [(resource_id, properties)] = self.resources(token).items()
        return {"id": resource_id, **properties}

    def counts(self):
        return Counter(item.type for item in self.sandbox.inventory("alicloud", self.id))

    def egress(self):
        """The address that each range leaves through."""
        return {entry["sourceCidr"]: entry["snatIp"] for entry in self.resources(tokens.SNAT_ENTRY).values()}

    def calls(self, after=0):
        return [call.action for call in self.sandbox.calls("alicloud", self.id, after=after)]

    def writes(self, after=0):
        return [call.action for call in self.sandbox.writes("alicloud", self.id, after=after)]
