"""Reconciles ASO's objects, and writes their status as ASO does."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from automation.controllers.azure.claims import Claims, refuse_a_second_manager
from automation.controllers.azure.retries import BLOCKED, Severity, Verdict, judge
from automation.driver.results import EngineError, Outcome, Result
from automation.runtime.conditions import Condition
from automation.runtime.controller import Controller, Status
from automation.runtime.run import Run
from stacks.azure import annotations, ids
from stacks.azure.extensions.registry import extension_for, extension_of_type
from stacks.azure.observation import read_resource
from stacks.azure.performing import NOT_FOUND, POST_CHECK_FAILED
from stacks.azure.replies import status_of
from stacks.azure.spec import Spec
from stacks.azure.system import AzureSystem
from stacks.errors import StackwrightError
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document, Kind

_READ_BACK_AFTER = (NOT_FOUND, POST_CHECK_FAILED, "FailedWritingAdditionalKubernetesObjects")


class AzureController(Controller):
    watches_managed_objects = False
    system: AzureSystem

    def __init__(self, system: AzureSystem) -> None:
        super().__init__(system)
        self._claims = Claims(system.settings.operator_namespace)
        self._refused: dict[str, tuple[object, EngineError]] = {}
        """By stack, the last request that Azure refused for good."""

    def kinds(self) -> Sequence[Kind]:
        return self.system.watched_kinds()

    def api_version(self, kind: Kind, served: Sequence[str]) -> str | None:
        """A later ASO may serve only versions that the table does not list."""
        public = [version for version in served if not version.endswith("storage")]
        return super().api_version(kind, served) or max(public, default=None)

    def finalizer(self, root: Document) -> str:
        return annotations.FINALIZER

    def ignores(self, run: Run) -> bool:
        if rival := self._claims.rival_operator(run.root):
            fix = f"To take it over, set STACKWRIGHT_AZURE_OPERATOR_NAMESPACE={rival}."
            run.event("Overlap", f"The operator in the namespace {rival} has claimed this object. {fix}", warning=True)
        return rival is not None

    def begin(self, run: Run) -> None:
        if run.deleting:
            return
        spec = self.system.load(run.context())
        if not self._claims.is_current(run, spec):
            # The plan proves that the credential can see the resource, so an object that it cannot stays deletable.
            self._claims.claim(run, run.plan().spec)
        elif run.options.fingerprint is None:
            refuse_a_second_manager(run, spec)  # its policy may have been skip until now
        run.writer.set_metadata(annotations={annotations.RECONCILED_GENERATION: str(run.generation)})

    def execute(self, run: Run) -> Result:
        """Even its owner's status wakes an object. After a fatal error, only another request is worth sending."""
        earlier = self._refused.pop(run.stack, None)
        if run.deleting:
            return run.destroy()
        spec = self.system.load(run.context())
        request = (run.root.get("metadata", "uid"), run.generation, run.root.annotations, spec.payload, spec.credential)
        try:
            if earlier and earlier[0] == request:
                raise earlier[1].with_traceback(None)
            return run.up()
        except EngineError as error:
            if self._judge(run, error).severity is Severity.ERROR:
                self._refused[run.stack] = request, error
            raise

    def working_status(self, run: Run) -> Status:
        if run.deleting:
            return _not_ready(run, "Deleting", Severity.INFO, "The resource is being deleted")
        return _not_ready(run, "Reconciling", Severity.INFO, "The resource is being reconciled")

    def status(self, run: Run, result: Result) -> Status:
        if result.outcome is Outcome.DESTROYED:
            return {}
        spec, reply = result.plan.spec, result.plan.observed.reply
        if pending := result.plan.decision.pending:
            _record_reply(run, spec, reply)
            return _not_ready(run, BLOCKED, Severity.WARNING, "; ".join(pending))
        if result.outcome is Outcome.APPLIED:
            reply = self._read(spec)
        status = _record_reply(run, spec, reply)
        run.writer.set_metadata(annotations=extension_for(spec.row).on_success(status))
        ready = Condition(type="Ready", status=True, reason="Succeeded", extra={"observedGeneration": run.generation})
        return {"conditions": run.conditions(ready)}

    def failure_status(self, run: Run, error: StackwrightError) -> Status:
        verdict = self._judge(run, error)
        if error.code in _READ_BACK_AFTER and not run.deleting:
            with suppress(StackwrightError):
                spec = self.system.load(run.context())
                _record_reply(run, spec, self._read(spec))
        return _not_ready(run, verdict.reason, verdict.severity, error.message)

    def retry_after(self, run: Run, error: StackwrightError, failures: int) -> timedelta | None:
        backoff = self._judge(run, error).backoff
        return None if backoff is None else error.retry_after or backoff.after(failures)

    def _judge(self, run: Run, error: StackwrightError) -> Verdict:
        id_ = run.root.annotations.get(annotations.RESOURCE_ID, "")
        return judge(error, extension_of_type(ids.type_of(id_) if ids.is_id(id_) else ""), deleting=run.deleting)

    def _read(self, spec: Spec) -> Mapping[str, Any] | None:
        return read_resource(spec, self.system.reconciler.arm(spec))


def _record_reply(run: Run, spec: Spec, reply: Mapping[str, Any] | None) -> dict[str, Any]:
    """Replaces all of the status but its conditions, and returns the new fields."""
    stale = dict.fromkeys(field for field in run.root.get("status", default={}) if field != "conditions")
    status = {}
    if reply:
        status = {**status_of(reply, spec.row, spec.payload), "azureApiVersion": spec.payload.api_version}
    try:
        run.writer.set_status({**stale, **status})
    except ClusterError as error:
        # ASO's own CRD describes the reply of another API version, and that must not keep the object from being Ready.
        if error.status != 422:
            raise
        run.event("StatusRefused", f"The CRD does not accept Azure's reply as status: {error}", warning=True)
        run.writer.set_status({"id": status.get("id")})
    return status


def _not_ready(run: Run, reason: str, severity: Severity, message: str) -> dict[str, Any]:
    extra = {"severity": severity.value, "observedGeneration": run.generation}
    return {
        "conditions": run.conditions(Condition(type="Ready", status=False, reason=reason, message=message, extra=extra))
    }
