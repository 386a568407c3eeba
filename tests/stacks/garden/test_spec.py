import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.garden.graph import predecessors
from stacks.errors import InputError
from stacks.garden import flow
from stacks.garden.record import Checkpoint, Credential, GardenRecord, Phase
from stacks.garden.schedule import backup_location, schedules
from stacks.garden.system import GardenSystem
from tests.stacks.garden import tasks
from tests.stacks.garden.manifests import BACKUP, OPERATION, encrypting, garden, merged, secret
from tests.support.passes import make_context

SYSTEM = GardenSystem()
RECORD = GardenRecord(stack="s", garden="g")


def load(*sources):
    return SYSTEM.load(make_context(SYSTEM, *sources))


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (garden(kubernetes={"verison": "1.34.3", "version": None}), "Did you mean 'version'?"),
        (garden(kubernetes={"version": "1.35.0"}), "from 1.25.0 to 1.34.x"),
        (garden(kubernetes={"version": 1.34}), "a full Kubernetes version"),
        (
            garden(networking={"services": "10.244.128.0/17"}),
            "overlaps 10.244.0.0/16 of spec.runtimeCluster.networking.pods",
        ),
        (garden(networking={"services": ["100.64.0.1/16"]}), "no bits set after the prefix"),
        (garden(dns={"domains": ["a.example", {"name": "a.example"}]}), "must not list a domain twice"),
        (garden(dns={"domains": ["A b"]}), "dns.domains[0]: must be a DNS name"),
        (garden(runtime={"ingress": {"domains": []}}), "needs at least one entry under domains"),
        (garden(maintenance={"timeWindow": {"end": "250000+0000"}}), "a time with its zone"),
        (garden(runtime={"settings": {"topologyAwareRouting": {"enabled": True}}}), "at least two zones"),
        (garden(kubernetes=encrypting("secrets")), "always encrypted"),
        (garden(kubernetes=encrypting("*.*")), "a resource's plural"),
        (garden(kubernetes=encrypting("shoots.core.gardener.cloud")), "List it under gardenerAPIServer"),
        (garden(kubernetes={"kubeAPIServer": {"eventTTL": "45d"}}), "a duration such as"),
        (garden(annotations={OPERATION: "rotate-ca-strat"}), "the nearest is rotate-ca-start"),
        (garden(annotations={"images.stackwright.dev/etcd-druld": "x"}), "Did you mean 'etcd-druid'?"),
        (garden(annotations={"stackwright.dev/observability": "no"}), 'must be "true" or "false"'),
        (
            [garden(kubernetes={"kubeAPIServer": {"auditWebhook": {"kubeconfigSecretName": "a"}}}), secret("a", b="c")],
            "has no key 'kubeconfig'",
        ),
    ],
)
def test_bad_input_is_named_with_its_line(manifest, expected):
    with pytest.raises(InputError, match=re.escape(expected)) as refused:
        load(manifest)
    assert all(problem.line for problem in refused.value.problems)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"gardener": {"clusterIdentity": "other"}}, "clusterIdentity: cannot be changed or removed; it was demo"),
        ({"dns": {"domains": ["new.example", "garden.demo.example"]}}, "it was garden.demo.example"),
        ({"controlPlane": None}, "highAvailability: cannot be changed or removed"),
        ({"etcd": None}, "bucketName: cannot be changed or removed"),
        ({"kubernetes": {"version": "1.31.9"}}, "cannot go back from 1.32.1"),
        ({"kubernetes": {"version": "1.34.0"}}, "Upgrade to 1.33 first"),
    ],
)
def test_what_cannot_change_is_refused(new_world, changes, expected):
    first = garden(controlPlane={"highAvailability": {}}, etcd=BACKUP, kubernetes={"version": "1.32.1"})
    world = new_world(first, secret("backup", a="b"))
    world.one_pass()
    world.sources = (merged(first, {"spec": {"virtualCluster": changes}}),)
    with pytest.raises(InputError, match=re.escape(expected)):
        world.one_pass()


@pytest.mark.parametrize(
    ("release", "expected"),
    [("v1.91.0", set()), ("head", {"dns", "provider", "ipFamilies", "region", "gardenerDashboard", "backup"})],
)
def test_both_of_upstreams_shapes_load_and_what_is_not_acted_on_is_named(upstream, release, expected):
    context = make_context(SYSTEM, upstream / "garden" / release / "example-garden.yaml")
    virtual = SYSTEM.load(context).garden.virtual_cluster
    assert (virtual.domains, virtual.networking.services) == (
        ("virtual-garden.local.gardener.cloud",),
        ("100.64.0.0/13",),
    )
    assert {warning.field.rpartition(".")[2] for warning in context.warnings} == expected


