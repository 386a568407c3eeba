"""Whole passes, on the real engine and API server, against the simulated Infisical."""

import base64
from datetime import timedelta

import pytest

from automation.driver.results import Outcome
from stacks.errors import InputError, StackwrightError
from stacks.passes import make_plan, perform_effects
from tests.stacks.secret_sync import manifests
from tests.stacks.secret_sync.manifests import VERSION, consumer, dynamic, source, static, target, workload


def steps(result):
    return sorted((step.op.value, step.type.rpartition(":")[2]) for step in result.steps)


def test_a_lease_is_previewed_made_restored_and_revoked(system, infisical, objects, passes, kube, namespace):
    infisical.set_dynamic_secret(data={"user": "u-{random}", "port": 5432, "hosts": ["a"]})
    sync = dynamic(namespace, dynamicSecret=source(projectSlug="", projectId=infisical.project_id))

    preview = passes.preview(system, sync)
    assert steps(preview) == [("create", "Secret")]
    assert "create a lease of db" in preview.effects
    assert (infisical.leases(), objects.records()) == ([], [])

    made = passes.up(system, sync)
    [lease] = infisical.leases()
    assert steps(made) == steps(preview)
    assert objects.values("db") == {"user": lease["data"]["user"], "port": "5432", "hosts": '["a"]'}
    assert objects.secret("db")["metadata"]["annotations"][VERSION] == f"{lease['id']}-1"
    [note] = made.plan.decision.notes
    assert lease["expireAt"][:19] in note
    assert "Only the controller renews" in note

    # The record alone restores the target, and the pass then says what is wrong.
    kube.delete(objects.path("db"))
    outage = infisical.fail("500", times=None)
    assert "500" in passes.up_once(system, sync, fingerprint=made.fingerprint).plan.decision.pending[0]
    assert objects.values("db")["user"] == lease["data"]["user"]
    with pytest.raises(StackwrightError, match=r"Could not check lease .* 500"):
        passes.up_once(system, sync, fingerprint=made.fingerprint)
    outage.release()

    # A deletion needs no valid spec.
    passes.destroy(system, dynamic(namespace, leaseTTL="soon"))
    assert (infisical.leases(), objects.records()) == ([], [])
    assert objects.values("db") == {}


