"""Takes an object on: its id, its owner and the operator's claim are saved before anything is sent to Azure."""

import threading
from importlib import metadata

from automation.runtime.annotations import last_pass
from automation.runtime.run import Run
from stacks.azure import annotations, ids
from stacks.azure.annotations import Policy
from stacks.azure.exports.store import owner_reference
from stacks.azure.spec import Spec
from stacks.errors import Remedy, StackwrightError
from stacks.manifests.document import Document

_LONGEST_LABEL = 63


class Claims:
    def __init__(self, operator_namespace: str) -> None:
        self._operator_namespace = operator_namespace
        self._lock = threading.Lock()

    def rival_operator(self, root: Document) -> str | None:
        claimed_by = root.annotations.get(annotations.OPERATOR_NAMESPACE)
        return claimed_by if claimed_by and claimed_by != self._operator_namespace else None

    def is_current(self, run: Run, spec: Spec) -> bool:
        root = run.root
        owners = [owner.get("uid") for owner in root.get("metadata", "ownerReferences", default=[])]
        return (
            spec.saved_id is not None
            and ids.same_id(spec.saved_id, spec.id)
            and annotations.FINALIZER in root.get("metadata", "finalizers", default=[])
            and _labels(spec).items() <= root.labels.items()
            and (spec.owner is None or spec.owner.get("metadata", "uid") in owners)
        )

    def claim(self, run: Run, spec: Spec) -> None:
        # Two objects that name one resource must not both find it free.
        with self._lock:
            refuse_a_second_manager(run, spec)
            run.writer.set_metadata(
                annotations={
                    annotations.RESOURCE_ID: spec.id,
                    annotations.OPERATOR_NAMESPACE: self._operator_namespace,
                    # An operation that ASO was polling is followed by its provisioning state instead.
                    **dict.fromkeys(annotations.POLLER_ANNOTATIONS),
                },
                labels=_labels(spec),
                owner=owner_reference(spec.owner) if spec.owner else None,
            )


def _labels(spec: Spec) -> dict[str, str]:
    labels = {annotations.RECONCILED_VERSION: f"stackwright-{metadata.version('stackwright')}"}
    if owner := spec.owner:
        labels |= {
            annotations.OWNER_NAME: owner.name,
            annotations.OWNER_GROUP_KIND: f"{owner.kind}.{owner.ref.group}",
            annotations.OWNER_UID: owner.get("metadata", "uid"),
        }
    return {name: value[:_LONGEST_LABEL].rstrip(".-") for name, value in labels.items()}


def refuse_a_second_manager(run: Run, spec: Spec) -> None:
    root = run.root
    if spec.policy is Policy.SKIP:
        return
    is_claimed = ids.same_id(spec.saved_id or "", spec.id)
    for other in run.cluster.list(root.api_version, root.kind, run.settings.watch_namespace):
        is_same = other.ref != root.ref and ids.same_id(other.annotations.get(annotations.RESOURCE_ID, ""), spec.id)
        if (
            is_same
            and (not is_claimed or _rank(other) < _rank(run.writer.latest))
            and _policy(run, other) != Policy.SKIP
        ):
            rival = str(other.ref) if other.namespace == root.namespace else "an object in another namespace"
            message = f"{spec.id} is managed by {rival}. To read it here, use the reconcile policy skip."
            raise StackwrightError(message, remedy=Remedy.WAIT, code="ReconciliationBlocked")


def _rank(document: Document) -> tuple[bool, str, str]:
    """Of two objects that hold one id, the one that has been applied goes first, and then the older."""
    remembered = last_pass(document)
    is_applied = remembered is not None and remembered.fingerprint is not None
    return not is_applied, document.get("metadata", "creationTimestamp"), document.get("metadata", "uid")


def _policy(run: Run, document: Document) -> str | None:
    namespace = run.cluster.get("v1", "Namespace", document.namespace)
    inherited = namespace.annotations.get(annotations.RECONCILE_POLICY) if namespace else None
    return document.annotations.get(annotations.RECONCILE_POLICY, inherited)
