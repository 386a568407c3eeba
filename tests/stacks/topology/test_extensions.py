"""External patches and hooks, over real HTTPS."""

import base64
import json

import pytest

from stacks.errors import InputError, StackwrightError
from stacks.system import Door, Mode
from tests.stacks.topology.extension_server import self_signed
from tests.stacks.topology.fakes import UID, MemoryCluster, manifests_of, plan, run_pass, running
from tests.stacks.topology.fleet import HOSTED, Files

pytestmark = pytest.mark.slow

PROXY = {"name": "proxy", "required": True, "schema": {"openAPIV3Schema": {"type": "string", "default": "none"}}}


def encoded(value):
    return base64.b64encode(json.dumps(value).encode()).decode()


def generate(request):
    proxy = next(variable["value"] for variable in request["variables"] if variable["name"] == "proxy")
    uids = {item["holderReference"]["fieldPath"]: item["uid"] for item in request["items"]}
    merge = {"metadata": {"name": "ignored"}, "spec": {"template": {"spec": {"proxy": proxy, "loadBalancer": None}}}}
    operation = {"op": "add", "path": "/spec/template/spec/site", "value": request["settings"]}
    return {
        "items": [
            {"uid": uids["spec.infrastructureRef"], "patchType": "JSONMergePatch", "patch": encoded(merge)},
            {"uid": uids["spec.controlPlaneRef"], "patchType": "JSONPatch", "patch": encoded([operation])},
        ]
    }


@pytest.fixture
def files(extension):
    extension.replies = {
        "DiscoverVariables": {"variables": [PROXY]},
        "GeneratePatches": generate,
        "ValidateTopology": {},
    }
    handlers = ("discoverVariablesExtension", "generatePatchesExtension", "validateTopologyExtension")
    made = Files()
    external = dict.fromkeys(handlers, "main.site") | {"settings": {"b": "patch"}}
    made.cluster_class["patches"].append({"name": "site", "external": external})
    made.topology["variables"].append({"name": "proxy", "value": "squid"})
    made.append(extension.config(settings={"a": "config", "b": "config"}))
    return made


def test_an_external_patch_sees_its_own_variables_and_is_validated_last(files, extension):
    objects = manifests_of(run_pass(files, cluster=MemoryCluster()))

    assert objects["infrastructure"]["spec"] == {"region": "north", "proxy": "squid"}
    assert objects["controlPlane"]["spec"]["site"] == {"a": "config", "b": "patch"}
    variables = {variable["name"]: variable["value"] for variable in extension.last("GeneratePatches")["variables"]}
    assert (variables.keys(), variables["builtin"]["cluster"]["uid"]) == ({"proxy", "builtin"}, UID)
    assert extension.last("ValidateTopology")["items"][0]["object"]["spec"]["template"]["spec"]["proxy"] == "squid"


def test_offline_an_external_patch_is_left_out_with_a_warning(files, extension):
    [warning] = plan(files).context.warnings
    assert "patch 'site' is left out" in warning.message
    assert not extension.requests


@pytest.mark.parametrize(
    ("hook", "reply", "message"),
    [
        ("ValidateTopology", {"status": "Failure", "message": "too small"}, "Patch 'site': .* too small"),
        ("GeneratePatches", 500, "Patch 'site': .* HTTP 500"),
        ("GeneratePatches", {"status": 3}, "is not a Runtime SDK response"),
        ("GeneratePatches", {"items": [{"uid": "other", "patchType": "JSONPatch"}]}, "unknown uid"),
        ("DiscoverVariables", {"variables": [{"name": "proxy"}]}, "malformed at variables.0.schema"),
        ("DiscoverVariables", {"variables": []}, "variable 'proxy': is not defined"),
    ],
)
def test_a_failing_extension_fails_the_pass(files, extension, hook, reply, message):
    extension.replies[hook] = reply
    cluster = MemoryCluster()
    with pytest.raises(StackwrightError, match=message):
        run_pass(files, cluster=cluster)
    assert not cluster.bodies


