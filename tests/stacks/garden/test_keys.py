import base64
import hashlib
from datetime import timedelta

import pytest
from cryptography import x509

from components.values import UNKNOWN
from stacks.errors import StackwrightError
from stacks.garden import effects
from stacks.garden.record import Credential, Phase
from stacks.garden.secrets import certificates
from stacks.manifests.document import Document
from stacks.system import Mode
from tests.stacks.garden.manifests import CONFIRMATION, encrypting, garden, merged
from tests.stacks.garden.world import START

KEY = "kube-apiserver-etcd-encryption-key"
RECORD = ("Secret", "stackwright-garden")
TAKE_OVER = {"stackwright.dev/take-over": "true"}


def stored_secret(name, labels, data):
    encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": "garden", "labels": labels},
        "data": encoded,
    }


def managed(world):
    return {each.name: each for each in world.cluster.list("v1", "Secret", labels={"managed-by": "secrets-manager"})}


def test_a_preview_makes_no_keys_and_names_those_that_the_run_makes(new_world):
    world = new_world()
    preview = world.plan(mode=Mode.PREVIEW).decision
    assert world.writes == 0
    assert preview.args.credentials.kubeconfig is UNKNOWN
    world.settle()
    assert {each.request.name for each in preview.effects if isinstance(each, effects.CreateKey)} == managed(
        world
    ).keys()


def test_a_settled_garden_writes_nothing_and_sleeps_until_a_renewal(world):
    writes = world.writes
    assert world.one_pass().look_again == timedelta(hours=1)
    world.now += timedelta(days=20, minutes=-10)
    assert world.one_pass().look_again == timedelta(minutes=10)
    assert world.writes == writes


def test_secrets_have_gardeners_form(world):
    assert all(each.get("immutable") for each in managed(world).values())
    labels = managed(world)[world.running.secrets["ca-garden-runtime"]].labels
    assert labels["manager-identity"] == "gardener-operator"
    assert int(labels["valid-until-time"]) - int(labels["issued-at-time"]) == 30 * 86400
    assert world.in_use(KEY)["key"] == b"key1893456000"
    assert len(base64.b64decode(world.in_use(KEY)["secret"])) == 24
    login = world.in_use("observability-ingress")
    assert login["auth"] == b"admin:{SHA}" + base64.b64encode(hashlib.sha1(login["password"]).digest())
    server = x509.load_pem_x509_certificate(world.in_use("kube-apiserver")["tls.crt"])
    hosts = {str(name.value) for name in server.extensions.get_extension_for_class(x509.SubjectAlternativeName).value}
    assert {"api.garden.demo.example", "gardener.garden.demo.example", "100.64.0.1"} < hosts


def test_a_replaced_certificate_is_deleted_only_after_a_complete_rollout(world):
    (old,) = world.versions("kube-apiserver")
    world.sources = (garden(dns={"domains": ["garden.demo.example", "second.example"]}),)
    world.reachable = False
    for _ in range(2):
        assert world.one_pass().unreachable == ["virtual-garden"]
    assert old in world.versions("kube-apiserver")
    world.reachable = True
    assert world.settle().versions("kube-apiserver") == [world.running.secrets["kube-apiserver"]] != [old]


def test_the_runtime_ca_renews_itself_and_the_old_one_is_trusted_for_a_day(world):
    def trusted():
        return world.in_use("ca-garden-runtime-bundle")["bundle.crt"].count(b"BEGIN")

    old = dict(world.running.secrets)
    world.now += timedelta(days=20)
    changed = {purpose for purpose, name in world.settle().running.secrets.items() if name != old[purpose]}
    webhooks = {"gardener-resource-manager-server", "vpa-admission-controller-server"}
    assert changed == {"ca-garden-runtime", "ca-garden-runtime-bundle", "stackwright-admin", *webhooks}
    assert trusted() == 2
    world.now += timedelta(hours=24)
    assert len(world.settle().versions("ca-garden-runtime")) == trusted() == 1


def test_certificates_that_expired_while_nothing_ran_are_renewed(world):
    world.now += timedelta(days=400)
    world.settle()
    for purpose, key in (("stackwright-admin", "tls.crt"), ("ca-garden-runtime", "ca.crt")):
        assert certificates.expiry(world.in_use(purpose)[key]) == world.now + timedelta(days=30)


def test_a_ca_near_its_expiry_starts_a_rotation_that_completes_by_itself_only_on_the_last_day(world):
    expiry = certificates.expiry(world.in_use("ca")["ca.crt"])
    for when, phase in (
        (START + (expiry - START) * 0.79, None),
        (START + (expiry - START) * 0.81, Phase.PREPARED),
        (expiry - timedelta(days=2), Phase.PREPARED),
        (expiry - timedelta(hours=12), Phase.COMPLETED),
    ):
        world.now = when
        assert world.settle().record.phase(Credential.CA) is phase
    assert certificates.expiry(world.in_use("ca-bundle")["bundle.crt"]) > expiry + timedelta(days=2900)


@pytest.mark.parametrize("with_record", [True, False])
def test_a_lost_encryption_key_is_never_made_again(world, with_record):
    (name,) = world.versions(KEY)
    lost = world.cluster.objects.pop(("Secret", name))
    if not with_record:
        del world.cluster.objects[RECORD]
    with pytest.raises(StackwrightError, match=f"{KEY}.*Restore them from a backup"):
        world.one_pass()
    world.cluster.put(lost.body)
    assert world.settle().versions(KEY) == [name]


