"""Gardener's Alicloud Infrastructure actuator as a system."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from components.alicloud.args import AccessKey, InfrastructureArgs
from stacks.alicloud import decision, explanation, observation, recovery
from stacks.alicloud.client import Client
from stacks.alicloud.credentials import read_access_key
from stacks.alicloud.effects import CloudEffect
from stacks.alicloud.error_codes import codes_in, passes
from stacks.alicloud.frozen import is_frozen_change
from stacks.alicloud.image_copies import ShareImage
from stacks.alicloud.models import CLUSTER, INFRASTRUCTURE, InfrastructureSpec
from stacks.alicloud.observation import Observed
from stacks.alicloud.settings import AlicloudSettings
from stacks.alicloud.spec import Spec, load_spec
from stacks.errors import InputError, Problem
from stacks.kubernetes.crd import Column, custom_resource_definition
from stacks.manifests.document import Document, Kind
from stacks.manifests.secrets import SECRET
from stacks.system import Context, Decision, Found, Owned, Plan, System, Wanted

AlicloudPlan = Plan[Spec, Observed, InfrastructureArgs]


class AlicloudSystem(System[Spec, Observed, InfrastructureArgs]):
    name = "alicloud"
    sdk_modules = ("pulumi_alicloud.ecs", "pulumi_alicloud.vpc", "stacks.alicloud.program")
    ambient_variables = ("ALIBABA_CLOUD_", "ALICLOUD_")

    def __init__(self, settings: AlicloudSettings | None = None) -> None:
        self.settings = settings or AlicloudSettings()

    def kinds(self) -> Sequence[Kind]:
        return (INFRASTRUCTURE, CLUSTER, SECRET)

    def is_root(self, document: Document) -> bool:
        return (
            (document.ref.group, document.kind) == (INFRASTRUCTURE.group, INFRASTRUCTURE.kind)
            # One that lacks a type is no provider's, so it is ours to report.
            and document.get("spec", "type", default=self.name) == self.name
            and document.get("spec", "class", default="shoot") == "shoot"
        )

    def crds(self) -> Sequence[Mapping[str, Any]]:
        columns = [
            Column("Type", ".spec.type"),
            Column("Region", ".spec.region"),
            Column("Status", ".status.lastOperation.state"),
        ]
        return (
            custom_resource_definition(INFRASTRUCTURE, spec=InfrastructureSpec, short_names=["infra"], columns=columns),
            custom_resource_definition(CLUSTER),
        )

    def load(self, context: Context) -> Spec:
        return load_spec(context)

    def observe(self, context: Context, spec: Spec) -> Observed:
        return observation.observe(context, spec, self.settings)

    def decide(self, spec: Spec, observed: Observed, now: datetime) -> Decision[InfrastructureArgs]:
        return decision.decide(spec, observed)

    def perform(self, plan: AlicloudPlan, effect: CloudEffect) -> None:
        key = self._image_owner_key(plan.context, effect) if isinstance(effect, ShareImage) else plan.spec.access_key
        effect.perform(Client(self.settings, plan.spec.region, key))

    @staticmethod
    def declare(args: InfrastructureArgs) -> Mapping[str, Any]:
        from stacks.alicloud import program

        return program.declare(args)

    def find(self, plan: AlicloudPlan, wanted: Wanted) -> Sequence[Found]:
        return recovery.find(plan.observed, wanted)

    def owned(self, plan: AlicloudPlan) -> Sequence[Owned]:
        return recovery.owned(plan.spec, plan.observed)

    def explain(
        self, args: InfrastructureArgs, op: str, resource_type: str, name: str, paths: Sequence[str]
    ) -> str | None:
        return explanation.explain(args.network, op, resource_type, name, paths)

    def needs_approval(self, resource_type: str, path: str, old: Any, new: Any) -> bool:
        return is_frozen_change(resource_type, path, old, new)

    def is_transient(self, message: str) -> bool:
        return any(passes(code) for code in codes_in(message))

    def _image_owner_key(self, context: Context, effect: ShareImage) -> AccessKey:
        """Read at each use, so that a rotated key applies."""
        reference = self.settings.image_owner_secret
        if reference is None:
            message = f"image {effect.image_id} must be shared with the shoot's account, but its owner is not known"
            raise InputError(Problem(message=message, fix="Set STACKWRIGHT_ALICLOUD_IMAGE_OWNER_SECRET."))
        namespace, name = reference.split("/")
        return read_access_key(
            context, namespace, name, Problem(message=f"image owner's Secret {reference} was not found")
        )
