"""The controller on the real engine and API server, against the simulated Azure."""

import base64
import re

import pytest

from stacks.azure import annotations
from tests.stacks.azure.objects import Objects
from tests.stacks.azure.support import (
    DETACH,
    SKIP,
    Subscription,
    aso,
    azure_system,
    group,
    network,
    secret,
    storage,
    subnet,
)

PATTERN = "*/ResourceGroup;*/VirtualNetwork;*/VirtualNetworksSubnet;*/StorageAccount;dbforpostgresql*/FlexibleServer"
NETWORK = "Network/virtualNetworks/net"
SERVER = "DBforPostgreSQL/flexibleServers/db"


@pytest.fixture
def azure(sandbox):
    return Subscription(sandbox)


@pytest.fixture
def start(crds, controller):
    crds.install(azure_system(crd_pattern=PATTERN).crds())
    # The sandbox's global credential is in the default namespace of the operator, and so out of the way.
    return lambda **variables: controller(
        "azure", STACKWRIGHT_AZURE_CRD_PATTERN=PATTERN, STACKWRIGHT_AZURE_OPERATOR_NAMESPACE="aso", **variables
    )


@pytest.fixture
def objects(kube, namespace, azure):
    made = Objects(kube, namespace)
    made.apply(azure.secret)
    return made


def test_objects_applied_in_any_order_become_ready_as_aso_reports_it(sandbox, azure, objects, start, kube, namespace):
    running = start()
    password = {"name": "admin", "key": "password"}
    exports = {"secrets": {"fullyQualifiedDomainName": {"name": "db", "key": "host"}}}
    server = aso(
        "dbforpostgresql/FlexibleServer", "db", "rg", administratorLoginPassword=password, operatorSpec=exports
    )
    objects.apply(subnet(), network(), server)
    waiting = objects.wait(running, subnet(), "WaitingForOwner")
    assert (waiting["severity"], objects.get(subnet())["metadata"].get("finalizers")) == ("Warning", None)

    objects.apply(group())
    assert objects.wait(running, server, "SecretNotFound")["severity"] == "Warning"
    objects.apply(secret("admin", {"password": "first-password"}))
    assert "severity" not in objects.wait(running, subnet())
    objects.wait(running, server)

    live, owner = objects.get(subnet()), objects.get(network())["metadata"]
    assert live["metadata"]["annotations"][annotations.RESOURCE_ID] == azure.path(f"{NETWORK}/subnets/sub")
    assert live["metadata"]["annotations"][annotations.RECONCILED_GENERATION] == "1"
    assert live["metadata"]["finalizers"] == [annotations.FINALIZER]
    assert [reference["uid"] for reference in live["metadata"]["ownerReferences"]] == [owner["uid"]]
    assert {
        annotations.OWNER_NAME: "net",
        annotations.OWNER_GROUP_KIND: "VirtualNetwork.network.azure.com",
        annotations.OWNER_UID: owner["uid"],
    }.items() <= live["metadata"]["labels"].items()
    assert {"addressPrefix": "10.0.1.0/24", "provisioningState": "Succeeded"}.items() <= live["status"].items()

    objects.apply(secret("admin", {"password": "second-password"}))
    running.eventually(lambda: "second-password" in azure.control("written_secrets", id_=azure.path(SERVER)).values())
    exported = f"/api/v1/namespaces/{namespace}/secrets/db"
    kube.delete(exported)
    restored = running.eventually(lambda: kube.get(exported))
    assert base64.b64decode(restored["data"]["host"]) == b"db.postgres.database.azure.com"
    objects.wait(running, server)
    assert "-password" not in running.log() + str(objects.get(server)) + str(objects.events())

    assert running.stop() == 0
    mark = sandbox.mark()
    running.start()
    objects.apply(network(location="eastus"))
    held = objects.wait(running, network(), "ApprovalRequired")
    assert (held["severity"], azure.writes(mark)) == ("Error", [])
    assert re.search(r"stackwright.dev/approve=\w+", held["message"])

    objects.apply(network(azureName="other"))
    assert "cannot change once the resource exists" in objects.wait(running, network(), "Failed")["message"]

    objects.delete(group())
    running.eventually(lambda: not any(map(objects.get, [group(), network(), subnet(), server])))
    running.eventually(lambda: kube.get(exported) is None)
    assert azure.names() == []


def test_a_long_operation_starves_nobody_and_an_edit_during_it_is_applied(sandbox, azure, objects, start):
    azure.put()
    outside = {"armId": azure.path()}
    running = start(STACKWRIGHT_DRIFT_INTERVAL_SECONDS=20)
    operation = sandbox.at_write("azure", azure.id, 1, "block-after")
    objects.apply(network(owner=outside))
    operation.wait()
    assert objects.wait(running, network(), "Reconciling")["severity"] == "Info"

    objects.apply(network(owner=outside, tags={"edited": "meanwhile"}), storage(owner=outside, annotations=DETACH))
    objects.wait(running, storage())
    objects.delete(storage())
    running.eventually(lambda: objects.get(storage()) is None)
    operation.release()

    assert objects.wait(running, network())["observedGeneration"] == 2
    assert (azure.get(NETWORK)["tags"], azure.names()) == ({"edited": "meanwhile"}, ["net", "rg", "store"])

    azure.edit(NETWORK, tags={"edited": "in the portal"})
    running.eventually(lambda: azure.get(NETWORK)["tags"] == {"edited": "meanwhile"})


