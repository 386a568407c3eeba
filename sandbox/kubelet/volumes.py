"""A container's volumes, as files in a local folder."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path

from sandbox.core.kube import Object
from sandbox.kubelet.cache import Cache

Files = dict[str, bytes]

_PUBLISHED_BY_ISTIOD = "istio-ca-root-cert"


class NotReadyError(Exception):
    """Why a pod cannot start yet."""


def secret_files(cache: Cache, namespace: str, name: str) -> Files:
    secret = cache.secrets.get(namespace, name)
    if secret is None:
        raise NotReadyError(f'secret "{name}" not found')
    return {key: base64.b64decode(value) for key, value in (secret.get("data") or {}).items()}


def volume_files(cache: Cache, namespace: str, volume: Object) -> Files:
    """A volume that is not made of Secrets and ConfigMaps is empty."""
    files: Files = {}
    for source in volume.get("projected", {}).get("sources", [volume]):
        reference = source.get("secret") or source.get("configMap")
        if reference is None:
            continue
        name = reference.get("secretName") or reference["name"]
        try:
            data = (secret_files if "secret" in source else _config_map_files)(cache, namespace, name)
            files.update(_chosen_items(data, reference, name))
        except NotReadyError:
            if not reference.get("optional"):
                raise
    return files


class Mounts:
    """Puts each mount path under a folder, and rewrites the paths that flags and mounted files name."""

    def __init__(self, directory: Path, container: Object) -> None:
        self._directory = directory
        self._mounts = container.get("volumeMounts", [])
        self._written: dict[Path, bytes] = {}
        paths = "|".join(re.escape(mount["mountPath"].rstrip("/")) for mount in self._mounts) or "(?!)"
        self._mount_path = re.compile(rf"(?<![\w./-])(?:{paths})(?![\w.-])".encode())

    def local(self, text: str) -> str:
        return self._rewritten(text.encode()).decode()

    def write(self, volumes: Mapping[str, Files]) -> None:
        for mount in self._mounts:
            target, files = self._directory / mount["mountPath"].lstrip("/"), volumes.get(mount["name"], {})
            if mount.get("subPath") in files:
                self._write_file(target, files[mount["subPath"]])
                continue
            target.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                self._write_file(target / name, content)

    def _write_file(self, path: Path, content: bytes) -> None:
        if self._written.get(path) == content:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._directory / ".draft"
        draft.write_bytes(self._rewritten(content))
        draft.replace(path)
        self._written[path] = content

    def _rewritten(self, content: bytes) -> bytes:
        return self._mount_path.sub(lambda match: bytes(self._directory) + match[0], content)


def _config_map_files(cache: Cache, namespace: str, name: str) -> Files:
    config_map = cache.config_maps.get(namespace, name)
    if config_map is None and name == _PUBLISHED_BY_ISTIOD:
        return {}
    if config_map is None:
        raise NotReadyError(f'configmap "{name}" not found')
    binary = {key: base64.b64decode(value) for key, value in (config_map.get("binaryData") or {}).items()}
    return binary | {key: value.encode() for key, value in (config_map.get("data") or {}).items()}


def _chosen_items(data: Files, reference: Object, name: str) -> Files:
    if "items" not in reference:
        return data
    if absent := [item["key"] for item in reference["items"] if item["key"] not in data]:
        raise NotReadyError(f'"{name}" has no key {", ".join(absent)}')
    return {item["path"]: data[item["key"]] for item in reference["items"]}
