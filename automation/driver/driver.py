"""The driver's public face. Every call blocks, and any thread may make it, one pass at a time for each stack."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Self, TypeVar

from automation.driver import wire
from automation.driver.destroy import destroy
from automation.driver.diffs import format_property_path
from automation.driver.fingerprint import Fingerprinter
from automation.driver.folder_backend import open_backend
from automation.driver.locks import HolderJudge, is_gone
from automation.driver.options import Checkpoint, Progress, RunOptions, Stage
from automation.driver.preview import preview
from automation.driver.results import LockHolder, Preview, Rendering, Resource, Result, StackLockedError, StackSummary
from automation.driver.runner import Runner
from automation.driver.scratch import Scratch
from automation.driver.settings import DriverSettings
from automation.driver.stack_pass import Services, StackPass
from automation.driver.state import Entry, State, checked_stack_name, is_real, name_of
from automation.driver.update import update
from automation.driver.workspace import Workspaces
from automation.tools.toolchain import Toolchain
from stacks.system import AnySystem, Context, Mode

T = TypeVar("T")

_DEFAULT_OPTIONS = RunOptions()


class Driver:
    def __init__(
        self,
        settings: DriverSettings | None = None,
        toolchain: Toolchain | None = None,
        *,
        holder_is_gone: HolderJudge = lambda _: False,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        self.settings = settings or DriverSettings()
        self._workspaces = Workspaces(
            settings=self.settings, toolchain=toolchain or Toolchain.default(), scratch=Scratch(), environ=environ
        )
        self._backend = open_backend(self.settings.backend_url, self._workspaces)
        self._runner = Runner(self.settings)
        self._holder_is_gone = holder_is_gone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def render(self, system: AnySystem, context: Context) -> Rendering:
        """What the program declares, sorted by URN. It needs no binaries and no state."""
        run = StackPass(self._services, system, context, _DEFAULT_OPTIONS)
        with run.redacting():
            entries = self._runner.rehearse(system, run.plan)
        resources = [self._resource(entry) for entry in entries if is_real(entry)]
        return Rendering(plan=run.plan, stack=run.stack, resources=sorted(resources, key=lambda r: r.urn))

    def preview(self, system: AnySystem, context: Context, options: RunOptions = _DEFAULT_OPTIONS) -> Preview:
        """The next pass, against real state. With `context.deleting`, that pass is the destroy."""
        run = StackPass(self._services, system, replace(context, mode=Mode.PREVIEW), options)
        with run.redacting():
            return preview(run, self._workspaces)

    def up(self, system: AnySystem, context: Context, options: RunOptions = _DEFAULT_OPTIONS) -> Result:
        return self._apply(update, system, replace(context, mode=Mode.APPLY), options)

    def destroy(self, system: AnySystem, context: Context, options: RunOptions = _DEFAULT_OPTIONS) -> Result:
        return self._apply(destroy, system, replace(context, mode=Mode.APPLY, deleting=True), options)

    def stacks(self) -> list[StackSummary]:
        states = {name: self._backend.read(name) for name in self._backend.names()}
        return [state.summary(name) for name, state in states.items() if state]

    def export(self, stack: str) -> Checkpoint | None:
        state = self._backend.read(checked_stack_name(stack))
        return state.checkpoint if state else None

    def stack_settings(self, stack: str) -> Mapping[str, str]:
        """The secrets provider and salt of an existing stack, as `Pulumi.<stack>.yaml` spells them."""
        return (self._backend.read(checked_stack_name(stack)) or State()).stack_settings

    def restore(self, stack: str, checkpoint: Checkpoint) -> None:
        """Replaces the stack's state with an export of it."""
        state = State.checked(checkpoint, checked_stack_name(stack))
        existed = self._backend.read(stack) is not None
        if not existed:
            self._backend.create(stack)
        try:
            self._past_dead_locks(stack, lambda: self._backend.write(stack, state))
        except BaseException:
            if not existed:
                self._backend.remove(stack)
            raise

    def forget(self, stack: str) -> bool:
        """Removes the stack's state and deletes nothing that it holds. False if there was none."""
        if self._backend.read(checked_stack_name(stack)) is None:
            return False
        self._past_dead_locks(stack, lambda: self._backend.remove(stack))
        return True

    def unlock(self, stack: str, *, force: bool = False) -> Sequence[LockHolder]:
        """Clears the stack's locks and returns their holders. Without `force`, each must be provably gone."""
        try:
            self._backend.check_unlocked(checked_stack_name(stack))
        except StackLockedError as locked:
            if not (force or self._all_gone(locked)):
                raise
            self._backend.clear_locks(stack, locked.holders)
            return locked.holders
        return ()

    def interrupt(self) -> None:
        """Asks each engine to stop, which releases its lock, and refuses new runs."""
        self._runner.workers.interrupt()

    def kill(self) -> None:
        """Ends every run at once, and refuses new ones. The next pass recovers."""
        self._runner.workers.kill()

    def close(self) -> None:
        self._runner.workers.close()
        self._workspaces.scratch.close()

    @functools.cached_property
    def _services(self) -> Services:
        key = self.settings.fingerprint_key
        material = key.get_secret_value() if key else self.settings.read_passphrase()
        fingerprinter = Fingerprinter(material, self._backend.url)
        return Services(backend=self._backend, runner=self._runner, fingerprinter=fingerprinter)

    def _apply(
        self, carry_out: Callable[[StackPass], Result], system: AnySystem, context: Context, options: RunOptions
    ) -> Result:
        run = StackPass(self._services, system, context, options)

        def after_unlock(holder: LockHolder) -> None:
            options.on_progress(Progress(stage=Stage.UNLOCKED, text=f"cleared the lock of {holder}, which is gone"))
            # Whatever that run left half done, the fingerprint knows nothing of it.
            run.options = replace(run.options, fingerprint=None)

        with run.redacting():
            return self._past_dead_locks(run.stack, lambda: carry_out(run), after_unlock)

    def _past_dead_locks(
        self, stack: str, work: Callable[[], T], after_unlock: Callable[[LockHolder], None] = lambda _: None
    ) -> T:
        try:
            return work()
        except StackLockedError as locked:
            if not self._all_gone(locked):
                raise
            self._backend.clear_locks(stack, locked.holders)
            for holder in locked.holders:
                after_unlock(holder)
        return work()

    def _all_gone(self, locked: StackLockedError) -> bool:
        return bool(locked.holders) and all(is_gone(holder, self._holder_is_gone) for holder in locked.holders)

    def _resource(self, entry: Entry) -> Resource:
        digest = self._services.fingerprinter.digest
        return Resource(
            urn=entry["urn"],
            type=entry["type"],
            name=name_of(entry["urn"]),
            inputs=wire.masked(entry["inputs"]),
            precious=bool(entry.get("protect")),
            secret_digests={format_property_path(p): digest(v) for p, v in wire.secrets_by_path(entry["inputs"])},
        )
