"""The little that the sandbox asks of a Kubernetes API server."""

import base64
import json
import ssl
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

from sandbox.core.errors import SandboxError
from sandbox.core.processes import START_SECONDS

Object = dict[str, Any]

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
FIELD_MANAGER = "sandbox"

_CRDS_AT_ONCE = 4


class KubeError(SandboxError):
    """The API server refused a request or, with status 0, did not answer."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Kube:
    def __init__(self, url: str, tls: ssl.SSLContext, token: str | None = None, proxy: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=url, verify=tls, headers=headers, timeout=60, proxy=proxy, trust_env=False)

    @classmethod
    def from_kubeconfig(cls, path: Path | str) -> "Kube":
        """Reads the kubeconfig that the sandbox wrote."""
        config = json.loads(Path(path).read_text())
        cluster = config["clusters"][0]["cluster"]
        tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        return cls(cluster["server"], tls, config["users"][0]["user"]["token"])

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Object:
        content = None if body is None else json.dumps(body)
        try:
            response = self._http.request(method, path, content=content, headers={"Content-Type": content_type})
        except httpx.TransportError as error:
            raise KubeError(f"{method} {path} got no answer: {error}", 0) from error
        if response.is_error:
            raise KubeError(f"{method} {path} was refused: {response.text}", response.status_code)
        return dict(response.json())

    def get(self, path: str) -> Object | None:
        return self._unless_absent("GET", path)

    def items(self, path: str) -> list[Object]:
        """A kind that is not served has none."""
        return list((self.get(path) or {}).get("items") or ())

    def merge(self, path: str, patch: Mapping[str, Any]) -> Object | None:
        return self._unless_absent("PATCH", path, patch, "application/merge-patch+json")

    def delete(self, path: str) -> None:
        self._unless_absent("DELETE", path)

    def apply(self, manifest: Mapping[str, Any]) -> Object:
        return self._apply_at(self.path_of(manifest), manifest, force=True)

    def path_of(self, manifest: Mapping[str, Any]) -> str:
        version, metadata = manifest["apiVersion"], manifest["metadata"]
        prefix = f"/apis/{version}" if "/" in version else f"/api/{version}"
        for resource in self.request("GET", prefix)["resources"]:
            if resource["kind"] == manifest["kind"] and "/" not in resource["name"]:
                scope = f"/namespaces/{metadata.get('namespace', 'default')}" if resource["namespaced"] else ""
                return f"{prefix}{scope}/{resource['name']}/{metadata['name']}"
        raise KubeError(f"The API server does not serve {manifest['kind']} in {version}.", 404)

    def watch(self, path: str) -> Iterator[Object]:
        """Events, beginning with one for each object that exists, until the connection ends."""
        try:
            with self._http.stream("GET", f"{path}{'&' if '?' in path else '?'}watch=1", timeout=None) as response:
                if response.is_error:
                    raise KubeError(f"Watching {path} was refused.", response.status_code)
                yield from map(json.loads, response.iter_lines())
        except httpx.TransportError as error:
            raise KubeError(f"Watching {path} broke off: {error}", 0) from error

    def is_ready(self) -> bool:
        try:
            return self._http.get("/readyz", timeout=5).is_success
        except httpx.TransportError:
            return False

    def install_crds(self, crds: Sequence[Mapping[str, Any]]) -> None:
        """Waits until they are served. One that somebody else installed is left as it is."""
        with ThreadPoolExecutor(_CRDS_AT_ONCE) as pool:
            list(pool.map(self._install_crd, crds))
        self.wait_for_crds(crd["metadata"]["name"] for crd in crds)

    def wait_for_crds(self, names: Iterable[str]) -> None:
        wanted, plurals = set(names), defaultdict(set)
        for spec in (crd["spec"] for crd in self.items(CRDS) if crd["metadata"]["name"] in wanted):
            for version in (version["name"] for version in spec["versions"] if version["served"]):
                plurals[f"{spec['group']}/{version}"].add(spec["names"]["plural"])
        deadline = time.monotonic() + START_SECONDS
        for api_version, expected in plurals.items():
            while absent := expected - self._served(api_version):
                if time.monotonic() > deadline:
                    raise SandboxError(f"The API server did not come to serve {', '.join(absent)} in {api_version}.")
                time.sleep(0.05)

    def _install_crd(self, crd: Mapping[str, Any]) -> None:
        try:
            self._apply_at(f"{CRDS}/{crd['metadata']['name']}", crd, force=False)
        except KubeError as error:
            if error.status != httpx.codes.CONFLICT:
                raise

    def _apply_at(self, path: str, manifest: Mapping[str, Any], *, force: bool) -> Object:
        query = f"fieldManager={FIELD_MANAGER}&force={str(force).lower()}"
        return self.request("PATCH", f"{path}?{query}", manifest, "application/apply-patch+yaml")

    def _served(self, api_version: str) -> set[str]:
        return {resource["name"] for resource in (self.get(f"/apis/{api_version}") or {}).get("resources", ())}

    def _unless_absent(self, *request: Any) -> Object | None:
        try:
            return self.request(*request)
        except KubeError as error:
            if error.status != httpx.codes.NOT_FOUND:
                raise
            return None