def test_schedules_match_gardeners_own_test_vector():
    due = schedules("140000+0000", "220000+0000", "uid")
    assert (due.full_snapshot, due.main_defragmentation) == ("55 12 * * *", "10 15 * * *")
    assert due.events_defragmentation == "10 15 */3 * *"
    assert schedules("153000+0130", "210000-0100", "uid") == due
    created = datetime(2030, 1, 1, 7, 5, tzinfo=UTC)
    assert schedules("000000+0000", "235959+0000", "uid", created).full_snapshot == "5 7 * * *"


@given(st.integers(0, 1439), st.integers(1, 1439), st.uuids())
def test_the_snapshot_comes_before_the_window_and_defragmentation_within_it(begin, length, uid):
    def minutes_after_begin(schedule):
        minute, hour = map(int, schedule.split()[:2])
        return (hour * 60 + minute - begin) % 1440

    due = schedules(*(f"{time // 60 % 24:02}{time % 60:02}00+0000" for time in (begin, begin + length)), str(uid))
    assert minutes_after_begin(due.main_defragmentation) < length
    assert 15 < 1440 - minutes_after_begin(due.full_snapshot) <= 75


def test_a_schedule_that_an_etcd_already_has_is_kept(new_world):
    world = new_world().settle()
    main = world.cluster.objects["Etcd", "virtual-garden-etcd-main"]
    world.cluster.put({**main.body, "spec": {"etcd": {"defragmentationSchedule": "1 2 * * *"}}})
    assert world.plan().decision.args.etcds[0].defragmentation_schedule == "1 2 * * *"


@pytest.mark.parametrize(
    ("bucket", "expected"),
    [("a", ("a", "virtual-garden-etcd-main")), ("a/b/c/", ("a", "b/c/virtual-garden-etcd-main"))],
)
def test_backup_location(bucket, expected):
    assert backup_location(bucket) == expected


def test_each_of_the_49_tasks_has_its_performer():
    performers = [task.component or (task.effect.__name__ if task.effect else task.checkpoint) for task in flow.TASKS]
    assert dict(enumerate(performers, 1)) == {
        number: performer for number, (performer, _) in tasks.RECONCILIATION.items()
    }


def test_the_graph_holds_every_edge_of_reconciliation_and_of_deletion():
    components = flow.ALL_COMPONENTS
    created = {pair for pair in tasks.creation_pairs() if set(pair) <= components}
    assert len(created) > 60
    assert [pair for pair in created if pair[0] not in predecessors(pair[1])] == []
    assert [pair for pair in tasks.deletion_pairs() if pair[1] not in predecessors(pair[0])] == []


@pytest.mark.parametrize(
    ("changes", "credential", "phase", "due"),
    [
        ({}, Credential.CA, None, set()),
        ({}, Credential.CA, Phase.PREPARING, {42, 43}),
        ({}, Credential.CA, Phase.COMPLETING, set()),
        ({}, Credential.SERVICE_ACCOUNT_KEY, Phase.PREPARING, {38, 40, 41}),
        ({}, Credential.ENCRYPTION_KEY, Phase.PREPARING, {44}),
        ({"etcd": BACKUP}, Credential.ENCRYPTION_KEY, Phase.PREPARING, {44, 45}),
        ({"etcd": BACKUP}, Credential.ENCRYPTION_KEY, Phase.COMPLETING, {46}),
        ({"etcd": BACKUP, "kubernetes": encrypting("configmaps")}, Credential.CA, None, {44, 45, 46}),
    ],
)
def test_tasks_are_skipped_as_upstream_skips_them(changes, credential, phase, due):
    without_vpa = {"settings": None}
    spec = load(garden(annotations={"stackwright.dev/observability": None}, runtime=without_vpa, **changes))
    record = RECORD.with_rotation(credential, phase=phase)
    skipped = {number for number, task in enumerate(flow.TASKS, 1) if not task.is_due(spec, record)}
    assert skipped == {4, 38, *range(40, 47)} - due


def test_progress_counts_the_tasks_that_are_due():
    spec = load(garden(annotations={"stackwright.dev/observability": None}))
    preparing = RECORD.with_rotation(Credential.CA, phase=Phase.PREPARING)
    asked = preparing.reached(Checkpoint.SEED_KUBECONFIG_REQUESTED, datetime.now(UTC))
    assert flow.progress(spec, RECORD, ()) == 2 * 100 // 41
    assert [flow.progress(spec, record, flow.ALL_COMPONENTS) for record in (preparing, asked)] == [
        4100 // 43,
        4200 // 43,
    ]
