"""The pure decisions: when a lease is renewed or replaced, and when a workload restarts."""

import base64
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from stacks.manifests.document import Document, ObjectRef
from stacks.secret_sync import effects, workloads
from stacks.secret_sync.access import Access, Folder, Login
from stacks.secret_sync.decision import decide
from stacks.secret_sync.lease import Lease
from stacks.secret_sync.lease_decision import LeaseWish, lease_steps
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.record import SyncRecord
from stacks.secret_sync.spec import LeaseSource, StaticSource, Sync, Target
from stacks.secret_sync.target_decision import plan_target
from stacks.secret_sync.templates import TargetTemplate, Value
from tests.stacks.secret_sync.manifests import VERSION, workload

START = datetime(2030, 1, 1, tzinfo=UTC)
ACCESS = Access(host="https://vault.test/api", login=Login(method="universal"))
FOLDER = Folder(project_slug="shop", environment="dev", path="/")
WISH = LeaseWish(host=ACCESS.host, folder=FOLDER, name="db")
TARGET = Target(ref=ObjectRef("", "Secret", "team", "db"), secret_type="Opaque")
SYNC = Sync(
    root=ObjectRef("secrets.infisical.com", "InfisicalDynamicSecret", "team", "db"),
    stack="stack",
    access=ACCESS,
    source=LeaseSource(folder=FOLDER, name="db", ttl="1h"),
    targets=(TARGET,),
)


def at(minutes):
    return START + timedelta(minutes=minutes)


def lease(expires=60, **fields):
    known = {"id": "a", "revision": "a-1", "access": ACCESS, "folder": FOLDER, "name": "db", "ttl": "1h"}
    return Lease(**{**known, "created_at": START, "expires_at": at(expires), "data": {"k": "v"}, **fields})


def record(*leases, key="key"):
    return SyncRecord(key=SecretStr(key), leases=leases)


@pytest.mark.parametrize(
    ("held", "minute", "renews", "creates"),
    [
        pytest.param(lease(), 41, False, False, id="a young lease rests"),
        pytest.param(lease(), 48, True, False, id="renewed with a fifth of its TTL left at the latest"),
        pytest.param(lease(6000), 5900, False, False, id="the window does not grow with age"),
        pytest.param(lease(1, ttl="1m"), 0.5, True, False, id="a short lease is renewed 30 seconds ahead"),
        pytest.param(lease(ttl="", default_ttl="1h"), 48, True, False, id="the default TTL counts"),
        pytest.param(lease(), 60, False, True, id="an expired lease is replaced"),
        pytest.param(lease(180, max_ttl="4 hours"), 144, False, True, id="replaced at 60% of the maximum"),
        pytest.param(lease(max_ttl="80m"), 48, True, True, id="the old lease is stretched for the overlap"),
        pytest.param(lease(refused_at_expiry=at(60)), 48, False, True, id="a refused renewal replaces"),
        pytest.param(lease(120, refused_at_expiry=at(60)), 108, True, False, id="unless an earlier one did go through"),
        pytest.param(lease(name="other"), 1, False, True, id="another dynamic secret"),
        pytest.param(lease(access=ACCESS.model_copy(update={"host": "x"})), 1, False, True, id="another host"),
        pytest.param(lease(data=None), 1, False, True, id="a lease whose data is lost"),
        pytest.param(lease(clock_lead_seconds=3600), 61, False, False, id="our clock is ahead"),
    ],
)
def test_lease_steps(held, minute, renews, creates):
    steps = lease_steps(WISH, record(held), "a-1", at(minute))
    assert (bool(steps.renewals), bool(steps.creation)) == (renews, creates)


@pytest.mark.parametrize(("version", "renewed"), [("a-1", ["a"]), ("b-1", [])])
def test_a_superseded_lease_is_renewed_only_while_the_target_holds_it(version, renewed):
    steps = lease_steps(WISH, record(lease(data=None), lease(120, id="b")), version, at(50))
    assert [renewal.lease_id for renewal in steps.renewals] == renewed


