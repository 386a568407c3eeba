"""The Azure system: one stack for each ASO object or ArmResource."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stacks.azure.models import ARM_RESOURCE
from stacks.azure.settings import AzureSettings
from stacks.azure.table import ASO_VERSION, KindTable
from stacks.manifests.document import Document, Kind, ObjectRef
from stacks.manifests.secrets import SECRET
from stacks.system import Context, Decision, Found, Plan, System, Wanted

if TYPE_CHECKING:
    from stacks.azure.reconciler import Reconciler
    from stacks.azure.spec import Observed, Spec, StackArgs

_CONFIG_MAP = Kind(group="", kind="ConfigMap", versions=("v1",))
_MOST_CHILDREN_NAMED = 50


class AzureSystem(System["Spec", "Observed", "StackArgs"]):
    """Every command builds this and asks for its kinds, so the rest is imported by the first Azure object."""

    name = "azure"
    sdk_modules = ("stacks.azure.program",)
    ambient_variables = ("ARM_", "AZURE_", "ACTIONS_ID_TOKEN_REQUEST_")

    def __init__(self, settings: AzureSettings | None = None) -> None:
        self.settings = settings or AzureSettings()
        self.table = KindTable(self.settings.kinds_file)

    @cached_property
    def reconciler(self) -> "Reconciler":
        from stacks.azure.reconciler import Reconciler

        return Reconciler(self.settings, self.table)

    def kinds(self) -> Sequence[Kind]:
        return [*self.table.kinds(), ARM_RESOURCE, SECRET, _CONFIG_MAP]

    def watched_kinds(self) -> list[Kind]:
        patterns = [pattern.strip().lower() for pattern in self.settings.crd_pattern.split(";")]
        return [
            kind
            for kind in (*self.table.kinds(), ARM_RESOURCE)
            if any(fnmatchcase(f"{kind.group}/{kind.kind}".lower(), pattern) for pattern in patterns)
        ]

    def is_root(self, document: Document) -> bool:
        """An ASO kind that the table lacks is a root too, so that it is explained and not passed over."""
        group, _, version = document.api_version.rpartition("/")
        if (group, document.kind) in self.table or (group, document.kind) == (ARM_RESOURCE.group, ARM_RESOURCE.kind):
            return True
        is_aso_group = re.fullmatch(r"[a-z.]+\.azure\.com", group) is not None
        return is_aso_group and (ASO_VERSION.fullmatch(version) is not None or bool(self.table.kind_names(group)))

    def crds(self) -> Sequence[Mapping[str, Any]]:
        from stacks.azure.crds import definition

        return [definition(kind, self.table) for kind in self.watched_kinds()]

    def load(self, context: Context) -> "Spec":
        return self.reconciler.load(context)

    def dependencies(self, spec: "Spec") -> Sequence[ObjectRef]:
        return list(dict.fromkeys(spec.dependencies))

    def observe(self, context: Context, spec: "Spec") -> "Observed":
        return self.reconciler.observe(context, spec)

    def decide(self, spec: "Spec", observed: "Observed", now: datetime) -> "Decision[StackArgs]":
        from stacks.azure.decisions import decide

        return decide(spec, observed, self.settings.resource_manager_endpoint)

    def perform(self, plan: "Plan[Spec, Observed, StackArgs]", effect: Any) -> None:
        self.reconciler.perform(plan, effect)

    @staticmethod
    def declare(args: "StackArgs") -> Mapping[str, Any]:
        from stacks.azure.program import declare

        return declare(args)

    def find(self, plan: "Plan[Spec, Observed, StackArgs]", wanted: Wanted) -> Sequence[Found]:
        return self.reconciler.find(plan, wanted)

    def needs_approval(self, resource_type: str, path: str, old: Any, new: Any) -> bool:
        """No resource can move, though the provider knows that of only some types."""
        return path == "location" and old is not None and new is not None

    def is_transient(self, message: str) -> bool:
        from stacks.azure.errors import refusal_in_text

        # Someone else created it a moment ago, and the next pass adopts it.
        return "cannot create already existing" in message or refusal_in_text(message).transient

    def explain(self, args: "StackArgs", op: str, resource_type: str, name: str, paths: Sequence[str]) -> str | None:
        if op == "update" and "location" in paths:
            return "Azure cannot move a resource, and refuses a new location."
        if op not in ("delete", "replace"):
            return None
        if op == "replace" and args.resource.keep_on_delete:
            return "The policy detach-on-delete forbids the deletion that this needs, so approval cannot help."
        fate = "The resource is deleted with its data" + (", and then made anew." if op == "replace" else ".")
        if not args.children:
            return fate
        named, rest = args.children[:_MOST_CHILDREN_NAMED], len(args.children) - _MOST_CHILDREN_NAMED
        return f"{fate} Azure deletes with it: {', '.join(named)}{f', and {rest} more' if rest > 0 else ''}."
