import json
import re

import pytest
import yaml

from components.garden import graph, names
from stacks.garden import health
from stacks.garden.strays import DISPOSABLE_KINDS
from stacks.garden.system import GardenSystem
from tests.stacks.garden.manifests import garden, with_every_option

pytestmark = pytest.mark.slow


class Objects:
    def __init__(self, rendering):
        self.rendering = rendering
        self.components = {resource.name.partition("/")[0] for resource in rendering.resources}
        self.all = [resource.inputs for resource in rendering.resources]

    def of(self, *kinds):
        return {each["metadata"]["name"]: each for each in self.all if each["kind"] in kinds}

    def pods(self):
        return {name: each["spec"]["template"]["spec"] for name, each in self.of("Deployment", "StatefulSet").items()}

    def flags(self, workload):
        return dict(flag.removeprefix("--").split("=", 1) for flag in self.pods()[workload]["containers"][0]["args"])


@pytest.fixture(scope="module")
def full(render):
    return Objects(render(GardenSystem(), with_every_option()))


@pytest.fixture(scope="module")
def old_and_small(render):
    annotations = {"images.stackwright.dev/etcd-druid": "mirror.example/druid:1"}
    oidc = {"issuerURL": "https://id.example", "clientID": "garden", "caBundle": "PEM", "requiredClaims": {"a": "b"}}
    server = {"oidcConfig": oidc, "sni": {"secretName": "own", "domainPatterns": ["api.own.example"]}}
    kubernetes = {"version": "1.26.1", "kubeAPIServer": server}
    return Objects(render(GardenSystem(), garden(annotations=annotations, kubernetes=kubernetes)))


def test_every_component_declares_objects_and_the_optional_ones_can_be_left_out(full, old_and_small):
    assert full.components == graph.AFTER.keys() - {"virtual-cluster"}
    assert full.components - old_and_small.components == {*graph.OBSERVABILITY, "hvpa", "hvpa-crd"}
    assert not old_and_small.of("ServiceMonitor")


def test_the_health_checks_cover_every_workload(full):
    checked = (*health.ESSENTIALS, *health.INGRESS, *health.VPA, *health.HVPA, *health.OBSERVABILITY)
    assert {ref.name for ref in checked} == full.of("Deployment", "StatefulSet", "Etcd").keys()


def test_strays_are_looked_for_in_every_runtime_kind_that_holds_no_data(full, old_and_small):
    resources = (*full.rendering.resources, *old_and_small.rendering.resources)
    declared = {
        (each.inputs["apiVersion"], each.inputs["kind"]) for each in resources if not names.is_virtual(each.name)
    }
    # In another version than the declared one, a wanted object would pass for a stray.
    searched = {(api_version, kind) for api_version, kinds in DISPOSABLE_KINDS.items() for kind in kinds}
    assert searched <= declared
    assert {kind for _, kind in declared - searched} == {"Namespace", "CustomResourceDefinition", "Etcd"}


def test_only_the_etcds_and_the_namespace_are_precious(full):
    precious = {resource.name for resource in full.rendering.resources if resource.precious}
    assert precious == {"namespace/garden", "etcd/virtual-garden-etcd-main", "etcd/virtual-garden-etcd-events"}


def test_pods_refer_only_to_what_exists_and_flags_only_to_what_is_mounted(full):
    plan = full.rendering.plan
    secrets = {*plan.decision.args.secrets.values(), *plan.spec.secrets, *full.of("Secret")}
    for name, pod in full.pods().items():
        assert pod["priorityClassName"] in full.of("PriorityClass")
        assert pod.get("serviceAccountName") in (None, *full.of("ServiceAccount"))
        for volume in pod.get("volumes", ()):
            for source in volume.get("projected", {}).get("sources", [volume]):
                if secret := source.get("secret"):
                    assert secret.get("secretName", secret.get("name")) in secrets
                if config_map := source.get("configMap"):
                    assert config_map["name"] in ("istio-ca-root-cert", *full.of("ConfigMap"))
        for container in pod["containers"]:
            mounts = tuple(f"{mount['mountPath']}/" for mount in container.get("volumeMounts", ()))
            paths = re.findall(r"=(/(?:etc|srv|var|tmp)/\S+)", " ".join(container.get("args", ())))
            assert all(path.startswith(mounts) for path in paths), name


