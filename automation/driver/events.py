"""Turns engine events into steps, failures and outputs."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pulumi.automation import DiagnosticEvent, EngineEvent, OpType, StepEventMetadata

from automation.driver import wire
from automation.driver.diffs import differing_paths, format_property_path, overlap, parse_property_path, value_at
from automation.driver.jobs import EngineReport
from automation.driver.options import Progress, Stage
from automation.driver.results import SECRET_TEXT, Failure, FieldChange, Op, Step
from automation.driver.state import ROOT_TYPE, is_provider, name_of
from stacks.errors import StackwrightError

_OPS = {
    OpType.CREATE: Op.CREATE,
    OpType.UPDATE: Op.UPDATE,
    OpType.REPLACE: Op.REPLACE,
    OpType.DELETE: Op.DELETE,
    OpType.DELETE_REPLACED: Op.DELETE,
}
_PROGRESS_WORDS = {
    OpType.CREATE: ("creating", "created"),
    OpType.CREATE_REPLACEMENT: ("creating the new", "created the new"),
    OpType.UPDATE: ("updating", "updated"),
    OpType.DELETE: ("deleting", "deleted"),
    OpType.DELETE_REPLACED: ("deleting the old", "deleted the old"),
}
_COLOUR = re.compile(r"<\{%.*?%\}>")
_SUMMARY_LINE = re.compile(r"(update|preview|destroy) failed")


class EventLog:
    def __init__(self, on_progress: Callable[[Progress], None]) -> None:
        self._on_progress = on_progress
        self._started: list[StepEventMetadata] = []
        self._errors: list[DiagnosticEvent] = []
        self._outputs: Mapping[str, Any] = {}
        self._totals: Mapping[Any, int] | None = None

    def add(self, event: EngineEvent) -> None:
        if event.resource_pre_event:
            self._started.append(event.resource_pre_event.metadata)
            if not event.resource_pre_event.planning:
                self._announce(event.resource_pre_event.metadata, done=False)
        elif event.res_outputs_event:
            metadata = event.res_outputs_event.metadata
            if metadata.type == ROOT_TYPE and metadata.new:
                self._outputs = wire.masked(metadata.new.outputs or {})
            elif not event.res_outputs_event.planning:
                self._announce(metadata, done=True)
        elif event.diagnostic_event and event.diagnostic_event.severity == "error":
            self._errors.append(event.diagnostic_event)
        elif event.summary_event:
            self._totals = event.summary_event.resource_changes

    def check_complete(self) -> None:
        """The SDK drops an event that it cannot parse, and a plan that lacks a deletion must not pass the guard."""
        seen = Counter(metadata.op.value for metadata in self._started)
        if self._totals is None or any(seen[op] < self._totals.get(op, 0) for op in ("delete", "replace")):
            raise StackwrightError("The engine's events do not add up to its summary.", code="IncompletePlan")

    def report(self) -> EngineReport:
        changes = [metadata for metadata in self._started if metadata.op in _OPS and _changes_the_world(metadata)]
        replaced = {(m.urn, m.old.id) for m in changes if m.op is OpType.REPLACE and m.old}
        changes = [
            m for m in changes if not (m.op is OpType.DELETE_REPLACED and m.old and (m.urn, m.old.id) in replaced)
        ]
        # When a dependency's replacement is the cause, only this half of the replacement names the fields.
        forcing_keys = {m.urn: m.keys for m in self._started if m.op is OpType.CREATE_REPLACEMENT}
        for metadata in changes:
            metadata.keys = metadata.keys or forcing_keys.get(metadata.urn)
        return EngineReport(
            steps=[_step(metadata) for metadata in changes],
            condemned=frozenset((m.urn, m.old.id) for m in changes if m.op is OpType.DELETE_REPLACED and m.old),
            outputs=self._outputs,
            failures=self._failures(),
        )

    def _announce(self, metadata: StepEventMetadata, *, done: bool) -> None:
        if metadata.op in _PROGRESS_WORDS and _changes_the_world(metadata):
            name = name_of(metadata.urn)
            text = f"{_PROGRESS_WORDS[metadata.op][done]} {metadata.type.rpartition(':')[2]} {name}"
            stage = Stage.STEP_DONE if done else Stage.STEP_STARTED
            self._on_progress(Progress(stage=stage, text=text, type=metadata.type, name=name))

    def _failures(self) -> list[Failure]:
        failures = []
        for error in self._errors:
            message = _COLOUR.sub("", error.message).strip()
            resource_type = error.urn.split("::")[2].rpartition("$")[2] if error.urn else ROOT_TYPE
            if error.urn and resource_type != ROOT_TYPE:
                failures.append(Failure(message=message, type=resource_type, name=name_of(error.urn)))
            elif not _SUMMARY_LINE.fullmatch(message):
                failures.append(Failure(message=message))
        return list(dict.fromkeys(failures))


def _changes_the_world(metadata: StepEventMetadata) -> bool:
    state = metadata.new or metadata.old
    if state is None or not state.custom or is_provider(metadata.type):
        return False
    return not (_OPS.get(metadata.op) is Op.DELETE and metadata.old and metadata.old.retain_on_delete)


def _step(metadata: StepEventMetadata) -> Step:
    op = _OPS[metadata.op]
    return Step(
        op=op,
        urn=metadata.urn,
        type=metadata.type,
        name=name_of(metadata.urn),
        id=metadata.old.id or None if metadata.old else None,
        changes=() if op is Op.DELETE else _changes(metadata),
        precious=any(state and state.protect for state in (metadata.old, metadata.new)),
    )


def _changes(metadata: StepEventMetadata) -> Sequence[FieldChange]:
    old = wire.masked(metadata.old.inputs or {}) if metadata.old else {}
    new = wire.masked(metadata.new.inputs or {}) if metadata.new else {}
    detailed = {parse_property_path(path): diff for path, diff in (metadata.detailed_diff or {}).items()}
    forcing = [path for path, diff in detailed.items() if diff.diff_kind.value.endswith("-replace")]
    forcing = forcing or [parse_property_path(key) for key in metadata.keys or ()]
    reported = [*(detailed or map(parse_property_path, metadata.diffs or ()))]

    # The provider knows which differences count. It also sees those in secrets and in outputs, which we cannot.
    paths = [p for p in differing_paths(old, new) if not reported or any(overlap(p, other) for other in reported)]
    changes = {path: value_at(old, path) for path in paths}
    actual = wire.masked(metadata.old.outputs or {}) if metadata.old else {}
    for path in (*reported, *forcing):
        if not any(overlap(path, other) for other in changes):
            secret = value_at(old, path) == SECRET_TEXT
            changes[path] = SECRET_TEXT if secret else value_at(actual, path)
    return [
        FieldChange(
            path=format_property_path(path),
            old=before,
            new=value_at(new, path),
            replaces=any(overlap(path, other) for other in forcing),
        )
        for path, before in changes.items()
    ]
