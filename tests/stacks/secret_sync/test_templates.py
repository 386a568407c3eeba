import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PublicFormat, pkcs12

from stacks.errors import StackwrightError
from stacks.manifests.document import ObjectRef
from stacks.secret_sync.templates import TargetTemplate, Value, target_content
from tests.stacks.secret_sync.certificates import Certificate, private_pem

TARGET = ObjectRef("", "Secret", "team", "app")
MARKER = "hunter2 marker"
VALUES = [Value(key="A", path="/web", text=MARKER), Value(key="A", path="/shared", text="hidden")]


def content(data, values=VALUES, **options):
    return target_content(TARGET, TargetTemplate(data=data, **options), values)


def rendered(source, text):
    return content({"out": source}, [Value(key="A", path="/", text=text)])["out"].decode(errors="replace")


def test_a_template_selects_keys_or_adds_to_them():
    data = {"path": "{{ .A.SecretPath }}"}
    assert target_content(TARGET, None, VALUES) == {"A": MARKER.encode()}
    assert content(data) == {"path": b"/web"}
    assert content(data, include_all=True) == {"A": MARKER.encode(), "path": b"/web"}


def test_the_successor_has_one_template_for_all_keys_and_secret_from():
    source = (
        '{{ range $key, $secret := . }}X_{{ $key }}: {{ quote $secret }}\n{{ end }}B: {{ secretFrom "shared/" "A" }}'
    )
    assert content(source, successor=True) == {"B": b"hidden", "X_A": MARKER.encode()}


def test_binary_values_survive():
    values = [Value(key="A", path="/", text="/wCA")]
    data = {"raw": "{{ decodeBase64ToBytes .A.Value }}", "again": "{{ .A.Value | b64dec | encodeBase64 }}"}
    assert content(data, values) == {"raw": b"\xff\0\x80", "again": b"/wCA"}


def test_yaml_and_json_functions():
    assert rendered("{{ (fromYaml .A.Value).b | toYaml }}", "b: {z: 'no', c: [1]}") == 'c:\n- 1\nz: "no"'
    assert json.loads(rendered("{{ toJson . }}", "x")) == {"A": {"value": "x", "secretPath": "/"}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": "{{ .B.Value }}"}, "template.data.x: template line 1: there is no key 'B'"),
        ({"x": "{{ .A.Vaule }}"}, "Vaule"),
        ({"x": '{{ (index . "B").Value }}'}, "there is no key"),
        ({"x": "{{ b64dec .A.Value }}"}, "error calling b64dec"),
        ({"x": '{{ fromYaml (print "[" .A.Value) }}'}, "error calling fromYaml"),
        ({"x": '{{ secretFrom "/none" "A" }}'}, "error calling secretFrom"),
        ({"x": "{{ repeat 99999 .A.Value }}"}, "exceed Kubernetes' limit"),
        ("{{ .A }}", "does not render a YAML map"),
        ("a: [{{ .A }}", "does not render a YAML map"),
        ("{{ .A }}: x", "renders an invalid key"),
    ],
)
def test_a_failure_names_the_cause_and_no_value(data, message):
    with pytest.raises(StackwrightError, match="Secret team/app is left as it is") as caught:
        content(data, successor=True)
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_certificate_functions():
    root = Certificate("root")
    middle = Certificate("middle", root)
    leaf = Certificate("leaf", middle)
    shuffled = root.pem + leaf.pem + middle.pem
    assert rendered('{{ filterPEM "private key" .A.Value }}', shuffled + leaf.key_pem) == leaf.key_pem
    for part, expected in (("leaf", leaf), ("intermediate", middle), ("root", root)):
        assert rendered(f'{{{{ filterCertChain "{part}" .A.Value }}}}', shuffled) == expected.pem

    chain = [root.certificate, middle.certificate]
    archive = pkcs12.serialize_key_and_certificates(
        None, leaf.key, leaf.certificate, chain, BestAvailableEncryption(b"pw")
    )
    encoded = base64.b64encode(archive).decode()
    assert rendered('{{ .A.Value | b64dec | pkcs12keyPass "pw" }}', encoded) == leaf.key_pem
    assert rendered('{{ .A.Value | b64dec | pkcs12certPass "pw" }}', encoded) == leaf.pem + middle.pem + root.pem


def test_json_web_keys():
    def jwk(numbers, **fields):
        encoded = {name: base64.urlsafe_b64encode(n.to_bytes((n.bit_length() + 7) // 8)) for name, n in numbers.items()}
        return json.dumps({name: text.decode().rstrip("=") for name, text in encoded.items()} | fields)

    curve, prime = Certificate("key").key, rsa.generate_private_key(65537, 1024)
    c, p = curve.private_numbers(), prime.private_numbers()
    factors = {"p": p.p, "q": p.q, "d": p.d, "dp": p.dmp1, "dq": p.dmq1, "qi": p.iqmp}
    for key, text in (
        (curve, jwk({"x": c.public_numbers.x, "y": c.public_numbers.y, "d": c.private_value}, kty="EC", crv="P-256")),
        (prime, jwk({"n": p.public_numbers.n, "e": p.public_numbers.e, **factors}, kty="RSA")),
    ):
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        assert rendered("{{ jwkPublicKeyPem .A.Value }}", text) == public
        assert rendered("{{ jwkPrivateKeyPem .A.Value }}", text) == private_pem(key)
