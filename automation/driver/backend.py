"""Stacks in any Pulumi backend, through the `pulumi stack` commands."""

import contextlib
import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from automation.driver.failures import command_error, error_text, no_passphrase
from automation.driver.results import EngineError, LockHolder, StackLockedError
from automation.driver.state import State
from automation.driver.workspace import Workspace, Workspaces
from stacks.errors import Remedy, StackwrightError

_COMMAND_SECONDS = 120


class BackendError(StackwrightError):
    def __init__(self, url: str, reason: str) -> None:
        super().__init__(f"Cannot use the state backend {url}: {reason}", code="BackendUnavailable")
        self.reason = reason


def split_password(url: str) -> tuple[str, str | None]:
    """The URL without its password, which the engine would write to disk and into its errors."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    password = unquote(parts.password) if parts.password else query.pop("password", None)
    if password is None:
        return url, None
    login, at, host = parts.netloc.rpartition("@")
    return parts._replace(netloc=login.partition(":")[0] + at + host, query=urlencode(query)).geturl(), password


class Backend:
    def __init__(self, url: str, workspaces: Workspaces) -> None:
        self.url, self.password = split_password(url)
        self._workspaces = workspaces

    def workspace(
        self, stack: str | None = None, state: State | None = None, also_pass: Sequence[str] = ()
    ) -> AbstractContextManager[Workspace]:
        return self._workspaces.open(self._variables(), stack, state.stack_settings if state else None, also_pass)

    def names(self) -> list[str]:
        return sorted(stack["name"] for stack in json.loads(self._run(None, "stack", "ls", "--json")) or [])

    def read(self, stack: str) -> State | None:
        try:
            return State(json.loads(self._run(stack, "stack", "export")))
        except BackendError as error:
            if "no stack named" in error.reason:
                return None
            raise

    def create(self, stack: str) -> State:
        settings = self._workspaces.settings
        if not (settings.secrets_provider or settings.read_passphrase() or self._is_service):
            raise no_passphrase()
        provider = ["--secrets-provider", settings.secrets_provider] if settings.secrets_provider else []
        self._run(stack, "stack", "init", "--no-select", *provider)
        return self.read(stack) or State()

    def write(self, stack: str, state: State) -> None:
        """Replaces the stack's state. The engine checks it, encrypts new secrets and drops pending operations."""
        try:
            self._run(stack, "stack", "import", state=state)
        except BackendError as error:
            if "--force" in error.reason or "deserialize" in error.reason:
                reason = error.reason.rpartition("importing this file")[0].strip(" \t\n*") or error.reason
                message = f"This state cannot be imported into stack {stack}: {reason}"
                raise StackwrightError(message, remedy=Remedy.PERSON, code="InvalidState") from None
            raise

    def remove(self, stack: str) -> None:
        backups = [] if self._is_service else ["--remove-backups"]
        self._run(stack, "stack", "rm", "--yes", "--force", *backups)

    def check_unlocked(self, stack: str) -> None:
        """No command shows a lock. Renaming a stack to its own name asks for the lock, and then always fails."""
        if self._is_service:
            return
        try:
            self._run(stack, "stack", "rename", stack)
        except BackendError as error:
            if "already exists" not in error.reason and "no stack named" not in error.reason:
                raise

    def check_unlocked_if_cheap(self, stack: str) -> None:
        """Where a look costs a process, the engine's own refusal has to do."""

    def clear_locks(self, stack: str, holders: Sequence[LockHolder]) -> None:
        # `cancel` removes every lock, so make sure that nobody has taken one since these were judged.
        try:
            self.check_unlocked(stack)
        except StackLockedError as locked:
            if set(locked.holders) != set(holders):
                raise
        self._run(stack, "cancel", "--yes")

    def prune_history(self, stack: str) -> None:
        """Pulumi has no command for it, so only a folder can."""

    @property
    def _is_service(self) -> bool:
        return urlsplit(self.url).scheme in ("http", "https")

    def _variables(self) -> Mapping[str, str]:
        return {"PULUMI_BACKEND_URL": self.url} | ({"PGPASSWORD": self.password} if self.password else {})

    def _run(self, stack: str | None, *arguments: str, state: State | None = None) -> str:
        with self.workspace(stack, state) as workspace, self._within_time():
            done = subprocess.run(
                [workspace.binary, *arguments, *([f"--stack={stack}"] if stack else []), "--non-interactive"],
                input=json.dumps(state.checkpoint) if state else "",
                cwd=workspace.folder,
                env=workspace.environment,
                capture_output=True,
                encoding="utf-8",
                timeout=_COMMAND_SECONDS,
                # Ctrl-C must not reach a command that holds the lock for an instant.
                start_new_session=True,
                check=False,
            )
        if done.returncode == 0:
            return done.stdout
        error = command_error(stack or "", done.stderr)
        raise BackendError(self.url, error_text(done.stderr)) if isinstance(error, EngineError) else error

    @contextlib.contextmanager
    def _within_time(self) -> Iterator[None]:
        try:
            yield
        except subprocess.TimeoutExpired:
            raise BackendError(self.url, f"no answer within {_COMMAND_SECONDS} seconds") from None
