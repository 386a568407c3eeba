"""What a person asks of a running Garden from the command line. It needs the cluster, and no state or files."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from components.garden.names import NAMESPACE, OPERATION_ANNOTATION
from stacks.errors import InputError, Problem, Remedy, StackwrightError
from stacks.garden import access, encryption, rotation
from stacks.garden.models import GARDEN, GardenModel
from stacks.garden.observation import read_record
from stacks.garden.record import Credential, GardenRecord, Phase, record_store
from stacks.garden.secrets.certificates import new_certificate
from stacks.garden.secrets.inventory import Inventory
from stacks.garden.secrets.recipes import Certificate
from stacks.garden.settings import GardenSettings
from stacks.garden.validation import DOMAINS_FIELD
from stacks.kubernetes.cluster import Cluster
from stacks.kubernetes.record import Record
from stacks.manifests.models import parse


@dataclass(frozen=True)
class Requested:
    record: GardenRecord
    """As it is once the operation has been taken up."""
    by_annotation: bool


def _record_of(cluster: Cluster, stack: str) -> tuple[Record, GardenRecord]:
    stored, record = read_record(cluster)
    if record is None or record.stack != stack:
        fix = f"Its Garden is that of stack {record.stack}." if record else "Check the context, or bring the Garden up."
        raise InputError(Problem(message=f"this cluster has no Garden of stack {stack}", fix=fix), code="NoSuchGarden")
    return stored, record


def admin_kubeconfig(
    cluster: Cluster, stack: str, settings: GardenSettings, *, user: str, lifetime: timedelta, now: datetime
) -> str:
    """A new client certificate, which is stored nowhere. It is signed by the newest CA, as Prepared asks of clients."""
    record, inventory = _record_of(cluster, stack)[1], Inventory.read(cluster)
    signer = inventory.secrets.get(next(iter(record.keys.get("ca-client", ())), ""))
    if signer is None or not inventory.versions("ca"):
        message = f"The Garden of stack {stack} has no CAs in the namespace {NAMESPACE}."
        raise StackwrightError(message, remedy=Remedy.WAIT, code="KeyLost")
    if record.phase(Credential.CA) is Phase.PREPARING:
        # The API server may not trust the new one yet.
        signer = inventory.secrets.get(record.keys["ca-client"][-1], signer)
    recipe = Certificate(signer=signer.name, common_name=user, organization="system:masters", client=True)
    return access.kubeconfig(
        access.server_for(settings, record.fixed[DOMAINS_FIELD][0]),
        access.trusted_authorities(inventory),
        client=new_certificate(recipe, signer.data, now, lifetime),
        proxy_url=settings.proxy_url,
    )


def request_operation(cluster: Cluster, stack: str, operation: str, now: datetime, *, dry_run: bool) -> Requested:
    """A Garden in the cluster gets the annotation, which wakes its controller. For one in files, the record changes."""
    stored, record = _record_of(cluster, stack)
    live = cluster.get(GARDEN.api_version, GARDEN.kind, record.garden)
    wanted = record.encrypted_resources
    if live:
        if live.get("metadata", "deletionTimestamp"):
            raise rotation.OperationRefusedError(operation, "the Garden is being deleted")
        if waiting := live.annotations.get(OPERATION_ANNOTATION):
            raise rotation.OperationRefusedError(operation, f"the operation {waiting} has not been taken up yet")
        wanted = encryption.wanted_resources(parse(live, GardenModel, at=("spec",)))
    newest_key, changing = Inventory.read(cluster).newest_time, encryption.is_changing(record, wanted)
    requested = rotation.request(record, operation, now, newest_key=newest_key, list_changing=changing)
    if not dry_run and live:
        version = live.get("metadata", "resourceVersion")
        cluster.patch(
            live, {"metadata": {"resourceVersion": version, "annotations": {OPERATION_ANNOTATION: operation}}}
        )
    elif not dry_run:
        record_store(cluster).write(stored, requested.dump())
    return Requested(requested, by_annotation=live is not None)
