"""Reconciles Infrastructure objects under Gardener's extension contract."""

from collections.abc import Sequence

from automation.controllers.alicloud import operations
from automation.controllers.alicloud.operations import OPERATION_ANNOTATION, Operation, State
from automation.controllers.alicloud.status import egress_cidrs, error_codes, provider_status, vpc_status
from automation.driver.results import Outcome, Result
from automation.runtime.conditions import shorten, timestamp
from automation.runtime.controller import Controller, Status
from automation.runtime.run import Run
from stacks.alicloud.decision import image_plan
from stacks.alicloud.flow_state import carried_checkpoint, flow_state
from stacks.alicloud.models import CLUSTER, INFRASTRUCTURE, InfrastructureStatus
from stacks.alicloud.system import AlicloudSystem
from stacks.alicloud.terraformer import remove_terraformer_objects, wait_for_terraformer
from stacks.alicloud.upstream_state import STACK_KEY, flow_data, live_terraform_state, terraformer_state
from stacks.errors import Remedy, StackwrightError
from stacks.manifests.document import Document, Kind
from stacks.manifests.models import parse

FINALIZER = "extensions.gardener.cloud/infrastructure"


class AlicloudController(Controller):
    system: AlicloudSystem
    watches_managed_objects = False

    def kinds(self) -> Sequence[Kind]:
        return [INFRASTRUCTURE]

    def finalizer(self, root: Document) -> str:
        return FINALIZER

    def ignores(self, run: Run) -> bool:
        return operations.is_paused(run.root, _cluster(run))

    def triggered(self, run: Run) -> bool:
        return operations.is_requested(run.root, on_change=self.system.settings.reconcile_on_change)

    def begin(self, run: Run) -> None:
        # A drift check that nobody asked for must not make a ready object look busy.
        if self.triggered(run) and run.root.get("status", "lastOperation", "state") != State.PROCESSING:
            run.writer.set_status(_progress(run, State.PROCESSING, f"{operations.operation_of(run.root)} has begun."))
        if operations.request_of(run.root) == "reconcile":
            run.writer.remove_annotation(OPERATION_ANNOTATION)

    def execute(self, run: Run) -> Result | None:
        operation = operations.operation_of(run.root)
        if operation is Operation.MIGRATE:
            wait_for_terraformer(run.cluster, run.root)
            run.writer.set_status(_state_for_migration(run))
            _let_go(run, "The state is saved, and the network is left as it is.")
            return None
        if operation is Operation.DELETE and operations.is_force_deleted(_cluster(run)):
            _let_go(run, "The shoot was deleted by force, so the network is left as it is.")
            return None

        _refuse_other_environment(run)
        checkpoint = carried_checkpoint(run.root)
        if operation is Operation.DELETE:
            return run.destroy(checkpoint=checkpoint)
        # Only a run of the engine gives the outputs that the status is made from.
        is_recorded = _is_ours(run) and run.root.get("status", "providerStatus", "vpc")
        return run.up(refresh=operation is Operation.RESTORE or not is_recorded, checkpoint=checkpoint)

    def working_status(self, run: Run) -> Status:
        """With a FlowState, even an empty one, upstream could find and delete a half-built network by its tags."""
        creating = operations.operation_of(run.root) in (Operation.CREATE, Operation.RECONCILE)
        if not creating or run.root.get("status", "state") or live_terraform_state(run.root, run.cluster):
            return {}
        return {"state": flow_state(run.root, run.stack)}

    def status(self, run: Run, result: Result) -> Status:
        decision = result.plan.decision
        if result.outcome is Outcome.DESTROYED:
            return _success(run, "The network is deleted.")
        status = _network_status(run, result)
        if decision.pending:
            return {**status, **_progress(run, State.PROCESSING, f"Waiting: {'; '.join(decision.pending)}.")}
        if operations.has_succeeded(run.root) and run.root.get("status", "observedGeneration") == run.generation:
            return status
        return {**status, **_success(run, " ".join(["The network is up to date.", *decision.notes]))}

    def finish(self, run: Run, result: Result) -> None:
        if result.outcome is Outcome.DESTROYED:
            remove_terraformer_objects(run.cluster, run.root)
        elif result.settled and operations.request_of(run.root) == "restore":
            run.writer.remove_annotation(OPERATION_ANNOTATION)

    def failure_status(self, run: Run, error: StackwrightError) -> Status:
        last_error = {
            "description": shorten(str(error)),
            "codes": error_codes(error) or None,
            "lastUpdateTime": timestamp(run.clock()),
        }
        progress = _progress(run, State.ERROR, str(error))
        return {**progress, "lastError": last_error, "observedGeneration": run.generation}


def _cluster(run: Run) -> Document | None:
    return run.lookup.get(CLUSTER.api_version, CLUSTER.kind, run.root.namespace)


def _progress(run: Run, state: State, description: str) -> Status:
    return {"lastOperation": operations.last_operation(run.root, state, description, run.clock())}


def _success(run: Run, description: str) -> Status:
    return {**_progress(run, State.SUCCEEDED, description), "lastError": None, "observedGeneration": run.generation}


def _is_ours(run: Run) -> bool:
    return (flow_data(run.root) or {}).get(STACK_KEY) == run.stack


def _refuse_other_environment(run: Run) -> None:
    """Going on would build a second network, or report a deletion that deleted nothing."""
    stack = (flow_data(run.root) or {}).get(STACK_KEY, run.stack)
    if stack != run.stack:
        raise StackwrightError(
            f"status.state belongs to stack {stack}, not to {run.stack}. "
            "Run the controller with the STACKWRIGHT_ENVIRONMENT that made it.",
            remedy=Remedy.PERSON,
            code="WrongEnvironment",
        )


def _network_status(run: Run, result: Result) -> Status:
    plan, outputs = result.plan, result.outputs
    images = image_plan(plan.spec, plan.observed).ready
    if not result.settled:
        # Pools that are waiting for a new image still run the old one.
        previous = parse(run.root, InfrastructureStatus, at=("status", "providerStatus")).machine_images
        images += [image for image in previous if image not in images]
    if outputs is None or result.outcome is not Outcome.APPLIED:
        return {"providerStatus": provider_status(run.root.get("status", "providerStatus", "vpc"), images)}
    return {
        "providerStatus": provider_status(vpc_status(outputs), images),
        "egressCIDRs": egress_cidrs(outputs),
        "state": flow_state(run.root, run.stack, outputs=outputs, checkpoint=run.export()),
    }


def _state_for_migration(run: Run) -> Status:
    """Upstream's state stays as it is until a take-over has succeeded, but must then be the newest copy."""
    if _is_ours(run):
        return {"state": flow_state(run.root, run.stack, checkpoint=run.export())}
    live = live_terraform_state(run.root, run.cluster) if flow_data(run.root) is None else None
    return {"state": terraformer_state(live[1])} if live else {}


def _let_go(run: Run, description: str) -> None:
    """The annotation goes last, so that a crash on the way repeats the whole operation."""
    run.forget()
    remove_terraformer_objects(run.cluster, run.root)
    run.writer.set_status(_success(run, description))
    run.writer.remove_finalizer(FINALIZER)
    if not run.deleting:
        run.writer.remove_annotation(OPERATION_ANNOTATION)
