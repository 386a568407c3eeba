from hypothesis import given
from hypothesis import strategies as st

from automation.driver import wire
from automation.driver.recovery import Finder, adopt_declared, retire, settle_pending, without_providers
from automation.driver.state import State, name_of
from stacks.system import Found, Owned
from tests.automation.driver.entries import PROVIDER, ROOT, THING, state, thing, urn


def finding(stored, *ids):
    return Finder(stored, lambda _: [Found(id=id_) for id_ in ids], unreachable=())


def listing(repaired):
    return [(name_of(entry["urn"]), entry["id"], bool(entry.get("delete"))) for entry in repaired.real_entries]


def test_a_pending_create_that_took_effect_is_recorded_and_one_that_did_not_is_dropped():
    stored = state(creating=[thing("a"), thing("b")])

    repair = settle_pending(stored, finding(stored, "id-1"))

    assert listing(repair.state) == [("a", "id-1", False)]
    assert not repair.state.interrupted


def test_the_new_half_of_a_replacement_goes_before_the_old_one():
    stored = state(thing("a", "old"), thing("b", "id-b", uses=["a"]), creating=[thing("a")])

    repair = settle_pending(stored, finding(stored, "old", "new"))

    assert listing(repair.state) == [("a", "new", False), ("a", "old", True), ("b", "id-b", False)]


def test_a_replacement_that_was_never_made_leaves_the_old_resource_in_place():
    stored = state(thing("a", "old"), creating=[thing("a")])

    assert listing(settle_pending(stored, finding(stored, "old")).state) == [("a", "old", False)]


def test_a_resource_that_was_deleted_for_replacement_may_come_back_under_its_id():
    stored = state(thing("a", "same", pendingReplacement=True), creating=[thing("a")])

    [entry] = settle_pending(stored, finding(stored, "same")).state.real_entries

    assert (entry["id"], "pendingReplacement" in entry) == ("same", False)


def test_a_resource_that_has_given_way_to_a_stray_is_replaced_by_it():
    stored, owned = state(thing("a", "old")), [Owned(type=THING, id="new")]

    assert finding(stored, "old", "new").superseded([thing("a", "old")], owned) == set()
    superseded = finding(stored, "new").superseded([thing("a", "old")], owned)
    repair = adopt_declared(retire(stored, superseded), [thing("a", "new")], owned)

    assert listing(repair.state) == [("a", "new", False), ("a", "old", True)]


def test_a_precious_resource_that_has_given_way_is_never_deleted_unasked():
    stored = retire(state(thing("a", "old", protect=True)), {urn("a")})
    owned = [Owned(type=THING, id=id_, precious=True) for id_ in ("old", "new")]

    repair = adopt_declared(stored, [thing("a", "new", protect=True)], owned)

    assert listing(repair.state) == [("a", "new", False), ("stray-old", "old", False)]
    assert all(entry["protect"] for entry in repair.state.real_entries)


def test_nothing_is_written_when_nothing_was_found():
    assert adopt_declared(State(), [ROOT, PROVIDER, thing("a")], []).state == State()


def test_secrets_of_an_adopted_resource_stay_secret_and_unknown_inputs_are_left_out():
    secret = {wire.SIGNATURE_KEY: wire.SECRET_SIGNATURE, "value": "hush"}
    declared = thing("a", "id-a", inputs={"password": secret, "later": wire.UNKNOWN_SIGNATURE})

    [entry] = adopt_declared(State(), [ROOT, PROVIDER, declared], []).state.real_entries

    assert wire.masked(entry["inputs"]) == wire.masked(entry["outputs"]) == {"password": "[secret]"}


def test_strays_keep_the_order_and_the_protection_that_the_system_gives():
    owned = [
        Owned(type=THING, id="entry", depends_on=["subnet"]),
        Owned(type=THING, id="subnet", precious=True),
        Owned(type=THING, id="id-a", depends_on=["subnet"]),
    ]

    repair = adopt_declared(state(thing("a", "id-a")), [], owned)

    assert [entry["id"] for entry in repair.state.real_entries] == ["subnet", "id-a", "entry"]
    assert [entry["id"] for entry in repair.adopted if entry["protect"]] == ["subnet"]


def test_the_resources_of_an_unreachable_provider_are_not_looked_for_and_can_be_forgotten():
    stored = state(thing("a", "id-a"))

    assert Finder(stored, lambda _: [Found(id="x")], unreachable=["cloud"])(thing("b")) == {}
    assert without_providers(stored, ["cloud"]).real_entries == []


@st.composite
def half_built_stacks(draw):
    """A dependency graph in which each resource is recorded, exists unrecorded, or is absent."""
    fates = draw(st.lists(st.sampled_from(["recorded", "unrecorded", "absent"]), min_size=1, max_size=8))
    recorded, declared = [], []
    for index, fate in enumerate(fates):
        uses = sorted(draw(st.sets(st.integers(0, index - 1)))) if index else []
        declared.append(thing(index, None if fate == "absent" else f"id-{index}", uses=uses))
        if fate == "recorded":
            recorded.append(thing(index, f"id-{index}", uses=[other for other in uses if fates[other] == "recorded"]))
    return state(*recorded), [ROOT, PROVIDER, *declared]


@given(half_built_stacks())
def test_repaired_state_holds_all_that_exists_in_an_order_that_the_engine_accepts(stack):
    stored, declared = stack

    repaired = adopt_declared(stored, declared, []).state

    assert sorted(e["id"] for e in repaired.real_entries) == sorted(e["id"] for e in declared[2:] if "id" in e)
    seen = set()
    for entry in repaired.entries:
        assert {*entry.get("dependencies", ()), *entry.get("propertyDependencies", {}).get("name", ())} <= seen
        seen.add(entry["urn"])
    assert adopt_declared(repaired, declared, []).adopted == ()
