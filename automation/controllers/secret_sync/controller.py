"""When a sync runs, and what its object is told."""

import contextlib
from collections.abc import Sequence
from datetime import datetime, timedelta

from automation.controllers.secret_sync import status
from automation.driver.results import Result
from automation.runtime.controller import Controller, Status
from automation.runtime.retry import BACKOFFS
from automation.runtime.run import Run
from stacks.errors import StackwrightError
from stacks.manifests.document import Document, Kind
from stacks.secret_sync.kinds import AUTH, CONNECTION, DYNAMIC_SECRET, ROOT_KINDS
from stacks.secret_sync.lease import LeaseWarning
from stacks.secret_sync.readiness import require_working
from stacks.secret_sync.spec import StaticSource
from stacks.secret_sync.system import SecretSyncSystem

DYNAMIC_FINALIZER = "dynamicsecret.secrets.infisical.com/finalizer"
# Infisical's operator once gave its static kind this one, and removes it on sight.
STATIC_FINALIZER = "secrets.finalizers.infisical.com"

_SHORTEST_RETRY = timedelta(seconds=5)
_LONGEST_RETRY = timedelta(minutes=5)
_LONGEST_RETRY_WITHOUT_LEASE = timedelta(minutes=1)


class SecretSyncController(Controller):
    system: SecretSyncSystem

    # A renewal is due at least 30 seconds before the expiry, so a check always falls between the two.
    check_interval = timedelta(seconds=20)
    watches_managed_objects = False

    def kinds(self) -> Sequence[Kind]:
        return (*ROOT_KINDS, AUTH, CONNECTION)

    def finalizer(self, root: Document) -> str:
        return DYNAMIC_FINALIZER if _is_dynamic(root) else STATIC_FINALIZER

    def drift_interval(self, run: Run) -> timedelta | None:
        """Every pass compares the targets with what they should hold, so a refresh could find nothing more."""
        return None

    def execute(self, run: Run) -> Result | None:
        try:
            return super().execute(run)
        finally:
            # Each is raised only once, so it must be told even if the pass fails or has to wait for a worker.
            for warning in [warning for warning in run.warnings if isinstance(warning, LeaseWarning)]:
                run.warnings.remove(warning)
                run.event("LeaseWarning", str(warning), warning=True)

    def status(self, run: Run, result: Result) -> Status:
        if run.deleting:
            return {}
        plan = result.plan
        conditions = status.synced_conditions(run, plan.spec, plan.observed, "; ".join(plan.decision.pending))
        lease = status.lease_status(plan.observed.record.current) if _is_dynamic(run.root) else {}
        return {"conditions": run.conditions(*conditions), **lease}

    def failure_status(self, run: Run, error: StackwrightError) -> Status:
        return {"conditions": run.conditions(*status.failed_conditions(run, error))}

    def plain_status(self, run: Run) -> Status | None:
        require_working(run.context(), self.system.settings, self.system.sessions)
        return {"conditions": run.conditions(*status.ready_conditions(run))}

    def retry_after(self, run: Run, error: StackwrightError, failures: int) -> timedelta | None:
        """Most fixes are made in Infisical, where no watch sees them, so the back-off never outgrows the schedule."""
        longest = max(min(self._time_to_spare(run), _LONGEST_RETRY), _SHORTEST_RETRY)
        return max(min(BACKOFFS[error.remedy].after(failures), longest), error.retry_after or timedelta())

    def is_checked(self, root: Document) -> bool:
        return _is_dynamic(root)

    def check(self, run: Run) -> Status:
        """Renews from the record alone, so that neither a wait for the engine nor a broken spec lets a lease lapse."""
        if run.deleting:
            return {}
        try:
            record = self.system.keeper.keep_alive(run.context())
        except StackwrightError as error:
            run.event("RenewalFailed", str(error), warning=True)
            run.next_check = max(error.retry_after or timedelta(), _SHORTEST_RETRY)
            return {}
        if record is None:
            return {}
        now = run.clock()
        run.next_check = min(
            (lease.renewal_due - now for lease in record.leases if lease.renewal_due > now), default=None
        )
        if record.current is None and run.root.get("status", "lease"):
            run.wake()
        # Infisical's CRD refuses a status without conditions.
        return status.lease_status(record.current) if run.root.get("status", "conditions") else {}

    def _time_to_spare(self, run: Run) -> timedelta:
        if _is_dynamic(run.root):
            expiry = run.root.get("status", "lease", "expiresAt")
            left = datetime.fromisoformat(expiry) - run.clock() if expiry else timedelta()
            return left / 3 if left > timedelta() else _LONGEST_RETRY_WITHOUT_LEASE
        with contextlib.suppress(StackwrightError):
            source = self.system.load(run.context()).source if self.system.is_root(run.root) else None
            if isinstance(source, StaticSource):
                return source.interval
        return _LONGEST_RETRY


def _is_dynamic(root: Document) -> bool:
    return root.kind == DYNAMIC_SECRET.kind
