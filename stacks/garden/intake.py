"""What a pass takes into the record before anything else: operations, expiring CAs and the spec itself. Pure."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from components.garden import names
from stacks.errors import InputError, Problem
from stacks.garden import encryption, health, rotation
from stacks.garden.effects import RemoveOperation
from stacks.garden.observation import Observed
from stacks.garden.record import Credential, GardenRecord, Phase
from stacks.garden.rotation import OperationRefusedError
from stacks.garden.secrets.catalog import IRREPLACEABLE
from stacks.garden.spec import GardenSpec
from stacks.garden.takeover import first_record
from stacks.garden.validation import KUBE_APISERVER_PATH, fixed_values, update_problems

# From here on, clients that still rely on the old CA are about to fail whatever we do.
_LAST_DAY = timedelta(days=1)


@dataclass
class Intake:
    record: GardenRecord
    changes: list[str] = field(default_factory=list)
    """For reports. Mere bookkeeping changes the record and is not listed."""
    removal: RemoveOperation | None = None

    def take(self, record: GardenRecord, change: str) -> None:
        if record != self.record:
            self.record = record
            self.changes.append(change)


def take_in(spec: GardenSpec, observed: Observed, now: datetime) -> Intake:
    intake = Intake(observed.record) if observed.record else Intake(first_record(spec, observed), ["a new Garden"])
    record = intake.record
    problems = list(update_problems(spec.document, spec.garden, record.fixed, record.kubernetes_version))
    if problems := problems + _list_problems(spec, record):
        raise InputError(problems)
    version = spec.garden.virtual_cluster.kubernetes.version
    intake.take(
        record.changed(fixed=fixed_values(spec.garden), kubernetes_version=version), "the fields that cannot change"
    )
    if all(
        health.deployment(name) in observed.workloads for name in (names.GARDENER_APISERVER, names.ADMISSION_CONTROLLER)
    ):
        # It stays on. Otherwise deleting a Deployment would give every Seed the whole cluster.
        intake.take(intake.record.changed(seed_authorizer=True), "that the Seed authorizer is on")
    if not observed.offline:
        _take_operations(intake, spec, observed, now)
        _renew_authorities(intake, observed, now)
    return intake


def _list_problems(spec: GardenSpec, record: GardenRecord) -> list[Problem]:
    wanted = encryption.wanted_resources(spec.garden)
    if record.encrypting not in (None, wanted):
        reason, expected = "the previous change to it has finished", record.encrypting
    elif record.rotation(Credential.ENCRYPTION_KEY).under_way and wanted != record.encrypted_resources:
        reason, expected = "the rotation of the etcd encryption key is Completed", record.encrypted_resources
    else:
        return []
    message = f"the list of encrypted resources cannot change until {reason}"
    fix = f"Until then, the two API servers must list {', '.join(expected or ()) or 'nothing'}."
    return [spec.document.problem((*KUBE_APISERVER_PATH, "encryptionConfig", "resources"), message, fix)]


def _take_operations(intake: Intake, spec: GardenSpec, observed: Observed, now: datetime) -> None:
    def requested(operation: str) -> GardenRecord:
        changing = encryption.is_changing(intake.record, encryption.wanted_resources(spec.garden))
        return rotation.request(
            intake.record, operation, now, newest_key=observed.inventory.newest_time, list_changing=changing
        )

    live = observed.live.annotations.get(names.OPERATION_ANNOTATION) if observed.live else None
    if live is None:
        intake.record = intake.record.changed(live_operation=None)
    else:
        intake.removal = RemoveOperation(live)
        try:
            if live != intake.record.live_operation:
                intake.take(requested(live).changed(live_operation=live), f"the operation {live}")
        except OperationRefusedError as refusal:
            # Leaving it there would run it later, unasked, and failing would stop the rotation that is under way.
            intake.removal = RemoveOperation(live, refusal.message)

    in_file = spec.file_operation
    if spec.document.file is None or in_file == intake.record.file_operation:
        return
    try:
        record = intake.record if in_file in (None, intake.record.live_operation) else requested(in_file or "")
    except OperationRefusedError as refusal:
        path = ("metadata", "annotations", names.OPERATION_ANNOTATION)
        raise InputError(
            spec.document.problem(path, refusal.message.rstrip("."), "Remove it."), code=refusal.code
        ) from None
    intake.take(record.changed(file_operation=in_file), f"the file's operation {in_file or '(none)'}")


def _renew_authorities(intake: Intake, observed: Observed, now: datetime) -> None:
    """A CA near its expiry starts a rotation. Completing it is left to a person for as long as possible."""
    versions = [observed.inventory.versions(purpose) for purpose in IRREPLACEABLE[Credential.CA]]
    state = intake.record.rotation(Credential.CA)
    if not state.under_way and any(stored[0].is_due(now) for stored in versions if stored):
        record = rotation.start(intake.record, Credential.CA, now, newest_key=observed.inventory.newest_time)
        intake.take(record, "the start of a CA rotation, since a CA is near its expiry")
    expiries = [stored[1].valid_until for stored in versions if stored[1:]]
    if state.phase is Phase.PREPARED and any(expiry and expiry - now < _LAST_DAY for expiry in expiries):
        record = rotation.complete(intake.record, Credential.CA, now)
        intake.take(record, "the completion of the CA rotation, since an old CA expires within a day")
