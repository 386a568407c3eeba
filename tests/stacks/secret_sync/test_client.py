"""The client, against simulated servers on loopback. Clouds' metadata services are replaced by a mock transport."""

import json
import ssl
import threading
from contextlib import ExitStack
from datetime import timedelta

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from sandbox.core.cloud import World
from sandbox.core.errors import CallerGoneError
from sandbox.core.faults import Effect, Fault
from sandbox.core.web import Response, WebServer
from sandbox.infisical.cloud import InfisicalCloud
from stacks.errors import InputError, StackwrightError
from stacks.secret_sync.infisical.api import Infisical
from stacks.secret_sync.infisical.cloud_identity import CloudIdentity
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.secret_sync.system import SecretSyncSystem
from stacks.system import Mode
from tests.stacks.secret_sync.certificates import Certificate, private_pem
from tests.stacks.secret_sync.manifests import dynamic, scope, secret, static, successor, target, universal_auth
from tests.support.passes import make_context

pytestmark = pytest.mark.slow

CREDENTIALS = {"clientId": "client", "clientSecret": "the-client-secret"}
LOGIN = secret("login", "team", CREDENTIALS)


class Server:
    """A simulated Infisical in this process. `intercept` may answer in its place."""

    def __init__(self, tls=None):
        self.web = WebServer(tls=tls)
        self.world = World()
        self.world.clock.freeze(self.world.clock.now())
        self.host = f"{self.web.url}/api"
        self.statuses = []
        self.intercept = lambda _request: None
        self._cloud = InfisicalCloud(self.world, self.web.url)
        self.web.handler = self._answer
        threading.Thread(target=self.web.serve_forever, args=(0.01,), daemon=True).start()
        self.control("add_identity", identity_id="client", accepts={"universal-auth": CREDENTIALS}, token_ttl=600)
        self.control("set_dynamic_secret", project="shop", name="db")
        self.set_secrets({"A": self.host})

    def control(self, control, **arguments):
        return self._cloud.controls()[control](account="org", **arguments)

    def set_secrets(self, values, **where):
        self.control("set_secrets", project="shop", values=values, **where)

    def fail(self, code, effect=Effect.ERROR, **options):
        self.world.faults.arm(Fault(cloud="infisical", effect=effect, code=code, **options))

    def count(self, path):
        return sum(path in asked for asked, _ in self.statuses)

    def _answer(self, request):
        response = self.intercept(request) or self._cloud.handle(request)
        self.statuses.append((request.path, response.status))
        return response


class Client:
    def __init__(self, server, cloud_identity=None, **settings):
        self._clock = server.world.clock.now
        self.system = SecretSyncSystem(SecretSyncSettings(host_api=server.host, **settings), cloud_identity)

    def open(self, *sources):
        context = make_context(self.system, *sources, mode=Mode.PREVIEW, clock=self._clock)
        sync = self.system.load(context)
        return Infisical(self.system.sessions.open(context, sync.access)), sync.source

    def read(self, manifest=None, login=LOGIN):
        server, source = self.open(manifest or static(), login)
        return {value.key: value.text for value in reversed(server.read_values(source))}

    def create_lease(self):
        server, source = self.open(dynamic(), LOGIN)
        return server.create_lease(source.folder, source.name, source.ttl)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("stacks.secret_sync.infisical.transport._READ_PAUSES_SECONDS", (0, 0))


@pytest.fixture
def start_server():
    with ExitStack() as stack:

        def start(tls=None):
            server = Server(tls)
            stack.callback(server.web.stop)
            return server

        yield start


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def client(server):
    return Client(server)


def scoped(**fields):
    return static(authentication=universal_auth("team", secretsScope=scope(**fields)))


def test_which_value_wins(server, client):
    for path in ("/app", "/app/deep", "/first", "/second"):
        server.set_secrets({"OWN": path, "IMPORTED": None if "app" in path else path}, path=path)
    server.control("set_imports", project="shop", path="/app", sources=[("dev", "/first"), ("dev", "/second")])

    assert client.read(scoped(secretsPath="/app")) == {"OWN": "/app", "IMPORTED": "/first"}
    assert client.read(scoped(secretsPath="/app", recursive=True))["OWN"] == "/app/deep"
    assert client.read(scoped(secretsPath="/app", secretName="IMPORTED")) == {"IMPORTED": "/first"}
    sources = [{"projectSlug": "shop", "environmentSlug": "dev", "secretPath": path} for path in ("/app", "/second")]
    assert client.read(successor(sources=sources)) == {"OWN": "/app", "IMPORTED": "/second"}


