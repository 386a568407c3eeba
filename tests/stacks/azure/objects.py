"""ASO objects in one namespace of the sandbox's cluster."""

from stacks.kubernetes.crd import plural_of
from tests.stacks.azure.support import azure_system


class Objects:
    def __init__(self, kube, namespace):
        self._kube = kube
        self._table = azure_system().table
        self.namespace = namespace

    def apply(self, *manifests):
        for manifest in manifests:
            self._kube.apply({**manifest, "metadata": {**manifest["metadata"], "namespace": self.namespace}})

    def get(self, manifest):
        return self._kube.get(self._path(manifest))

    def delete(self, *manifests):
        for manifest in manifests:
            self._kube.delete(self._path(manifest))

    def events(self):
        return self._kube.items(f"/api/v1/namespaces/{self.namespace}/events")

    def ready_condition(self, manifest):
        """Empty unless it is about the current generation."""
        live = self.get(manifest)
        condition = next(iter(live.get("status", {}).get("conditions", [])), {})
        return condition if condition.get("observedGeneration") == live["metadata"]["generation"] else {}

    def wait(self, controller, manifest, reason="Succeeded"):
        def condition_with_reason():
            condition = self.ready_condition(manifest)
            return condition if condition.get("reason") == reason else None

        return controller.eventually(condition_with_reason, describe=lambda: str(self.ready_condition(manifest)))

    def _path(self, manifest):
        row = self._table.get(manifest["apiVersion"].partition("/")[0], manifest["kind"])
        plural = (row and row.plural) or plural_of(manifest["kind"])
        return f"/apis/{manifest['apiVersion']}/namespaces/{self.namespace}/{plural}/{manifest['metadata']['name']}"
