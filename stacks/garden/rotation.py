"""The operations, their guards and the phases of each rotation."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from stacks.errors import Remedy, StackwrightError
from stacks.garden.record import Checkpoint, Credential, GardenRecord, Phase
from stacks.manifests.spelling import nearest

TITLES = {
    Credential.CA: "certificate authorities",
    Credential.SERVICE_ACCOUNT_KEY: "service-account key",
    Credential.ENCRYPTION_KEY: "etcd encryption key",
    Credential.OBSERVABILITY: "observability password",
}
WORDS = {
    Credential.CA: "ca",
    Credential.SERVICE_ACCOUNT_KEY: "serviceaccount-key",
    Credential.ENCRYPTION_KEY: "etcd-encryption-key",
}
ENCRYPTION_CHECKPOINTS = (
    Checkpoint.NEW_KEY_KNOWN,
    Checkpoint.REWRITTEN,
    Checkpoint.SNAPSHOT_TAKEN,
    Checkpoint.LABELS_REMOVED,
)
_CHECKPOINTS = {
    Credential.CA: (
        Checkpoint.PEER_CA_TRUSTED,
        Checkpoint.SEED_KUBECONFIG_REQUESTED,
        Checkpoint.SEED_KUBECONFIG_RENEWED,
    ),
    Credential.SERVICE_ACCOUNT_KEY: (
        Checkpoint.TOKENS_REQUESTED,
        Checkpoint.SEED_ACCESS_REQUESTED,
        Checkpoint.SEED_ACCESS_RENEWED,
    ),
    Credential.ENCRYPTION_KEY: ENCRYPTION_CHECKPOINTS,
}


@dataclass(frozen=True, kw_only=True)
class _Operation:
    starts: Sequence[Credential] = ()
    completes: Sequence[Credential] = ()
    unattended: bool = False


OPERATIONS = {
    "reconcile": _Operation(),
    "rotate-credentials-start": _Operation(starts=tuple(Credential)),
    "rotate-credentials-complete": _Operation(completes=tuple(WORDS)),
    **{f"rotate-{word}-start": _Operation(starts=[credential]) for credential, word in WORDS.items()},
    **{f"rotate-{word}-complete": _Operation(completes=[credential]) for credential, word in WORDS.items()},
    "rotate-etcd-encryption-key": _Operation(starts=[Credential.ENCRYPTION_KEY], unattended=True),
    "rotate-observability-credentials": _Operation(starts=[Credential.OBSERVABILITY]),
}


class OperationRefusedError(StackwrightError):
    def __init__(self, operation: str, reason: str) -> None:
        super().__init__(
            f"The operation {operation} is refused: {reason}.", remedy=Remedy.PERSON, code="OperationRefused"
        )


def _names(operations: str) -> list[str]:
    return [name.strip() for name in operations.split(";")]


def unknown_operation(operations: str) -> str | None:
    """Why the text is not a list of operations, if it is not."""
    for name in _names(operations):
        if name not in OPERATIONS:
            meant = nearest(name, OPERATIONS)
            advice = f"the nearest is {meant}" if meant else f"the operations are {', '.join(OPERATIONS)}"
            return f"{name[:80]!r} is not an operation; {advice}"
    return None


def request(
    record: GardenRecord, operations: str, now: datetime, *, newest_key: datetime | None, list_changing: bool
) -> GardenRecord:
    """The record after all the operations, or an error if one is out of order.

    `list_changing` says that the spec's list of encrypted resources is not yet in force.
    """
    if reason := unknown_operation(operations):
        raise OperationRefusedError("annotation", reason)
    for name in _names(operations):
        operation = OPERATIONS[name]
        if reason := _objection(record, operation, list_changing=list_changing, has_keys=newest_key is not None):
            raise OperationRefusedError(name, reason)
        for credential in operation.starts:
            record = start(record, credential, now, newest_key=newest_key, unattended=operation.unattended)
        for credential in operation.completes:
            record = complete(record, credential, now)
    return record


def _objection(record: GardenRecord, operation: _Operation, *, list_changing: bool, has_keys: bool) -> str | None:
    if operation.starts and not has_keys:
        return "the Garden has not been brought up yet"
    for credential in operation.starts:
        if record.rotation(credential).under_way:
            return (
                f"the rotation of the {TITLES[credential]} is {record.phase(credential)}, and must be Completed first"
            )
    for credential in operation.completes:
        if record.phase(credential) is not Phase.PREPARED:
            phase = record.phase(credential) or "not started"
            return f"the rotation of the {TITLES[credential]} is {phase}, and must be Prepared"
    if Credential.ENCRYPTION_KEY in operation.starts and list_changing:
        return "the change to the list of encrypted resources must finish first"
    return None


def start(
    record: GardenRecord,
    credential: Credential,
    now: datetime,
    *,
    newest_key: datetime | None,
    unattended: bool = False,
) -> GardenRecord:
    # The time names the new keys, so it must be later than any before it, whatever this machine's clock says.
    earlier = [time for time in (newest_key, record.rotation(credential).last_initiation_time) if time]
    begun = max([now.replace(microsecond=0), *(time + timedelta(seconds=1) for time in earlier)])
    if credential is Credential.OBSERVABILITY:
        return record.with_rotation(credential, last_initiation_time=begun)
    return record.without(_CHECKPOINTS[credential]).with_rotation(
        credential,
        phase=Phase.PREPARING,
        last_initiation_time=begun,
        last_initiation_finished_time=None,
        last_completion_triggered_time=None,
        auto_complete_after_prepared=unattended or None,
    )


def complete(record: GardenRecord, credential: Credential, now: datetime) -> GardenRecord:
    return record.with_rotation(
        credential, phase=Phase.COMPLETING, last_completion_triggered_time=now.replace(microsecond=0)
    )


def supposing(record: GardenRecord, operations: str, now: datetime) -> GardenRecord:
    """The record if the operations were in order, for a report that cannot see the cluster."""
    for operation in (OPERATIONS[name] for name in _names(operations)):
        for credential in operation.starts:
            record = start(record, credential, now, newest_key=None)
        for credential in operation.completes:
            record = complete(record, credential, now)
    return record


def unfinished(record: GardenRecord) -> list[Credential]:
    """The rotations that have work to do, rather than a person to wait for."""
    working = [credential for credential in WORDS if record.phase(credential) in (Phase.PREPARING, Phase.COMPLETING)]
    password = record.rotation(Credential.OBSERVABILITY)
    begun, finished = password.last_initiation_time, password.last_completion_time
    return [*working, Credential.OBSERVABILITY] if begun and (finished is None or finished < begun) else working


def finish(record: GardenRecord, credential: Credential, now: datetime) -> GardenRecord:
    """Ends the phase that a fully successful run has carried out."""
    rotation = record.rotation(credential)
    now = max(now.replace(microsecond=0), rotation.last_initiation_time or now)
    if credential is Credential.OBSERVABILITY:
        return record.with_rotation(credential, last_completion_time=now)
    record = record.without(_CHECKPOINTS[credential])
    if rotation.phase is Phase.PREPARING:
        record = record.with_rotation(credential, phase=Phase.PREPARED, last_initiation_finished_time=now)
        return complete(record, credential, now) if rotation.auto_complete_after_prepared else record
    return record.with_rotation(
        credential,
        phase=Phase.COMPLETED,
        last_completion_time=now,
        last_initiation_finished_time=None,
        last_completion_triggered_time=None,
        auto_complete_after_prepared=None,
    )
