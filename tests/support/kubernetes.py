"""Sets up and clears what a test needs in the cluster that its worker shares."""

import hashlib
import json
from pathlib import Path

from sandbox.core.kube import CRDS
from stacks.manifests.reader import read_documents
from tests.support.names import unique
from tests.support.waiting import eventually

_DIGEST = "tests.stackwright.dev/digest"
_NO_FINALIZERS = {"metadata": {"finalizers": None}}


class Crds:
    """CRDs outlast a test, so each test asks for the ones that it needs, and gets exactly those."""

    def __init__(self, kube):
        self._kube = kube

    def install(self, *sources):
        """Takes CRDs, lists of them and files. Another definition of the same name goes, with its objects."""
        crds = [crd for source in sources for crd in _definitions(source)]
        for crd in crds:
            metadata = crd["metadata"]
            digest = hashlib.sha256(json.dumps(crd["spec"], sort_keys=True).encode()).hexdigest()
            present = self._kube.get(f"{CRDS}/{metadata['name']}")
            if present and present["metadata"].get("annotations", {}).get(_DIGEST) == digest:
                continue
            self.remove(metadata["name"])
            annotations = {**(metadata.get("annotations") or {}), _DIGEST: digest}
            self._kube.request("POST", CRDS, {**crd, "metadata": {**metadata, "annotations": annotations}})
        self._kube.wait_for_crds(crd["metadata"]["name"] for crd in crds)

    def remove(self, *names):
        for name in names:
            if crd := self._kube.get(f"{CRDS}/{name}"):
                _purge(self._kube, crd)
                self._kube.delete(f"{CRDS}/{name}")
        eventually(lambda: not any(self._kube.get(f"{CRDS}/{name}") for name in names), every=0.05)


class Namespaces:
    """Makes namespaces, and removes them when the test ends, so that no later controller sees their objects."""

    def __init__(self, kube):
        self._kube = kube
        self._names = []

    def new(self, name=None):
        """A unique namespace, or the one named, such as an example's."""
        name = name or unique("test")
        path = f"/api/v1/namespaces/{name}"
        eventually(lambda: "deletionTimestamp" not in (self._kube.get(path) or {}).get("metadata", {}))
        self._kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self._names.append(name)
        return name

    def close(self):
        for crd in self._kube.items(CRDS) if self._names else ():
            # A cluster-scoped object that is named for a namespace, as Gardener's Cluster is, goes with it.
            _purge(self._kube, crd, lambda metadata: metadata.get("namespace", metadata["name"]) in self._names)
        for name in self._names:
            self._kube.delete(f"/api/v1/namespaces/{name}")


def _definitions(source):
    if isinstance(source, Path | str):
        return [found.body for found in read_documents([source]) if found.kind == "CustomResourceDefinition"]
    return [source] if isinstance(source, dict) else list(source)


def _purge(kube, crd, chosen=lambda _: True):
    spec = crd["spec"]
    version = next(version["name"] for version in spec["versions"] if version["storage"])
    prefix, plural = f"/apis/{spec['group']}/{version}", spec["names"]["plural"]
    for metadata in filter(chosen, (item["metadata"] for item in kube.items(f"{prefix}/{plural}"))):
        scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
        path = f"{prefix}{scope}/{plural}/{metadata['name']}"
        kube.delete(path)
        kube.merge(path, _NO_FINALIZERS)
