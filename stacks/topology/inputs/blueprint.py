"""A Cluster's topology together with its class and the class's templates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from components.topology.args import CONTROL_PLANE_SLOT, INFRASTRUCTURE_SLOT, Piece, Role, Slot
from stacks.manifests.document import Document, FieldPath
from stacks.topology.api import Api
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.models.common import Naming, TemplateRef
from stacks.topology.models.v1beta2 import (
    ClassSpec,
    ClusterSpec,
    DeploymentClass,
    DeploymentTopology,
    PoolClass,
    PoolTopology,
    Topology,
)


@dataclass(frozen=True, kw_only=True)
class TemplateUse:
    """One place where a class names a template."""

    role: Role
    piece: Piece | None = None
    worker_class: str = ""
    ref: TemplateRef
    path: FieldPath


@dataclass(frozen=True)
class ClusterClass:
    document: Document
    spec: ClassSpec

    @property
    def is_v1beta1(self) -> bool:
        return self.document.api_version == Api.V1BETA1.api_version

    @cached_property
    def worker_classes(self) -> Mapping[tuple[Role, str], DeploymentClass | PoolClass]:
        return {(kind.role, worker.class_name): worker for kind, _, worker in self.spec.workers.each()}

    def uses(self) -> Iterator[TemplateUse]:
        ref, nested = ("ref", ("template",)) if self.is_v1beta1 else ("templateRef", ())
        infrastructure, control_plane = self.spec.infrastructure, self.spec.control_plane
        yield TemplateUse(
            role=Role.INFRASTRUCTURE, ref=infrastructure.template_ref, path=("spec", "infrastructure", ref)
        )
        yield TemplateUse(role=Role.CONTROL_PLANE, ref=control_plane.template_ref, path=("spec", "controlPlane", ref))
        if machines := control_plane.machine_infrastructure:
            path: FieldPath = ("spec", "controlPlane", "machineInfrastructure", ref)
            yield TemplateUse(role=Role.CONTROL_PLANE, piece=Piece.INFRASTRUCTURE, ref=machines.template_ref, path=path)
        for kind, index, worker in self.spec.workers.each():
            for piece, holder in ((Piece.BOOTSTRAP, worker.bootstrap), (Piece.INFRASTRUCTURE, worker.infrastructure)):
                path = ("spec", "workers", kind.role.value, index, *nested, piece.value, ref)
                yield TemplateUse(
                    role=kind.role, piece=piece, worker_class=worker.class_name, ref=holder.template_ref, path=path
                )

    def namings(self) -> Iterator[tuple[Role, str, Naming, FieldPath]]:
        """Each naming template, with the role and the worker class that it is for."""
        field = "namingStrategy" if self.is_v1beta1 else "naming"
        path: FieldPath = ("infrastructureNamingStrategy",) if self.is_v1beta1 else ("infrastructure", field)
        yield Role.INFRASTRUCTURE, "", self.spec.infrastructure.naming, ("spec", *path, "template")
        yield Role.CONTROL_PLANE, "", self.spec.control_plane.naming, ("spec", "controlPlane", field, "template")
        for kind, index, worker in self.spec.workers.each():
            path = ("spec", "workers", kind.role.value, index, field, "template")
            yield kind.role, worker.class_name, worker.naming, path


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    source: ClusterSource
    cluster: ClusterSpec
    cluster_class: ClusterClass
    templates: Mapping[TemplateRef, Document]

    @property
    def api(self) -> Api:
        """The version that the core objects are written in."""
        return self.source.api

    @property
    def topology(self) -> Topology:
        return self.cluster.topology

    @property
    def class_spec(self) -> ClassSpec:
        return self.cluster_class.spec

    @property
    def has_control_plane_machines(self) -> bool:
        return self.class_spec.control_plane.machine_infrastructure is not None

    @property
    def plans_upgrades(self) -> bool:
        spec = self.class_spec
        return bool(spec.kubernetes_versions or spec.upgrade.external.generate_upgrade_plan_extension)

    @property
    def upgrades_in_steps(self) -> bool:
        """Whether the upgrade rules are those that came with v1beta2."""
        return self.api is Api.V1BETA2 or self.plans_upgrades

    @cached_property
    def workers(self) -> Mapping[Slot, DeploymentTopology | PoolTopology]:
        """In the topology's order, which is the order of an upgrade."""
        return {Slot(kind.role, worker.name): worker for kind, _, worker in self.topology.workers.each()}

    def class_name_of(self, slot: Slot) -> str:
        return self.workers[slot.holder].class_name if slot.worker else ""

    def worker_class(self, slot: Slot) -> DeploymentClass | PoolClass:
        return self.cluster_class.worker_classes[slot.role, self.class_name_of(slot)]

    @cached_property
    def uses(self) -> Mapping[Slot, TemplateUse]:
        """Every object that is made from a template."""
        by_place = {(use.role, use.worker_class, use.piece): use for use in self.cluster_class.uses()}
        slots = [INFRASTRUCTURE_SLOT, CONTROL_PLANE_SLOT]
        if self.has_control_plane_machines:
            slots.append(CONTROL_PLANE_SLOT.with_piece(Piece.INFRASTRUCTURE))
        slots += [worker.with_piece(p) for worker in self.workers for p in (Piece.BOOTSTRAP, Piece.INFRASTRUCTURE)]
        return {slot: by_place[slot.role, self.class_name_of(slot), slot.piece] for slot in slots}

    def template(self, slot: Slot) -> Document:
        return self.templates[self.uses[slot].ref]

    def type_of(self, slot: Slot) -> tuple[str, str]:
        """The API version and kind of an object that is made from a template."""
        template = self.template(slot)
        return template.api_version, template.kind if slot.rotates else template.kind.removesuffix("Template")
