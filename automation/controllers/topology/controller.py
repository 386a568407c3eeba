"""Reconciles ClusterTopology objects, and reports upstream's condition TopologyReconciled on them."""

from collections.abc import Sequence
from datetime import timedelta

from automation.driver.results import Result
from automation.runtime.conditions import Condition
from automation.runtime.controller import Controller, Status
from automation.runtime.run import Run
from stacks.errors import StackwrightError
from stacks.manifests.document import Kind
from stacks.topology.api import CLUSTER_TOPOLOGY
from stacks.topology.decide import condition_of
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.upgrade.condition import CONDITION_TYPE, deleting_reason, failed_reason

# These end with a change to a live object that is not watched.
_PASSING_CODES = ("VersionRefused", "KindNotServed", "NotOwned", "TopologyInconsistent")
_LOOK_AGAIN = timedelta(minutes=1)


class TopologyController(Controller):
    def kinds(self) -> Sequence[Kind]:
        return [CLUSTER_TOPOLOGY]

    def status(self, run: Run, result: Result) -> Status:
        plan, pending = result.plan, list(result.plan.decision.pending)
        if run.deleting:
            return _status(run, False, deleting_reason(plan.spec.source.api), "; ".join(pending), pending)
        condition = condition_of(plan.spec.blueprint, plan.observed)
        return _status(run, condition.is_true, condition.reason, "; ".join(condition.lines), pending)

    def failure_status(self, run: Run, error: StackwrightError) -> Status:
        return _status(run, False, failed_reason(ClusterSource(run.root).api), str(error), [])

    def retry_after(self, run: Run, error: StackwrightError, failures: int) -> timedelta | None:
        return _LOOK_AGAIN if error.code in _PASSING_CODES else super().retry_after(run, error, failures)


def _status(run: Run, is_true: bool, reason: str, message: str, pending: list[str]) -> Status:
    extra = {"observedGeneration": run.generation}
    # Ready repeats it for the tools that know no other condition.
    conditions = [
        Condition(type=name, status=is_true, reason=reason, message=message, extra=extra)
        for name in (CONDITION_TYPE, "Ready")
    ]
    return {"observedGeneration": run.generation, "conditions": run.conditions(*conditions), "pending": pending or None}
