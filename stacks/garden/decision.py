"""What one pass over a Garden does. Pure."""

from dataclasses import replace
from datetime import datetime, timedelta

from components.garden import names
from components.garden.args import GardenArgs
from components.values import UNKNOWN
from stacks.errors import Remedy, StackwrightError
from stacks.garden import effects, health, rotation, takeover
from stacks.garden.arguments import build_arguments
from stacks.garden.effects import GardenEffect
from stacks.garden.follow_ups import FollowUps, Step
from stacks.garden.intake import Intake, take_in
from stacks.garden.notes import rotation_notes
from stacks.garden.observation import Observed
from stacks.garden.record import GardenRecord
from stacks.garden.secrets.catalog import ADMIN_CERTIFICATE, KeyPlan, lost_keys, plan_keys
from stacks.garden.settings import GardenSettings
from stacks.garden.spec import GardenSpec
from stacks.system import Decision

_VPA_CRD = "verticalpodautoscalers.autoscaling.k8s.io"
_SOON = timedelta(seconds=3)
_WHILE_BROKEN = timedelta(seconds=10)
_AT_THE_LATEST = timedelta(hours=1)


def decide(spec: GardenSpec, observed: Observed, now: datetime, settings: GardenSettings) -> Decision[GardenArgs]:
    if observed.deleting:
        return _decide_deletion(spec, observed, now, settings)
    _require_preconditions(spec, observed)
    intake = take_in(spec, observed, now)
    keys = _plan_keys(spec, observed, intake.record, now)
    if not keys.missing:
        intake.record = intake.record.changed(keys=keys.irreplaceable)
    args = build_arguments(spec, observed, intake.record, keys, settings.ready_timeout_seconds)
    preparation = _preparation(spec, observed, intake, keys)
    follow_ups = FollowUps(
        spec=spec,
        observed=observed,
        record=intake.record,
        keys=keys,
        now=now,
        seed_timeout=timedelta(seconds=settings.seed_timeout_seconds),
    )

    # Until a first run has finished, missing workloads and a silent API server are to be expected.
    troubles = health.troubles(observed.workloads) if observed.applied_revision else []
    is_applied = observed.applied_revision == args.revision
    rolled_back = _rolled_back(observed, keys) if is_applied else []
    cut_off = observed.virtual.unreachable if _was_reached(observed) else None
    step = None
    if is_applied and not (preparation or troubles or rolled_back or cut_off):
        stopping = ", ".join(observed.stopping_servers)
        step = follow_ups.next_step()
        if step and stopping:
            step = Step(waiting_for=f"Replaced API servers are still stopping: {stopping}")
    step = step or Step()

    pending = [*troubles, *rolled_back, *filter(None, [step.waiting_for]), *follow_ups.remaining()]
    if cut_off:
        pending.append(f"The virtual cluster cannot be reached: {cut_off}")
        # This run leaves part of the stack out, so it must not count as a complete one.
        args = replace(args, revision=observed.applied_revision or "incomplete")
    until_renewal = keys.next_renewal - now if keys.next_renewal else _AT_THE_LATEST
    refusal = intake.removal.refusal if intake.removal else None
    described = intake.record
    if observed.offline and spec.file_operation:
        described = rotation.supposing(described, spec.file_operation, now)
    return Decision(
        args=args,
        effects=[*preparation, *step.effects],
        final_effects=[effects.RequireReady()] if troubles else [step.hold] if step.hold else [],
        drifted=bool(troubles or rolled_back),
        unreachable=[names.VIRTUAL_PROVIDER] if cut_off else [],
        pending=pending,
        look_again=_WHILE_BROKEN if troubles or cut_off else _SOON if pending else min(until_renewal, _AT_THE_LATEST),
        identity=_identity(observed),
        notes=[*filter(None, [refusal]), *rotation_notes(described)],
    )


def _identity(observed: Observed) -> dict[str, str]:
    return {} if observed.cluster is UNKNOWN else {"cluster": observed.cluster}


def _rolled_back(observed: Observed, keys: KeyPlan) -> list[str]:
    """After a `kubectl rollout undo`, a rewrite would use the very key that is about to be deleted."""
    servers = {"kube-apiserver": names.KUBE_APISERVER, "gardener-apiserver": names.GARDENER_APISERVER}
    return [
        f"{live.ref} does not use the current encryption configuration"
        for server, name in servers.items()
        if (live := observed.workloads.get(health.deployment(name)))
        and not health.mounts(live, keys.names[f"{server}-etcd-encryption-configuration"])
    ]


def _was_reached(observed: Observed) -> bool:
    """Whether the stack holds objects of the virtual cluster. Stackwright has no access before its own first run."""
    manager = observed.workloads.get(health.deployment(names.VIRTUAL_RESOURCE_MANAGER))
    return observed.applied_revision is not None or (manager is not None and names.COMPONENT_LABEL in manager.labels)


