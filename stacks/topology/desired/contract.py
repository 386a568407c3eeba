"""Where a control-plane provider keeps the fields that a topology sets, and how objects refer to each other."""

from collections.abc import Mapping
from typing import Any

from stacks.manifests.document import group_of
from stacks.topology.api import Api
from stacks.topology.trees import Manifest, dig

MACHINE_METADATA = ("spec", "machineTemplate", "metadata")
TIMEOUTS = ("nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout")


def machine_path(contract: Api, *field: str) -> tuple[str, ...]:
    return ("spec", "machineTemplate", *(("spec",) if contract is Api.V1BETA2 else ()), *field)


def timeout_path(contract: Api, timeout: str) -> tuple[str, ...]:
    return machine_path(contract, *((timeout,) if contract is Api.V1BETA1 else ("deletion", f"{timeout}Seconds")))


def rollout_time_path(contract: Api) -> tuple[str, ...]:
    return ("spec", "rolloutAfter") if contract is Api.V1BETA1 else ("spec", "rollout", "after")


MANAGED_CONTROL_PLANE_FIELDS = (
    ("spec", "version"),
    ("spec", "replicas"),
    MACHINE_METADATA,
    *(machine_path(contract, field) for contract in Api for field in ("infrastructureRef", "readinessGates", "taints")),
    *(timeout_path(contract, timeout) for contract in Api for timeout in TIMEOUTS),
    *(rollout_time_path(contract) for contract in Api),
)


def contract_in(control_plane: Mapping[str, Any]) -> Api | None:
    """The contract that an existing control plane shows by where it keeps its machine template."""
    return next((c for c in Api if dig(control_plane, *machine_path(c, "infrastructureRef"))), None)


def likely_contract(template: Mapping[str, Any], api: Api) -> Api:
    """For when the provider's CRD, whose labels name the contract, is out of reach."""
    if dig(template, "spec", "template", *machine_path(Api.V1BETA2)) is not None:
        return Api.V1BETA2
    version = template["apiVersion"].rpartition("/")[2]
    is_old = version == "v1beta1" or version.startswith("v1alpha")
    # Other providers had a v1beta2 of their own before Cluster API did.
    follows_core = template["kind"] == "KubeadmControlPlaneTemplate"
    return Api.V1BETA2 if not is_old and (follows_core or api is Api.V1BETA2) else Api.V1BETA1


def reference(target: Mapping[str, Any], form: Api, existing: Mapping[str, Any] | None = None) -> Manifest:
    """In v1beta1 an existing reference keeps its API version, which the holder's controller may have raised."""
    group, kind, metadata = group_of(target["apiVersion"]), target["kind"], target["metadata"]
    if form is Api.V1BETA2:
        return {"apiGroup": group, "kind": kind, "name": metadata["name"]}
    keeps_version = existing and (group_of(existing.get("apiVersion", "")), existing.get("kind")) == (group, kind)
    api_version = existing["apiVersion"] if existing and keeps_version else target["apiVersion"]
    return {"apiVersion": api_version, "kind": kind, "name": metadata["name"], "namespace": metadata["namespace"]}


def referenced_group(ref: Mapping[str, Any]) -> str:
    return str(ref.get("apiGroup") or group_of(ref.get("apiVersion", "")))
