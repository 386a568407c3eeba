"""The objects of the Garden's namespaces, kept up to date by watches."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from sandbox.core.kube import Kube, KubeError, Object

GARDEN_NAMESPACE = "garden"

Key = tuple[str, str]

_RETRY_SECONDS = 0.5
_WATCH_SECONDS = 60


def is_garden_namespace(name: str) -> bool:
    return name in (GARDEN_NAMESPACE, "istio-system") or name.startswith("virtual-garden-")


def key_of(item: Object) -> Key:
    return item["metadata"]["namespace"], item["metadata"]["name"]


class Watched:
    """One kind. While it is not served, it has no objects."""

    def __init__(self, kube: Kube, prefix: str, plural: str, on_change: Callable[[], None]) -> None:
        self._kube = kube
        self._prefix = prefix
        self._plural = plural
        self._on_change = on_change
        self._lock = threading.Lock()
        self._items: dict[Key, Object] = {}
        self._stopped = threading.Event()
        self.synced = False
        threading.Thread(target=self._follow, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def get(self, namespace: str, name: str) -> Object | None:
        return self._items.get((namespace, name))

    def all(self) -> list[Object]:
        with self._lock:
            return list(self._items.values())

    def patch(self, item: Object, patch: Mapping[str, Any], subresource: str = "") -> None:
        """Refused if the object has changed since. The result is cached at once, so it is not made twice."""
        namespace, name = key_of(item)
        path = f"{self._prefix}/namespaces/{namespace}/{self._plural}/{name}/{subresource}".removesuffix("/")
        metadata = {**patch.get("metadata", {}), "resourceVersion": item["metadata"]["resourceVersion"]}
        patched = self._kube.merge(path, {**patch, "metadata": metadata})
        with self._lock:
            if patched and self._items.get((namespace, name)) is item:
                self._items[namespace, name] = patched

    def write_status(self, item: Object, status: Mapping[str, Any]) -> None:
        # The API server leaves out a count of zero.
        if any((item.get("status", {}).get(name) or None) != (value or None) for name, value in status.items()):
            self.patch(item, {"status": status}, "status")

    def _follow(self) -> None:
        while not self._stopped.is_set():
            try:
                self._list_and_watch(f"{self._prefix}/{self._plural}")
            except KubeError:
                self._stopped.wait(_RETRY_SECONDS)

    def _list_and_watch(self, path: str) -> None:
        listing = self._kube.get(path)
        items = {key_of(item): item for item in (listing["items"] if listing else ())}
        with self._lock:
            self._items = {key: item for key, item in items.items() if is_garden_namespace(key[0])}
        self.synced = True
        if listing is None:
            self._stopped.wait(_RETRY_SECONDS)
            return
        self._on_change()
        query = f"resourceVersion={listing['metadata']['resourceVersion']}&timeoutSeconds={_WATCH_SECONDS}"
        for event in self._kube.watch(f"{path}?{query}"):
            if event["type"] == "ERROR" or self._stopped.is_set():
                return
            self._note(event["type"], event["object"])

    def _note(self, event_type: str, item: Object) -> None:
        key = key_of(item)
        if not is_garden_namespace(key[0]):
            return
        with self._lock:
            if event_type == "DELETED":
                self._items.pop(key, None)
            else:
                self._items[key] = item
        self._on_change()


class Cache:
    def __init__(self, kube: Kube, on_change: Callable[[], None]) -> None:
        self._kinds: list[Watched] = []

        def watch(prefix: str, plural: str) -> Watched:
            self._kinds.append(Watched(kube, prefix, plural, on_change))
            return self._kinds[-1]

        self.secrets = watch("/api/v1", "secrets")
        self.config_maps = watch("/api/v1", "configmaps")
        self.services = watch("/api/v1", "services")
        self.deployments = watch("/apis/apps/v1", "deployments")
        self.replica_sets = watch("/apis/apps/v1", "replicasets")
        self.stateful_sets = watch("/apis/apps/v1", "statefulsets")
        self.etcds = watch("/apis/druid.gardener.cloud/v1alpha1", "etcds")
        self.virtual_services = watch("/apis/networking.istio.io/v1beta1", "virtualservices")

    @property
    def synced(self) -> bool:
        return all(kind.synced for kind in self._kinds)

    def stop(self) -> None:
        for kind in self._kinds:
            kind.stop()