def test_static_targets_follow_infisical_and_the_spec(system, infisical, objects, passes, kube, namespace):
    infisical.set_secrets({"A": "one", "B": "${A}-two", "BLOB": base64.b64encode(b"\xff\0").decode()})
    settings = {
        "configMapName": "app",
        "configMapNamespace": namespace,
        "creationPolicy": "Owner",
        "template": {"data": {"a": "{{ .A.Value }}", "blob": "{{ decodeBase64ToBytes .BLOB.Value }}"}},
    }
    sync = static(namespace, managedKubeConfigMapReferences=[settings])
    sync["metadata"]["labels"] = {"tier": "web"}
    projected = {"name": "v", "projected": {"sources": [{"secret": {"name": "app"}}]}}
    reloading = [
        workload("StatefulSet", "projected", namespace, volumes=[projected]),
        workload("DaemonSet", "mounted", namespace, volumes=[{"name": "v", "secret": {"secretName": "app"}}]),
    ]
    bystanders = [
        workload("Deployment", "unasked", namespace, reloads=False, volumes=[projected]),
        consumer("x", namespace),
    ]
    for each in (*reloading, *bystanders):
        kube.apply(each)

    first = passes.up(system, sync)
    uid = objects.secret("app")["metadata"]["uid"]
    assert objects.values("app") == {"A": "one", "B": "one-two", "BLOB": "/wA="}
    assert objects.secret("app")["metadata"]["labels"] == {"tier": "web"}
    assert (objects.config_map("app")["data"], objects.config_map("app")["binaryData"]) == (
        {"a": "one"},
        {"blob": "/wA="},
    )

    # A key that someone added by hand goes without the engine, and without a restart.
    kube.merge(objects.path("app"), {"stringData": {"EXTRA": "x"}})
    assert passes.up(system, sync, fingerprint=first.fingerprint).outcome is Outcome.SKIPPED
    assert "EXTRA" not in objects.values("app")
    assert [objects.restarts(each) for each in (*reloading, *bystanders)] == [1, 1, 0, 0]

    # An edited value is repaired from the reply that a 304 confirms.
    kube.merge(objects.path("app"), {"stringData": {"A": "edited"}})
    passes.up(system, sync, fingerprint=first.fingerprint)
    assert objects.values("app")["A"] == "one"

    infisical.set_secrets({"A": "three", "B": None})
    changed = passes.up(system, static(namespace), fingerprint=first.fingerprint)
    assert steps(changed) == [("delete", "ConfigMap"), ("update", "Secret")]
    assert objects.values("app") == {"A": "three", "BLOB": "/wA="}
    assert objects.secret("app")["metadata"]["uid"] == uid
    assert "labels" not in objects.secret("app")["metadata"]
    assert [objects.restarts(each) for each in (*reloading, *bystanders)] == [2, 2, 0, 0]

    for values, template, reason in (
        ({"not a key": "x"}, None, "'not a key' cannot be a key"),
        ({"not a key": None}, {"data": {"url": "{{ .MISSING.Value }}"}}, "there is no key 'MISSING'"),
    ):
        infisical.set_secrets(values)
        broken = static(namespace, managedKubeSecretReferences=[target("app", namespace, template=template)])
        with pytest.raises(StackwrightError, match=reason):
            passes.up(system, broken)
    infisical.fail("504", times=3)
    with pytest.raises(StackwrightError, match=r"Could not read the secrets .* 504"):
        passes.up(system, static(namespace))

    passes.destroy(system, static(namespace))
    assert objects.values("app") == {"A": "three", "BLOB": "/wA="}
    assert objects.records() == []


def test_a_foreign_target_needs_its_owners_consent(system, infisical, objects, passes, kube, namespace):
    infisical.set_secrets({"A": "one"})
    kube.apply(manifests.secret("app", namespace, {"THEIRS": "x"}))
    sync = static(namespace, managedKubeSecretReferences=[target("app", namespace, creationPolicy="Owner")])
    consent = f"InfisicalSecret/{namespace}/app"
    with pytest.raises(InputError, match=f"stackwright.dev/adopt={consent}"):
        passes.up(system, sync)
    passes.destroy(system, sync)
    assert objects.values("app") == {"THEIRS": "x"}

    kube.merge(objects.path("app"), {"metadata": {"annotations": {"stackwright.dev/adopt": consent}}})
    assert passes.up(system, sync).adopted
    assert objects.values("app") == {"A": "one"}
    with pytest.raises(InputError, match="is written by stack"):
        passes.up(system, static(namespace, "rival", managedKubeSecretReferences=[target("app", namespace)]))


