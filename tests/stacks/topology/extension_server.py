"""A Runtime SDK extension on loopback, over TLS with a certificate of its own."""

import base64
import ipaddress
import json
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

API_VERSION = "hooks.runtime.cluster.x-k8s.io/v1alpha1"


def self_signed():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "extension")])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private


class ExtensionServer:
    """`replies` holds, by hook, the fields of the reply, a function of the request, or an HTTP status."""

    def __init__(self, directory):
        self.replies = {}
        self.failure_policy = "Fail"
        self.requests = []
        self._certificate, key = self_signed()
        (directory / "extension.pem").write_bytes(self._certificate + key)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(directory / "extension.pem")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def config(self, **spec):
        client = {
            "url": f"https://127.0.0.1:{self._server.server_port}/base",
            "caBundle": base64.b64encode(self._certificate).decode(),
        }
        return {
            "apiVersion": "runtime.cluster.x-k8s.io/v1beta2",
            "kind": "ExtensionConfig",
            "metadata": {"name": "site"},
            "spec": {"clientConfig": client, **spec},
        }

    @property
    def called(self):
        """The hooks in the order of their calls. One that was asked again counts once."""
        hooks = [request["kind"].removesuffix("Request") for request in self.requests]
        return [hook for hook, before in zip(hooks, [None, *hooks], strict=False) if hook != before]

    def last(self, hook):
        return [request for request in self.requests if request["kind"] == f"{hook}Request"][-1]

    def _reply(self, path, request):
        hook = request["kind"].removesuffix("Request")
        if hook == "Discovery":
            assert path == f"/base/{API_VERSION}/discovery?timeout=10s"
            declared = {"timeoutSeconds": 30, "failurePolicy": self.failure_policy}
            handlers = [
                {"name": "main", "requestHook": {"apiVersion": API_VERSION, "hook": name}, **declared}
                for name in self.replies
            ]
            return {"handlers": handlers}
        assert path == f"/base/{API_VERSION}/{hook.lower()}/main?timeout=30s"
        self.requests.append(request)
        reply = self.replies[hook]
        return reply(request) if callable(reply) else reply

    def _handler(server):  # noqa: N805
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                reply = server._reply(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                is_status = isinstance(reply, int)
                body = b"" if is_status else json.dumps({"status": "Success", **reply}).encode()
                self.send_response(reply if is_status else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler
