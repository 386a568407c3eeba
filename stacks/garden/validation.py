"""The rules that span several fields, and those that compare a Garden with what it was."""

import ipaddress
import itertools
from collections.abc import Iterator, Mapping, Sequence

from stacks.errors import Problem
from stacks.garden import encryption
from stacks.garden.models import GardenModel
from stacks.garden.server_models import ApiServer
from stacks.manifests.document import Document, FieldPath

RUNTIME: FieldPath = ("spec", "runtimeCluster")
VIRTUAL: FieldPath = ("spec", "virtualCluster")
KUBE_APISERVER_PATH: FieldPath = (*VIRTUAL, "kubernetes", "kubeAPIServer")
GARDENER_APISERVER_PATH: FieldPath = (*VIRTUAL, "gardener", "gardenerAPIServer")
DOMAINS_FIELD = "spec.virtualCluster.dns.domains"


def spec_problems(document: Document, garden: GardenModel) -> Iterator[Problem]:
    runtime, virtual = garden.runtime_cluster, garden.virtual_cluster
    yield from _overlaps(document, garden)
    if runtime.settings.topology_aware_routing.enabled and not (
        virtual.highly_available and len(runtime.provider.zones) > 1
    ):
        path = (*RUNTIME, "settings", "topologyAwareRouting", "enabled")
        yield document.problem(path, "needs a highly available control plane and at least two zones")
    server = virtual.kubernetes.api_server
    version = virtual.kubernetes.minor_version
    if server.structured_authentication and (server.oidc_config or version < (1, 30)):
        path = (*KUBE_APISERVER_PATH, "structuredAuthentication")
        yield document.problem(path, "needs Kubernetes 1.30 or later, and excludes oidcConfig")
    yield from _encryption_problems(document, server, KUBE_APISERVER_PATH, version)
    yield from _encryption_problems(document, virtual.gardener.api_server, GARDENER_APISERVER_PATH, version)


def _address_ranges(garden: GardenModel) -> dict[FieldPath, Sequence[str]]:
    networking = garden.runtime_cluster.networking
    return {
        (*RUNTIME, "networking", "pods"): networking.pods,
        (*RUNTIME, "networking", "services"): networking.services,
        (*RUNTIME, "networking", "nodes"): networking.nodes or (),
        (*VIRTUAL, "networking", "services"): garden.virtual_cluster.networking.services,
    }


def _overlaps(document: Document, garden: GardenModel) -> Iterator[Problem]:
    ranges = [(path, ipaddress.ip_network(text)) for path, texts in _address_ranges(garden).items() for text in texts]
    for (first_path, first), (path, second) in itertools.combinations(ranges, 2):
        if first.version == second.version and first.overlaps(second):
            yield document.problem(
                path, f"{second} overlaps {first} of {_dotted(first_path)}", "Choose separate ranges."
            )


def _encryption_problems(
    document: Document, server: ApiServer, at: FieldPath, version: tuple[int, int]
) -> Iterator[Problem]:
    for index, resource in enumerate(server.encryption_config.resources):
        path = (*at, "encryptionConfig", "resources", index)
        of_gardener = encryption.server_of(resource) == "gardener-apiserver"
        if resource in encryption.ALWAYS_ENCRYPTED:
            yield document.problem(path, f"{resource} are always encrypted", "Remove the entry.")
        elif of_gardener != (at == GARDENER_APISERVER_PATH):
            other = "gardenerAPIServer" if of_gardener else "kubeAPIServer"
            yield document.problem(path, f"this API server does not store {resource}", f"List it under {other}.")
        elif version < (1, 26) and not of_gardener and "." in resource and not resource.endswith(".k8s.io"):
            yield document.problem(path, "custom resources can be encrypted only from Kubernetes 1.26")


def fixed_values(garden: GardenModel) -> dict[str, tuple[str, ...]]:
    """What may be set or added to, and never changed or removed, by field."""
    virtual = garden.virtual_cluster
    backup = virtual.etcd.main.backup
    values: dict[FieldPath, Sequence[str]] = {
        **_address_ranges(garden),
        (*RUNTIME, "ingress", "domains"): garden.runtime_cluster.ingress.names[:1],
        (*VIRTUAL, "dns", "domains"): virtual.domains[:1],
        (*VIRTUAL, "gardener", "clusterIdentity"): [virtual.gardener.cluster_identity],
        (*VIRTUAL, "controlPlane", "highAvailability"): ["{}"] if virtual.highly_available else [],
        (*VIRTUAL, "etcd", "main", "backup", "provider"): [backup.provider] if backup else [],
        (*VIRTUAL, "etcd", "main", "backup", "bucketName"): [backup.bucket_name or ""] if backup else [],
    }
    return {_dotted(path): tuple(value) for path, value in values.items()}


def update_problems(
    document: Document, garden: GardenModel, fixed: Mapping[str, tuple[str, ...]], version: str | None
) -> Iterator[Problem]:
    for field, value in fixed_values(garden).items():
        before = fixed.get(field, ())
        if value[: len(before)] != before:
            was = ", ".join(before) or "unset"
            yield document.problem(
                tuple(field.split(".")), f"cannot be changed or removed; it was {was}", "Change it back."
            )
    if version is not None:
        old, new = (tuple(map(int, text.split("."))) for text in (version, garden.virtual_cluster.kubernetes.version))
        path = (*VIRTUAL, "kubernetes", "version")
        if new < old:
            yield document.problem(path, f"cannot go back from {version}", "Change it back.")
        elif new[1] > old[1] + 1:
            yield document.problem(
                path, f"cannot skip a minor version after {version}", f"Upgrade to 1.{old[1] + 1} first."
            )


def _dotted(path: FieldPath) -> str:
    return ".".join(map(str, path))
