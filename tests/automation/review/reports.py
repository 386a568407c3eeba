"""Reports for the tests of their forms and of posting."""

from dataclasses import replace

from automation.driver.results import FieldChange, Op, Step
from automation.review.report import Basis, Report, StackReport

RESIZE = Step(
    op=Op.UPDATE,
    urn="urn:egress",
    type="alicloud:ecs/eip:Eip",
    name="egress",
    changes=[FieldChange(path="bandwidth", old=100, new=200)],
)


def moved_zone(cidr):
    changes = [
        FieldChange(path="description", old=None, new="moved"),
        FieldChange(path="cidrBlock", old="10.0.1.0/24", new=cidr, replaces=True),
    ]
    return Step(
        op=Op.REPLACE,
        urn="urn:zone-a",
        type="alicloud:vpc/switch:Switch",
        name="zone-a",
        changes=changes,
        precious=True,
        meaning="Its machines lose their network.",
    )


def stack(name, **fields):
    return StackReport(stack=f"default.network.team.{name}", kind="Network", namespace="team", name=name, **fields)


def live(*stacks):
    return Report(basis=Basis.LIVE, stacks=stacks)


def fleet(size, destructive):
    """No two stacks have the same values, so nothing folds. The last one has an error as well."""
    stacks = []
    for n in range(size):
        changes = [FieldChange(path="bandwidth", old=n, new=n + 1), FieldChange(path="tags.zoné", old="ü" * 20, new=n)]
        each = stack(
            f"shoot--project--cluster-{n:03}", steps=[replace(RESIZE, name=f"e{k}", changes=changes) for k in range(10)]
        )
        if n < destructive:
            grave = [moved_zone(f"10.{n}.0.0/24"), replace(RESIZE, op=Op.DELETE, name="old-egress", changes=())]
            each = replace(each, steps=[*grave, *each.steps], held=True, digest=f"{n * 7919:016x}")
        stacks.append(each)
    return live(*stacks[:-1], replace(stacks[-1], error="the cloud refused the keys"))
