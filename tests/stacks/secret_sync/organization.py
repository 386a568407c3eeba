"""A test's own account in the simulated Infisical, and its view of the cluster."""

import base64

from tests.stacks.secret_sync.manifests import LOGIN, PROJECT, secret
from tests.support.names import unique
from tests.support.waiting import eventually


class Organization:
    """It has one identity and one project, with a dynamic secret `db` that lives for one to four hours."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.account = unique("org")
        self.host = f"{sandbox.url('infisical')}/api"
        self.credentials = {"clientId": self.account, "clientSecret": unique("client-secret")}
        self.add_identity(self.account, {"universal-auth": self.credentials})
        self.project_id = self.control("add_project", project=PROJECT)
        self.set_dynamic_secret()

    def control(self, name, /, **arguments):
        return self.sandbox.control("infisical", name, account=self.account, **arguments)

    def add_identity(self, identity_id, accepts, **options):
        self.control("add_identity", identity_id=identity_id, accepts=accepts, **options)

    def set_dynamic_secret(self, name="db", **options):
        self.control("set_dynamic_secret", name=name, **{"project": PROJECT, "max_ttl": "4h", **options})

    def set_secrets(self, values, **where):
        self.control("set_secrets", values=values, **{"project": PROJECT, **where})

    def login(self, namespace="team"):
        return secret(LOGIN, namespace, self.credentials)

    def official_client(self):
        from infisical_sdk import InfisicalSDKClient

        client = InfisicalSDKClient(host=self.sandbox.url("infisical"), cache_ttl=None)
        client.auth.universal_auth.login(*self.credentials.values())
        return client

    def leases(self):
        return self.control("leases")

    def actions(self, after=0):
        return [call.action for call in self.sandbox.calls("infisical", self.account, after=after)]

    def fail(self, code, **options):
        return self.sandbox.fail("infisical", code, account=self.account, **options)


class Objects:
    """The objects of one namespace, read through no code of the product."""

    def __init__(self, kube, namespace):
        self._kube = kube
        self.namespace = namespace

    def path(self, name, plural="secrets"):
        return f"/api/v1/namespaces/{self.namespace}/{plural}/{name}"

    def secret(self, name):
        return self._kube.get(self.path(name))

    def config_map(self, name):
        return self._kube.get(self.path(name, "configmaps"))

    def values(self, name):
        found = self.secret(name)
        data = found and found.get("data", {})
        return data and {key: base64.b64decode(value).decode(errors="replace") for key, value in data.items()}

    def records(self):
        return self._kube.items(self.path("").rstrip("/") + "?labelSelector=stackwright.dev/record")

    def live(self, manifest):
        return self._kube.get(self._kube.path_of(manifest))

    def condition(self, manifest, name):
        conditions = self.live(manifest).get("status", {}).get("conditions", [])
        return next((each for each in conditions if each["type"] == f"secrets.infisical.com/{name}"), {})

    def await_condition(self, manifest, name, status="True", saying=""):
        def has_it():
            found = self.condition(manifest, name)
            return found.get("status") == status and saying in found["message"] and found

        return eventually(has_it, describe=lambda: str(self.live(manifest).get("status")))

    def restarts(self, manifest):
        """Nothing else changes a test's workloads, so each new generation is one restart."""
        return self.live(manifest)["metadata"]["generation"] - 1
