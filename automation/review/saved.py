"""The JSON form of a report. One that is read back may come from a fork, so it is checked like any input."""

from dataclasses import asdict
from typing import Any, Literal

from pydantic import Field, ValidationError, model_validator

from automation.driver.results import FieldChange, Op, Step
from automation.review.report import Basis, Report, StackReport
from stacks.errors import InputError, Problem
from stacks.manifests.document import format_path
from stacks.manifests.models import OpenModel

DIGEST_PATTERN = r"^[0-9A-Za-z:_-]{8,80}$"


class _Step(OpenModel):
    op: Op
    type: str
    name: str
    paths: list[str]


class _Change(OpenModel):
    path: str
    old: Any = None
    new: Any = None
    replaces: bool = False


class _Detail(OpenModel):
    """More about the step at the same index."""

    urn: str
    precious: bool = False
    may_replace: bool = False
    meaning: str | None = None
    changes: list[_Change]


class _Object(OpenModel):
    kind: str
    namespace: str
    name: str


class _Stack(OpenModel):
    stack: str
    steps: list[_Step]
    effects: list[str]
    held: bool
    digest: str | None = Field(default=None, pattern=DIGEST_PATTERN)
    object: _Object
    error: str | None = None
    removed: bool = False
    changed_inputs: list[str]
    adopted: list[str]
    pending: list[str]
    notes: list[str]
    warnings: list[str]
    details: list[_Detail]

    @model_validator(mode="after")
    def _details_match_steps(self) -> "_Stack":
        if len(self.details) != len(self.steps):
            raise ValueError("needs one detail for each step")
        return self


class _Report(OpenModel):
    version: Literal[1]
    mode: Basis
    base: str | None = None
    verdict: str
    unaffected: int = Field(ge=0, le=10**9)
    problems: list[str]
    stacks: list[_Stack]


def step_data(step: Step) -> dict[str, Any]:
    return {"op": step.op.value, "type": step.type, "name": step.name, "paths": step.paths}


def to_data(report: Report) -> dict[str, Any]:
    saved = _Report(
        version=1,
        mode=report.basis,
        base=report.base,
        verdict=report.verdict(),
        unaffected=report.unaffected,
        problems=list(report.problems),
        stacks=[_save_stack(report, stack) for stack in report.stacks],
    )
    return saved.model_dump(mode="json", by_alias=True)


def from_json(text: str, file: str) -> Report:
    try:
        saved = _Report.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"{format_path(first['loc'])}: {first['msg']}".removeprefix(": ")
        fix = "Make it with `stackwright preview -o json`, in the same version of Stackwright."
        raise InputError(Problem(message=f"is not a saved preview ({reason})", fix=fix, file=file)) from None
    return Report(
        basis=saved.mode,
        base=saved.base,
        unaffected=saved.unaffected,
        problems=tuple(saved.problems),
        stacks=tuple(map(_restore_stack, saved.stacks)),
    )


def _save_stack(report: Report, stack: StackReport) -> _Stack:
    return _Stack(
        stack=stack.stack,
        steps=[_Step(**step_data(step)) for step in stack.steps],
        effects=list(stack.effects),
        held=stack.held,
        digest=stack.digest,
        object=_Object(kind=stack.kind, namespace=stack.namespace, name=stack.name),
        error=stack.error,
        removed=stack.removed,
        changed_inputs=list(stack.changed_inputs),
        adopted=list(stack.adopted),
        pending=list(stack.pending),
        notes=list(stack.notes),
        warnings=list(stack.warnings),
        details=[
            _Detail(
                urn=step.urn,
                precious=step.precious,
                may_replace=report.may_replace(step),
                meaning=step.meaning,
                changes=[_Change(**asdict(change)) for change in step.changes],
            )
            for step in stack.steps
        ],
    )


def _restore_stack(saved: _Stack) -> StackReport:
    steps = tuple(
        Step(
            op=step.op,
            type=step.type,
            name=step.name,
            urn=detail.urn,
            precious=detail.precious,
            meaning=detail.meaning,
            changes=tuple(FieldChange(**change.model_dump()) for change in detail.changes),
        )
        for step, detail in zip(saved.steps, saved.details, strict=True)
    )
    return StackReport(
        stack=saved.stack,
        kind=saved.object.kind,
        namespace=saved.object.namespace,
        name=saved.object.name,
        steps=steps,
        effects=tuple(saved.effects),
        adopted=tuple(saved.adopted),
        notes=tuple(saved.notes),
        warnings=tuple(saved.warnings),
        pending=tuple(saved.pending),
        changed_inputs=tuple(saved.changed_inputs),
        removed=saved.removed,
        held=saved.held,
        digest=saved.digest,
        error=saved.error,
    )
