"""A read-only view of a stack's checkpoint."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from automation.driver import wire
from automation.driver.options import Checkpoint
from automation.driver.results import StackSummary
from stacks.errors import InputError, Problem
from stacks.manifests.document import ObjectRef
from stacks.stack_program import MARKER_TYPE

ROOT_TYPE = "pulumi:pulumi:Stack"
PROVIDER_PREFIX = "pulumi:providers:"

Entry = Mapping[str, Any]
"""One resource, in the checkpoint's own format."""


def checked_stack_name(stack: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}", stack):
        raise InputError(Problem(message=f"{stack!r} is not a stack name", fix="`stackwright list` shows the names."))
    return stack


def name_of(urn: str) -> str:
    return urn.split("::", 3)[3]


def provider_urn(entry: Entry) -> str:
    return str(entry.get("provider", "")).rpartition("::")[0]


def provider_name(entry: Entry) -> str | None:
    return name_of(provider_urn(entry)) if entry.get("provider") else None


def is_provider(resource_type: str) -> bool:
    return resource_type.startswith(PROVIDER_PREFIX)


def is_real(entry: Entry) -> bool:
    """Whether the entry stands for something in a cloud or a cluster."""
    return bool(entry.get("custom")) and not is_provider(entry["type"]) and not entry.get("external")


def is_current(entry: Entry) -> bool:
    """False for the old half of a replacement, whether it still awaits deletion or is already deleted."""
    return not entry.get("delete") and not entry.get("pendingReplacement")


@dataclass(frozen=True)
class State:
    checkpoint: Checkpoint = field(default_factory=lambda: {"version": 3, "deployment": {}}, repr=False)

    @classmethod
    def checked(cls, checkpoint: Any, stack: str) -> "State":
        """Refuses anything but an export of this stack."""
        try:
            stacks = {
                e["urn"].split("::")[0].rpartition(":")[2] for e in checkpoint["deployment"].get("resources") or ()
            }
        except (TypeError, KeyError, AttributeError):
            raise InputError(Problem(message="this is not a stack export", fix="Use `stackwright export`.")) from None
        if others := stacks - {stack}:
            raise InputError(Problem(message=f"this is an export of stack {min(others)}, not of {stack}"))
        return cls(checkpoint)

    @property
    def _deployment(self) -> Mapping[str, Any]:
        return self.checkpoint.get("deployment") or {}

    @property
    def entries(self) -> Sequence[Entry]:
        return self._deployment.get("resources") or []

    @property
    def real_entries(self) -> Sequence[Entry]:
        return [entry for entry in self.entries if is_real(entry)]

    @property
    def current(self) -> Mapping[str, Entry]:
        return {entry["urn"]: entry for entry in self.entries if is_current(entry)}

    @property
    def interrupted(self) -> bool:
        return bool(self._deployment.get("pending_operations"))

    @property
    def pending_creates(self) -> Sequence[Entry]:
        operations = self._deployment.get("pending_operations") or []
        return [op["resource"] for op in operations if op["type"] == "creating" and is_real(op["resource"])]

    @property
    def marker(self) -> Mapping[str, Any]:
        return self._properties(MARKER_TYPE, "inputs")

    @property
    def outputs(self) -> Mapping[str, Any]:
        return self._properties(ROOT_TYPE, "outputs")

    @property
    def secrets_provider(self) -> Mapping[str, Any] | None:
        return self._deployment.get("secrets_providers")

    @property
    def stack_settings(self) -> dict[str, str]:
        """The lines of `Pulumi.<stack>.yaml` that keep this state readable."""
        provider = self.secrets_provider or {}
        stored = provider.get("state") or {}
        if provider.get("type") == "passphrase":
            return {"encryptionsalt": stored["salt"]}
        if provider.get("type") == "cloud":
            return {"secretsprovider": stored["url"], "encryptedkey": stored["encryptedkey"]}
        return {}

    def with_entries(self, entries: Sequence[Entry]) -> "State":
        """These entries, and no pending operation."""
        return self._with(resources=list(entries), pending_operations=[])

    def with_secrets_provider(self, provider: Mapping[str, Any] | None) -> "State":
        return self._with(secrets_providers=provider)

    def summary(self, stack: str) -> StackSummary:
        marker = self.marker
        written = (self._deployment.get("manifest") or {}).get("time")
        return StackSummary(
            stack=stack,
            system=marker.get("system"),
            environment=marker.get("environment"),
            root=ObjectRef(**marker["root"]) if "root" in marker else None,
            resources=len(self.real_entries),
            last_change=datetime.fromisoformat(written) if written and self.entries else None,
            interrupted=self.interrupted,
        )

    def _with(self, **fields: Any) -> "State":
        return State({**self.checkpoint, "deployment": {**self._deployment, **fields}})

    def _properties(self, resource_type: str, side: str) -> Mapping[str, Any]:
        entry = next((entry for entry in self.entries if entry["type"] == resource_type), {})
        return dict(wire.masked(entry.get(side) or {}))