def test_an_etag_saves_the_transfer_but_not_the_values(server, client):
    assert client.read() == client.read() == {"A": server.host}
    server.set_secrets({"A": "new"})
    assert client.read() == {"A": "new"}
    assert [status for path, status in server.statuses if "secrets" in path] == [200, 304, 200]


def test_hidden_values_are_never_synced(server, client):
    server.control("add_identity", identity_id="client", accepts={"universal-auth": CREDENTIALS}, denied=["ReadValue"])
    with pytest.raises(StackwrightError, match="hides the value of A"):
        client.read()


def test_a_token_is_reused_and_replaced_ahead_of_expiry_or_once_refused(server, client):
    client.read()
    client.create_lease()
    assert server.count("login") == 1

    server.world.clock.advance(timedelta(seconds=590))
    client.read()
    assert (server.count("login"), {status for _, status in server.statuses}) == (2, {200, 304})

    for code, logins in (("TokenError", 3), ("UnauthorizedError", 4)):
        server.fail(code, action="CreateLease")
        client.create_lease()
        assert server.count("login") == logins
    assert len(server.control("leases")) == 3

    server.fail("PermissionDenied", action="ListSecrets")
    with pytest.raises(StackwrightError, match="403 PermissionDenied"):
        client.read()
    assert server.count("login") == 4


def test_a_wrong_secret_never_trips_the_lockout_or_borrows_a_token(server, client):
    client.read()
    wrong = secret("login", "team", {**CREDENTIALS, "clientSecret": "wrong"})
    for _ in range(12):
        with pytest.raises(StackwrightError, match="Invalid credentials") as caught:
            client.read(login=wrong)
        assert caught.value.retry_after
        server.world.clock.advance(timedelta(seconds=10))
    assert server.count("login") == 4
    assert Client(server).read()


def test_reads_are_retried_and_a_lease_is_asked_for_once(server, client):
    server.fail("500", action="ListSecrets", times=2)
    assert client.read()

    server.fail("504", Effect.ERROR_AFTER, action="CreateLease")
    with pytest.raises(StackwrightError) as failed:
        client.create_lease()

    def hang_up(request):
        server.statuses.append((request.path, 0))
        raise CallerGoneError

    server.intercept = hang_up
    with pytest.raises(StackwrightError, match="the connection broke") as dropped:
        client.create_lease()
    assert (failed.value.may_have_acted, dropped.value.may_have_acted, server.count("leases")) == (True, True, 2)


def test_a_silent_server_times_out(server):
    server.fail("", Effect.BLOCK_AFTER, action="Login")
    with pytest.raises(StackwrightError, match=r"no answer in 0\.2 seconds") as caught:
        Client(server, timeout_seconds=0.2).create_lease()
    assert not caught.value.may_have_acted
    server.world.faults.clear()


def test_a_rate_limit_is_waited_out_and_holds_up_no_write(server, client):
    server.fail("429", action="ListSecrets")
    for _ in range(2):
        with pytest.raises(StackwrightError, match=r"(?i)rate limit") as caught:
            client.read()
        assert caught.value.retry_after == timedelta(seconds=7)
    assert server.count("secrets/raw") == 1
    assert client.create_lease()
    server.world.clock.advance(timedelta(seconds=7))
    assert client.read()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda body: Response({"error": "BadRequest", "message": f"no: {body.decode()}"}, 400), "400 BadRequest: no"),
        (lambda body: Response(b"<html>" + body, 502), "502 Http502"),
        (lambda body: Response(b"<html>" + body), "not Infisical's JSON"),
        (lambda body: Response({"accessToken": [body.decode()]}), "unexpected shape at accessToken"),
        (lambda _: Response({"message": [{"message": "Required"}]}, 422), "422 Http422: Required"),
        (lambda _: Response(None, 307, {"Location": "/elsewhere"}), "307"),
    ],
)
def test_odd_replies_give_clear_errors_without_the_credential(server, client, reply, message):
    server.intercept = lambda request: reply(request.body)
    with pytest.raises(StackwrightError, match=message) as caught:
        client.read()
    assert CREDENTIALS["clientSecret"] not in str(caught.value)
    assert len(server.statuses) == 1