def test_two_definitions_of_a_name_need_definition_from(extension):
    extension.replies = {"DiscoverVariables": {"variables": [PROXY]}}
    files = Files(path=HOSTED)
    files.cluster_class["variables"] = [{"name": "proxy", "schema": {"openAPIV3Schema": {"type": "boolean"}}}]
    files.cluster_class["patches"] = [{"name": "site", "external": {"discoverVariablesExtension": "main.site"}}]
    files.topology["variables"] = [{"name": "proxy", "value": True}]
    with pytest.raises(InputError, match="Say which with definitionFrom"):
        plan(files, extension.config(), cluster=MemoryCluster())

    files.topology["variables"][0]["definitionFrom"] = "inline"
    variables = plan(files, extension.config(), cluster=MemoryCluster()).observed.variables
    assert variables == {"cluster": {"inline": {"proxy": True}, "site": {"proxy": "none"}}}


def test_a_blocking_hook_keeps_the_cluster_from_being_created(extension):
    extension.replies = {"BeforeClusterCreate": {"retryAfterSeconds": 300, "message": "no quota"}}
    cluster = MemoryCluster()
    preview = plan(Files(), extension.config(), cluster=cluster, mode=Mode.PREVIEW).decision
    assert preview.args is not None
    assert "Call the hook BeforeClusterCreate" in [effect.describe() for effect in preview.effects]
    assert not extension.requests

    for _ in range(2):
        decision = run_pass(Files(), extension.config(), cluster=cluster, door=Door.CONTROLLER).decision
        assert (decision.args, decision.pending) == (None, ["The hook BeforeClusterCreate blocks: no quota"])
    assert len(extension.requests) == 1
    assert [body["kind"] for body in cluster.bodies.values()] == ["Secret"]

    extension.replies = {"BeforeClusterCreate": {}}
    assert run_pass(Files(), extension.config(), cluster=cluster).decision.args, "a person need not wait"


def test_ignore_forgives_silence_but_not_a_failure(extension):
    extension.failure_policy = "Ignore"
    extension.replies = {"BeforeClusterCreate": 503}
    assert run_pass(Files(), extension.config(), cluster=MemoryCluster()).decision.args

    extension.replies = {"BeforeClusterCreate": {"status": "Failure", "message": "no"}}
    with pytest.raises(StackwrightError, match="failed BeforeClusterCreate: no"):
        run_pass(Files(), extension.config(), cluster=MemoryCluster())


def test_an_extension_with_another_certificate_is_not_trusted(extension):
    config = extension.config()
    config["spec"]["clientConfig"]["caBundle"] = base64.b64encode(self_signed()[0]).decode()
    with pytest.raises(StackwrightError, match="CERTIFICATE_VERIFY_FAILED"):
        plan(Files(), config, cluster=MemoryCluster())


def test_the_ca_may_come_from_a_secret(extension):
    extension.replies = {"BeforeClusterCreate": {}}
    config = extension.config()
    data = {"ca.crt": config["spec"]["clientConfig"].pop("caBundle")}
    config["metadata"]["annotations"] = {"runtime.cluster.x-k8s.io/inject-ca-from-secret": "hooks/ca"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "ca", "namespace": "hooks"}, "data": data}
    run_pass(Files(), config, cluster=MemoryCluster([secret]))
    assert extension.called == ["BeforeClusterCreate"]


@pytest.mark.parametrize(("operator", "called"), [("In", ["BeforeClusterCreate"]), ("NotIn", [])])
def test_an_extension_serves_the_namespaces_that_it_selects(extension, operator, called):
    extension.replies = {"BeforeClusterCreate": {}}
    expression = {"key": "kubernetes.io/metadata.name", "operator": operator, "values": ["fleet"]}
    run_pass(Files(), extension.config(namespaceSelector={"matchExpressions": [expression]}), cluster=MemoryCluster())
    assert extension.called == called


def test_an_extension_may_plan_the_upgrade(extension):
    steps = [{"version": "v1.34.7"}, {"version": "v1.35.0"}]
    extension.replies = {"GenerateUpgradePlan": {"controlPlaneUpgrades": steps, "workersUpgrades": steps}}
    files = Files()
    files.cluster_class["upgrade"] = {"external": {"generateUpgradePlanExtension": "main.site"}}
    cluster = running(files)
    files.topology["version"] = "v1.35.0"

    done = plan(files, extension.config(), cluster=cluster)

    assert manifests_of(done)["controlPlane"]["spec"]["version"] == "v1.34.7"
    assert done.observed.situation.plan.workers == ("v1.34.7", "v1.35.0")
    assert extension.last("GenerateUpgradePlan")["fromWorkersKubernetesVersion"] == "v1.33.1"
