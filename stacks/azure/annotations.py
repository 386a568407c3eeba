"""The annotations, labels and finalizer that are shared with ASO."""

import enum

_PREFIX = "serviceoperator.azure.com/"

RECONCILE_POLICY = f"{_PREFIX}reconcile-policy"
CREDENTIAL_FROM = f"{_PREFIX}credential-from"
RESOURCE_ID = f"{_PREFIX}resource-id"
CHILD_ID_OVERRIDE = f"{_PREFIX}child-resource-id-override"
OPERATOR_NAMESPACE = f"{_PREFIX}operator-namespace"
RECONCILED_GENERATION = f"{_PREFIX}latest-reconciled-generation"
POLLER_ANNOTATIONS = (f"{_PREFIX}poller-resume-token", f"{_PREFIX}poller-resume-id")

OWNER_NAME = f"{_PREFIX}owner-name"
OWNER_GROUP_KIND = f"{_PREFIX}owner-group-kind"
OWNER_UID = f"{_PREFIX}owner-uid"
RECONCILED_VERSION = f"{_PREFIX}last-reconciled-version"

FINALIZER = f"{_PREFIX}finalizer"


class Policy(enum.StrEnum):
    MANAGE = "manage"
    SKIP = "skip"
    DETACH_ON_DELETE = "detach-on-delete"
