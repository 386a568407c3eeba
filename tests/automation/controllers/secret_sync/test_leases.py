"""A lease's whole life under the controller."""

from datetime import timedelta

from automation.controllers.secret_sync.controller import DYNAMIC_FINALIZER
from tests.stacks.secret_sync import manifests
from tests.stacks.secret_sync.manifests import VERSION, consumer, dynamic, static, target
from tests.support.waiting import eventually

OTHER_FINALIZER = "example.com/keep"


def engine_runs(manager):
    return manager.metrics.value("stackwright_engine_runs_total", controller="secret-sync")


def renewals(infisical):
    return infisical.actions().count("RenewLease")


def test_the_target_always_holds_a_valid_credential(our_crds, start_manager, infisical, objects, sandbox, kube):
    namespace = objects.namespace
    sync, app = dynamic(namespace), consumer("db", namespace)
    sync["metadata"]["finalizers"] = [OTHER_FINALIZER]
    kube.apply(app)
    kube.apply(sync)
    manager = start_manager()

    def holds_the_newest(restarts):
        newest = infisical.leases()[-1:]
        status = objects.live(sync).get("status", {}).get("lease", {})
        assert [objects.values("db")] == [lease["data"] for lease in newest]
        assert (status.get("id"), status.get("expiresAt")) == (newest[0]["id"], newest[0]["expireAt"][:19] + "Z")
        return objects.restarts(app) >= restarts and manager.idle

    def advance(minutes):
        sandbox.advance_clock(timedelta(minutes=minutes))
        assert objects.values("db") in [lease["data"] for lease in infisical.leases()]

    eventually(lambda: holds_the_newest(1))
    assert objects.live(sync)["status"]["maxTTL"] == "4h"
    assert objects.condition(sync, "AutoRedeployReady")["message"].endswith(": 1")

    for credential in (1, 2, 3):
        runs = engine_runs(manager)
        for minutes in (50, 60):
            before = renewals(infisical)
            advance(minutes)
            eventually(lambda before=before: renewals(infisical) > before and holds_the_newest(0))
        assert (engine_runs(manager), objects.restarts(app)) == (runs, credential)

        # Past 60% of the maximum TTL. The old credential outlives the change.
        old = objects.values("db")
        advance(36)
        eventually(lambda credential=credential: holds_the_newest(credential + 1))
        assert old in [lease["data"] for lease in infisical.leases()[:-1]]
    assert (renewals(infisical), objects.restarts(app)) == (6, 4)

    infisical.control("revoke_lease", lease_id=infisical.leases()[-1]["id"])
    eventually(lambda: holds_the_newest(5))

    kube.delete(objects.path("db"))
    eventually(lambda: holds_the_newest(5))
    assert (infisical.actions().count("CreateLease"), objects.restarts(app)) == (5, 5)

    # The server answers 200, and yet the credential survives.
    infisical.set_dynamic_secret(stuck=True)
    kube.delete(kube.path_of(sync))
    objects.await_condition(sync, "Reconcile", "False", saying="failed to delete the credential")
    assert DYNAMIC_FINALIZER in objects.live(sync)["metadata"]["finalizers"]
    assert len(infisical.leases()) == 2

    infisical.set_dynamic_secret(stuck=False)
    eventually(lambda: objects.live(sync)["metadata"]["finalizers"] == [OTHER_FINALIZER])
    assert (infisical.leases(), objects.records(), objects.values("db")) == ([], [], {})


def test_renewals_need_neither_a_worker_nor_a_valid_spec(our_crds, start_manager, infisical, objects, sandbox, kube):
    namespace = objects.namespace
    leased = dynamic(namespace)
    blocker = static(namespace, managedKubeSecretReferences=[target("app", namespace, creationPolicy="Owner")])
    kube.apply(leased)
    kube.apply(blocker)
    manager = start_manager(workers=1)
    objects.await_condition(leased, "Reconcile")
    objects.await_condition(blocker, "ReadyToSyncSecrets")

    # The only worker waits for a Secret that cannot go.
    kube.merge(objects.path("app"), {"metadata": {"finalizers": [OTHER_FINALIZER]}})
    kube.delete(kube.path_of(blocker))
    eventually(lambda: objects.secret("app")["metadata"].get("deletionTimestamp"))
    try:
        runs = engine_runs(manager)
        kube.merge(kube.path_of(leased), {"metadata": {"labels": {"needs": "engine"}}})
        sandbox.advance_clock(timedelta(minutes=50))
        eventually(lambda: renewals(infisical) == 1)

        broken = {"managedSecretReference": {"template": {"data": {"url": "{{ .DB_PASSWORD.Value "}}}}
        kube.merge(kube.path_of(leased), {"spec": broken})
        objects.await_condition(leased, "Reconcile", "False", saying="template line 1")
        sandbox.advance_clock(timedelta(minutes=60))
        eventually(lambda: renewals(infisical) == 2)

        assert [objects.values("db")] == [lease["data"] for lease in infisical.leases()]
        assert "labels" not in objects.secret("db")["metadata"]
        assert engine_runs(manager) == runs
    finally:
        kube.merge(objects.path("app"), {"metadata": {"finalizers": None}})
    eventually(lambda: objects.live(blocker) is None)


def test_the_operators_lease_is_taken_over(upstream_crds, start_manager, infisical, objects, sandbox, kube):
    namespace = objects.namespace
    made = infisical.official_client().dynamic_secrets.leases.create("db", manifests.PROJECT, "dev", "/", "1h")
    revision = f"{made.lease.id}-0"
    sync, app = dynamic(namespace), consumer("db", namespace)
    sync["metadata"]["finalizers"] = [DYNAMIC_FINALIZER]
    app["spec"]["template"]["metadata"]["annotations"] = {"secrets.infisical.com/managed-secret.db": revision}
    lease = {
        "id": made.lease.id,
        "version": 0,
        "creationTimestamp": made.lease.createdAt,
        "expiresAt": made.lease.expireAt,
    }
    for each in (sync, app, manifests.secret("db", namespace, made.data, annotations={VERSION: revision})):
        kube.apply(each)
    kube.merge(f"{kube.path_of(sync)}/status", {"status": {"conditions": [], "lease": lease, "maxTTL": "4h"}})

    start_manager()
    objects.await_condition(sync, "Reconcile")
    sandbox.advance_clock(timedelta(minutes=50))
    eventually(lambda: renewals(infisical) == 1)

    assert [lease["id"] for lease in infisical.leases()] == [made.lease.id]
    assert (objects.values("db"), objects.restarts(app)) == (made.data, 0)