@given(ttl=st.integers(60, 86400), cap_in_ttls=st.floats(1, 12), lease_id=st.uuids())
def test_following_the_schedule_never_lets_a_lease_lapse_or_pass_its_cap(ttl, cap_in_ttls, lease_id):
    cap = int(ttl * cap_in_ttls)
    held, now = lease(ttl / 60, id=str(lease_id), ttl=f"{ttl}s", max_ttl=f"{cap}s"), START
    for _ in range(40):
        steps = lease_steps(WISH, record(held), None, now)
        assert held.expires_at - now >= timedelta(seconds=24)
        assert held.expires_at <= START + timedelta(seconds=cap)
        if steps.creation:
            break
        if steps.renewals:
            held = held.changed(expires_at=held.expires_at + held.extension)
        else:
            assert steps.next_step_at > now
            now = steps.next_step_at
    assert steps.creation
    assert now - START >= timedelta(seconds=30)


def test_an_update_never_writes_unknown_values():
    seen = Observed(cluster="c", stored=record(), record=record(), applying=True)
    updating = decide(SYNC, seen, START, timedelta(minutes=1))
    previewing = decide(SYNC, replace(seen, applying=False), START, timedelta(minutes=1))
    assert (updating.args, bool(updating.pending), bool(previewing.args)) == (None, True, True)
    assert updating.effects == previewing.effects == [effects.CreateLease("db")]


def test_taking_a_lease_over_does_not_wait_for_the_engine():
    seen = Observed(cluster="c", record=record(lease()), applying=True)
    live = Document({"kind": "Secret", "metadata": {"annotations": {VERSION: "a-1"}}})
    decision = decide(SYNC, replace(seen, targets={TARGET.ref: live}), at(50), timedelta(minutes=1))
    assert (decision.args, [effect.describe() for effect in decision.effects]) == (
        None,
        ["take over lease a", "renew lease a"],
    )


def version(text, *, key="key", live=None, target=TARGET, revision=None):
    seen = Observed(cluster="c", record=record(key=key), targets={TARGET.ref: live} if live else {})
    sync = SYNC if revision else replace(SYNC, source=StaticSource(scopes=(), interval=timedelta(), api_version=3))
    return plan_target(sync, target, seen, [Value(key="A", path="/", text=text)], revision).version


def test_a_version_is_keyed_and_changes_only_with_the_content():
    assert version("one") == version("one")
    assert len({version("one"), version("two"), version("one", key="other")}) == 3

    data = {"A": base64.b64encode(b"one").decode()}
    live = Document({"kind": "Secret", "metadata": {"annotations": {VERSION: "theirs"}}, "data": data})
    assert (version("one", live=live), version("two", live=live)) == ("theirs", version("two"))


def test_an_edited_template_restarts_workloads_under_the_same_lease():
    templated = [replace(TARGET, template=TargetTemplate(data={"url": text})) for text in ("a", "b")]
    first, second = (version("one", target=target, revision="a-1") for target in templated)
    assert first != second
    assert lease().is_held_by(first)
    assert version("one", revision="a-1") == "a-1"


@pytest.mark.parametrize(
    ("pod", "kinds"),
    [
        ({"container": {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db"}}}]}}, ["Secret"]),
        ({"container": {"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "db"}}}]}}, ["ConfigMap"]),
        ({"initContainers": [{"envFrom": [{"secretRef": {"name": "db"}}]}]}, ["Secret"]),
        ({"volumes": [{"configMap": {"name": "db"}}, {"secret": {"secretName": "other"}}]}, ["ConfigMap"]),
        ({"volumes": [{"projected": {"sources": [{"secret": {"name": "db"}}]}}]}, ["Secret"]),
        ({"imagePullSecrets": [{"name": "db"}]}, []),
    ],
)
def test_which_references_count(pod, kinds):
    app = Document(workload("Deployment", "app", "team", **pod))
    assert [kind for kind in ("Secret", "ConfigMap") if workloads.uses(app, ObjectRef("", kind, "team", "db"))] == kinds


def test_a_long_target_name_still_makes_a_valid_annotation():
    keys = {workloads.version_key(ObjectRef("", "Secret", "team", "a" * 100 + end)) for end in "xy"}
    assert [len(key.partition("/")[2]) for key in keys] == [63, 63]
