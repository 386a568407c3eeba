"""The live cluster. Objects stay plain JSON; lightkube supplies TLS and authentication."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from stacks.kubernetes.cluster import FIELD_MANAGER, ClusterError, PatchType
from stacks.kubernetes.discovery import ApiResource, Discovery
from stacks.kubernetes.kubeconfig import Access, access_from_data, ambient_access
from stacks.kubernetes.transport import JSON, Stream, Transport
from stacks.manifests.document import Document

KIND_NOT_SERVED = "KindNotServed"

_TIMEOUT_SECONDS = 30
_PAGE_SIZE = 250
_PATCH_CONTENT = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


def connect(context: str | None = None, *, timeout_seconds: float = _TIMEOUT_SECONDS) -> "KubernetesCluster | None":
    """The cluster that kubectl would use, or None when there is no kubeconfig. It sends no request."""
    access = ambient_access(context)
    return KubernetesCluster(access, timeout_seconds=timeout_seconds) if access else None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The objects of one kind to list or watch. The selectors are in kubectl's syntax."""

    api_version: str
    kind: str
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    metadata_only: bool = False


@dataclass(frozen=True)
class Page:
    items: Sequence[Document]
    resource_version: str


class Watch:
    """Yields (`ADDED`, `MODIFIED`, `DELETED` or `BOOKMARK`, object). An expired version raises status 410."""

    def __init__(self, stream: Stream, resource: ApiResource) -> None:
        self._stream = stream
        self._resource = resource

    def __iter__(self) -> Iterator[tuple[str, Document]]:
        for event in self._stream:
            body = event["object"]
            if event["type"] == "ERROR":
                reason = body.get("reason") or "ClusterError"
                raise ClusterError(body.get("message", reason), status=body.get("code", 500), reason=reason)
            yield event["type"], _typed(body, self._resource)

    def close(self) -> None:
        """Ends the iteration. Any thread may call it."""
        self._stream.close()


