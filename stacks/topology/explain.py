"""Says which machines a step rolls, and why."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from components.topology.args import CONTROL_PLANE_SLOT, ManagedClusterArgs, Piece, Role, Slot
from components.values import UNKNOWN
from stacks.topology.api import WORKER_KINDS
from stacks.topology.trees import dig

_MOST_FIELDS = 3
_MACHINE = r"spec\.(template\.spec|machineTemplate(\.spec)?)"
_CAUSES = (
    (rf"(spec|{_MACHINE})\.version", "the Kubernetes version changes"),
    (rf"{_MACHINE}\.bootstrap", "they get a new bootstrap template"),
    (rf"{_MACHINE}\.infrastructureRef", "they get a new machine template"),
    (rf"(spec|{_MACHINE})\.failureDomains?", "their failure domain changes"),
    (r"spec\.kubeadmConfigSpec", "their kubeadm configuration changes"),
    (r"spec\.(rolloutAfter|rollout\.after)", "a rollout time is set"),
)
_IN_PLACE = re.compile(
    r"(apiVersion|metadata|spec\.(replicas|rollout|rolloutStrategy|remediation|remediationStrategy|machineTemplate))\b"
)
_NOUNS = {Piece.BOOTSTRAP: "bootstrap", Piece.INFRASTRUCTURE: "machine"}


def machines_of(holder: Slot) -> str:
    if holder.worker:
        return f"the machines of {WORKER_KINDS[holder.role]} {holder.worker}"
    return "the machines of the control plane"


def explain_step(args: ManagedClusterArgs, op: str, name: str, paths: Sequence[str]) -> str | None:
    manifests = {member.slot: member.manifest for member in args.objects}
    slot = next((slot for slot in manifests if str(slot) == name), None)
    if slot is None or op == "delete":
        return _explain_deletion(name)
    if slot.role in (Role.CLUSTER, Role.INFRASTRUCTURE) or slot.piece is Piece.HEALTH_CHECK:
        return "The whole cluster is deleted and made anew." if op == "replace" and not slot.piece else None
    machines = machines_of(slot.holder)
    if op == "create":
        return None if slot.piece else _sentence(f"{machines} are created{_count(manifests[slot])}")
    if slot.piece:
        # Two renders share their names, so between them a template that would rotate shows as updated.
        is_kept = slot.rotates and op == "update" and args.cluster_identifier is not UNKNOWN
        return _explain_piece(slot, _NOUNS[slot.piece], op, () if is_kept else paths)
    if op == "replace":
        return _sentence(f"{machines} are all deleted, and new ones are made")
    is_hosted = slot == CONTROL_PLANE_SLOT and slot.with_piece(Piece.INFRASTRUCTURE) not in manifests
    return None if is_hosted else _explain_update(slot, manifests[slot], paths)


def _explain_deletion(name: str) -> str | None:
    role, *rest = name.split("/")
    if role in WORKER_KINDS and len(rest) == 1:
        return _sentence(f"{machines_of(Slot(Role(role), rest[0]))} are drained and deleted")
    if rest and rest[-1] in _NOUNS:
        return "It stays until nothing uses it, and is deleted then."
    return None


def _explain_piece(slot: Slot, noun: str, op: str, paths: Sequence[str]) -> str:
    machines, fields = machines_of(slot.holder), [path for path in paths if path.startswith("spec")]
    if op == "update" and not fields:
        return "No machine rolls."
    at = f" ({_listed(fields)})" if fields else ""
    if slot.rotates:
        return _sentence(f"{machines} roll, because their {noun} template changes{at}. A new one takes its place")
    return _sentence(f"the pool's provider decides whether {machines} roll for this change{at}")


def _explain_update(slot: Slot, manifest: Mapping[str, Any], paths: Sequence[str]) -> str:
    machines = machines_of(slot)
    # A reference that only moves to another API version still names the same template.
    paths = [path for path in paths if not re.search(r"Ref\.(apiVersion|apiGroup|namespace)$", path)]
    causes = [cause for pattern, cause in _CAUSES if any(re.match(rf"{pattern}\b", path) for path in paths)]
    if causes:
        strategy = dig(manifest, "spec", "rollout", "strategy", "type") or dig(manifest, "spec", "strategy", "type")
        verb = "are replaced as you delete them" if strategy == "OnDelete" else "roll"
        return _sentence(f"{machines}{_count(manifest)} {verb}, because {' and '.join(causes)}")
    unknown = [path for path in paths if not _IN_PLACE.match(path)]
    if slot == CONTROL_PLANE_SLOT and unknown:
        return _sentence(f"the control plane's provider decides whether its machines roll for {_listed(unknown)}")
    replicas = dig(manifest, "spec", "replicas")
    if "spec.replicas" in paths and replicas is not None:
        return _sentence(f"{machines} are scaled to {replicas}, and none rolls")
    return "No machine rolls."


def _count(manifest: Mapping[str, Any]) -> str:
    replicas = dig(manifest, "spec", "replicas")
    return "" if replicas is None else f" ({replicas})"


def _listed(fields: Sequence[str]) -> str:
    more = f" and {len(fields) - _MOST_FIELDS} more" if len(fields) > _MOST_FIELDS else ""
    return ", ".join(fields[:_MOST_FIELDS]) + more


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
