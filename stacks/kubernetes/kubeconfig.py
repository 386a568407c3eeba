"""Finds and merges kubeconfig files the way kubectl does."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stacks.errors import InputError, Problem
from stacks.manifests.yaml_text import YamlError, load_value

SERVICE_ACCOUNT_DIR = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True, kw_only=True)
class Access:
    """One context: its cluster and user entries under kubeconfig's own keys, with absolute paths."""

    cluster: Mapping[str, Any] = field(repr=False)
    user: Mapping[str, Any] = field(repr=False)
    namespace: str = "default"
    context: str | None = None


def kubeconfig_error(message: str, fix: str | None = None, file: Path | None = None) -> InputError:
    problem = Problem(message=message, fix=fix, file=str(file) if file else None)
    return InputError(problem, code="InvalidKubeconfig")


def ambient_access(context: str | None = None) -> Access | None:
    """The files in KUBECONFIG, or else ~/.kube/config; failing those, the Pod's service account."""
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    paths = [path.absolute() for path in listed or [Path.home() / ".kube/config"] if path.exists()]
    access = _select([(_read(path), path) for path in paths], context)
    return access or _service_account_access()


def access_from_data(data: str | bytes | Mapping[str, Any], context: str | None = None) -> Access:
    """Reads a kubeconfig that came from a cluster, and so may neither run a program nor name a local file."""
    access = _select([(data if isinstance(data, Mapping) else _parse(data, None), None)], context)
    if access is None:
        raise kubeconfig_error("the kubeconfig has no current context")
    for key in (*_FILE_FIELDS, "exec"):
        if key in access.user or key in access.cluster:
            raise kubeconfig_error(f"the kubeconfig uses `{key}`", "Embed the credentials in it.")
    return access


def _read(path: Path) -> Mapping[str, Any]:
    try:
        return _parse(path.read_bytes(), path)
    except OSError as error:
        raise kubeconfig_error(f"cannot read the kubeconfig: {error.strerror}", file=path) from None


def _parse(text: str | bytes, path: Path | None) -> Mapping[str, Any]:
    try:
        config = load_value(text if isinstance(text, str) else text.decode(json.detect_encoding(text)))
    except (UnicodeError, YamlError):
        raise kubeconfig_error("the kubeconfig is not valid YAML", file=path) from None
    if not isinstance(config, Mapping | None):
        raise kubeconfig_error("this is not a kubeconfig", file=path)
    return config or {}


def _select(configs: Iterable[tuple[Mapping[str, Any], Path | None]], context: str | None) -> Access | None:
    """The first file to set a value or to define a name wins."""
    merged: dict[str, dict[str, Mapping[str, Any]]] = {section: {} for section in _SECTIONS}
    for config, path in configs:
        context = context or config.get("current-context")
        for section, key in _SECTIONS.items():
            try:
                for entry in config.get(section) or ():
                    merged[section].setdefault(entry["name"], _with_absolute_paths(entry.get(key) or {}, path))
            except (AttributeError, KeyError, TypeError):
                raise kubeconfig_error(f"`{section}` is not a list of named entries", file=path) from None
    if not context:
        return None

    def named(section: str, name: str) -> Mapping[str, Any]:
        if name not in merged[section]:
            known = ", ".join(map(str, merged[section]))
            fix = f"It has {known}." if known else "Set KUBECONFIG."
            raise kubeconfig_error(f"the kubeconfig has no {_SECTIONS[section]} named {name!r}", fix)
        return merged[section][name]

    chosen = named("contexts", context)
    return Access(
        cluster=named("clusters", chosen.get("cluster", "")),
        user=named("users", chosen["user"]) if chosen.get("user") else {},
        namespace=chosen.get("namespace") or "default",
        context=context,
    )


def _with_absolute_paths(entry: Mapping[str, Any], source: Path | None) -> Mapping[str, Any]:
    resolved = {key: value for key, value in entry.items() if value not in (None, "")}
    if source is None:
        return resolved
    for key in resolved.keys() & _FILE_FIELDS:
        resolved[key] = str(source.parent / resolved[key])
    if os.sep in resolved.get("exec", {}).get("command", ""):
        resolved["exec"] = {**resolved["exec"], "command": str(source.parent / resolved["exec"]["command"])}
    return resolved


def _service_account_access() -> Access | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    token, namespace = SERVICE_ACCOUNT_DIR / "token", SERVICE_ACCOUNT_DIR / "namespace"
    if not (host and port and token.exists()):
        return None
    address = f"[{host}]" if ":" in host else host
    return Access(
        cluster={"server": f"https://{address}:{port}", "certificate-authority": str(SERVICE_ACCOUNT_DIR / "ca.crt")},
        user={"tokenFile": str(token)},
        namespace=namespace.read_text().strip() if namespace.exists() else "default",
    )
