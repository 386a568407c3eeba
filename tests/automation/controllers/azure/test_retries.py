"""From the provider's error texts to a reason, a severity and a retry speed."""

import pytest

from automation.controllers.azure.retries import FAST, SLOW, Verdict, judge
from automation.driver.results import EngineError, Failure
from stacks.azure.extensions.base import Extension
from stacks.azure.extensions.registry import EXTENSIONS
from stacks.errors import MissingInputError, Problem, Remedy, StackwrightError
from tests.stacks.azure.support import azure_system


def failed(text):
    return EngineError([Failure(message=text, type="azure-native:network:Subnet", name="sub")])


def worded(status, code):
    return f'Status={status} Code="{code}" Message="no"'


@pytest.mark.parametrize(
    ("text", "reason", "backoff"),
    [
        (worded(400, "PrincipalNotFound"), "PrincipalNotFound", SLOW),
        (worded(409, "SkuNotAvailable"), "SkuNotAvailable", None),
        (worded(400, "SomethingNew"), "SomethingNew", None),
        (worded(200, "SomethingNew"), "SomethingNew", SLOW),
        ('Status=400 Message="{}"', "UnknownError", SLOW),
        (f'{worded(409, "Conflict")} Details=[Message="m" Code="BadRequest"]', "Conflict", SLOW),
        (f"resource created but read failed {worded(500, 'Oops')}: {worded(200, 'BadRequest')}", "BadRequest", None),
        (
            'cannot check existence of resource \'/a\': status code 403, {"error":{"code":"AuthorizationFailed"}}',
            "AuthorizationFailed",
            SLOW,
        ),
        (f"autorest/azure: Service returned an error. {worded(404, 'ResourceNotFound')}", "ResourceNotFound", SLOW),
        ("'accountName' is too long (30): at most 24 characters allowed", "InvalidParameter", None),
        ("cannot create already existing resource '/a'", "UnknownError", SLOW),
        ("operation timed out", "UnknownError", SLOW),
    ],
)
def test_a_failure_of_the_provider(text, reason, backoff):
    assert judge(failed(text), Extension(), deleting=False) == Verdict(reason, backoff)


def test_a_refused_delete_is_retried_but_one_that_fails_late_is_classified():
    assert judge(failed(worded(400, "InUseSubnetCannotBeDeleted")), Extension(), deleting=True).severity == "Warning"
    assert judge(failed(worded(200, "BadRequest")), Extension(), deleting=True).severity == "Error"


@pytest.mark.parametrize(("message", "backoff"), [("x was not found in the AAD tenant", SLOW), ("malformed", None)])
def test_a_types_own_classifier_overrides_the_default(message, backoff):
    extension = EXTENSIONS["Microsoft.DocumentDB/databaseAccounts/sqlRoleAssignments"]

    assert (
        judge(failed(f'Status=400 Code="BadRequest" Message="{message}"'), extension, deleting=False).backoff == backoff
    )


@pytest.mark.parametrize(
    ("error", "backoff"),
    [
        (MissingInputError(Problem(message="x"), code="WaitingForOwner"), FAST),
        (StackwrightError("x", code="PostReconciliationFailure", remedy=Remedy.WAIT), SLOW),
        (StackwrightError("x", code="SubscriptionMismatch", remedy=Remedy.PERSON), None),
    ],
)
def test_an_error_of_our_own(error, backoff):
    assert judge(error, Extension(), deleting=False) == Verdict(error.code, backoff)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (worded(400, "PrincipalNotFound"), True),
        (worded(429, "Slow"), True),
        (worded(403, "AuthorizationFailed"), False),
    ],
)
def test_the_command_line_retries_only_what_passes_by_itself(text, expected):
    assert azure_system().is_transient(text) is expected
