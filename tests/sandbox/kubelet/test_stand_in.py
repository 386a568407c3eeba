"""The stand-in against manifests of the test's own, so that it is checked apart from the Garden components."""

import json
import os
import ssl
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from sandbox.core.certificates import new_private_key
from sandbox.core.kube import Kube, KubeError
from tests.support.waiting import eventually

API_SERVER = "virtual-garden-kube-apiserver"
ETCD = "virtual-garden-etcd-main"
ACCOUNT = "serviceaccount.resources.gardener.cloud"


def garden_object(kind, name, api_version="v1", *, metadata=None, **fields):
    metadata = {"name": name, "namespace": "garden", **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def deployment(name, secrets=None, *, namespace="garden", **container):
    """`secrets` maps each volume's name to its Secret. A volume is mounted at /srv/NAME."""
    secrets = secrets or {}
    mounts = [{"name": volume, "mountPath": f"/srv/{volume}"} for volume in secrets]
    pod = {
        "containers": [{"name": name, "image": "example", "volumeMounts": mounts, **container}],
        "volumes": [{"name": volume, "secret": {"secretName": secret}} for volume, secret in secrets.items()],
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return garden_object("Deployment", name, "apps/v1", metadata={"namespace": namespace}, spec=spec)


def service(name, target):
    return garden_object(
        "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 443, "targetPort": target}]}
    )


def progress(kube, workload):
    live = kube.get(kube.path_of(workload))
    assert live["status"].get("observedGeneration") == live["metadata"]["generation"]
    return next(condition for condition in live["status"]["conditions"] if condition["type"] == "Progressing")


def roll_out(kube, workload):
    kube.apply(workload)
    eventually(
        lambda: progress(kube, workload)["reason"] == "NewReplicaSetAvailable",
        describe=lambda: progress(kube, workload),
    )


def test_a_workload_is_ready_only_when_it_could_start(kube, namespaces):
    namespaces.new("garden")
    elsewhere = deployment("elsewhere", namespace=namespaces.new())
    kube.apply(elsewhere)
    workload = deployment("waiting", {"settings": "settings"})
    kube.apply(workload)
    eventually(lambda: progress(kube, workload)["message"] == 'secret "settings" not found')

    kube.apply(garden_object("Secret", "settings", stringData={"a": "b"}))
    roll_out(kube, workload)

    kube.apply(deployment("waiting", image="example:never-ready"))
    eventually(lambda: "cannot pull" in progress(kube, workload)["message"])
    assert kube.get(kube.path_of(workload))["status"]["availableReplicas"] == 1

    workload["spec"]["template"]["spec"]["serviceAccountName"] = "absent"
    kube.apply(workload)
    eventually(lambda: "absent" in progress(kube, workload)["message"])
    assert kube.get(kube.path_of(elsewhere))["status"] == {}


def test_the_proxy_leads_nowhere_but_to_the_sandbox(sandbox):
    proxy = os.environ["STACKWRIGHT_GARDEN_PROXY_URL"]
    with pytest.raises(httpx.ProxyError, match="502"):
        httpx.get(sandbox.url("alicloud").replace("http:", "https:"), proxy=proxy)


@pytest.fixture
def identity(tmp_path):
    """One self-signed certificate that is the authority, every server and an administrator."""
    key_text = new_private_key()
    key = serialization.load_pem_private_key(key_text, None)
    subject, now = x509.Name.from_rfc4514_string("CN=tester,O=system:masters"), datetime.now(UTC)
    hosts = [API_SERVER, f"{ETCD}-client", "gardener-apiserver.kube-system.svc"]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    (tmp_path / "identity.pem").write_bytes(certificate + key_text)
    tls = ssl.create_default_context(cadata=certificate.decode())
    tls.load_cert_chain(tmp_path / "identity.pem")
    return tls, {"tls.crt": b64encode(certificate).decode(), "tls.key": b64encode(key_text).decode()}


def start_etcd(kube, crds):
    version = {"name": "v1alpha1", "served": True, "storage": True, "subresources": {"status": {}}}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"plural": "etcds", "kind": "Etcd"}
    spec = {"group": "druid.gardener.cloud", "scope": "Namespaced", "names": names}
    crds.install(
        {
            "metadata": {"name": "etcds.druid.gardener.cloud"},
            "spec": {**spec, "versions": [{**version, "schema": schema}]},
        }
    )
    tls = {"tlsCASecretRef": {"name": "identity", "dataKey": "tls.crt"}, "serverTLSSecretRef": {"name": "identity"}}
    etcd = garden_object(
        "Etcd", ETCD, "druid.gardener.cloud/v1alpha1", spec={"etcd": {"clientUrlTls": tls}, "backup": {"tls": tls}}
    )
    kube.apply(deployment("etcd-druid"))
    kube.apply(etcd)
    eventually(lambda: kube.get(kube.path_of(etcd)).get("status", {}).get("ready"))
    return etcd


def api_server(*more_flags):
    certificates = "etcd-cafile etcd-certfile tls-cert-file client-ca-file service-account-key-file"
    keys = "etcd-keyfile tls-private-key-file service-account-signing-key-file"
    flags = [
        *(f"--{name}=/srv/identity/tls.crt" for name in certificates.split()),
        *(f"--{name}=/srv/identity/tls.key" for name in keys.split()),
        f"--etcd-servers=https://{ETCD}-client:2379",
        "--secure-port=443",
        "--service-account-issuer=https://issuer.example",
        "--api-audiences=gardener",
        "--authorization-mode=RBAC",
        "--enable-aggregator-routing",
        *more_flags,
    ]
    probe = {"httpGet": {"path": "/readyz", "port": 443, "scheme": "HTTPS"}}
    command = ["/usr/local/bin/kube-apiserver"]
    return deployment(API_SERVER, {"identity": "identity"}, command=command, args=flags, readinessProbe=probe)


def request_token(kube, data):
    cluster = {"server": f"https://{API_SERVER}", "certificate-authority-data": data["tls.crt"]}
    user = {"client-certificate-data": data["tls.crt"], "client-key-data": data["tls.key"]}
    config = json.dumps({"clusters": [{"cluster": cluster}], "users": [{"user": user}]})
    kube.apply(garden_object("Secret", "manager", stringData={"kubeconfig": config}))
    kube.apply(deployment("virtual-garden-gardener-resource-manager", {"kubeconfig": "manager"}))
    metadata = {
        "labels": {"resources.gardener.cloud/purpose": "token-requestor", "resources.gardener.cloud/class": "shoot"},
        "annotations": {f"{ACCOUNT}/name": "robot", f"{ACCOUNT}/namespace": "kube-system"},
    }
    path = kube.path_of(kube.apply(garden_object("Secret", "shoot-access-robot", metadata=metadata)))
    return b64decode(eventually(lambda: kube.get(path).get("data"))["token"]).decode()


def register_gardener_api(kube, virtual, data):
    flags = [
        "--secure-port=8443",
        "--tls-cert-file=/srv/identity/tls.crt",
        "--tls-private-key-file=/srv/identity/tls.key",
    ]
    roll_out(kube, deployment("gardener-apiserver", {"identity": "identity"}, args=flags))
    address = kube.apply(service("gardener-apiserver", 8443))["spec"]["clusterIP"]
    place = {"namespace": "kube-system", "labels": {"kubernetes.io/service-name": "gardener-apiserver"}}
    ports = [{"name": "https", "port": 443}]
    virtual.apply(garden_object("Service", "gardener-apiserver", metadata=place, spec={"ports": ports}))
    slice_fields = {"addressType": "IPv4", "endpoints": [{"addresses": [address]}], "ports": ports}
    virtual.apply(garden_object("EndpointSlice", "gardener", "discovery.k8s.io/v1", metadata=place, **slice_fields))
    spec = {
        "group": "core.gardener.cloud",
        "version": "v1beta1",
        "service": {"name": "gardener-apiserver", "namespace": "kube-system"},
        "caBundle": data["tls.crt"],
        "groupPriorityMinimum": 100,
        "versionPriority": 20,
    }
    metadata = {"name": "v1beta1.core.gardener.cloud"}
    path = virtual.path_of(
        virtual.apply(
            {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}
        )
    )
    eventually(lambda: [each["status"] for each in virtual.get(path)["status"].get("conditions", ())] == ["True"])


# The Garden's own tests run all of this too.
@pytest.mark.extended
def test_a_declared_control_plane_really_runs(sandbox, kube, crds, namespaces, identity):
    tls, data = identity
    proxy, mark = os.environ["STACKWRIGHT_GARDEN_PROXY_URL"], sandbox.mark()
    namespaces.new("garden")
    kube.apply(garden_object("Secret", "identity", data=data))
    etcd = start_etcd(kube, crds)
    kube.apply(service(API_SERVER, 443))
    roll_out(kube, api_server())
    virtual = Kube(f"https://{API_SERVER}", tls, proxy=proxy)
    virtual.request("POST", "/api/v1/namespaces", {"metadata": {"name": "kept"}})

    review = {"spec": {"token": request_token(kube, data)}}
    status = virtual.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review)["status"]
    assert status["user"]["username"] == "system:serviceaccount:kube-system:robot"

    register_gardener_api(kube, virtual, data)
    seeds = "/apis/core.gardener.cloud/v1beta1/seeds"
    virtual.request("POST", seeds, {"kind": "Seed", "metadata": {"name": "one"}})
    assert [seed["metadata"]["name"] for seed in virtual.items(seeds)] == ["one"]

    httpx.get(f"https://{ETCD}-client:8080/snapshot/full?final=true", verify=tls, proxy=proxy).raise_for_status()
    assert [call.id for call in sandbox.calls("etcd-backup", after=mark)] == [ETCD]

    assert virtual.get("/apis/batch/v1")
    roll_out(kube, api_server("--runtime-config=batch/v1=false"))
    assert virtual.get("/apis/batch/v1") is None
    assert virtual.get("/api/v1/namespaces/kept")

    kube.delete(kube.path_of(api_server()))
    kube.delete(kube.path_of(etcd))
    eventually(lambda: kube.get(kube.path_of(etcd)) is None)
    assert not list((sandbox.directory / "garden/etcd").iterdir())
    with pytest.raises(KubeError, match="no answer"):
        virtual.get("/api")
    crds.remove("etcds.druid.gardener.cloud")
