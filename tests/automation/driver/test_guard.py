from dataclasses import replace

import pytest

from automation.driver import wire
from automation.driver.guard import hold_for, precious_at_risk
from automation.driver.results import FieldChange, Op, Step
from tests.automation.driver.entries import PROVIDER, ROOT, THING, state, thing, urn

SECRET = {wire.SIGNATURE_KEY: wire.SECRET_SIGNATURE, "value": "hush"}
BASE, OTHER = thing("base", "1"), thing("other", "2")
NET = thing("net", "3", uses=["base"], protect=True, inputs={"cidr": "a", "tags": {"x": "1"}})
STORED = state(BASE, OTHER, {**NET, "inputs": {**NET["inputs"], "mode": "auto", "__defaults": ["mode"]}})


def edited(entry, **inputs):
    return {**entry, "inputs": inputs}


@pytest.mark.parametrize(
    ("declared", "at_risk"),
    [
        pytest.param([PROVIDER, BASE, OTHER, NET], False, id="the provider's own defaults are no change"),
        pytest.param([PROVIDER, BASE, edited(OTHER, name="x"), NET], False, id="an unrelated change"),
        pytest.param([PROVIDER, BASE, NET, thing("new", protect=True)], False, id="a new precious resource"),
        pytest.param([PROVIDER, BASE, OTHER], True, id="no longer declared"),
        pytest.param([PROVIDER, BASE, edited(NET, cidr="b", tags={"x": "1"})], True, id="a changed input"),
        pytest.param([PROVIDER, BASE, edited(NET, cidr="a", tags={})], True, id="a removed input"),
        pytest.param([PROVIDER, BASE, edited(NET, cidr=SECRET, tags={"x": "1"})], True, id="a secret input"),
        pytest.param([PROVIDER, edited(BASE, name="x"), NET], True, id="a change to the source of an input"),
        pytest.param([edited(PROVIDER, region="south"), BASE, NET], True, id="a change to its provider"),
        pytest.param([PROVIDER, BASE, {**edited(NET, cidr="b"), "protect": False}], True, id="protection dropped too"),
    ],
)
def test_when_a_preview_is_needed(declared, at_risk):
    assert precious_at_risk(STORED, [ROOT, *declared]) is at_risk


CAUSE = FieldChange(path="cidr", old="a", new="b", replaces=True)
REPLACE = Step(op=Op.REPLACE, urn=urn("net"), type=THING, name="net", id="3", changes=[CAUSE], precious=True)
DELETE = Step(op=Op.DELETE, urn=urn("old"), type=THING, name="old", id="4", precious=True)
HARMLESS = FieldChange(path="tags.x", old="1", new="2")


def test_only_danger_to_something_precious_is_held():
    assert hold_for("s", [replace(REPLACE, precious=False), replace(REPLACE, op=Op.UPDATE, changes=[HARMLESS])]) is None
    assert hold_for("s", [replace(REPLACE, op=Op.UPDATE)]) is not None


def test_the_digest_ignores_order_and_harmless_changes():
    with_more = [DELETE, replace(REPLACE, changes=[HARMLESS, CAUSE]), replace(DELETE, urn=urn("x"), precious=False)]

    assert hold_for("s", [REPLACE, DELETE]).digest == hold_for("s", with_more).digest


def test_any_other_plan_has_another_digest():
    plans = [
        ("s", [REPLACE]),
        ("t", [REPLACE]),
        ("s", [REPLACE, DELETE]),
        ("s", [replace(REPLACE, id="9")]),
        ("s", [replace(REPLACE, op=Op.UPDATE)]),
        ("s", [replace(REPLACE, changes=[replace(CAUSE, new="c")])]),
        ("s", [replace(REPLACE, op=Op.DELETE, changes=[])]),
    ]

    assert len({hold_for(*plan).digest for plan in plans}) == len(plans)
