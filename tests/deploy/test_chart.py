"""The chart, the alert rules and the Dockerfile."""

import json
import re
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest
from pydantic.alias_generators import to_snake
from pydantic_settings import BaseSettings

from automation.controllers.registry import load_controller
from automation.driver.settings import DriverSettings
from automation.runtime.manager import CANCEL_SECONDS
from automation.runtime.metrics import Metrics
from automation.runtime.pods import CONTAINER
from automation.runtime.settings import RuntimeSettings
from stacks.kubernetes.crd import plural_of
from stacks.manifests.yaml_text import load_value
from stacks.registry import SYSTEMS, load_system
from tests.deploy.installation import CHART, RELEASE, switched_on, values_arguments
from tests.support.commands import Command
from tests.support.names import REPOSITORY
from tests.support.passes import documents
from tests.support.waiting import eventually

ALICLOUD = switched_on("alicloud")
ALERTS = load_value((CHART / "alerts.yaml").read_text())["groups"][0]["rules"]


def test_it_installs_with_rights_for_the_chosen_systems_and_uninstalls_only_itself(installation, cluster, network):
    def may(verb, group, resource, **where):
        user = f"system:serviceaccount:{installation.namespace}:{RELEASE}"
        review = {
            "spec": {"user": user, "resourceAttributes": {"verb": verb, "group": group, "resource": resource, **where}}
        }
        return cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", body=review)["status"][
            "allowed"
        ]

    installation.install(ALICLOUD)
    infrastructure = network().create()

    eventually(lambda: may("watch", "extensions.gardener.cloud", "infrastructures"))
    assert may("get", "", "pods", namespace=installation.namespace)
    assert not may("get", "", "pods", namespace="kube-system")
    assert not may("update", "coordination.k8s.io", "leases", namespace="kube-system")
    assert not may("delete", "extensions.gardener.cloud", "infrastructures")
    assert not may("list", "secrets.infisical.com", "infisicalsecrets")
    assert not may("create", "", "secrets")
    assert not may("create", "rbac.authorization.k8s.io", "clusterrolebindings")

    before = infrastructure.get()
    installation.uninstall()

    assert cluster.list("apps/v1", "Deployment", installation.namespace) == []
    assert infrastructure.get() == before
    volume = cluster.get("v1", "PersistentVolumeClaim", RELEASE, installation.namespace)
    assert volume.get("metadata", "deletionTimestamp") is None
    cluster.patch(volume, {"metadata": {"finalizers": None}})


def test_every_option_renders_and_every_variable_is_a_setting(helm):
    values = {
        "replicas": 2,
        "shards": ["a"],
        "holdDeletions": True,
        "driftIntervalSeconds": 1_000_000,
        "state": {"backendUrl": "s3://bucket", "secretsProvider": "awskms://alias/key"},
        "monitoring": {"podMonitor": True, "alerts": True, "labels": {"release": "prometheus"}},
        "systems": {
            "secret-sync": {"settings": {"allowHosts": ["https://a", "https://b"]}},
            "topology": {"settings": {"providerGroups": ["example.org"]}},
        },
    }
    arguments = values_arguments(switched_on(*SYSTEMS), values)
    helm("lint", "--strict", CHART, *arguments)
    rendered = {(each.kind, each.name): each for each in documents(helm("template", RELEASE, CHART, *arguments).stdout)}

    assert rendered["PrometheusRule", RELEASE].get("spec", "groups", 0, "rules") == ALERTS
    assert {("PodMonitor", RELEASE), ("PodDisruptionBudget", "stackwright-a")} <= rendered.keys()
    assert not {"CustomResourceDefinition", "PersistentVolumeClaim"} & {kind for kind, _ in rendered}
    pod = rendered["Deployment", "stackwright-a"].get("spec", "template", "spec")
    [container] = pod["containers"]
    assert container["name"] == CONTAINER
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert {"--watch-label-selector=stackwright.dev/shard=a", "--hold-deletions"} <= set(container["args"])
    variables = {entry["name"].removeprefix("STACKWRIGHT_").lower(): entry.get("value") for entry in container["env"]}
    assert variables.pop("secret_sync_allow_hosts") == "https://a,https://b"
    assert variables["drift_interval_seconds"] == "1000000"
    assert variables.pop("topology_provider_groups") == "example.org"
    assert rendered["ClusterRole", "default:stackwright:topology"].get("rules")[-1]["apiGroups"] == ["example.org"]
    assert variables.pop("systems") == ",".join(SYSTEMS)
    assert variables.keys() <= {*RuntimeSettings.model_fields, *DriverSettings.model_fields}
    assert pod["terminationGracePeriodSeconds"] > int(variables["shutdown_seconds"]) + CANCEL_SECONDS


@pytest.mark.parametrize(
    ("values", "message"),
    [
        pytest.param({"systems": {"alicloud": {"enabled": False}}}, "at least one system", id="no system"),
        pytest.param({"systems": {"alicoud": {"enabled": True}}}, "alicoud", id="a misspelt system"),
        pytest.param({"systems": {"azure": {"settings": {"crdPatern": "*"}}}}, "crdPatern", id="a misspelt setting"),
        pytest.param({"state": {"passphraseSecret": ""}}, "state.passphraseSecret", id="no passphrase"),
        pytest.param({"replicas": 2}, "cannot share a volume", id="replicas on a volume"),
        pytest.param({"shards": ["a"]}, "cannot share a volume", id="shards on a volume"),
        pytest.param({"state": {"backendUrl": "postgres://me:pw@db/x"}}, "holds a password", id="an open password"),
        pytest.param({"lease": {"seconds": 30}}, "longer than the last", id="a Lease that is too short"),
    ],
)
def test_bad_values_are_refused(helm, values, message):
    assert message in helm("template", RELEASE, CHART, *values_arguments(ALICLOUD, values), code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
def test_the_chart_knows_each_system(name):
    system = load_system(name)
    schema = json.loads((CHART / "values.schema.json").read_text())["properties"]["systems"]["properties"][name]
    prefix = f"STACKWRIGHT_{name.upper().replace('-', '_')}_"
    [settings] = [each for each in BaseSettings.__subclasses__() if each.model_config["env_prefix"] == prefix]
    assert set(map(to_snake, schema["properties"]["settings"]["properties"])) <= settings.model_fields.keys()

    rules = [rule for rule in load_value((CHART / f"rules/{name}.yaml").read_text()) if "watch" in rule["verbs"]]
    for kind in load_controller(system).kinds():
        resources = {resource for rule in rules if kind.group in rule["apiGroups"] for resource in rule["resources"]}
        assert resources & {plural_of(kind.kind), "*"}, f"rules/{name}.yaml does not cover {kind}"


def test_the_chart_has_the_version_of_the_package():
    assert load_value((CHART / "Chart.yaml").read_text())["appVersion"] == metadata.version("stackwright")


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_each_alert_reads_our_metrics_and_has_instructions(rule):
    exported = {family.name for family in Metrics().registry.collect()} | {"up"}
    read = re.findall(r"\b(up|stackwright_\w+|leader_\w+)\b", rule["expr"])
    assert read
    assert {name.removesuffix("_total") for name in read} <= exported
    assert f"### {rule['alert']}\n" in (REPOSITORY / "docs/operations.md").read_text()


@pytest.mark.slow
def test_the_dockerfile_passes_hadolint(tmp_path):
    hadolint = Command(Path(sysconfig.get_path("scripts")) / "hadolint", tmp_path)
    assert hadolint(REPOSITORY / "deploy/Dockerfile").output == ""
