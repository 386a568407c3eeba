"""Alibaba Cloud's errors, as its API and its provider word them."""

import json
import uuid
from typing import Any

from sandbox.core.errors import CloudError

_KNOWN = {
    "Throttling": (400, "Request was denied due to request throttling."),
    "Throttling.User": (400, "Request was denied due to user flow control."),
    "TaskConflict": (400, "The operation is too frequent, please wait a moment and try again."),
    "OperationConflict": (400, "Request was denied due to conflict with a previous request."),
    "ServiceUnavailable": (503, "The request has failed due to a temporary failure of the server."),
    "InternalError": (500, "The request processing has failed due to some unknown error."),
    "InvalidAccessKeyId.NotFound": (404, "Specified access key is not found."),
    "InvalidAccessKeyId.Inactive": (400, "Specified access key is disabled."),
    "SignatureDoesNotMatch": (400, "Specified signature does not match our calculation."),
    "NoPermission": (403, "You are not authorized to do this action. You should be authorized by RAM."),
    "Forbidden.RAM": (403, "User not authorized to operate on the specified resource."),
    "QuotaExceeded.Vpc": (400, "VPC quota exceeded."),
    "QuotaExceeded.Eip": (400, "Elastic IP address quota exceeded."),
}
_PASSING = (
    "Throttling",
    "ServiceUnavailable",
    "SystemBusy",
    "TaskConflict",
    "OperationConflict",
    "DependencyViolation",
    "IncorrectStatus",
    "IncorrectVpcStatus",
    "IncorrectVSwitchStatus",
    "IncorrectEipStatus",
    "VswitchStatusError",
    "InvalidIpStatus.HasBeenUsedBySnatTable",
    "EIP_NOT_IN_GATEWAY",
)


def error(code: str) -> CloudError:
    status, message = _KNOWN.get(code, (400, "The request was refused."))
    return CloudError(code, message, status)


def not_found(parameter: str) -> CloudError:
    return CloudError(f"Invalid{parameter}.NotFound", f"The specified {parameter} does not exist.", 404)


def missing(parameter: str) -> CloudError:
    return CloudError(f"Missing{parameter}", f"{parameter} is mandatory for this action.")


def still_in_use(suffix: str = "") -> CloudError:
    code = f"DependencyViolation.{suffix}" if suffix else "DependencyViolation"
    return CloudError(code, f"Specified object has dependent resources{f' ({suffix})' if suffix else ''}.")


def provider_retries(refusal: CloudError) -> bool:
    return not refusal.after_change and refusal.code.startswith(_PASSING)


def request_id() -> str:
    return str(uuid.uuid4()).upper()


def api_body(refusal: CloudError) -> dict[str, Any]:
    return {"RequestId": request_id(), "HostId": "sandbox", "Code": refusal.code, "Message": refusal.message}


def provider_text(refusal: CloudError, terraform_type: str, subject: str, action: str) -> str:
    body = api_body(refusal)
    return (
        f"1 error occurred:\n\t* \x1b[31m[ERROR]\x1b[0m terraform-provider-alicloud/alicloud/"
        f"resource_{terraform_type}.go:200: Resource {subject} {action} Failed!!! [SDK alibaba-cloud-sdk-go ERROR]:\n"
        f"SDKError:\n   StatusCode: {refusal.status}\n   Code: {refusal.code}\n"
        f"   Message: code: {refusal.status}, {refusal.message} request id: {body['RequestId']}\n"
        f"   Data: {json.dumps(body, separators=(',', ':'), sort_keys=True)}\n\n\n"
    )
