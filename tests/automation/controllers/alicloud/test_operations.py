"""The decisions of Gardener's contract, and its error codes."""

import pytest

from automation.controllers.alicloud.operations import is_force_deleted, is_paused, is_requested, operation_of
from automation.controllers.alicloud.status import error_codes
from automation.driver.results import EngineError, Failure
from sandbox.alicloud.errors import error, provider_text
from stacks.alicloud.error_codes import CloudError
from stacks.alicloud.system import AlicloudSystem
from stacks.errors import InputError, MissingInputError, Problem, StackwrightError
from stacks.manifests.document import Document


def infrastructure(last="Reconcile Succeeded", request=None, deleting=False, generation=1):
    metadata = {
        "generation": generation,
        "annotations": {"gardener.cloud/operation": request} if request else None,
        "deletionTimestamp": "2026-01-01T00:00:00Z" if deleting else None,
    }
    status = {"observedGeneration": 1, "lastOperation": dict(zip(("type", "state"), last.split(), strict=False))}
    return Document({"metadata": metadata, "status": status})


def cluster(**shoot):
    return Document({"spec": {"shoot": shoot}})


@pytest.mark.parametrize(
    ("fields", "operation", "requested"),
    [
        ({}, "Reconcile", False),
        ({"generation": 2}, "Reconcile", False),
        ({"request": "reconcile"}, "Reconcile", True),
        ({"request": "something-else"}, "Reconcile", False),
        ({"last": ""}, "Create", True),
        ({"last": "Create Error", "request": "reconcile"}, "Create", True),
        ({"last": "Create Succeeded", "request": "reconcile"}, "Reconcile", True),
        ({"last": "Restore Processing"}, "Restore", True),
        ({"last": "Migrate Error"}, "Migrate", True),
        ({"last": "", "request": "restore"}, "Restore", True),
        ({"request": "restore", "deleting": True}, "Delete", True),
        ({"request": "migrate", "deleting": True}, "Migrate", True),
    ],
)
def test_the_operation_and_whether_it_is_asked_for(fields, operation, requested):
    root = infrastructure(**fields)
    assert (operation_of(root), is_requested(root, on_change=False)) == (operation, requested)


def test_a_spec_change_is_a_request_only_with_the_setting():
    assert is_requested(infrastructure(generation=2), on_change=True)
    assert not is_requested(infrastructure(), on_change=True)


@pytest.mark.parametrize(
    ("fields", "shoot_state", "paused"),
    [
        ({"request": "reconcile"}, "Error", False),
        ({"last": "", "request": "wait-for-state"}, "Processing", True),
        ({"last": "Migrate Succeeded", "request": "reconcile"}, "Processing", True),
        ({"last": "Migrate Succeeded", "deleting": True}, "Processing", True),
        ({"last": "Migrate Succeeded", "request": "restore"}, "Processing", False),
        ({"deleting": True}, "Failed", True),
    ],
)
def test_what_is_left_alone(fields, shoot_state, paused):
    assert is_paused(infrastructure(**fields), cluster(status={"lastOperation": {"state": shoot_state}})) is paused


@pytest.mark.parametrize(("value", "forced"), [("true", True), ("1", True), ("false", False), (None, False)])
def test_force_deletion_needs_a_true_annotation(value, forced):
    annotations = {"confirmation.gardener.cloud/force-deletion": value}
    assert is_force_deleted(cluster(metadata={"annotations": annotations})) is forced


@pytest.mark.parametrize(
    ("cloud_code", "expected"),
    [
        ("InvalidAccessKeyId.NotFound", ["ERR_INFRA_UNAUTHENTICATED"]),
        ("SignatureDoesNotMatch", ["ERR_INFRA_UNAUTHORIZED"]),
        ("NoPermission", ["ERR_INFRA_UNAUTHORIZED"]),
        ("QuotaExceeded.Eip", ["ERR_INFRA_QUOTA_EXCEEDED"]),
        ("Forbidden.SnatEntryCountLimited", ["ERR_INFRA_QUOTA_EXCEEDED"]),
        ("DependencyViolation.EnhancedNatgw", ["ERR_INFRA_DEPENDENCIES"]),
        ("InvalidCidrBlock.Overlapped", ["ERR_INFRA_DEPENDENCIES"]),
        ("InvalidZoneId.NotFound", ["ERR_CONFIGURATION_PROBLEM"]),
        ("Zone.NotOnSale", ["ERR_INFRA_RESOURCES_DEPLETED"]),
        ("SDK.CanNotResolveEndpoint", ["ERR_RETRYABLE_CONFIGURATION_PROBLEM"]),
        ("Throttling.User", ["ERR_RETRYABLE_INFRA_DEPENDENCIES"]),
        ("RequestLimitExceeded", ["ERR_RETRYABLE_INFRA_DEPENDENCIES"]),
        ("TaskConflict", ["ERR_RETRYABLE_INFRA_DEPENDENCIES"]),
        ("IncorrectVSwitchStatus", ["ERR_RETRYABLE_INFRA_DEPENDENCIES"]),
        ("SomethingNew", []),
    ],
)
def test_a_cloud_code_earns_one_gardener_code_from_a_direct_call_or_the_provider(cloud_code, expected):
    # The words around the code would mislead a match on the text.
    text = provider_text(error(cloud_code), "alicloud_vswitch", "shoot--NotFound--Conflict", "CreateVSwitch")
    assert error_codes(CloudError(text, code=cloud_code)) == expected
    assert error_codes(EngineError([Failure(message=text)])) == expected
    assert AlicloudSystem().is_transient(text) is (expected == ["ERR_RETRYABLE_INFRA_DEPENDENCIES"])


def test_our_own_errors_are_final_only_where_the_manifest_is_wrong():
    problem = Problem(message="wrong")
    assert error_codes(InputError(problem)) == ["ERR_CONFIGURATION_PROBLEM"]
    assert error_codes(MissingInputError(problem)) == ["ERR_RETRYABLE_CONFIGURATION_PROBLEM"]
    assert error_codes(StackwrightError("the API server said NotFound", code="NotFound")) == []
