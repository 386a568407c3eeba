"""The base class of each system's controller. `docs/writing-a-system.md` walks through it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, ClassVar

from automation.driver.options import Progress
from automation.driver.results import Result
from automation.runtime.retry import default_retry
from automation.runtime.run import Run
from stacks.errors import StackwrightError
from stacks.manifests.document import Document, Kind
from stacks.system import AnySystem

DEFAULT_FINALIZER = "stackwright.dev/finalizer"

Status = Mapping[str, Any]
"""Top-level status fields. Each replaces the stored one whole, None removes one, and the rest are left alone."""


class Controller(ABC):
    """A system's triggers, finalizer, status and retries. One instance serves every object, from several threads.

    The hooks are listed in the order of a pass. A pass may be abandoned and run again at any point.
    """

    check_interval: ClassVar[timedelta | None] = None
    """How often `check` runs. It also runs after each engine run."""
    watches_managed_objects: ClassVar[bool] = True
    """False for stacks that hold no Kubernetes object, or whose `observe` finds drift itself."""

    def __init__(self, system: AnySystem) -> None:
        self.system = system

    @abstractmethod
    def kinds(self) -> Sequence[Kind]:
        """The kinds to watch for root objects. One whose CRD is absent is watched once it appears."""

    def api_version(self, kind: Kind, served: Sequence[str]) -> str | None:
        """The version to read a kind in, of those that the cluster serves. None leaves the kind unwatched."""
        known = (f"{kind.group}/{version}" for version in kind.versions)
        return next((version for version in known if version in served), None)

    def finalizer(self, root: Document) -> str:
        return DEFAULT_FINALIZER

    def ignores(self, run: Run) -> bool:
        """Whether to leave the object wholly alone, even when it is being deleted."""
        return False

    def triggered(self, run: Run) -> bool:
        """Whether the object asks for a pass. Unfinished work, deletion and reconcile-now get one regardless."""
        return True

    def begin(self, run: Run) -> None:  # noqa: B027
        """Runs in every pass, idle ones too, before the finalizer is added. An error fails the pass."""

    def execute(self, run: Run) -> Result | None:
        """Does the work. None says that the hook has let go of the object and has written its own status."""
        return run.destroy() if run.deleting else run.up()

    def working_status(self, run: Run) -> Status:
        """Written when the engine is about to change something."""
        return {}

    def progressed(self, run: Run, progress: Progress) -> None:  # noqa: B027
        """Hears of each effect and step, perhaps on another thread."""

    @abstractmethod
    def status(self, run: Run, result: Result) -> Status:
        """After a pass that neither failed nor was held. It may be pending, and without outputs if no engine ran.

        An idle pass must give what is already stored, so that nothing is written.
        """

    def finish(self, run: Run, result: Result) -> None:  # noqa: B027
        """Runs once the status is written, and before the finalizer of a destroyed stack is removed."""

    @abstractmethod
    def failure_status(self, run: Run, error: StackwrightError) -> Status:
        """After any error. A held plan arrives as a `HeldError`."""

    def retry_after(self, run: Run, error: StackwrightError, failures: int) -> timedelta | None:
        """None waits for a change to the object or to something that it refers to."""
        return default_retry(error, failures)

    def drift_interval(self, run: Run) -> timedelta | None:
        """The mean time between drift checks. None makes none."""
        return timedelta(seconds=run.settings.drift_interval_seconds) or None

    def is_checked(self, root: Document) -> bool:
        """Asked once for each object."""
        return self.check_interval is not None

    def check(self, run: Run) -> Status:
        """Work that needs no engine, such as a health check. It runs beside the passes, even during a long one.

        So it must own other status fields than they do. It may call `run.wake` and set `run.next_check`.
        """
        return {}

    def plain_status(self, run: Run) -> Status | None:
        """The status of an object of a watched kind that is not a root, and has no stack. None leaves it alone.

        An error goes to `failure_status`.
        """
        return None