def test_two_hosts_with_two_cas_never_mix(start_server, tmp_path):
    servers, cas = [], []
    for name in ("one", "two"):
        cas.append(Certificate(name))
        (tmp_path / name).write_text(cas[-1].key_pem + cas[-1].pem)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(tmp_path / name)
        servers.append(start_server(tls))
    client = Client(servers[0], allow_hosts=servers[1].host)

    def read(host, ca):
        manifest = static(hostAPI=servers[host].host, tls={"caRef": target("ca", "team", key="ca.crt")})
        return client.read([manifest, secret("ca", "team", {"ca.crt": cas[ca].pem})])["A"]

    for own, other in ((0, 1), (1, 0), (0, 1)):
        assert read(own, own) == servers[own].host
        with pytest.raises(StackwrightError, match="CERTIFICATE_VERIFY_FAILED"):
            read(own, other)
    with pytest.raises(StackwrightError, match="CERTIFICATE_VERIFY_FAILED"):
        client.read()
    assert [server.count("login") for server in servers] == [1, 1]
    assert {status for server in servers for _, status in server.statuses} == {200, 304}


def test_an_edited_record_cannot_widen_the_policy(server, client, start_server):
    other = start_server()
    context = make_context(client.system, dynamic(), LOGIN, mode=Mode.APPLY)
    access = client.system.load(context).access.model_copy(update={"host": other.host})
    with pytest.raises(InputError, match="ALLOW_HOSTS"):
        client.system.sessions.open(context, access)
    assert other.statuses == []


class FakeAws:
    def get_config_variable(self, _name):
        return "eu-west-1"

    def get_credentials(self):
        from botocore.credentials import Credentials

        return Credentials("AKIDEXAMPLE", "secret-key", "session-token")


def fake_clouds(request):
    """Each token spells out what it was asked for."""
    query = request.url.params
    if request.headers.get("Metadata") == "true":
        return httpx.Response(200, json={"access_token": f"{query['resource']} {query.get('client_id')}"})
    if request.headers.get("Metadata-Flavor") == "Google":
        return httpx.Response(200, text=f"google {query['audience']}")
    assert request.url.path.endswith("/app@project.test:signJwt")
    assert request.headers["Authorization"].count(".") == 2
    return httpx.Response(200, json={"signedJwt": json.loads(request.content)["payload"]})


@pytest.mark.parametrize(
    ("block", "fields", "route", "expected"),
    [
        ("ldapAuth", {"credentialsRef": target("ldap", "team")}, "ldap-auth", {"username": "u", "password": "p"}),
        ("awsIamAuth", {}, "aws-auth", {"accessKeyId": "AKIDEXAMPLE"}),
        ("azureAuth", {}, "azure-auth", {"jwt": "https://management.azure.com/ None"}),
        ("azureAuth", {"resource": "api://x&client_id=c"}, "azure-auth", {"jwt": "api://x c"}),
        ("azureAuth", {"resource": "api://x", "azureManagedIdentityClientId": "d"}, "azure-auth", {"jwt": "api://x d"}),
        ("gcpIdTokenAuth", {}, "gcp-auth", {"jwt": "google id"}),
        ("gcpIamAuth", {}, "gcp-auth", {"jwt": '{"sub": "app@project.test", "aud": "id"}'}),
    ],
)
def test_login_methods(server, tmp_path, block, fields, route, expected):
    if block == "gcpIamAuth":
        key = private_pem(rsa.generate_private_key(65537, 1024))
        account = {"client_email": "app@project.test", "private_key_id": "1", "private_key": key}
        (tmp_path / "key.json").write_text(json.dumps(account))
        fields = {"serviceAccountKeyFilePath": str(tmp_path / "key.json")}
    server.control("add_identity", identity_id="id", accepts={route: expected})
    identity = CloudIdentity(httpx.MockTransport(fake_clouds), FakeAws())
    client = Client(server, identity, allow_cloud_identity="team", allow_key_files=f"team:{tmp_path}/*")
    manifest = static(authentication={block: {"identityId": "id", "secretsScope": scope(), **fields}})
    assert client.read(manifest, secret("ldap", "team", {"username": "u", "password": "p\n"})) == {"A": server.host}


def test_a_missing_cloud_identity_is_explained(server):
    identity = CloudIdentity(httpx.MockTransport(lambda _: httpx.Response(400)), FakeAws())
    manifest = static(authentication={"azureAuth": {"identityId": "id", "secretsScope": scope()}})
    with pytest.raises(StackwrightError, match=r"Could not prove the azure identity: .* answered 400"):
        Client(server, identity, allow_cloud_identity="*").read(manifest)
