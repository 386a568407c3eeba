"""What upstream's admission webhook checks in a Cluster, as far as it needs no live object."""

import re
from collections.abc import Iterator

from stacks.errors import Problem
from stacks.manifests.document import FieldPath
from stacks.manifests.spelling import nearest
from stacks.topology.api import UPGRADE_CONCURRENCY, Api
from stacks.topology.desired.health import is_defined
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.inputs.class_checks import Finding, repeated
from stacks.topology.models.v1beta2 import ControlPlaneSettings

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_LABEL_FIX = "Use at most 63 letters, digits, -, _ and ., with a letter or digit at each end."
_TOPOLOGY = ("spec", "topology")


def cluster_problems(blueprint: Blueprint) -> Iterator[Problem]:
    source, topology, class_spec = blueprint.source, blueprint.topology, blueprint.class_spec
    if not _LABEL_VALUE.fullmatch(source.name):
        yield source.root.problem(("metadata", "name"), "must fit in a label", _LABEL_FIX)
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", source.annotations.get(UPGRADE_CONCURRENCY, "1")):
        yield source.problem(("metadata", "annotations", UPGRADE_CONCURRENCY), "must be a whole number from 1 up")
    if class_spec.kubernetes_versions and topology.version not in class_spec.kubernetes_versions:
        fix = f"Use one of {', '.join(class_spec.kubernetes_versions)}."
        yield source.problem((*_TOPOLOGY, "version"), "is not among the class's kubernetesVersions", fix)
    findings = [
        *_health_findings(blueprint, ("controlPlane",), topology.control_plane, class_spec.control_plane),
        *_worker_findings(blueprint),
    ]
    if is_defined(topology.control_plane.health_check, blueprint.api) and not blueprint.has_control_plane_machines:
        findings.append((("controlPlane",), "has a health check, but the class gives it no machines", "Remove it."))
    for path, message, advice in findings:
        yield source.problem((*_TOPOLOGY, *path), message, advice)


def _worker_findings(blueprint: Blueprint) -> Iterator[Finding]:
    workers, classes = list(blueprint.topology.workers.each()), blueprint.cluster_class.worker_classes
    for path, name in repeated((("workers", kind.role.value), i, "name", worker.name) for kind, i, worker in workers):
        yield path, f"{name!r} is used twice", "Give each worker a name of its own."
    for kind, index, worker in workers:
        at = ("workers", kind.role.value, index)
        if not _LABEL_VALUE.fullmatch(worker.name):
            yield (*at, "name"), "must fit in a label", _LABEL_FIX
        worker_class = classes.get((kind.role, worker.class_name))
        if worker_class is None:
            meant = nearest(worker.class_name, (name for role, name in classes if role is kind.role))
            fix = f"Did you mean {meant!r}?" if meant else f"Define it under the class's workers.{kind.role}."
            yield (*at, "class"), f"the ClusterClass has no {kind} class {worker.class_name!r}", fix
        elif isinstance(worker, ControlPlaneSettings) and isinstance(worker_class, ControlPlaneSettings):
            yield from _health_findings(blueprint, at, worker, worker_class)


def _health_findings(
    blueprint: Blueprint, at: FieldPath, given: ControlPlaneSettings, from_class: ControlPlaneSettings
) -> Iterator[Finding]:
    api = blueprint.api
    if given.health_check.enabled and not any(is_defined(s.health_check, api) for s in (given, from_class)):
        field = "machineHealthCheck" if api is Api.V1BETA1 else "healthCheck"
        yield (*at, field), "is enabled, but neither the topology nor the class defines one", None