def test_settings_reach_the_api_server(full, old_and_small):
    flags = full.flags("virtual-garden-kube-apiserver")
    events = "https://virtual-garden-etcd-events-client:2379"
    assert flags["api-audiences"] == "landscape,gardener"
    assert flags["etcd-servers-overrides"] == f"/events#{events},coordination.k8s.io/leases#{events}"
    assert flags["service-account-issuer"] == "https://api.garden.demo.example", "the default stays accepted, last"
    assert flags["disable-admission-plugins"] == "LimitRanger"
    assert not {"anonymous-auth", "audit-log-path"} & flags.keys()
    (files,) = (
        each["data"] for name, each in full.of("ConfigMap").items() if name.startswith("kube-apiserver-admission")
    )
    assert yaml.safe_load(files["validatingadmissionwebhook.yaml"])["kubeConfigFile"].endswith("/kubeconfig")

    flags = old_and_small.flags("virtual-garden-kube-apiserver")
    assert (flags["oidc-required-claim"], flags["oidc-ca-file"]) == ("a=b", "/srv/kubernetes/oidc/ca.crt")
    assert flags["tls-sni-cert-key"].endswith("/tls.key:api.own.example")


def test_flags_and_images_follow_the_kubernetes_version(full, old_and_small):
    for objects, is_old in ((full, False), (old_and_small, True)):
        assert ("csidrivers=false" in objects.flags("virtual-garden-kube-apiserver")["runtime-config"]) == is_old
        controllers = objects.flags("virtual-garden-kube-controller-manager")["controllers"]
        assert ("-device-taint-eviction-controller" not in controllers) == is_old
    images = {name: pod["containers"][0]["image"] for name, pod in old_and_small.pods().items()}
    assert images["virtual-garden-kube-apiserver"].endswith("/kube-apiserver:v1.26.1")
    assert images["etcd-druid"] == "mirror.example/druid:1"


def test_high_availability_and_backups(full, old_and_small):
    def shape(objects):
        main = objects.of("Etcd")["virtual-garden-etcd-main"]["spec"]
        replicas = objects.of("Deployment")["virtual-garden-kube-apiserver"]["spec"]["replicas"]
        return main["replicas"], "peerUrlTls" in main["etcd"], replicas, main["backup"].get("store", {}).get("prefix")

    assert shape(full) == (3, True, 3, "virtual-garden-etcd-main/etcd-main")
    assert shape(old_and_small) == (1, False, 2, None)
    assert "store" not in full.of("Etcd")["virtual-garden-etcd-events"]["spec"]["backup"]


def test_no_secret_is_rendered(full):
    assert "hook.garden.svc" not in json.dumps(full.all)
    assert not any("data" in secret for secret in full.of("Secret").values())


def test_the_default_images_are_those_of_gardeners_image_vector(upstream, full):
    vector = yaml.safe_load((upstream / "garden/v1.91.0/images.yaml").read_text())["images"]
    listed = {image["name"]: image for image in vector}
    for name, reference in full.rendering.plan.decision.args.images.items():
        tag = listed[name].get("tag") or ("v1.34.3" if name.startswith("kube-") else "v1.91.0")
        assert reference == f"{listed[name]['repository']}:{tag}"


def assert_accepted(kube, objects):
    """The runtime API server judges the virtual cluster's objects too."""
    for each in objects.of("Namespace").values():
        kube.apply(each)
    kube.install_crds(list(objects.of("CustomResourceDefinition").values()))
    for each in objects.all:
        if each["kind"] not in ("CustomResourceDefinition", "Endpoints", "EndpointSlice"):
            known = json.loads(re.sub(r'"\[(unknown|secret)\]"', '""', json.dumps(each)))
            query = "dryRun=All&fieldValidation=Strict&fieldManager=test&force=true"
            kube.request("PATCH", f"{kube.path_of(known)}?{query}", known, "application/apply-patch+yaml")


@pytest.mark.private_sandbox
def test_the_api_server_accepts_every_object_with_the_real_etcd_crd(upstream, crds, kube, full):
    crds.install(upstream / "garden/v1.91.0/crd-etcds.yaml")
    assert_accepted(kube, full)
