"""The steps between two offline renders of one stack."""

from collections.abc import Sequence
from dataclasses import replace

from automation.driver.diffs import differing_paths, format_property_path, parse_property_path, value_at
from automation.driver.results import SECRET_TEXT, FieldChange, Op, Rendering, Resource, Step
from automation.review.report import may_replace
from stacks.system import AnySystem


def compare(system: AnySystem, old: Rendering | None, new: Rendering | None) -> list[Step]:
    """No step is a replacement, since only a provider can tell. Both renders must come from one driver."""
    if new and new.plan.decision.args is None:
        return []  # such a pass leaves the stack as it is
    before = {resource.urn: resource for resource in old.resources} if old else {}
    steps = []
    if new:
        for resource in new.resources:
            previous = before.pop(resource.urn, None)
            if previous is None:
                steps.append(_step(system, new, Op.CREATE, resource))
            elif changes := _changes(previous, resource):
                steps.append(_step(system, new, Op.UPDATE, resource, changes))
    if old:
        steps.extend(_step(system, new or old, Op.DELETE, resource) for resource in before.values())
    return steps


def _changes(old: Resource, new: Resource) -> list[FieldChange]:
    changes = {
        path: FieldChange(
            path=format_property_path(path), old=value_at(old.inputs, path), new=value_at(new.inputs, path)
        )
        for path in differing_paths(old.inputs, new.inputs)
    }
    for path, digest in new.secret_digests.items():
        if old.secret_digests.get(path, digest) != digest:
            changes.setdefault(parse_property_path(path), FieldChange(path=path, old=SECRET_TEXT, new=SECRET_TEXT))
    return list(changes.values())


def _step(
    system: AnySystem, rendering: Rendering, op: Op, resource: Resource, changes: Sequence[FieldChange] = ()
) -> Step:
    step = Step(
        op=op, urn=resource.urn, type=resource.type, name=resource.name, changes=changes, precious=resource.precious
    )

    def explain(as_op: Op) -> str | None:
        return system.explain(rendering.plan.decision.args, as_op.value, step.type, step.name, step.paths)

    meaning = explain(op)
    if may_replace(step) and not meaning and (if_replaced := explain(Op.REPLACE)):
        meaning = f"If it is replaced: {if_replaced}"
    return replace(step, meaning=meaning)
