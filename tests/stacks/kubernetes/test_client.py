"""The client and generated CRDs, on the real API server."""

import threading
from typing import Any, Literal

import pytest

from stacks.kubernetes import client
from stacks.kubernetes.client import Selection
from stacks.kubernetes.cluster import ClusterError
from stacks.kubernetes.crd import condition_columns, custom_resource_definition, plural_of, structural_schema
from stacks.manifests.document import Kind
from stacks.manifests.models import Model


def manifest(kind, namespace, name, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": fields.pop("labels", {})}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


def test_objects_are_written_listed_in_pages_and_deleted(cluster, namespace, monkeypatch):
    monkeypatch.setattr(client, "_PAGE_SIZE", 2)
    made = [cluster.create(manifest("ConfigMap", namespace, f"c{n}", labels={"odd": str(n % 2)})) for n in range(7)]
    assert cluster.list("v1", "ConfigMap", namespace, {"odd": "1"}) == made[1::2]

    cluster.apply(manifest("ConfigMap", namespace, "c0", data={"a": "dry"}), dry_run=True)
    assert cluster.patch(made[0], {"data": {"b": "2"}}).get("data") == {"b": "2"}
    with pytest.raises(ClusterError) as conflict:
        cluster.replace(made[0].body)
    assert (conflict.value.status, conflict.value.code) == (409, "Conflict")

    cluster.delete(made[0])
    cluster.delete(made[0])
    for name in ("c0", "", "..", "c1/../c2", "c1?x"):
        assert cluster.get("v1", "ConfigMap", name, namespace) is None


def test_a_watch_carries_any_text_and_ends_when_it_is_closed(cluster, namespace):
    selection = Selection(api_version="v1", kind="ConfigMap", namespace=namespace)
    watch = cluster.watch(selection, next(cluster.pages(selection)).resource_version)
    text = "line\u0085break\u2028" * 20_000
    cluster.create(manifest("ConfigMap", namespace, "long", data={"text": text}))
    events = iter(watch)
    change, document = next(events)
    assert (change, document.get("data", "text")) == ("ADDED", text)

    threading.Timer(0.05, watch.close).start()
    assert [change for change, _ in events if change != "BOOKMARK"] == []


def test_errors_never_quote_a_secret(cluster, namespace):
    stored = cluster.create(manifest("Secret", namespace, "stored"))
    attempts = [
        lambda: cluster.create(manifest("Secret", namespace, "new", stringData={"bad key": "hunter2"})),
        lambda: cluster.apply(manifest("Secret", namespace, "new", data={"key": {"nested": "hunter2"}})),
        lambda: cluster.patch(stored, {"data": {"key": "hunter2!"}}),
    ]
    for attempt in attempts:
        with pytest.raises(ClusterError, match="The API server refused") as refusal:
            attempt()
        assert "hunter2" not in str(refusal.value)


class Node(Model):
    """A part."""

    children: tuple["Node", ...] = ()
    port: int | str | None = None


class Spec(Model):
    display_name: str
    mode: Literal["a", "b"] = "a"
    root: Node | None = None
    labels: dict[str, str] | None = None
    body: dict[str, Any] | None = None
    either: Node | list[Node] | None = None


def test_a_generated_crd_is_seen_at_once_checks_types_and_prunes_nothing(cluster, crds, namespace):
    kind = Kind(group="client.example.org", kind="Policy", versions=("v2", "v1"))
    crd = custom_resource_definition(kind, spec=Spec, columns=condition_columns())
    crds.remove(crd["metadata"]["name"])
    assert cluster.served_versions(kind.group, kind.kind) == []
    assert cluster.list(kind.api_version, kind.kind) == []
    spec = {"misspelt": 1, "root": {"port": "http", "children": [{"port": 80}]}, "body": {"any": [{"thing": True}]}}
    policy = {**manifest(kind.kind, namespace, "one", spec=spec), "apiVersion": kind.api_version}
    with pytest.raises(ClusterError, match="Install its CustomResourceDefinition"):
        cluster.create(policy)

    crds.install(crd)

    assert cluster.served_versions(kind.group, kind.kind) == ["client.example.org/v2", "client.example.org/v1"]
    assert cluster.create(policy).get("spec") == spec
    with pytest.raises(ClusterError, match="displayName"):
        cluster.apply({**policy, "spec": {"displayName": 1}})


def test_a_schema_has_one_type_for_each_node():
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    fields = structural_schema(Spec)["properties"]
    assert fields["labels"] == {"type": "object", "additionalProperties": {"type": "string"}}
    assert fields["either"] == anything
    assert fields["root"]["description"] == "A part."
    assert fields["root"]["properties"] == {
        "children": {"type": "array", "items": anything},
        "port": {"x-kubernetes-int-or-string": True},
    }


def test_plurals():
    kinds = ("Garden", "Policy", "NatGateway", "PublicIPAddress", "Prefix")
    assert list(map(plural_of, kinds)) == ["gardens", "policies", "natgateways", "publicipaddresses", "prefixes"]