def test_errors_and_credentials(sandbox, azure, objects, start, kube, namespaces):
    running = start(
        AZURE_SUBSCRIPTION_ID=azure.id,
        **{key.replace("AZURE_", "ARM_"): value for key, value in azure.data.items()},
        STACKWRIGHT_AMBIENT_CREDENTIALS="true",
    )
    stranger = Objects(kube, namespaces.new())
    borrowed = {annotations.CREDENTIAL_FROM: f"{objects.namespace}/aso-credential"}
    stranger.apply(group("bare"), group("borrower", annotations=borrowed))
    assert "has no Azure credential" in stranger.wait(running, group("bare"), "SecretNotFound")["message"]
    assert stranger.wait(running, group("borrower"), "InvalidInput")["severity"] == "Error"

    reader = sandbox.control("azure", "new_credential", subscription=azure.id, role="Reader")
    stranger.apply(secret("aso-credential", reader))
    assert stranger.wait(running, group("bare"), "AuthorizationFailed")["severity"] == "Warning"
    stranger.delete(group("bare"))
    running.eventually(lambda: stranger.get(group("bare")) is None)
    assert azure.names() == []

    sandbox.fail("azure", "RequestDisallowedByPolicy", account=azure.id, writes_only=True)
    objects.apply(group())
    assert objects.wait(running, group(), "RequestDisallowedByPolicy")["severity"] == "Error"
    objects.apply(secret("aso-credential", {**azure.data, "NOTE": "wakes the object, and changes no request"}))
    running.eventually(lambda: any("RequestDisallowed" in e["message"] and e["count"] > 1 for e in objects.events()))
    assert (azure.names(), objects.ready_condition(group())["reason"]) == ([], "RequestDisallowedByPolicy")
    objects.apply(group(tags={"owner": "us"}))
    objects.wait(running, group())

    stranger.apply(group())
    message = stranger.wait(running, group(), "ReconciliationBlocked")["message"]
    assert "is managed by an object in another namespace" in message

    stranger.apply(group(annotations=SKIP))
    stranger.wait(running, group())
    stranger.apply(group())
    stranger.wait(running, group(), "ReconciliationBlocked")

    elsewhere = Subscription(sandbox)
    objects.apply(elsewhere.secret)
    assert objects.wait(running, group(), "SubscriptionMismatch")["severity"] == "Error"
    assert (azure.names(), elsewhere.writes()) == (["rg"], [])


def test_an_object_of_aso_is_taken_over_and_handed_back(azure, objects, start, stackwright, crds):
    (strict,) = azure_system(crd_pattern="*/ResourceGroup").crds()
    for version in strict["spec"]["versions"]:
        version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"] = {"tags": {"type": "string"}}
    crds.install(strict)
    azure.put(tags={"team": "a"})
    left_by_aso = {
        annotations.RESOURCE_ID: azure.path().replace("resourceGroups", "resourcegroups"),
        annotations.OPERATOR_NAMESPACE: "aso",
        **dict.fromkeys(annotations.POLLER_ANNOTATIONS, "opaque"),
    }
    theirs = group(azureName="rg", tags={"team": "a"}, annotations=left_by_aso)
    theirs["metadata"]["finalizers"] = [annotations.FINALIZER]
    foreign = group("foreign", annotations={annotations.OPERATOR_NAMESPACE: "another-aso"})
    objects.apply(theirs, foreign)
    azure.edit(properties={"provisioningState": "Updating"})
    running = start()
    objects.wait(running, theirs, "ReconciliationBlocked")

    azure.edit(properties={"provisioningState": "Succeeded"})
    objects.wait(running, theirs)
    running.eventually(lambda: {"Overlap", "StatusRefused"} <= {event["reason"] for event in objects.events()})
    assert "status" not in objects.get(foreign)
    assert not set(annotations.POLLER_ANNOTATIONS) & set(objects.get(theirs)["metadata"]["annotations"])

    (listed,) = stackwright("list", "-o", "json").json()
    stackwright("release", listed["stack"], "--yes")

    metadata = objects.get(theirs)["metadata"]
    assert metadata["annotations"][annotations.RESOURCE_ID].lower() == azure.path().lower()
    assert (metadata["annotations"][annotations.OPERATOR_NAMESPACE], metadata.get("finalizers")) == ("aso", None)
    assert (stackwright("list", "-o", "json").json(), azure.writes(), azure.names()) == ([], [], ["rg"])
