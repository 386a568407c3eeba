"""One pass over one root object, as a controller's hooks see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from automation.driver.options import Checkpoint, RunOptions
from automation.driver.results import Result
from automation.runtime.annotations import LastPass
from automation.runtime.conditions import Condition, merge_conditions
from automation.runtime.events import EventRecorder
from automation.runtime.settings import RuntimeSettings
from automation.runtime.writer import RootWriter
from stacks.errors import Problem
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document
from stacks.manifests.lookup import Lookup
from stacks.naming import stack_name
from stacks.passes import make_plan
from stacks.system import AnyPlan, AnySystem, Context, Door, Mode

if TYPE_CHECKING:
    from automation.driver.driver import Driver


@dataclass(kw_only=True)
class Run:
    system: AnySystem
    settings: RuntimeSettings
    cluster: Cluster
    lookup: Lookup
    """Whatever is read through it is watched, and a change to it starts a pass. Reads through `cluster` are not."""
    writer: RootWriter
    driver: "Driver"
    events: EventRecorder
    clock: Callable[[], datetime]
    wake: Callable[[], None]
    """Asks for a further pass over the object."""
    next_check: timedelta | None = None
    """Set by `check` to come again sooner than its interval."""
    previous: LastPass | None = None
    """What the object remembered when the pass began."""
    options: RunOptions = field(default_factory=RunOptions)
    warnings: list[Problem] = field(default_factory=list)

    @property
    def root(self) -> Document:
        """The object with this pass's writes. Its spec and generation stay those that the pass began with."""
        return self.writer.root

    @property
    def generation(self) -> int:
        return int(self.root.get("metadata", "generation", default=0))

    @property
    def deleting(self) -> bool:
        return self.root.get("metadata", "deletionTimestamp") is not None

    @property
    def stack(self) -> str:
        return stack_name(self.settings.environment, self.system.root_ref(self.root))

    def context(self, mode: Mode = Mode.APPLY) -> Context:
        root = self.root
        return Context(
            root=root,
            lookup=self.lookup,
            mode=mode,
            door=Door.CONTROLLER,
            environment=self.settings.environment,
            cluster=self.cluster,
            named_for=self.system.root_ref(root),
            deleting=self.deleting,
            clock=self.clock,
            warnings=self.warnings,
        )

    def plan(self) -> AnyPlan:
        """Loads, observes and decides, for a hook that needs the answer before the driver has run."""
        return make_plan(self.system, self.context())

    def up(self, *, refresh: bool = False, checkpoint: Checkpoint | None = None) -> Result:
        """`checkpoint` is restored if the backend has no state for the stack."""
        options = replace(self.options, checkpoint=checkpoint)
        if refresh:
            options = replace(options, refresh=True, background=False)
        return self.driver.up(self.system, self.context(), options)

    def destroy(self, *, checkpoint: Checkpoint | None = None) -> Result:
        return self.driver.destroy(self.system, self.context(), replace(self.options, checkpoint=checkpoint))

    def export(self) -> Checkpoint | None:
        """The stack's state. On most backends this starts a process, so an idle pass should not ask for it."""
        return self.driver.export(self.stack)

    def forget(self) -> None:
        """Removes the stack's state and deletes nothing that it holds."""
        self.options.before_engine()
        self.options.before_write()
        self.driver.forget(self.stack)

    def conditions(self, *updates: Condition) -> list[Mapping[str, Any]]:
        """The object's conditions with these laid over them, for the status field `conditions`."""
        return merge_conditions(self.root.get("status", "conditions", default=[]), updates, self.clock())

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self.events.record(self.root, reason, message, warning=warning)
