"""ARM's errors, read from replies and from the provider's texts, and sorted as ASO sorts them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from stacks.errors import Remedy, StackwrightError

UNKNOWN_CODE = "UnknownError"

# Azure is catching up with something that has just been done, so the command line tries these again too.
_TRANSIENT = frozenset(
    {"AnotherOperationInProgress", "FailedIdentityOperation", "InvalidResourceReference", "PrincipalNotFound"}
)
_RETRYABLE = _TRANSIENT | {
    *("AllocationFailed", "AuthorizationFailed", "Conflict", "InvalidSubscriptionRegistrationState"),
    *("LinkedAuthorizationFailed", "MissingRegistrationForLocation", "MissingSubscriptionRegistration"),
    *("NoRegisteredProviderFound", "NotFound", "ParentResourceNotFound", "ResourceGroupNotFound"),
    *("ResourceNotFound", "ResourceQuotaExceeded", "SubscriptionNotRegistered", UNKNOWN_CODE),
}
_FATAL = frozenset(
    {
        *("BadRequest", "BadRequestFormat", "InvalidGatewaySize", "InvalidGatewaySkuProvidedForGatewayVpnType"),
        *("InvalidParameter", "InvalidParameterValue", "InvalidRequestContent", "InvalidResourceGroupLocation"),
        *("InvalidResourceType", "InvalidTemplate", "InvalidValuesForRequestParameters", "LocationRequired"),
        *("MethodNotAllowed", "MissingRequiredParameter", "PasswordTooLong", "PrivateIPAddressInReservedRange"),
        *("PrivateIPAddressNotInSubnet", "PropertyChangeNotAllowed", "PublicIpForGatewayIsRequired"),
        *("RegionIsOfferRestricted", "RequestDisallowedByPolicy", "ReservedResourceName", "SkuNotAvailable"),
        "SubscriptionNotFound",
    }
)
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)

_WORDED = re.compile(r'Status=(\d+)(?: Code="([^"]*)")?')
_EXISTENCE_CHECK = re.compile(r"cannot check existence of resource .*?: status code (\d+),")
_JSON_CODE = re.compile(r'"code"\s*:\s*"([^"]*)"', re.IGNORECASE)
_READ_FAILED = re.compile(r"resource (?:partially )?(?:created|updated) but read failed")
_INPUT_CHECK = re.compile(
    r"missing required property '|' (?:is too (?:long|short|low|high)|does not match expression|should be of type) "
)


@dataclass(frozen=True)
class Refusal:
    """What ARM answered. The status is 0 where it did not."""

    status: int
    code: str
    message: str

    @property
    def fatal(self) -> bool:
        return self.code in _FATAL or (self.status == 400 and self.code not in _RETRYABLE)

    @property
    def transient(self) -> bool:
        return self.code in _TRANSIENT or (self.status in _BUSY_STATUSES and not self.fatal)

    @property
    def refused_at_once(self) -> bool:
        """A long operation reports its failure in a successful poll."""
        return self.status >= 400


class ArmError(StackwrightError):
    """A direct call to ARM failed."""

    def __init__(self, doing: str, refusal: Refusal, retry_after: timedelta | None = None) -> None:
        remedy = Remedy.PERSON if refusal.fatal else Remedy.WAIT if refusal.transient else Remedy.RETRY
        answer = f"Azure answered {refusal.status} {refusal.code}" if refusal.status else "Azure did not answer"
        super().__init__(
            f"Cannot {doing}. {answer}: {refusal.message}", remedy=remedy, code=refusal.code, retry_after=retry_after
        )
        self.refusal = refusal


def refusal_in_reply(status: int, body: Any) -> Refusal:
    """Most services nest the error, and some capitalise its keys."""
    details = body.get("error", body) if isinstance(body, Mapping) else {}
    fields = {key.lower(): value for key, value in details.items()} if isinstance(details, Mapping) else {}
    return Refusal(status, str(fields.get("code") or UNKNOWN_CODE), str(fields.get("message") or "no reason given"))


def refusal_in_text(text: str) -> Refusal:
    """Reads a failure of the provider."""
    if check := _EXISTENCE_CHECK.search(text):
        code = _JSON_CODE.search(text, check.end())
        return Refusal(int(check[1]), code[1] if code and code[1] else UNKNOWN_CODE, text)
    if worded := _WORDED.findall(text):
        status, code_text = worded[-1] if _READ_FAILED.search(text) else worded[0]
        return Refusal(int(status), code_text or UNKNOWN_CODE, text)
    if _INPUT_CHECK.search(text):
        return Refusal(0, "InvalidParameter", text)
    return Refusal(0, UNKNOWN_CODE, text)
