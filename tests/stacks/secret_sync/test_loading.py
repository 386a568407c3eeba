"""What is accepted, what is refused and what the administrator can allow. Nothing here reaches a server."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacks.errors import InputError
from stacks.kubernetes.cluster import ClusterError
from stacks.manifests.document import Document
from stacks.manifests.lookup import DocumentLookup
from stacks.secret_sync.durations import parse_ttl
from stacks.secret_sync.hosts import api_url
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.secret_sync.system import SecretSyncSystem
from stacks.system import Mode
from tests.stacks.secret_sync import samples
from tests.stacks.secret_sync.manifests import dynamic, scope, secret, source, static, successor, target, universal_auth
from tests.support.names import EXAMPLES
from tests.support.passes import make_context

HOST = "https://vault.test/api"
KEY_FILE_AUTH = {"gcpIamAuth": {"identityId": "id", "serviceAccountKeyFilePath": "/keys/team/../other.json"}}


def load(*sources, settings=None, **context):
    system = SecretSyncSystem(SecretSyncSettings(**{"host_api": HOST, **(settings or {})}))
    return system.load(make_context(system, *sources, **{"mode": Mode.PREVIEW, **context}))


def config_map(**data):
    metadata = {"name": "infisical-config", "namespace": "infisical-operator-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def with_target(**fields):
    return static(managedKubeSecretReferences=[target("app", "team", **fields)])


def with_scope(**fields):
    return static(authentication=universal_auth("team", secretsScope=scope(**fields)))


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (dynamic(leaseTTL="59s"), "spec.leaseTTL: must be from one minute"),
        (dynamic(leaseTTL="1h30m"), "spec.leaseTTL: must be from one minute"),
        (dynamic(leaseRevocationPolicy="revoke"), "spec.leaseRevocationPolicy: must be 'Revoke'"),
        (dynamic(dynamicSecret=source(projectId="id")), "exactly one of projectId and projectSlug"),
        (dynamic(authentication={}), "sets no login method"),
        (dynamic(hostAPI="https://user:pw@vault.test"), "spec.hostAPI: must be an http or https URL"),
        (static(tokenSecretReference=target("token", "team")), "is a legacy login"),
        (static(managedKubeSecretReferences=[]), "has no target"),
        (static(managedSecretReference=target("old", "team")), "is set beside managedKubeSecretReferences"),
        (static(managedKubeSecretReferences=[target("a", "team")] * 2), "repeats the name team/a"),
        (static(managedKubeSecretReferences=[target("../a", "team")]), "secretName: is not a Kubernetes name"),
        (static(managedKubeSecretReferences=[target("a", "x", creationPolicy="Owner")]), "cannot be Owner"),
        (with_scope(secretName="A", recursive=True), "sets both secretName and recursive"),
        (with_target(creationPolicy="owner"), "creationPolicy: must be 'Owner'"),
        (with_target(secretType="kubernetes.io/service-account-token"), "secretType: must not be"),
        (with_target(template={"data": {"a b": "x"}}), "is not a valid key"),
        (with_target(template={"data": {"a": '\n{{ env "HOME" }}'}}), "template.data.a: template line 2"),
        (with_target(template={"data": {"a": "{{ randInt 1 9 }}"}}), "randInt"),
        (with_target(template={"data": {"a": '{{ secretFrom "/" "A" }}'}}), "secretFrom"),
        (successor(syncOptions={"refreshInterval": "1s"}), "refreshInterval: must be 5s or more"),
        (successor(sources=[]), "spec.sources: must not be empty"),
        (successor()[:2], "InfisicalConnection team/app does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_name(manifest, message):
    with pytest.raises(InputError) as caught:
        load(manifest)
    assert message in str(caught.value)
    assert all(problem.line for problem in caught.value.problems)


def test_every_problem_is_reported_at_once():
    manifest = dynamic(leaseTTL="1s", dynamicSecret=source(secretName=""))
    with pytest.raises(InputError) as caught:
        load(manifest, secret("login", "team", {"clientId": "a"}), mode=Mode.OFFLINE)
    assert [problem.field for problem in caught.value.problems] == [
        "spec.leaseTTL",
        "spec.dynamicSecret.secretName",
        None,
    ]


@pytest.mark.parametrize(
    ("manifest", "setting", "too_narrow", "enough"),
    [
        (
            dynamic(hostAPI="https://evil.test/.corp.test"),
            "allow_hosts",
            "https://*.corp.test",
            "https://evil.test/api",
        ),
        (dynamic(hostAPI="http://vault.test"), "allow_hosts", "https://*", "http://*.test"),
        (dynamic(authentication=universal_auth("central")), "allow_read_from", "central:team", "*:central"),
        (dynamic(tls={"caRef": target("ca", "pki", key="ca.crt")}), "allow_read_from", "team:pk", "team:pki"),
        (dynamic(managedSecretReference=target("db", "shop")), "allow_write_to", "shop:*", "x:y, team:*"),
        (dynamic(authentication={"awsIamAuth": {"identityId": "id"}}), "allow_cloud_identity", "other", "team"),
        (dynamic(authentication=KEY_FILE_AUTH), "allow_key_files", "team:/keys/team/*", "team:/keys/other.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reaching_further_needs_the_administrator(manifest, setting, too_narrow, enough):
    for settings in ({}, {setting: too_narrow}):
        with pytest.raises(InputError, match=f"STACKWRIGHT_SECRET_SYNC_{setting.upper()}"):
            load(manifest, settings=settings)
    assert load(manifest, settings={setting: enough}).access

    warnings = []
    load(manifest, mode=Mode.OFFLINE, warnings=warnings)
    assert [setting.upper() in warning.fix for warning in warnings] == [True]


def test_ambient_credentials_allow_the_persons_own_cloud_identity():
    assert load(dynamic(authentication={"azureAuth": {"identityId": "id"}}), ambient_credentials=True).access


def test_the_config_map_gives_the_default_host_and_ca():
    ca = {"tls.caRef.secretName": "ca", "tls.caRef.secretNamespace": "pki", "tls.caRef.key": "ca.crt"}
    config = config_map(hostAPI="https://own.test/", **ca)
    in_cluster = DocumentLookup([Document(config)])
    access = load(dynamic(), lookup=in_cluster).access
    assert (access.host, access.ca.namespace) == ("https://own.test/api", "pki")

    with pytest.raises(InputError, match="must set all of"):
        load(dynamic(), config_map(**{"tls.caRef.key": "ca.crt"}))
    # A pull request must not be able to choose where credentials go.
    with pytest.raises(InputError, match="ALLOW_HOSTS"):
        load(dynamic(), config)


def test_an_unreadable_config_map_never_falls_back_to_the_cloud():
    class Forbidden:
        def get(self, *_):
            raise ClusterError("forbidden", status=403)

    assert load(dynamic(), lookup=Forbidden()).access.host == HOST
    with pytest.raises(InputError, match=r"spec\.hostAPI: is required"):
        load(dynamic(), lookup=Forbidden(), settings={"host_api": None})


def test_an_object_that_the_operator_wrote_back_is_accepted():
    blank_scope = {"envSlug": "", "secretsPath": ""}
    authentication = {
        **universal_auth("team", secretsScope=scope()),
        "awsIamAuth": {"identityId": "", "secretsScope": blank_scope},
        "ldapAuth": {"identityId": "", "credentialsRef": target("", ""), "secretsScope": blank_scope},
        "serviceToken": {"serviceTokenSecretReference": target("", ""), "secretsScope": blank_scope},
    }
    blanks = {"tokenSecretReference": target("", ""), "managedSecretReference": target("", "", creationPolicy="")}
    sync = load(static(authentication=authentication, hostAPI="", tls={"caRef": target("", "", key="")}, **blanks))
    assert (sync.access.login.method, sync.access.ca, len(sync.targets)) == ("universal", None, 1)


@pytest.mark.parametrize(
    ("fields", "seconds", "warns"),
    [
        ({}, 300, False),
        ({"resyncInterval": 10}, 10, False),
        ({"resyncInterval": 10, "syncConfig": {"resyncInterval": "2h"}}, 7200, False),
        ({"syncConfig": {"resyncInterval": "1s"}}, 300, True),
        ({"syncConfig": {"instantUpdates": True}}, 300, True),
    ],
)
def test_resync_interval(fields, seconds, warns):
    warnings = []
    assert load(static(**fields), warnings=warnings).source.interval == timedelta(seconds=seconds)
    assert bool(warnings) is warns


def test_metadata_is_copied_unless_the_template_gives_its_own():
    manifest = with_target()
    annotations = {"team": "a", "helm.sh/hook": "x", "pulumi.com/waitFor": "x", "stackwright.dev/suspend": "false"}
    manifest["metadata"] |= {"labels": {"tier": "web"}, "annotations": annotations}
    [copied] = load(manifest).targets
    assert copied.annotations == {
        "team": "a",
        "secrets.infisical.com/managed-annotations": "team",
        "secrets.infisical.com/managed-labels": "tier",
    }
    manifest["spec"] = with_target(template={"includeAllSecrets": True, "metadata": {"labels": {"own": "x"}}})["spec"]
    [own] = load(manifest).targets
    assert (own.labels, own.annotations) == ({"own": "x"}, {})


@pytest.mark.parametrize("sample", samples.CATALOGUES)
def test_the_catalogue_samples_are_refused_as_shipped_and_load_with_any_one_login(upstream, sample):
    [manifest] = samples.read(upstream, sample)
    with pytest.raises(InputError, match=r"sets \d login methods: universalAuth, kubernetesAuth"):
        load(manifest, mode=Mode.OFFLINE)

    blocks = manifest["spec"]["authentication"]
    blocks["kubernetesAuth"]["serviceAccountRef"] = {"name": "app", "namespace": "default"}
    blocks.get("ldapAuth", {})["credentialsRef"] = target("ldap", "default")
    for name in blocks.keys() - {"serviceToken"}:
        manifest["spec"]["authentication"] = {name: blocks[name]}
        assert load(manifest, mode=Mode.OFFLINE).access


@pytest.mark.slow
def test_the_examples_render_offline_with_nothing_known(render):
    rendered = {
        (example.stem, resource.name): resource.inputs["data"]
        for example in (EXAMPLES / "secret-sync").glob("*.yaml")
        for resource in render(SecretSyncSystem(), example).resources
    }
    assert rendered == {
        ("basic", "shop/orders-db"): "[unknown]",
        ("static", "shop/web"): "[unknown]",
        ("static", "shop/web-settings"): {"LOG_LEVEL": "[unknown]", "SMTP_HOST": "[unknown]"},
        ("connection-and-auth", "shop/mailer"): {"API_KEY": "[unknown]", "SMTP_URL": "[unknown]"},
    }


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1.5h", 5400), ("2 Days", 172800), ("60000", 60), ("1y", 31557600), ("", None), ("-1h", None)],
)
def test_ttl_grammar(text, seconds):
    assert parse_ttl(text) == (seconds and timedelta(seconds=seconds))


@given(st.from_regex(r"\A(https?://)?[a-zA-Z.@:]{0,8}(/(api|x|\?|#)?){0,3}\Z"))
def test_an_accepted_address_is_normal_and_has_no_user_or_query(text):
    url = api_url(text)
    assert url is None or (api_url(url) == url and url.endswith("/api") and not set("@?#") & set(url))
