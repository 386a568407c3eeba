import itertools
from datetime import timedelta

import pytest
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st

from stacks.errors import InputError, Remedy, StackwrightError
from stacks.garden import effects, rotation
from stacks.garden.record import Credential, GardenRecord, Phase
from stacks.garden.requests import request_operation
from stacks.system import Mode
from tests.stacks.garden.manifests import BACKUP, OPERATION, encrypting, garden, secret
from tests.stacks.garden.world import START, Crash

EVERYTHING = (garden(controlPlane={"highAvailability": {}}, etcd=BACKUP), secret("backup", hostPath="/backups"))
TWO_PHASE = (Credential.CA, Credential.SERVICE_ACCOUNT_KEY, Credential.ENCRYPTION_KEY)
KEY = "kube-apiserver-etcd-encryption-key"


def signer(world, purpose, args=None):
    pem = world.data((args or world.running).secrets[purpose])["tls.crt"]
    return x509.load_pem_x509_certificate(pem).issuer.rfc4514_string().removeprefix("CN=")


def later_work(world):
    kinds = (effects.RenewTokens, effects.AskSeeds, effects.Relabel, effects.SnapshotEtcd)
    done, world.effects = world.effects, []
    return [getattr(effect, "operation", type(effect).__name__) for effect in done if isinstance(effect, kinds)]


def test_servers_keep_the_old_ca_until_completion_and_clients_move_at_once(new_world):
    world = new_world(*EVERYTHING).settle()
    old = dict(world.running.secrets)
    world.annotate("rotate-ca-start").settle()
    new = world.running.secrets

    servers = {"kube-apiserver": "ca", "etcd-server-main": "ca-etcd", "gardener-apiserver": "ca-gardener"}
    movers = {
        "etcd-client": "ca-etcd",
        "kube-aggregator": "ca-front-proxy",
        "etcd-peer-server-main": "ca-etcd-peer",
        "gardener-admission-controller-cert": "ca-gardener",
    }
    assert all(signer(world, purpose) == old[ca] != new[ca] for purpose, ca in servers.items())
    assert all(signer(world, purpose) == new[ca] for purpose, ca in movers.items())
    assert world.in_use("ca-bundle")["bundle.crt"] == world.data(new["ca"])["ca.crt"] + world.data(old["ca"])["ca.crt"]
    assert world.rollouts[-2].secrets["etcd-peer-server-main"] == old["etcd-peer-server-main"]
    assert world.rollouts[-2].secrets["ca-etcd-peer-bundle"] == new["ca-etcd-peer-bundle"]
    assert world.versions("kube-apiserver-static-token") == [new["kube-apiserver-static-token"]]

    world.annotate("rotate-ca-complete").settle()
    assert all(signer(world, purpose) == new[ca] for purpose, ca in (servers | movers).items())
    assert world.versions("ca") == [new["ca"]]


@pytest.mark.parametrize(
    ("operation", "sources", "expected"),
    [
        ("reconcile", EVERYTHING, []),
        ("rotate-observability-credentials", (), []),
        ("rotate-ca-start", (), ["renew-kubeconfig"]),
        ("rotate-serviceaccount-key-start", (), ["RenewTokens", "renew-garden-access-secrets"]),
        ("rotate-etcd-encryption-key-start", (), ["Relabel"]),
        ("rotate-etcd-encryption-key", EVERYTHING, ["Relabel", "SnapshotEtcd", "Relabel"]),
        (
            "rotate-credentials-start",
            EVERYTHING,
            ["Relabel", "SnapshotEtcd", "RenewTokens", "renew-garden-access-secrets", "renew-kubeconfig"],
        ),
    ],
)
def test_an_operation_does_its_own_tasks_in_order_and_skips_the_rest(new_world, operation, sources, expected):
    world = new_world(*sources).settle()
    assert later_work(world) == []
    world.annotate(operation).settle()
    assert later_work(world) == expected


def test_each_phase_sets_and_clears_its_times(world):
    def times():
        dumped = world.record.dump()["rotations"]["serviceAccountKey"]
        return {name.removeprefix("last").removesuffix("Time"): value[:10] for name, value in dumped.items()}

    world.now += timedelta(days=1)
    world.annotate("rotate-serviceaccount-key-start").settle()
    assert times() == {"phase": "Prepared", "Initiation": "2030-01-02", "InitiationFinished": "2030-01-02"}
    world.now += timedelta(days=1)
    world.annotate("rotate-serviceaccount-key-complete").settle()
    assert times() == {"phase": "Completed", "Initiation": "2030-01-02", "Completion": "2030-01-03"}


