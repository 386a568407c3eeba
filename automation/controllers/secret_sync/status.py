"""The status that Infisical's operator writes, for each of its kinds."""

from collections.abc import Mapping
from typing import Any

from automation.runtime.conditions import Condition, timestamp
from automation.runtime.run import Run
from stacks.errors import StackwrightError
from stacks.secret_sync.kinds import AUTH, CONNECTION, DYNAMIC_SECRET, GROUP, INFISICAL_SECRET, STATIC_SECRET
from stacks.secret_sync.lease import Lease
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.performing import REDEPLOY_FAILED
from stacks.secret_sync.spec import Sync

_SYNCED = {
    DYNAMIC_SECRET.kind: "Reconcile",
    INFISICAL_SECRET.kind: "ReadyToSyncSecrets",
    STATIC_SECRET.kind: "LastReconcileStatus",
    AUTH.kind: "IsReady",
    CONNECTION.kind: "IsReady",
}
_REDEPLOYED = {
    DYNAMIC_SECRET.kind: "AutoRedeployReady",
    INFISICAL_SECRET.kind: "AutoRedeployReady",
    STATIC_SECRET.kind: "LastReconcileAffectedDeployments",
}
_LOGIN_CODES = ("LoginFailed", "NoCloudIdentity", "ReferenceNotFound")


def synced_conditions(run: Run, sync: Sync, seen: Observed, waiting: str) -> list[Condition]:
    kind = run.root.kind
    assert sync.access
    done = f"Up to date: {', '.join(str(target.ref) for target in sync.targets)}"
    reloading = f"Workloads that restart when a target changes: {len(seen.workloads)}"
    conditions = [
        _condition(run, _SYNCED[kind], not waiting, waiting or done),
        _condition(run, _REDEPLOYED[kind], not seen.workloads_error, seen.workloads_error or reloading),
    ]
    method = sync.access.login.method
    if kind == INFISICAL_SECRET.kind:
        conditions.append(_condition(run, "LoadedInfisicalToken", True, f"Signed in with {method} auth"))
    if kind == STATIC_SECRET.kind:
        conditions.append(_condition(run, "LastReconcileAuthMethod", True, method.value))
        conditions.append(_condition(run, "LastSuccessfulReconcileAt", True, timestamp(run.clock())))
    return conditions


def ready_conditions(run: Run) -> list[Condition]:
    """Of an InfisicalAuth or an InfisicalConnection, whose reason is spelt differently."""
    conditions = [_condition(run, "IsReady", True, f"The {run.root.kind} works", "Ok")]
    if run.root.kind == AUTH.kind:
        conditions.append(_condition(run, "AuthMethod", True, run.root.get("spec", "method"), "Ok"))
    return conditions


def failed_conditions(run: Run, error: StackwrightError) -> list[Condition]:
    kind, message = run.root.kind, str(error)
    if error.code == REDEPLOY_FAILED:
        return [
            _condition(run, _SYNCED[kind], True, "The targets are up to date"),
            _condition(run, _REDEPLOYED[kind], False, message),
        ]
    conditions = [_condition(run, _SYNCED[kind], False, message)]
    if kind == INFISICAL_SECRET.kind:
        conditions.append(_condition(run, _REDEPLOYED[kind], False, "Nothing restarts while the sync fails", "Stopped"))
    if kind == INFISICAL_SECRET.kind and error.code in _LOGIN_CODES:
        conditions.append(_condition(run, "LoadedInfisicalToken", False, message))
    return conditions


def lease_status(lease: Lease | None) -> Mapping[str, Any]:
    if lease is None:
        return {"lease": None}
    return {
        "lease": {
            "id": lease.id,
            "version": lease.version,
            "creationTimestamp": timestamp(lease.created_at),
            "expiresAt": timestamp(lease.expires_at),
        },
        "dynamicSecretId": lease.dynamic_secret_id or None,
        "maxTTL": lease.max_ttl or None,
    }


def _condition(run: Run, name: str, holds: bool, message: str, reason: str | None = None) -> Condition:
    return Condition(
        type=f"{GROUP}/{name}",
        status=holds,
        reason=reason or ("OK" if holds else "Error"),
        message=message,
        extra={"observedGeneration": run.generation},
    )
