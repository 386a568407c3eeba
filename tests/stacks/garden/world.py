"""A Garden's two clusters in memory, for tests of many passes. The real ones are in the controller's tests.

It stands in for the engine too. A rollout has old and new API servers side by side, and fails the test if either
could not read a stored object or what the other writes, or if the two ends of a connection would not trust each other.
"""

import base64
import contextlib
import itertools
from datetime import UTC, datetime

import yaml
from cryptography import x509

from components.garden import names
from stacks.garden import health
from stacks.garden.observation import read_record
from stacks.garden.settings import GardenSettings
from stacks.garden.system import GardenSystem
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document
from stacks.passes import make_plan, perform_effects
from stacks.system import Mode
from tests.stacks.garden.manifests import OPERATION, garden, merged
from tests.support.passes import make_context

START = datetime(2030, 1, 1, tzinfo=UTC)

# A certificate, and the bundle with which the other end checks it.
_TRUST = (
    ("kube-apiserver", "ca"),
    ("gardener-apiserver", "ca-gardener"),
    ("stackwright-admin", "ca-client"),
    ("etcd-server-main", "ca-etcd"),
    ("etcd-peer-server-main", "ca-etcd-peer"),
)


class Crash(BaseException):
    pass


class MemoryCluster:
    def __init__(self, before_write):
        self.objects = {}
        self._before_write = before_write
        self._versions = itertools.count(1)

    def put(self, body):
        """Writes as somebody else would."""
        metadata = {
            "uid": "uid",
            "creationTimestamp": "2030-01-01T00:00:00Z",
            "resourceVersion": str(next(self._versions)),
        }
        document = Document(merged(body, {"metadata": metadata}))
        self.objects[document.kind, document.name] = document
        return document

    def identifier(self):
        return "runtime"

    def get(self, _api_version, kind, name, _namespace=""):
        return self.objects.get((kind, name))

    def list(self, _api_version, kind, namespace="", labels=None):
        return [
            each
            for (its_kind, _), each in self.objects.items()
            if its_kind == kind and namespace in ("", each.namespace) and (labels or {}).items() <= each.labels.items()
        ]

    def create(self, body):
        if (body["kind"], body["metadata"]["name"]) in self.objects:
            raise ClusterError("exists", status=409)
        return self.apply(body)

    def replace(self, body):
        stored = self.objects[body["kind"], body["metadata"]["name"]]
        if stored.get("metadata", "resourceVersion") != body["metadata"]["resourceVersion"]:
            raise ClusterError("changed", status=409)
        return self.apply(body)

    def apply(self, body):
        self._before_write()
        return self.put(body)

    def patch(self, target, patch, patch_type="merge"):
        if patch_type == "json":
            patch = {"metadata": {"annotations": {OPERATION: None}}}
        return self.apply(merged(self.objects[target.kind, target.name].body, patch))

    def delete(self, target):
        self._before_write()
        self.objects.pop((target.kind, target.name), None)

    def request(self, _method, path, params=None):
        assert path.endswith("/proxy/snapshot/full")
        assert params == {"final": "true"}
        self._before_write()


