"""Classifies Alibaba Cloud's errors by their code, never by their wording."""

import enum
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from stacks.errors import Remedy, StackwrightError


class GardenerCode(enum.StrEnum):
    UNAUTHENTICATED = "ERR_INFRA_UNAUTHENTICATED"
    UNAUTHORIZED = "ERR_INFRA_UNAUTHORIZED"
    QUOTA_EXCEEDED = "ERR_INFRA_QUOTA_EXCEEDED"
    DEPENDENCIES = "ERR_INFRA_DEPENDENCIES"
    CONFIGURATION_PROBLEM = "ERR_CONFIGURATION_PROBLEM"
    RETRYABLE_DEPENDENCIES = "ERR_RETRYABLE_INFRA_DEPENDENCIES"
    RESOURCES_DEPLETED = "ERR_INFRA_RESOURCES_DEPLETED"
    RETRYABLE_CONFIGURATION_PROBLEM = "ERR_RETRYABLE_CONFIGURATION_PROBLEM"


UNREACHABLE = "SDK.CanNotResolveEndpoint"

# The first match wins. Throttling is among the passing errors because Gardener's own code for it fails the shoot.
_PATTERNS = {
    GardenerCode.RETRYABLE_DEPENDENCIES: (
        "Throttling*",
        "RequestLimitExceeded",
        "TaskConflict*",
        "OperationConflict*",
        "Operation.Conflict",
        "Incorrect*Status*",
        "VswitchStatusError",
        "LastTokenProcessing",
        "ServiceUnavailable*",
        "SystemBusy",
        "InternalError*",
        "RetryableError",
    ),
    GardenerCode.UNAUTHENTICATED: ("InvalidAccessKey*", "InvalidSecurityToken*", "InvalidCredentials"),
    GardenerCode.UNAUTHORIZED: (
        "SignatureDoesNotMatch",
        "IncompleteSignature",
        "AccessDenied*",
        "Unauthorized*",
        "NoPermission*",
        "Forbidden",
        "Forbidden.RAM",
        "Forbidden.SubUser",
        "Forbidden.NoPermission",
    ),
    GardenerCode.QUOTA_EXCEEDED: ("*QuotaExceed*", "*LimitExceeded*", "Forbidden.SnatEntryCountLimited"),
    GardenerCode.RESOURCES_DEPLETED: ("Zone.NotOnSale", "*NoStock*", "*OutOfStock*"),
    GardenerCode.DEPENDENCIES: (
        "DependencyViolation*",
        "InvalidCidrBlock*",
        "InvalidIpStatus.HasBeenUsedBy*",
        "*Conflict*",
    ),
    GardenerCode.RETRYABLE_CONFIGURATION_PROBLEM: (UNREACHABLE,),
    GardenerCode.CONFIGURATION_PROBLEM: ("*NotFound*", "InvalidParameter*", "InvalidRegionId*", "InvalidZoneId*"),
}
_NEEDS_A_PERSON = (
    GardenerCode.UNAUTHENTICATED,
    GardenerCode.UNAUTHORIZED,
    GardenerCode.QUOTA_EXCEEDED,
    GardenerCode.CONFIGURATION_PROBLEM,
)
# The provider prints `Code: X` or `ErrorCode: X`, depending on which of Alibaba's SDKs made the call.
_CODE_IN_MESSAGE = re.compile(r"\b(?:Error)?Code: ?([A-Z][\w.]*\w)")


class CloudError(StackwrightError):
    """A direct call failed. `code` is Alibaba Cloud's own, and `status` is 0 when nothing answered."""

    def __init__(self, message: str, *, code: str, status: int = 0) -> None:
        remedy = Remedy.PERSON if gardener_code(code) in _NEEDS_A_PERSON else Remedy.RETRY
        super().__init__(message, remedy=Remedy.WAIT if passes(code) else remedy, code=code)
        self.status = status


@contextmanager
def tolerating(*fragments: str) -> Iterator[None]:
    """For the errors which say that the work is already done, or that its object is gone."""
    try:
        yield
    except CloudError as error:
        if not any(fragment in error.code for fragment in fragments):
            raise


def gardener_code(cloud_code: str) -> GardenerCode | None:
    matches = (code for code, patterns in _PATTERNS.items() if any(fnmatchcase(cloud_code, p) for p in patterns))
    return next(matches, None)


def passes(cloud_code: str) -> bool:
    """Whether the same call is likely to succeed a little later."""
    return gardener_code(cloud_code) is GardenerCode.RETRYABLE_DEPENDENCIES


def codes_in(provider_message: str) -> list[str]:
    return list(dict.fromkeys(_CODE_IN_MESSAGE.findall(provider_message)))