@pytest.mark.slow
@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.extended)])
@pytest.mark.parametrize("change", ["rotate-credentials-start", "rotate-credentials-complete", "list"])
def test_a_crash_at_any_write_loses_no_key_and_makes_no_second_one(new_world, change, stride):
    world = new_world(*EVERYTHING)
    world.seeds = {"eu": None, "us": None}
    world.settle()
    if change.endswith("complete"):
        world.annotate("rotate-credentials-start").settle()
    if change == "list":
        world.sources = (
            garden(controlPlane={"highAvailability": {}}, etcd=BACKUP, kubernetes=encrypting("configmaps")),
            EVERYTHING[1],
        )
    else:
        world.annotate(change)
    before = dict(world.cluster.objects), dict(world.stored), world.running, world.now

    outcomes = []
    for nth in itertools.count(1, stride):
        world.cluster.objects, world.stored, world.running, world.now = dict(before[0]), dict(before[1]), *before[2:]
        world.crash_in = world.writes + nth
        try:
            world.settle()
        except Crash:
            world.now += timedelta(minutes=5)
            world.settle()
        written = {resource: key and key[1].encode() for resource, key in world.keys_in_etcd().items()}
        assert written["secrets"] == world.in_use(KEY)["secret"]
        assert (written["configmaps"] is not None) == (change == "list")
        outcomes.append(
            (*map(world.record.phase, TWO_PHASE), *(len(world.versions(purpose)) for purpose in world.record.keys))
        )
        if world.writes < world.crash_in:
            break

    phase, versions = {"start": (Phase.PREPARED, 2), "complete": (Phase.COMPLETED, 1), "list": (None, 1)}[
        change.split("-")[-1]
    ]
    assert len(outcomes) * stride > 10
    assert set(outcomes) == {(phase,) * 3 + (versions,) * 9}


