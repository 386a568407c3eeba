"""Infisical's samples, under its own CRDs, through the command line, plain pulumi and the controller."""

import json

import pytest

from tests.stacks.secret_sync import samples
from tests.stacks.secret_sync.samples import CATALOGUES, DYNAMIC, ROOT_VALUES, SUCCESSORS

EVERYTHING = {**ROOT_VALUES, "APP": "a", "BACKEND": "b", "FRONTEND": "f"}
TARGETS = {
    DYNAMIC: ("lease", None),
    CATALOGUES[0]: ("managed-secret", EVERYTHING),
    CATALOGUES[1]: ("managed-secret", {**EVERYTHING, "SSH_KEY": "/ value", "BINARY_KEY": "binary"}),
    SUCCESSORS[0]: ("my-infisical-secrets", ROOT_VALUES),
    SUCCESSORS[1]: ("app-secrets", {"APP": "a", "BACKEND": "b"}),
    SUCCESSORS[2]: ("my-app-config", {"DATABASE_URL": "postgres://u:p@h:5432/n", "REDIS_URL": "redis://r:6379"}),
}
READY = {
    "InfisicalDynamicSecret": "Reconcile",
    "InfisicalSecret": "ReadyToSyncSecrets",
    "InfisicalStaticSecret": "LastReconcileStatus",
}
ORDINARY = {(DYNAMIC, "command line"), (CATALOGUES[1], "pulumi"), (SUCCESSORS[1], "controller")}
CASES = [
    pytest.param(sample, door, marks=[] if (sample, door) in ORDINARY else [pytest.mark.extended])
    for sample in TARGETS
    for door in ("command line", "pulumi", "controller")
]


@pytest.mark.parametrize(("sample", "door"), CASES)
def test_a_sample_works(
    sample, door, upstream, upstream_crds, infisical, objects, kube, stackwright, pulumi, start_manager, tmp_path
):
    namespace = objects.namespace
    manifests = samples.prepare(upstream, sample, infisical, namespace)
    kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}})
    (tmp_path / "sync.yaml").write_text("\n---\n".join(map(json.dumps, manifests)))
    files = ("-f", "sync.yaml", "--systems", "secret-sync")
    # The dynamic sample's lease lasts one minute, which a loaded machine must not outlast.
    infisical.sandbox.freeze_clock(infisical.sandbox.now())

    printed = ""
    if door == "controller":
        for manifest in reversed(manifests):
            kube.apply(manifest)
        start_manager()
        objects.await_condition(manifests[0], READY[manifests[0]["kind"]])
    elif door == "command line":
        printed = stackwright("up", *files, "--yes").output
    else:
        [row] = stackwright("init", *files, "-o", "json").json()
        pulumi("stack", "init", row["stack"])
        printed = pulumi("up", "--yes", "--skip-preview", "--skip-plugin-pre-install", "--stack", row["stack"]).output

    name, values = TARGETS[sample]
    if sample != DYNAMIC:
        assert objects.values(name) == values
    else:
        lease = infisical.leases()[-1]
        assert objects.values(name) == lease["data"]
        said = " ".join(printed.split())
        assert door == "controller" or (
            f"Lease {lease['id']} expires at" in said and "Only the controller renews" in said
        )
    if door == "pulumi" and sample != DYNAMIC:
        stackwright("preview", *files, "--expect-no-changes")
