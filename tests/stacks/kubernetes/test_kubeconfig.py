import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stacks.errors import InputError
from stacks.kubernetes import kubeconfig
from stacks.kubernetes.client import KubernetesCluster, connect
from stacks.kubernetes.cluster import ClusterError
from stacks.kubernetes.kubeconfig import ambient_access


def config(name, *, server="https://127.0.0.1:1", user=None, namespace=None, current=True):
    return {
        "current-context": name if current else "",
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": user or {}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
    }


@pytest.fixture
def use(tmp_path, monkeypatch):
    def write(*configs):
        paths = [tmp_path / str(number) / "config" for number in range(len(configs))]
        for path, content in zip(paths, configs, strict=True):
            path.parent.mkdir()
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "absent", *paths])))

    return write


def test_the_first_file_to_set_a_value_wins(use, tmp_path):
    use(
        config("a", server="https://first", current=False),
        config("b", namespace="team", user={"tokenFile": "token"}),
        config("a", server="https://second"),
    )
    current, chosen = ambient_access(), ambient_access("a")
    assert (current.context, current.namespace) == ("b", "team")
    assert current.user == {"tokenFile": str(tmp_path / "1/token")}
    assert (chosen.cluster["server"], chosen.namespace) == ("https://first", "default")


def test_no_kubeconfig_means_no_cluster(use):
    use("")
    assert connect() is None


def test_a_pod_uses_its_service_account_unless_it_has_a_kubeconfig(use, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("t")
    (tmp_path / "namespace").write_text("system\n")
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT_DIR", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    assert (ambient_access().cluster["server"], ambient_access().namespace) == ("https://[::1]:443", "system")
    use(config("a"))
    assert ambient_access().context == "a"


@pytest.mark.parametrize(
    ("content", "context", "message"),
    [
        pytest.param(config("a"), "b", "no context named 'b'. It has a", id="unknown context"),
        pytest.param("users: [{token: hunter2", None, "not valid YAML", id="broken YAML"),
        pytest.param("- hunter2", None, "not a kubeconfig", id="a list"),
        pytest.param({"users": ["hunter2"]}, None, "`users` is not a list of named entries", id="wrong shape"),
        pytest.param(config("a", server=""), None, "has no `server`", id="no server"),
        pytest.param(config("a", user={"client-certificate-data": "hunter2"}), None, "cannot be used", id="bad key"),
    ],
)
def test_a_bad_kubeconfig_is_explained_without_its_content(use, content, context, message):
    use(content)
    with pytest.raises(InputError, match=message) as refusal:
        connect(context)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("user", [{"exec": {"command": "true"}}, {"tokenFile": "token"}])
def test_a_kubeconfig_from_data_may_not_reach_into_this_machine(user):
    with pytest.raises(InputError, match="Embed the credentials"):
        KubernetesCluster.from_kubeconfig(config("a", user=user))


@pytest.fixture
def server():
    """Accepts only the token `second`, and throttles the first request that carries it."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_response({0: 401, 1: 429}.get(seen.count("Bearer second"), 200))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", seen
        http.shutdown()


def test_a_credential_plugin_runs_again_when_its_token_is_refused(use, server, tmp_path):
    url, seen = server
    plugin = (
        "import json, os, pathlib; ran = pathlib.Path(os.environ['RAN']);"
        "token = 'second' if ran.exists() else 'first'; ran.write_text(os.environ['KUBERNETES_EXEC_INFO']);"
        "print(json.dumps({'status': {'token': token}}))"
    )
    execution = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-Sc", plugin],
        "env": [{"name": "RAN", "value": str(tmp_path / "ran")}],
    }
    use(config("a", server=url, user={"exec": execution}))
    with connect() as cluster:
        assert cluster.request("GET", "/healthz") == {"text": "ok"}
    assert seen == ["Bearer first", "Bearer second", "Bearer second"]
    assert json.loads((tmp_path / "ran").read_text())["kind"] == "ExecCredential"


def test_refused_credentials_name_the_server(server):
    url, _ = server
    with (
        KubernetesCluster.from_kubeconfig(config("a", server=url, user={"token": "hunter2"})) as cluster,
        pytest.raises(ClusterError, match=f"{url} does not accept the kubeconfig's credentials"),
    ):
        cluster.identifier()
