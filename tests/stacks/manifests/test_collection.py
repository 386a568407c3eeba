import pytest

from stacks.errors import InputError
from stacks.manifests.collection import collect
from stacks.manifests.document import Document, Kind
from stacks.manifests.lookup import DocumentLookup
from stacks.manifests.reader import Reading, documents_from_text
from stacks.manifests.secrets import SECRET

CIPHERTEXT = "'ENC[AES256_GCM,data:x]'"


class Networks:
    def kinds(self):
        return [
            Kind(group="example.dev", kind="Network", versions=("v1beta1", "v1alpha1")),
            Kind(group="example.dev", kind="Region", versions=("v1",), namespaced=False),
            Kind(group="example.dev", kind="Service", versions=("v1",)),
            SECRET,
        ]

    def is_root(self, document):
        return document.ref.group == "example.dev" and document.kind in ("Network", "Region")

    def root_ref(self, document):
        return document.ref


def text(kind="Network", api_version="example.dev/v1beta1", metadata="{name: a}", rest=""):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {metadata}\n{rest}"


def gather(*texts, namespace=None):
    documents = [each for n, source in enumerate(texts) for each in documents_from_text(source, f"{n}.yaml")]
    return collect(Reading(documents=documents), [Networks()], namespace=namespace)


def test_namespaces_are_defaulted_by_scope():
    manifests = gather(
        text(),
        text(metadata="{name: b, namespace: own}"),
        text("Region", "example.dev/v1", "{name: c, namespace: stray}"),
        text("MachineTemplate", "other.dev/v1"),
        text("Namespace", "v1"),
        namespace="team",
    ).require_clean()
    assert [root.selector for root in manifests.roots] == ["Network/team/a", "Network/own/b", "Region/c"]
    assert [str(document.ref) for document in manifests.unlisted] == ["MachineTemplate team/a", "Namespace a"]
    assert manifests.find_root("Region.example.dev/c").document.name == "c"
    with pytest.raises(InputError, match=r"Did you mean Network/team/a\?"):
        manifests.find_root("Network/a")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (text("Netwrok"), "kind: unknown kind. Did you mean 'Network'?"),
        (text("network"), "kind: unknown kind. Did you mean 'Network'?"),
        (text("Secrets", "v1"), "kind: unknown kind. Did you mean 'Secret'?"),
        (text(api_version="exmaple.dev/v1beta1"), "unknown API group. Did you mean 'example.dev/v1beta1'?"),
        (text(api_version="v1beta1"), "unknown API group. Did you mean 'example.dev/v1beta1'?"),
        (text(api_version="example.dev/v1alpha2"), "not supported. Did you mean 'example.dev/v1alpha1'?"),
        (text(metadata="{name: a, namepsace: b}"), "metadata.namepsace: unknown field. Did you mean 'namespace'?"),
        (text(metadata="{}"), "metadata.name: is required"),
        (text(metadata="[a]"), "metadata: must be a mapping"),
        (text(metadata="{name: ../A}"), "metadata.name: is not a valid name"),
        (text(metadata="{name: '${NAME}'}"), "holds a variable. Give its value with --env-file."),
        (text(metadata="{name: a, labels: {a: true}}"), "metadata.labels.a: must be a string"),
        (text(rest="sepc: {}"), "sepc: unknown field. Did you mean 'spec'?"),
        (text("Secret", "v1", rest="stringdata: {}"), "Did you mean 'stringData'?"),
        (text(rest=f"spec: {{cidr: {CIPHERTEXT}}}"), "spec.cidr: is encrypted with SOPS"),
    ],
)
def test_a_mistake_is_one_problem_and_no_root(source, expected):
    manifests = gather(source)
    assert [expected in str(problem) for problem in manifests.problems] == [True]
    assert manifests.roots == []


@pytest.mark.parametrize(
    "source",
    [
        text("NetworkPolicy"),
        text("Network", "config.openshift.io/v1"),
        text("Service", "v1"),
        text("Kustomization", "kustomize.config.k8s.io/v1beta1", metadata=""),
        text("ClusterRole", "rbac.authorization.k8s.io/v1", "{name: 'system:a'}"),
    ],
)
def test_unrelated_kinds_are_counted(source):
    assert len(gather(source).require_clean().unlisted) == 1


def test_the_same_definition_twice_is_one():
    assert len(gather(text(), text(metadata="{name: a, namespace: default}")).require_clean().roots) == 1


def test_two_definitions_name_both_files():
    manifests = gather(text(), text(api_version="example.dev/v1alpha1"))
    assert str(*manifests.problems).startswith("1.yaml:1: Network default/a: is also defined, differently, at 0.yaml:1")
    assert manifests.roots == []


def test_two_definitions_of_an_unlisted_object_matter_only_when_it_is_read():
    manifests = gather(text("Deployment", "apps/v1"), text("Deployment", "apps/v1", rest="spec: {}")).require_clean()
    with pytest.raises(InputError, match="also defined"):
        manifests.lookup().get("apps/v1", "Deployment", "a", "default")


@pytest.mark.parametrize(("value", "from_file"), [("plain", True), (CIPHERTEXT, False)])
def test_a_file_wins_over_the_cluster_unless_it_is_encrypted(value, from_file):
    live = Document({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "namespace": "default"}})
    manifests = gather(text("Secret", "v1", rest=f"stringData: {{key: {value}}}\nsops: {{}}")).require_clean()
    assert bool(manifests.lookup(DocumentLookup([live])).get("v1", "Secret", "a", "default").file) is from_file
    assert manifests.lookup(DocumentLookup([])).get("v1", "Secret", "a", "default").file == "0.yaml"
