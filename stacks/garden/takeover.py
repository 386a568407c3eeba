"""Starting a record: for a new Garden, for one that gardener-operator made, or after the record was lost."""

import re

from pydantic import ValidationError

from components.garden import names
from stacks.errors import Remedy, StackwrightError
from stacks.garden import encryption, health
from stacks.garden.observation import Observed
from stacks.garden.record import Credential, GardenRecord, Phase, Rotation
from stacks.garden.secrets.catalog import IRREPLACEABLE
from stacks.garden.spec import GardenSpec
from stacks.manifests.document import Document
from stacks.manifests.yaml_text import load_value

TAKE_OVER_ANNOTATION = "stackwright.dev/take-over"
OPERATOR_NAME = "stackwright"
"""What `status.gardener.name` says once the Garden is ours."""
STILL_MANAGED = "ManagedByGardenerOperator"

# The ManagedResources of gardener-operator whose objects this stack declares. They would undo its changes.
_REPLACED = re.compile(
    "gardener-(apiserver|admission-controller|controller-manager|scheduler|metrics-exporter)-(runtime|virtual)"
    "|shoot-core-(gardener-resource-manager|gardeneraccess|kube-apiserver|kube-controller-manager)"
    "|garden-system(-virtual)?|(virtual-garden-)?istio(-system)?|fluent-(bit|operator.*)"
    "|alertmanager-garden|etcd-druid|hvpa|kube-state-metrics|nginx-ingress|plutono|prometheus-operator|vali|vpa"
)


def foreign_workloads(observed: Observed) -> list[Document]:
    present = (observed.workloads[ref] for ref in health.ESSENTIALS if ref in observed.workloads)
    return [workload for workload in present if names.COMPONENT_LABEL not in workload.labels]


def require_ownership(spec: GardenSpec, observed: Observed) -> None:
    """Two managers would fight over every object and delete each other's keys."""
    steps = [
        f"Scale {operator.ref} to 0, and delete the webhook configurations named gardener-operator."
        for operator in observed.operators
        if operator.get("spec", "replicas", default=1) > 0
    ]
    if observed.record is None:
        if replaced := sorted(filter(_REPLACED.fullmatch, observed.managed_resources)):
            steps.append(
                f"Set spec.keepObjects to true on these ManagedResources, then delete them: {', '.join(replaced)}."
            )
        manager = observed.live.get("status", "gardener", "name") if observed.live else None
        made_by_another = steps or foreign_workloads(observed) or manager not in (None, OPERATOR_NAME)
        if made_by_another and not is_annotated(spec, observed, TAKE_OVER_ANNOTATION):
            steps.append(
                f"Delete gardener-operator's NetworkPolicies in {names.NAMESPACE} and in the Istio namespaces."
            )
            steps.append(f"Annotate the Garden with {TAKE_OVER_ANNOTATION}=true.")
    if steps:
        listed = " ".join(f"({number}) {step}" for number, step in enumerate(steps, 1))
        message = (
            f"{spec.document.ref}, or a component of it, is managed by gardener-operator or another tool. "
            f"To take it over, with its CAs and keys: {listed}"
        )
        raise StackwrightError(message, remedy=Remedy.PERSON, code=STILL_MANAGED)


def is_annotated(spec: GardenSpec, observed: Observed, annotation: str) -> bool:
    """In the file or in the cluster, with any of the spellings of true that Gardener accepts."""
    documents = (spec.document, observed.live)
    return any(str(each.annotations.get(annotation)).lower() in ("true", "t", "1") for each in documents if each)


def first_record(spec: GardenSpec, observed: Observed) -> GardenRecord:
    record = GardenRecord(stack=observed.stack, garden=spec.document.name)
    if health.etcd("main") not in observed.workloads and not observed.inventory.secrets:
        return record.changed(encrypted_resources=encryption.wanted_resources(spec.garden))
    rotations = {credential: _rotation(credential, observed) for credential in Credential}
    record = record.changed(rotations={key: rotation for key, rotation in rotations.items() if rotation != Rotation()})
    return _with_encryption(record, observed)


def _rotation(credential: Credential, observed: Observed) -> Rotation:
    """From the status. Two keys that it does not explain both stay in use, and their rotation is prepared again."""
    reported = observed.live.get("status", "credentials", "rotation", credential.value) if observed.live else None
    try:
        rotation = Rotation.model_validate(reported or {})
    except ValidationError:
        rotation = Rotation()
    if rotation.under_way:
        return rotation
    for purpose in IRREPLACEABLE.get(credential, ()):
        stored = observed.inventory.versions(purpose)
        if stored[1:] and (rotation.phase is None or rotation.last_initiation_time != stored[0].rotation_start):
            return Rotation(phase=Phase.PREPARING, last_initiation_time=stored[0].rotation_start)
    return rotation


def _with_encryption(record: GardenRecord, observed: Observed) -> GardenRecord:
    """Whatever a stored configuration mentions may be encrypted in etcd, and has to stay readable."""
    mentioned: list[str] = []
    for server in encryption.SERVERS:
        for name in observed.secrets:
            if name.startswith(f"{server}-etcd-encryption-configuration"):
                text = observed.secret_data(name, "encryption-configuration.yaml") or b""
                entries = (load_value(text.decode()) or {}).get("resources", ())
                mentioned += [resource for entry in entries for resource in entry["resources"]]
    if live := observed.live:
        mentioned += live.get("status", "encryptedResources", default=[])
        mentioned += live.get("status", "credentials", "encryptionAtRest", "resources", default=[])
    return record.changed(encrypted_resources=encryption.normalized(mentioned))