class World:
    def __init__(self, *sources):
        self.now = START
        self.sources = sources or (garden(),)
        self.system = GardenSystem(GardenSettings(in_cluster=False, proxy_url=None))
        self.cluster = MemoryCluster(self._before_write)
        self.crash_in = None
        self.writes = 0
        self.running = None
        self.rollouts = []
        self.effects = []
        self.reachable = True
        self.seeds = {}
        self.seeds_answer = True
        self.stored = {}
        """The key that encrypts the one object of each resource, and the object's labels."""

    def plan(self, **settings):
        settings = {"mode": Mode.APPLY, "cluster": self.cluster, "clock": lambda: self.now, **settings}
        return make_plan(self.system, make_context(self.system, *self.sources, **settings))

    def one_pass(self, **settings):
        plan = perform_effects(self.system, self.plan(**settings), self.effects.append)
        if not settings.get("deleting"):
            self._roll_out(plan.decision.args)
        for effect in plan.decision.final_effects:
            self.system.perform(plan, effect)
        return plan.decision

    def settle(self):
        for _ in range(12):
            if not (decision := self.one_pass()).pending:
                return self
        raise AssertionError(f"Still pending: {decision.pending}")

    def annotate(self, operation):
        self.cluster.put(merged(self.sources[0], {"metadata": {"annotations": {OPERATION: operation}}}))
        return self

    @property
    def record(self):
        return read_record(self.cluster)[1]

    def data(self, name):
        return {key: base64.b64decode(value) for key, value in self.cluster.objects["Secret", name].get("data").items()}

    def in_use(self, purpose):
        return self.data(self.running.secrets[purpose])

    def versions(self, purpose):
        return [each.name for each in self.cluster.list("v1", "Secret", labels={"name": purpose})]

    def keys_in_etcd(self):
        return {resource: key for resource, (key, _) in self.stored.items()}

    @contextlib.contextmanager
    def connect(self, _kubeconfig, timeout_seconds=None):
        yield _Virtual(self)

    def write_object(self, resource, labels=None):
        self.stored[resource] = (self._providers(self.running, resource)[0], labels or {})

    def _before_write(self):
        self.writes += 1
        if self.writes == self.crash_in:
            raise Crash

    def _roll_out(self, args):
        if self.running is None or args.revision != self.running.revision:
            self._before_write()
            self._check_side_by_side(self.running or args, args)
            self.running = args
            self.rollouts.append(args)
            self._before_write()
        for ref in health.ESSENTIALS:
            status = {"ready": True, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
            metadata = {"name": ref.name, "namespace": ref.namespace, "labels": {names.COMPONENT_LABEL: "any"}}
            body = {"apiVersion": f"{ref.group}/v1", "kind": ref.kind, "metadata": metadata, "status": status}
            mounted = args.secrets.get(f"{ref.name.removeprefix('virtual-garden-')}-etcd-encryption-configuration")
            self.cluster.put({**body, "spec": {"secretName": mounted}})
        for name in ("gardener", "gardener-internal"):
            stored = self.cluster.objects.get(("Secret", name), Document({})).body
            renewal = {"serviceaccount.resources.gardener.cloud/token-renew-timestamp": "later"}
            metadata = {
                "name": name,
                "namespace": "garden",
                "labels": names.TOKEN_SECRET_LABELS,
                "annotations": renewal,
            }
            self.cluster.put(merged(stored, {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}))
        marker = {"kind": "ConfigMap", "metadata": {"name": names.REVISION_CONFIG_MAP}}
        self.cluster.put({"apiVersion": "v1", **marker, "data": {"revision": args.revision}})
        for resource in {
            "secrets",
            "configmaps",
            "limitranges",
            "shootstates.core.gardener.cloud",
        } - self.stored.keys():
            self.write_object(resource)
        if self.seeds_answer:
            self.seeds = dict.fromkeys(self.seeds)

    def _providers(self, args, resource):
        """The keys that a server can read a resource with, as (name, secret), and None for clear text."""
        server = "gardener-apiserver" if resource.endswith("gardener.cloud") else "kube-apiserver"
        (text,) = self.data(args.secrets[f"{server}-etcd-encryption-configuration"]).values()
        for entry in yaml.load(text, yaml.CSafeLoader)["resources"]:
            if resource in entry["resources"]:
                keys = (provider.get("aescbc", {"keys": [None]})["keys"] for provider in entry["providers"])
                return [key and (key["name"], key["secret"]) for key in itertools.chain(*keys)]
        return [None]

    def _check_side_by_side(self, old, new):
        for reader, other in ((old, new), (new, old)):
            for resource, (key, _) in self.stored.items():
                readable = self._providers(reader, resource)
                assert key in readable, f"stored {resource} cannot be read"
                assert self._providers(other, resource)[0] in readable, f"one replica's {resource} cannot be read"
            for certificate, ca in _TRUST:
                if certificate in other.secrets:
                    issuer = x509.load_pem_x509_certificate(self.data(other.secrets[certificate])["tls.crt"]).issuer
                    bundle = x509.load_pem_x509_certificates(self.data(reader.secrets[f"{ca}-bundle"])["bundle.crt"])
                    # Completing ends the trust in the old CA, and the servers are re-signed in that same rollout.
                    ending = reader is new and certificate != "etcd-peer-server-main" and len(bundle) == 1
                    assert ending or issuer in [each.subject for each in bundle], f"{certificate} is not trusted"


class _Virtual:
    def __init__(self, world):
        self._world = world

    def identifier(self):
        if not self._world.reachable:
            raise ClusterError("No answer.", status=0)

    def request(self, method, path, body=None, params=None):
        world = self._world
        parts = path.strip("/").split("/")
        group, rest = ("", parts[2:]) if parts[0] == "api" else (parts[1], parts[3:])
        if len(parts) == 2 and group:
            return {"versions": [{"groupVersion": f"{group}/v1beta1"}]}
        if not rest:
            return {"resources": [{"name": resource.partition(".")[0]} for resource in world.stored]}
        resource = f"{rest[0]}.{group}".rstrip(".")
        if method == "GET" and rest == ["seeds"]:
            return {"items": [{"metadata": {"name": n, "annotations": {OPERATION: o}}} for n, o in world.seeds.items()]}
        if method == "GET":
            return {"metadata": {}, "items": [{"metadata": {"name": "one", "labels": world.stored[resource][1]}}]}
        world._before_write()
        if rest[0] == "seeds":
            world.seeds[rest[1]] = body["metadata"]["annotations"][OPERATION]
        else:
            world.write_object(resource, merged(world.stored[resource][1], body["metadata"]["labels"]))
        return {}
