"""Static syncs under the controller."""

from tests.stacks.secret_sync import manifests
from tests.stacks.secret_sync.manifests import VERSION, consumer, static, successor, target, workload
from tests.support.waiting import eventually


def test_the_operators_target_is_taken_over_and_kept_through_trouble(our_crds, start_manager, infisical, objects, kube):
    namespace = objects.namespace
    infisical.set_secrets({"A": "one", "B": "two"})
    sync = static(namespace, syncConfig={"resyncInterval": "5s"})
    owner = {"apiVersion": sync["apiVersion"], "kind": sync["kind"], "name": "app", "controller": True}
    owner["uid"] = kube.apply(sync)["metadata"]["uid"]
    version = 'W/"secrets-12-E94303F5"'
    app = consumer("app", namespace)
    app["spec"]["template"]["metadata"]["annotations"] = {"secrets.infisical.com/managed-secret.app": version}
    kube.apply(app)
    theirs = manifests.secret("app", namespace, {"A": "one", "B": "two"}, annotations={VERSION: version})
    theirs["metadata"]["ownerReferences"] = [owner]
    kube.request("POST", objects.path("").rstrip("/"), theirs)

    start_manager()
    objects.await_condition(sync, "ReadyToSyncSecrets")
    assert objects.restarts(app) == 0
    assert "ownerReferences" not in objects.secret("app")["metadata"]

    outage = infisical.fail("500", times=None)
    objects.await_condition(sync, "ReadyToSyncSecrets", "False", saying="500 InternalServerError")
    assert objects.condition(sync, "AutoRedeployReady")["reason"] == "Stopped"
    assert objects.values("app") == {"A": "one", "B": "two"}

    infisical.set_secrets({"B": None})
    outage.release()
    objects.await_condition(sync, "ReadyToSyncSecrets")
    assert (objects.values("app"), objects.restarts(app)) == ({"A": "one"}, 1)
    assert "W/" not in objects.secret("app")["metadata"]["annotations"][VERSION]


def test_the_successor_and_its_auth_and_connection(our_crds, start_manager, infisical, objects, kube):
    namespace = objects.namespace
    infisical.set_secrets({"A": "one"})
    targets = [
        {"name": "app", "namespace": namespace, "kind": "Secret", "creationPolicy": "Owner"},
        {"name": "settings", "namespace": namespace, "kind": "ConfigMap", "creationPolicy": "Orphan"},
    ]
    sync, auth, connection = successor(namespace, targets=targets)
    uses_both = {
        "name": "init",
        "image": "app",
        "envFrom": [{"secretRef": {"name": "app"}}, {"configMapRef": {"name": "settings"}}],
    }
    app = workload("Deployment", "app", namespace, initContainers=[uses_both])
    foreign = static(namespace, "foreign", managedKubeSecretReferences=[target("stolen", "kube-system")])
    kube.merge(objects.path(manifests.LOGIN), {"stringData": {"clientSecret": "wrong"}})
    for each in (sync, auth, connection, app, foreign):
        kube.apply(each)

    start_manager()
    objects.await_condition(connection, "IsReady")
    objects.await_condition(auth, "IsReady", "False", saying="Invalid credentials")
    objects.await_condition(sync, "LastReconcileStatus", "False", saying="Invalid credentials")
    objects.await_condition(foreign, "ReadyToSyncSecrets", "False", saying="STACKWRIGHT_SECRET_SYNC_ALLOW_WRITE_TO")

    kube.apply(infisical.login(namespace))
    objects.await_condition(auth, "IsReady")
    objects.await_condition(sync, "LastReconcileStatus")
    assert objects.condition(sync, "LastReconcileAuthMethod")["message"] == "universal"
    assert objects.secret("app")["metadata"]["ownerReferences"][0]["uid"] == objects.live(sync)["metadata"]["uid"]
    assert objects.restarts(app) == 1

    kube.delete(kube.path_of(sync))
    eventually(lambda: objects.live(sync) is None)
    assert (objects.secret("app"), objects.config_map("settings")["data"]) == (None, {"A": "one"})