def _require_preconditions(spec: GardenSpec, observed: Observed) -> None:
    if observed.record and observed.record.stack != observed.stack:
        message = (
            f"A cluster holds one Garden, and this one has that of stack {observed.record.stack}. Delete one of them."
        )
        raise StackwrightError(message, remedy=Remedy.PERSON, code="AnotherGarden")
    takeover.require_ownership(spec, observed)
    if not (
        observed.offline or spec.garden.runtime_cluster.vpa or _VPA_CRD in observed.own_crds | observed.foreign_crds
    ):
        message = (
            f"The runtime cluster lacks the CustomResourceDefinition {_VPA_CRD}. Install a VerticalPodAutoscaler, "
            "or set spec.runtimeCluster.settings.verticalPodAutoscaler.enabled to true."
        )
        raise StackwrightError(message, remedy=Remedy.WAIT, code="VPAMissing")


def _plan_keys(spec: GardenSpec, observed: Observed, record: GardenRecord, now: datetime) -> KeyPlan:
    if lost := lost_keys(record, observed.inventory, has_data=health.etcd("main") in observed.workloads):
        message = (
            f"Key Secrets are missing from {names.NAMESPACE}: {', '.join(lost)}. Restore them from a backup, "
            "with their labels. New ones would lock out every client or leave the data in etcd unreadable."
        )
        raise StackwrightError(message, remedy=Remedy.WAIT, code="KeyLost")
    wildcards = observed.wildcard_certificates
    if len(wildcards) > 1:
        message = (
            f"The Secrets {', '.join(wildcards)} are all labelled as the wildcard certificate. Keep the label on one."
        )
        raise StackwrightError(message, remedy=Remedy.WAIT, code="AmbiguousSecret")
    return plan_keys(spec, record, observed.inventory, now, next(iter(wildcards), None))


def _preparation(spec: GardenSpec, observed: Observed, intake: Intake, keys: KeyPlan) -> list[GardenEffect]:
    """The effects that the stack relies on. The record comes before the keys that it names."""
    due: list[GardenEffect] = [] if observed.namespace_exists else [effects.CreateNamespace()]
    if observed.record is None:
        due += map(effects.ClaimFields, takeover.foreign_workloads(observed))
    if intake.changes:
        due.append(effects.Remember(f"Record {', '.join(intake.changes)}", intake.record))
    elif intake.record != observed.record and not keys.missing:
        due.append(effects.Remember("", intake.record))
    if intake.removal:
        due.append(intake.removal)
    due += map(effects.CreateKey, keys.missing)
    for name, secret in spec.secrets.items():
        values = {
            key: value.get_secret_value().encode() for key, value in secret.values.items() if value is not UNKNOWN
        }
        differs = name not in observed.secrets or any(observed.secret_data(name, key) != values[key] for key in values)
        if secret.from_file and differs:
            due.append(effects.CopySecret(name))
    published = {effects.GENERIC_KUBECONFIG_ANNOTATION: keys.names["generic-token-kubeconfig"]}
    if observed.live and not published.items() <= observed.live.annotations.items():
        due.append(effects.Annotate(observed.live, published))
    return due


def _decide_deletion(
    spec: GardenSpec, observed: Observed, now: datetime, settings: GardenSettings
) -> Decision[GardenArgs]:
    record = observed.record
    if record and record.stack != observed.stack:
        # This Garden never had the cluster, and what is there belongs to the other.
        return Decision(args=None, keep_resources=True)
    takeover.require_ownership(spec, observed)
    if not takeover.is_annotated(spec, observed, names.DELETION_ANNOTATION):
        message = (
            f"{spec.document.ref} is deleted only with the annotation {names.DELETION_ANNOTATION}=true. "
            "Deleting it deletes the virtual cluster and the keys to its backups."
        )
        raise StackwrightError(message, remedy=Remedy.PERSON, code="DeletionNotConfirmed")
    args: GardenArgs | None = None
    due: list[GardenEffect] = []
    if record and not lost_keys(record, observed.inventory, has_data=True):
        keys = plan_keys(spec, record, observed.inventory, now)
        args = build_arguments(spec, observed, record, keys, settings.ready_timeout_seconds)
        # The program runs only to give the virtual cluster's provider access that still works.
        due += (effects.CreateKey(request) for request in keys.missing if _is_admin_renewal(request.purpose, observed))
    # gardener-operator may have left its protection on the Etcds' CRD.
    confirmation = {names.DELETION_ANNOTATION: "true"}
    etcds = (observed.workloads.get(health.etcd(role)) for role in names.ETCD_ROLES)
    due += (
        effects.Annotate(etcd, confirmation)
        for etcd in etcds
        if etcd and names.DELETION_ANNOTATION not in etcd.annotations
    )
    return Decision(
        args=args,
        effects=due,
        final_effects=[effects.DeleteAllKeys()] if record else [],
        unreachable=[names.VIRTUAL_PROVIDER] if observed.virtual.unreachable or args is None else [],
        identity=_identity(observed),
    )


def _is_admin_renewal(purpose: str, observed: Observed) -> bool:
    return purpose == ADMIN_CERTIFICATE and health.deployment(names.KUBE_APISERVER) in observed.workloads