class TestLeaseEffects:
    """These stop short of the engine."""

    @pytest.fixture
    def perform(self, system, passes, sandbox, kube, namespace):
        # A missing target would be restored before anything else is done.
        consent = {"stackwright.dev/adopt": f"InfisicalDynamicSecret/{namespace}/db"}
        kube.apply(manifests.secret("db", namespace, {}, annotations=consent))

        def run(sync, **settings):
            return perform_effects(
                system, make_plan(system, passes.context(system, sync, clock=sandbox.now, **settings))
            )

        return run

    def test_a_lost_reply_is_reported_and_never_retried_at_once(self, perform, infisical, sandbox, namespace):
        sandbox.at_write("infisical", infisical.account, 1, "error-after", code="504")
        with pytest.raises(StackwrightError, match="504"):
            perform(dynamic(namespace))
        [lost] = infisical.leases()

        plan = perform(dynamic(namespace))
        assert [lost["id"] in str(warning) for warning in plan.context.warnings] == [True]
        assert infisical.actions().count("CreateLease") == 2
        assert perform(dynamic(namespace)).context.warnings == []

        sandbox.advance_clock(timedelta(minutes=50))
        perform(dynamic(namespace))
        sandbox.advance_clock(timedelta(minutes=11))
        assert [lease["id"] for lease in infisical.leases()] == [plan.observed.record.current.id]

    def test_only_a_new_source_takes_a_new_lease(self, perform, infisical, namespace):
        infisical.set_dynamic_secret("other")
        perform(dynamic(namespace))
        by_id = source(secretName="DB", projectSlug="", projectId=infisical.project_id, secretsPath="//")
        perform(dynamic(namespace, dynamicSecret=by_id, leaseTTL="2h"))
        assert len(infisical.leases()) == 1

        moved = dynamic(namespace, dynamicSecret=source(secretName="other"))
        perform(moved)
        assert len(infisical.leases()) == 2
        perform(dynamic(namespace, leaseRevocationPolicy="None"), deleting=True)
        assert len(infisical.leases()) == 2
        perform(moved, deleting=True)
        assert infisical.leases() == []

    def test_a_renewal_that_the_cap_refuses_replaces_the_lease(
        self, perform, system, passes, infisical, sandbox, namespace
    ):
        first = perform(dynamic(namespace)).observed.record.current
        sandbox.advance_clock(timedelta(minutes=50))
        infisical.set_dynamic_secret(max_ttl="90m")
        system.keeper.keep_alive(passes.context(system, dynamic(namespace), clock=sandbox.now))
        assert perform(dynamic(namespace)).observed.record.current.id != first.id

    def test_a_lease_that_cannot_be_revoked_is_let_go_at_its_expiry(self, perform, infisical, sandbox, kube, objects):
        sync = dynamic(objects.namespace)
        perform(sync)
        kube.delete(objects.path(manifests.LOGIN))
        with pytest.raises(StackwrightError, match=r"waits until every lease is revoked.*login does not exist"):
            perform(sync, deleting=True)
        sandbox.advance_clock(timedelta(minutes=61))
        plan = perform(sync, deleting=True)
        assert not plan.decision.effects
        assert "let go" in str(plan.context.warnings[0])

    def test_a_clock_that_is_far_ahead_does_not_churn_leases(self, system, passes, infisical, sandbox, namespace):
        context = passes.context(system, dynamic(namespace), clock=lambda: sandbox.now() + timedelta(hours=9))
        plan = perform_effects(system, make_plan(system, context))
        assert not plan.decision.effects
        assert len(infisical.leases()) == 1

    def test_kubernetes_login_uses_a_token_that_the_api_server_vouches_for(self, perform, infisical, kube, namespace):
        kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app", "namespace": namespace}})
        expected = {"username": f"system:serviceaccount:{namespace}:app", "audience": "infisical"}
        infisical.add_identity(namespace, {"kubernetes-auth": expected})
        auth = {"identityId": namespace, "serviceAccountRef": {"name": "app", "namespace": namespace}}

        with pytest.raises(InputError, match="Set autoCreateServiceAccountToken"):
            perform(dynamic(namespace, authentication={"kubernetesAuth": auth}))
        auth["autoCreateServiceAccountToken"] = True
        with pytest.raises(StackwrightError, match="Invalid credentials"):
            perform(dynamic(namespace, authentication={"kubernetesAuth": auth}))
        auth["serviceAccountTokenAudiences"] = ["infisical"]
        perform(dynamic(namespace, authentication={"kubernetesAuth": auth}))
        assert len(infisical.leases()) == 1

        # The same token, from the account's first listed Secret.
        account = f"/api/v1/namespaces/{namespace}/serviceaccounts/app"
        token = kube.request("POST", f"{account}/token", {"spec": {"audiences": ["infisical"]}})["status"]["token"]
        kube.apply(manifests.secret("app-token", namespace, {"token": token}))
        kube.merge(account, {"secrets": [{"name": "app-token"}]})
        auth["autoCreateServiceAccountToken"] = False
        perform(dynamic(namespace, "second", authentication={"kubernetesAuth": auth}))
        assert len(infisical.leases()) == 2