class KubernetesCluster:
    """Implements `Cluster`. A namespaced object without a namespace is in the context's, as for kubectl."""

    def __init__(self, access: Access, *, timeout_seconds: float = _TIMEOUT_SECONDS) -> None:
        self.access = access
        self.default_namespace = access.namespace
        self._transport = Transport(access, timeout_seconds)
        self._discovery = Discovery(self._transport)
        self._identifier: str | None = None
        self.server = self._transport.server

    @classmethod
    def from_kubeconfig(
        cls,
        data: str | bytes | Mapping[str, Any],
        context: str | None = None,
        *,
        timeout_seconds: float = _TIMEOUT_SECONDS,
    ) -> "KubernetesCluster":
        """A cluster from a kubeconfig's text or data, which must embed its credentials."""
        return cls(access_from_data(data, context), timeout_seconds=timeout_seconds)

    def __enter__(self) -> "KubernetesCluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def identifier(self) -> str:
        if self._identifier is None:
            self._identifier = self.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]
        return self._identifier

    def served_versions(self, group: str, kind: str) -> Sequence[str]:
        return self._discovery.served_versions(group, kind)

    def resource(self, api_version: str, kind: str) -> ApiResource | None:
        """The plural and scope of a kind, if it is served."""
        return self._discovery.resource(api_version, kind)

    def get(self, api_version: str, kind: str, name: str, namespace: str = "") -> Document | None:
        try:
            return Document(self._transport.call("GET", self._path(api_version, kind, namespace, name)))
        except ClusterError as error:
            if error.status == 404:
                return None
            raise

    def list(
        self, api_version: str, kind: str, namespace: str = "", labels: Mapping[str, str] | None = None
    ) -> Sequence[Document]:
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        selection = Selection(api_version=api_version, kind=kind, namespace=namespace, labels=selector)
        try:
            return [item for page in self.pages(selection) for item in page.items]
        except ClusterError as error:
            if error.status == 404:
                return []
            raise

    def pages(self, selection: Selection) -> Iterator[Page]:
        """One consistent listing, a page at a time. A kind that is not served raises status 404."""
        resource = self._require(selection.api_version, selection.kind)
        path = resource.path(_segment(selection.namespace) if selection.namespace else "")
        params = {**_selectors(selection), "limit": str(_PAGE_SIZE)}
        accept = _accept(selection, "PartialObjectMetadataList")
        while True:
            try:
                listing = self._transport.call("GET", path, params=params, accept=accept)
            except ClusterError as error:
                if error.status == 404:
                    self._discovery.forget(resource)
                raise
            items = [_typed(item, resource) for item in listing.get("items") or ()]
            yield Page(items, listing["metadata"].get("resourceVersion", ""))
            if not listing["metadata"].get("continue"):
                return
            params["continue"] = listing["metadata"]["continue"]

    def watch(self, selection: Selection, resource_version: str, *, seconds: int = 300) -> Watch:
        """The changes after a version, until the server ends the watch after `seconds`."""
        resource = self._require(selection.api_version, selection.kind)
        params = {
            **_selectors(selection),
            "watch": "true",
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        stream = self._transport.stream(
            resource.path(_segment(selection.namespace) if selection.namespace else ""),
            params=params,
            accept=_accept(selection, "PartialObjectMetadata"),
            silence_seconds=seconds + _TIMEOUT_SECONDS,
        )
        return Watch(stream, resource)

    def create(self, body: Mapping[str, Any]) -> Document:
        target = Document(body)
        path = self._path(target.api_version, target.kind, target.namespace, None)
        return Document(self._transport.call("POST", path, body=body, params={"fieldManager": FIELD_MANAGER}))

    def replace(self, body: Mapping[str, Any]) -> Document:
        path = self._path_of(Document(body))
        return Document(self._transport.call("PUT", path, body=body, params={"fieldManager": FIELD_MANAGER}))

    def apply(
        self, body: Mapping[str, Any], *, manager: str = FIELD_MANAGER, force: bool = True, dry_run: bool = False
    ) -> Document:
        params = {"fieldManager": manager, "force": str(force).lower(), **({"dryRun": "All"} if dry_run else {})}
        path = self._path_of(Document(body))
        return Document(
            self._transport.call("PATCH", path, body=body, params=params, content_type="application/apply-patch+yaml")
        )

    def patch(
        self,
        target: Document,
        patch: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        patch_type: PatchType = "merge",
        subresource: str | None = None,
    ) -> Document:
        path = self._path_of(target) + (f"/{subresource}" if subresource else "")
        params = {"fieldManager": FIELD_MANAGER}
        return Document(
            self._transport.call("PATCH", path, body=patch, params=params, content_type=_PATCH_CONTENT[patch_type])
        )

    def delete(self, target: Document, *, propagation: str = "Background") -> None:
        try:
            self._transport.call("DELETE", self._path_of(target), params={"propagationPolicy": propagation})
        except ClusterError as error:
            if error.status != 404:
                raise

    def request(
        self, method: str, path: str, *, body: Any = None, params: Mapping[str, str] | None = None
    ) -> Mapping[str, Any]:
        """A reply that is not a JSON object, such as that of `/healthz`, comes back as `{"text": …}`."""
        content_type = _PATCH_CONTENT["merge"] if method == "PATCH" else JSON
        return self._transport.call(method, path, body=body, params=params, content_type=content_type)

    def _require(self, api_version: str, kind: str) -> ApiResource:
        resource = self._discovery.resource(api_version, kind)
        if resource is None:
            message = f"The cluster does not serve {kind} in {api_version}. Install its CustomResourceDefinition."
            raise ClusterError(message, status=404, reason=KIND_NOT_SERVED)
        return resource

    def _path_of(self, target: Document) -> str:
        return self._path(target.api_version, target.kind, target.namespace, target.name)

    def _path(self, api_version: str, kind: str, namespace: str, name: str | None) -> str:
        collection = self._require(api_version, kind).path(_segment(namespace or self.default_namespace))
        return collection if name is None else f"{collection}/{_segment(name)}"


def _segment(name: str) -> str:
    """Names come from manifests, and must not be able to lead to another path."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise ClusterError(f"No object can be named {name!r}.", status=404, reason="NotFound")
    return quote(name, safe=":@")


def _selectors(selection: Selection) -> dict[str, str]:
    selectors = {"labelSelector": selection.labels, "fieldSelector": selection.fields}
    return {key: value for key, value in selectors.items() if value}


def _accept(selection: Selection, metadata_kind: str) -> str:
    return f"{JSON};as={metadata_kind};g=meta.k8s.io;v=v1,{JSON}" if selection.metadata_only else JSON


def _typed(body: Mapping[str, Any], resource: ApiResource) -> Document:
    """The items of a built-in list, and bare metadata, do not say their own kind."""
    return Document({**body, "apiVersion": resource.api_version, "kind": resource.kind})