@pytest.mark.parametrize("passes", [1, 2, 4])
def test_a_record_that_is_lost_during_a_rotation_loses_no_key(new_world, passes):
    world = new_world(garden(kubernetes=encrypting("configmaps"))).settle().annotate("rotate-etcd-encryption-key-start")
    for _ in range(passes):
        world.one_pass()
    keys = world.versions(KEY)
    del world.cluster.objects[RECORD]
    assert world.settle().record.phase(Credential.ENCRYPTION_KEY) is Phase.PREPARED
    assert world.versions(KEY) == keys
    assert world.annotate("rotate-etcd-encryption-key-complete").settle().versions(KEY) == keys[1:]


def test_a_donor_gives_its_data_to_a_new_key_and_a_bad_one_is_named(new_world):
    world = new_world()
    ca, other = (certificates.new_authority(name, START, timedelta(days=900)) for name in ("own", "other"))
    label = {"secrets-manager-use-data-for-name": "ca"}
    world.cluster.put(stored_secret("own", label, {**ca, "ca.key": other["ca.key"]}))
    with pytest.raises(StackwrightError, match="Cannot make ca: Secret garden/own"):
        world.one_pass()
    world.cluster.put(stored_secret("own", label, ca))
    world.cluster.put(stored_secret("second", label, ca))
    with pytest.raises(StackwrightError, match="own, second all have the label"):
        world.one_pass()
    del world.cluster.objects["Secret", "second"]
    assert world.settle().in_use("ca") == ca


def as_if_made_by_gardener_operator(world):
    """Other names and checksums, no record, and a status. Returns the irreplaceable Secrets' data."""
    record, objects = world.record, world.cluster.objects
    kept = {}
    for name, secret in managed(world).items():
        del objects["Secret", name]
        theirs = f"{secret.labels['name']}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        world.cluster.put(merged(secret.body, {"metadata": {"name": theirs, "labels": {"checksum-of-config": "1"}}}))
        if secret.labels["name"] in record.keys:
            kept[theirs] = secret.get("data")
    for key, workload in objects.items():
        if workload.kind in ("Deployment", "Etcd"):
            objects[key] = Document(merged(workload.body, {"metadata": {"labels": None}}))
    del objects[RECORD], objects["ConfigMap", "stackwright-garden-revision"]
    status = {"gardener": {"name": "gardener-operator-5d9c"}, "credentials": {"rotation": record.dump()["rotations"]}}
    world.cluster.put({**garden(), "status": status})
    world.running = None
    return kept


def test_a_garden_of_gardener_operator_is_refused_and_then_taken_over_with_its_keys(world):
    kept = as_if_made_by_gardener_operator(world.annotate("rotate-credentials-start").settle())
    labels = {"app": "gardener", "role": "operator"}
    operator = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "gardener-operator", "namespace": "garden", "labels": labels},
    }
    world.cluster.put(operator)
    world.cluster.put(
        {"apiVersion": "v1", "kind": "ManagedResource", "metadata": {"name": "etcd-druid", "namespace": "garden"}}
    )
    unknown = {"managed-by": "secrets-manager", "manager-identity": "gardener-operator", "name": "of-a-newer-release"}
    world.cluster.put(stored_secret("newer", unknown, {}))

    writes = world.writes
    for deleting in (False, True):
        steps = r"\(1\) Scale Deployment garden/gardener-operator to 0.*keepObjects.*etcd-druid.*take-over=true"
        with pytest.raises(StackwrightError, match=steps):
            world.one_pass(deleting=deleting)
    assert world.writes == writes

    world.cluster.put({**operator, "spec": {"replicas": 0}})
    del world.cluster.objects["ManagedResource", "etcd-druid"]
    world.sources = (garden(annotations=TAKE_OVER),)
    record = world.settle().record
    assert {name: managed(world)[name].get("data") for names in record.keys.values() for name in names} == kept
    assert record.phase(Credential.CA) is Phase.PREPARED
    assert record.seed_authorizer
    assert "newer" in managed(world)


def test_deletion_needs_confirmation_and_then_removes_every_key(world):
    world.sources = (garden(annotations={CONFIRMATION: None}),)
    keys = managed(world)
    with pytest.raises(StackwrightError, match="deleted only with the annotation"):
        world.one_pass(deleting=True)
    assert managed(world) == keys

    world.sources, world.reachable = (garden(),), False
    assert world.one_pass(deleting=True).unreachable == ["virtual-garden"]
    assert not managed(world)
    assert RECORD not in world.cluster.objects


def test_a_second_garden_is_refused_and_its_deletion_touches_nothing(world):
    world.sources = (merged(garden(), {"metadata": {"name": "second"}}),)
    writes = world.writes
    with pytest.raises(StackwrightError, match="A cluster holds one Garden"):
        world.one_pass()
    assert world.one_pass(deleting=True).keep_resources
    assert world.writes == writes


def test_a_deleted_deployment_is_drift_and_does_not_switch_the_authorizer_off(world):
    assert [args.gardener.seed_authorizer for args in world.rollouts] == [False, True]
    del world.cluster.objects["Deployment", "gardener-apiserver"]
    decision = world.plan().decision
    assert decision.drifted
    assert decision.pending == ["Deployment garden/gardener-apiserver is missing"]
    assert decision.args.gardener.seed_authorizer
