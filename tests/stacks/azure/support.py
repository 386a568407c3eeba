"""Manifests and subscriptions for the Azure tests."""

from stacks.azure import annotations
from stacks.azure.settings import AzureSettings
from stacks.azure.system import AzureSystem
from stacks.passes import make_plan
from stacks.system import Mode
from tests.support.passes import make_context

NOWHERE = "http://127.0.0.1:1"
SUBSCRIPTION = "33333333-3333-3333-3333-333333333333"
SKIP = {annotations.RECONCILE_POLICY: "skip"}
DETACH = {annotations.RECONCILE_POLICY: "detach-on-delete"}


def azure_system(url=NOWHERE, **settings):
    """Never the real cloud, even where nothing is meant to be called."""
    return AzureSystem(AzureSettings(authority_host=url, resource_manager_endpoint=url, **settings))


def aso(group_and_kind, name, /, owner=None, annotations=None, namespace=None, **spec):
    group, kind = group_and_kind.split("/")
    version = azure_system().table.get(f"{group}.azure.com", kind).versions[0]
    if owner is not None:
        spec["owner"] = {"name": owner} if isinstance(owner, str) else owner
    metadata = {"name": name, "annotations": annotations, "namespace": namespace}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": f"{group}.azure.com/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def group(name="rg", location="westeurope", **spec):
    return aso("resources/ResourceGroup", name, location=location, **spec)


def network(name="net", owner="rg", location="westeurope", prefixes=("10.0.0.0/16",), **spec):
    space = {"addressPrefixes": list(prefixes)}
    return aso("network/VirtualNetwork", name, owner, location=location, addressSpace=space, **spec)


def subnet(name="sub", owner="net", **spec):
    return aso("network/VirtualNetworksSubnet", name, owner, **{"addressPrefix": "10.0.1.0/24", **spec})


def storage(name="store", owner="rg", **spec):
    basics = {"location": "westeurope", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}
    return aso("storage/StorageAccount", name, owner, **{**basics, **spec})


def arm_resource(name, type_, /, owner="rg", api_version="2023-01-01", **spec):
    owner = {"name": owner} if isinstance(owner, str) else owner
    return {
        "apiVersion": "azure.stackwright.dev/v1alpha1",
        "kind": "ArmResource",
        "metadata": {"name": name},
        "spec": {"type": type_, "apiVersion": api_version, "owner": owner, **spec},
    }


def reference(manifest):
    group_name = manifest["apiVersion"].partition("/")[0]
    return {"group": group_name, "kind": manifest["kind"], "name": manifest["metadata"]["name"]}


def secret(name, data, namespace=None):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def config_map(name, data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def credential(name="aso-credential", namespace=None, subscription=SUBSCRIPTION, **more):
    data = {"AZURE_SUBSCRIPTION_ID": subscription, "AZURE_TENANT_ID": "t", "AZURE_CLIENT_ID": name}
    return secret(name, {**data, **(more or {"AZURE_CLIENT_SECRET": f"secret-of-{name}"})}, namespace)


def context_for(system, root, *others, **settings):
    namespace = root["metadata"].get("namespace") or settings.get("namespace") or "default"
    selector = f"{root['kind']}/{namespace}/{root['metadata']['name']}"
    return make_context(system, root, *others, root=selector, **settings)


def offline_plan(root, *others, system=None, **settings):
    system = system or azure_system()
    return make_plan(system, context_for(system, root, *others, **settings))


def load(root, *others, system=None, mode=Mode.APPLY, **settings):
    system = system or azure_system()
    return system.load(context_for(system, root, *others, mode=mode, **settings))


def inputs_of(root, *others, **settings):
    return offline_plan(root, *others, **settings).decision.args.resource.inputs


class Subscription:
    """A fresh one in the sandbox, with a credential for it."""

    def __init__(self, sandbox, **proofs):
        self._sandbox = sandbox
        self.data = sandbox.control("azure", "new_credential", **proofs)
        self.id = self.data["AZURE_SUBSCRIPTION_ID"]
        self.secret = secret("aso-credential", self.data)
        self.system = azure_system(sandbox.url("azure"))

    def path(self, rest="", group_name="rg"):
        return f"/subscriptions/{self.id}/resourceGroups/{group_name}" + (f"/providers/Microsoft.{rest}" * bool(rest))

    def control(self, name, /, **arguments):
        return self._sandbox.control("azure", name, **arguments)

    def put(self, rest="", **body):
        return self.control("put", id_=self.path(rest), body={"location": "westeurope", **body})

    def get(self, rest=""):
        return self.control("get", id_=self.path(rest))

    def edit(self, rest="", **changes):
        self.control("edit", id_=self.path(rest), changes=changes)

    def names(self):
        return sorted(item.id.rpartition("/")[2] for item in self._sandbox.inventory("azure", self.id))

    def writes(self, after=0):
        calls = self._sandbox.writes("azure", self.id, after=after)
        return [f"{call.action} {call.id.rpartition('/')[2]}" for call in calls]

    def plan(self, root, *others, **settings):
        context = context_for(self.system, root, self.secret, *others, **{"mode": Mode.APPLY, **settings})
        return make_plan(self.system, context)