def test_nothing_is_rewritten_while_a_replaced_api_server_may_still_write(world):
    metadata = {"name": "old", "namespace": "garden", "labels": {"role": "apiserver"}, "deletionTimestamp": "now"}
    world.cluster.put({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
    world.annotate("rotate-etcd-encryption-key-start").one_pass()
    assert "Replaced API servers are still stopping: old" in world.one_pass().pending
    assert later_work(world) == []


def test_nothing_is_rewritten_through_an_api_server_that_was_rolled_back(world):
    world.annotate("rotate-etcd-encryption-key-start").one_pass()
    writing_with_the_old_key = world.cluster.objects["Deployment", "virtual-garden-kube-apiserver"]
    world.one_pass()
    world.cluster.put(writing_with_the_old_key.body)
    decision = world.plan().decision
    assert (decision.effects, decision.drifted) == ([], True)
    assert "does not use the current encryption configuration" in decision.pending[0]


def test_a_silent_seed_holds_the_rotation_and_is_named_once_its_time_is_up(world):
    world.seeds, world.seeds_answer = {"eu": None}, False
    world.annotate("rotate-ca-start").one_pass()
    assert "Waiting for Seed eu to carry out renew-kubeconfig" in world.one_pass().pending
    world.now += timedelta(minutes=2)
    with pytest.raises(StackwrightError, match="No answer to renew-kubeconfig from Seed eu") as held:
        world.one_pass()
    assert (held.value.remedy, world.record.phase(Credential.CA)) == (Remedy.WAIT, Phase.PREPARING)
    world.seeds = {"eu": None}
    assert world.settle().record.phase(Credential.CA) is Phase.PREPARED


def test_a_busy_seed_holds_the_rotation_before_any_seed_is_asked(world):
    world.seeds, world.seeds_answer = {"eu": None, "us": "reconcile"}, False
    with pytest.raises(StackwrightError, match="Seed us carries the operation reconcile"):
        world.annotate("rotate-ca-start").settle()
    assert world.seeds == {"eu": None, "us": "reconcile"}


@pytest.mark.parametrize(
    ("earlier", "refused", "reason"),
    [
        (None, "rotate-ca-complete", "is not started, and must be Prepared"),
        (None, "rotate-ca", "the nearest is rotate-ca-start"),
        ("rotate-ca-start", "rotate-credentials-start", "is Prepared, and must be Completed first"),
        ("rotate-ca-start", "rotate-credentials-complete", "service-account key is not started"),
    ],
)
def test_a_refused_annotation_is_removed_and_changes_nothing_else(world, earlier, refused, reason):
    world.annotate(earlier or "reconcile").settle()
    before = world.record, len(world.rollouts)
    world.annotate(refused)
    assert reason in world.plan().decision.notes[0]
    world.settle()
    assert (world.record, len(world.rollouts)) == before
    assert OPERATION not in world.cluster.objects["Garden", "demo"].annotations


def test_an_operation_in_a_file_runs_once_and_a_preview_explains_it_without_making_keys(world):
    world.sources = (garden(annotations={OPERATION: "rotate-etcd-encryption-key;rotate-ca-start"}),)
    writes = world.writes
    preview = world.plan(mode=Mode.PREVIEW).decision
    assert world.writes == writes
    assert "must fetch the new CA bundle and a new client certificate" in preview.notes[0]
    assert "roll out twice" in preview.notes[1]
    assert world.plan(mode=Mode.OFFLINE, cluster=None).decision.notes == preview.notes

    record = world.settle().record
    assert (record.phase(Credential.CA), record.phase(Credential.ENCRYPTION_KEY)) == (Phase.PREPARED, Phase.COMPLETED)
    assert world.settle().record == record
    assert "With rotate-ca-complete, servers move to the new CAs" in world.plan().decision.notes[0]

    world.sources = (garden(annotations={OPERATION: "rotate-serviceaccount-key-complete"}),)
    with pytest.raises(InputError, match=r"gardener\.cloud/operation.*must be Prepared"):
        world.one_pass()


def test_a_request_for_a_garden_in_files_goes_into_its_record(world):
    stack, record = world.record.stack, world.record
    request_operation(world.cluster, stack, "rotate-ca-start", world.now, dry_run=True)
    assert world.record == record
    with pytest.raises(InputError, match=f"Its Garden is that of stack {stack}"):
        request_operation(world.cluster, "other", "rotate-ca-start", world.now, dry_run=False)
    request_operation(world.cluster, stack, "rotate-ca-start", world.now, dry_run=False)
    assert world.settle().record.phase(Credential.CA) is Phase.PREPARED


def test_resources_are_added_to_and_removed_from_encryption_and_stay_readable(new_world):
    world = new_world(garden(kubernetes=encrypting("limitranges."))).settle()
    key = world.keys_in_etcd()["secrets"]
    world.sources = (garden(kubernetes=encrypting("configmaps", "widgets.example.com")),)
    world.settle()
    assert [world.keys_in_etcd()[name] for name in ("secrets", "configmaps", "limitranges")] == [key, key, None]
    assert not any(labels for _, labels in world.stored.values())
    assert (
        b"limitranges"
        not in world.in_use("kube-apiserver-etcd-encryption-configuration")["encryption-configuration.yaml"]
    )


def test_the_list_and_the_key_never_change_together(world):
    world.sources = (garden(kubernetes=encrypting("configmaps")),)
    assert "must finish first" in world.annotate("rotate-etcd-encryption-key-start").plan().decision.notes[0]
    world.one_pass()
    world.one_pass()
    world.sources = (garden(),)
    with pytest.raises(InputError, match="until the previous change to it has finished"):
        world.one_pass()

    world.sources = (garden(kubernetes=encrypting("configmaps")),)
    world.settle().annotate("rotate-etcd-encryption-key-start").settle()
    world.sources = (garden(),)
    with pytest.raises(InputError, match="until the rotation of the etcd encryption key is Completed"):
        world.one_pass()


@given(st.lists(st.tuples(st.sampled_from([*rotation.OPERATIONS, None]), st.integers(-5, 5)), max_size=30))
def test_phases_only_move_forward_and_no_start_time_is_used_twice_whatever_the_clock_says(steps):
    order = [Phase.PREPARING, Phase.PREPARED, Phase.COMPLETING, Phase.COMPLETED]
    record = GardenRecord(stack="s", garden="g")
    for operation, seconds in steps:
        before, now = record, START + timedelta(seconds=seconds)
        if operation is None:
            for credential in rotation.unfinished(record):
                record = rotation.finish(record, credential, now)
        else:
            try:
                record = rotation.request(record, operation, now, newest_key=START, list_changing=False)
            except rotation.OperationRefusedError:
                continue
        for credential in TWO_PHASE:
            old, new = before.rotation(credential), record.rotation(credential)
            moved = (order.index(new.phase or Phase.COMPLETED) - order.index(old.phase or Phase.COMPLETED)) % 4
            assert moved in ((0, 2) if old.auto_complete_after_prepared and old.keeps_old else (0, 1))
            if new.phase is Phase.PREPARING and moved:
                assert new.last_initiation_time > (old.last_initiation_time or START)
            else:
                assert new.last_initiation_time == old.last_initiation_time
