"""Providers' own classes, rendered as they are and judged by Cluster API's real CRDs."""

import gzip
from functools import cache

import pytest
import yaml

from stacks.kubernetes.crd import plural_of, structural_schema
from stacks.manifests.reader import read_documents
from stacks.manifests.variables import read_env_file
from stacks.topology.live.comparison import contains
from stacks.topology.models import v1beta1, v1beta2
from tests.stacks.topology.fakes import manifests_of, plan
from tests.stacks.topology.fleet import BASIC, HOSTED, Files, with_every_setting, with_v1beta1_cluster

SAMPLES = {
    "v1.7.1": [
        ("aws", "cluster-template-simple-clusterclass.yaml"),
        ("azure-aks", "cluster-template-aks-clusterclass.yaml", "cluster-template-aks-topology.yaml"),
        ("capd-v1beta1", "clusterclass-quick-start.yaml", "cluster-template-development.yaml"),
    ],
    "v1.14.0": [
        ("capd-e2e-v1beta2", "clusterclass-quick-start.yaml", "cluster-with-topology.yaml"),
        ("capd-v1beta2", "clusterclass-quick-start.yaml", "cluster-template-development.yaml"),
        ("capd-v1beta2", "clusterclass-quick-start.yaml", "cluster-template-development-mp.yaml"),
        ("openstack", "clusterclass-dev-test.yaml", "cluster-template-topology.yaml"),
        ("vsphere", "clusterclass-template.yaml", "cluster-template-topology.yaml"),
    ],
}


@cache
def read_crd(path):
    return yaml.load(gzip.decompress(path.read_bytes()), yaml.CSafeLoader)


def read_sample(upstream, folder, *names):
    at = upstream / "topology" / folder
    return read_documents([at / name for name in names], read_env_file(at / "vars.env"))


def serving_only(crd, name):
    """No conversion webhook runs here, so storing an object in another version would prune it."""
    [version] = (version for version in crd["spec"]["versions"] if version["name"] == name)
    return {**crd, "spec": {**crd["spec"], "versions": [{**version, "storage": True}]}}


@pytest.mark.parametrize(
    ("release", "version"), [("v1.7.1", "v1beta1"), ("v1.14.0", "v1beta2"), ("v1.14.0", "v1beta1")]
)
def test_real_crds_accept_every_sample_with_nothing_pruned(release, version, upstream, render, system, crds, cluster):
    paths = (upstream / "topology" / "crds" / release).glob("*.gz")
    definitions = [serving_only(read_crd(path), version) for path in paths if "clusterclasses" not in path.name]
    crds.install(definitions)
    judged = {crd["spec"]["names"]["kind"] for crd in definitions}

    every_setting = with_every_setting(Files("default"))
    if (release, version) == ("v1.14.0", "v1beta1"):
        sources = [with_v1beta1_cluster(every_setting), Files("default", HOSTED)]
    else:
        sources = [read_sample(upstream, *sample) for sample in SAMPLES[release]]
        sources += [every_setting] if version == "v1beta2" else []
    seen = set()
    for source in sources:
        rendering = render(system, source)
        assert not rendering.plan.context.warnings
        for body in (resource.inputs for resource in rendering.resources if resource.inputs["kind"] in judged):
            path = f"/apis/{body['apiVersion']}/namespaces/default/{plural_of(body['kind'])}"
            stored = cluster.request("POST", path, body=body, params={"dryRun": "All", "fieldValidation": "Strict"})
            assert contains(stored, dict(body)), body["metadata"]["name"]
            seen.add(body["kind"])
    assert seen >= judged - {"MachineHealthCheck"}


@pytest.mark.slow
@pytest.mark.parametrize("release", SAMPLES)
@pytest.mark.parametrize("plural", ["clusters", "clusterclasses"])
def test_models_know_every_field_of_the_real_crds(upstream, release, plural):
    def fields(schema, path=()):
        schema = schema.get("items", schema)
        for name, child in schema.get("properties", {}).items():
            yield (*path, name)
            if name not in ("openAPIV3Schema", "controlPlaneRef", "infrastructureRef"):
                yield from fields(child, (*path, name))

    crd = read_crd(upstream / "topology" / "crds" / release / f"cluster.x-k8s.io_{plural}.yaml.gz")
    schemas = {version["name"]: version["schema"]["openAPIV3Schema"] for version in crd["spec"]["versions"]}
    for name, models in (("v1beta1", v1beta1), ("v1beta2", v1beta2)):
        if name in schemas:
            ours = set(fields(structural_schema(models.ClusterSpec if plural == "clusters" else models.ClassSpec)))
            missing = {path[-1] for path in set(fields(schemas[name]["properties"]["spec"])) - ours}
            assert missing <= {"generateExtension", "validateExtension"}, "these two are aliases"


@pytest.mark.parametrize("example", [BASIC, HOSTED], ids=lambda path: path.name)
def test_examples_give_the_same_objects_every_time(example):
    first = plan(example)
    assert not first.context.warnings
    assert manifests_of(first) == manifests_of(plan(example))
