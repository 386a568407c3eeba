"""The definitions of Infisical's kinds, for a cluster that does not have its own."""

from collections.abc import Mapping
from typing import Any

from stacks.kubernetes.crd import Column, condition_columns, custom_resource_definition
from stacks.secret_sync import models
from stacks.secret_sync.kinds import AUTH, CONNECTION, DYNAMIC_SECRET, GROUP, INFISICAL_SECRET, STATIC_SECRET


def definitions() -> list[Mapping[str, Any]]:
    expiry = Column("Expires", ".status.lease.expiresAt")
    return [
        custom_resource_definition(kind, spec=spec, columns=[*condition_columns(f"{GROUP}/{ready}"), *columns])
        for kind, spec, ready, columns in (
            (DYNAMIC_SECRET, models.DynamicSecretSpec, "Reconcile", [expiry]),
            (INFISICAL_SECRET, models.InfisicalSecretSpec, "ReadyToSyncSecrets", []),
            (STATIC_SECRET, models.StaticSecretSpec, "LastReconcileStatus", []),
            (AUTH, models.AuthSpec, "IsReady", []),
            (CONNECTION, models.ConnectionSpec, "IsReady", []),
        )
    ]
