"""Collects the problems of one root object and of what it refers to, so that all are reported at once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from stacks.errors import InputError, Problem
from stacks.manifests.document import Document, FieldPath
from stacks.secret_sync.access import Folder, folder_path
from stacks.secret_sync.hosts import Defaults, read_defaults
from stacks.secret_sync.policy import Policy, Refusal
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.system import Context, Mode

_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


@dataclass(kw_only=True)
class Checker:
    """Paths lead into `document`. A copy for another document shares the lists."""

    context: Context
    document: Document
    defaults: Defaults
    policy: Policy
    problems: list[Problem] = field(default_factory=list)
    refusals: list[Problem] = field(default_factory=list)

    @classmethod
    def start(cls, context: Context, settings: SecretSyncSettings) -> "Checker":
        defaults = read_defaults(context, settings)
        policy = Policy(
            settings=settings,
            namespace=context.root.namespace,
            trusted_host=defaults.trusted_host,
            ambient_credentials=context.ambient_credentials,
        )
        return cls(context=context, document=context.root, defaults=defaults, policy=policy)

    def fail(self, path: FieldPath, message: str, fix: str | None = None) -> None:
        self.problems.append(self.document.problem(path, message, fix))

    def warn(self, path: FieldPath, message: str, fix: str | None = None) -> None:
        self.context.warn(self.document.problem(path, message, fix))

    def enforce(self, path: FieldPath, refusals: Iterable[Refusal]) -> None:
        """Offline nothing is reached, and the installation's settings are unknown, so a refusal is a warning."""
        for refusal in refusals:
            if self.context.mode is Mode.OFFLINE:
                self.warn(path, refusal.message, refusal.fix)
            else:
                self.refusals.append(self.document.problem(path, refusal.message, refusal.fix))

    def require(self, at: FieldPath, *fields: str) -> None:
        for name in fields:
            if not self.document.get(*at, name):
                self.fail((*at, name), "must not be empty")

    def require_names(self, at: FieldPath, *fields: str) -> None:
        for name in fields:
            if not _NAME.fullmatch(self.document.get(*at, name, default="")):
                self.fail((*at, name), "is not a Kubernetes name", "Use lower-case letters, digits, '-' and '.'.")

    def folder(self, at: FieldPath, environment_field: str, path_field: str) -> Folder:
        self.require(at, environment_field, path_field)
        project_id, project_slug, environment, path = (
            self.document.get(*at, name, default="")
            for name in ("projectId", "projectSlug", environment_field, path_field)
        )
        if bool(project_id) == bool(project_slug):
            self.fail(at, "must set exactly one of projectId and projectSlug")
        return Folder(project_id=project_id, project_slug=project_slug, environment=environment, path=folder_path(path))

    def finish(self) -> None:
        if self.problems or self.refusals:
            code = "InvalidInput" if self.problems else "NotAllowed"
            raise InputError([*self.problems, *self.refusals], code=code)
