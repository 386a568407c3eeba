"""Serves Gardener's kinds from memory, behind the APIServices of gardener-apiserver.

It validates and encrypts nothing, and offers no watch, so the garbage collector leaves these kinds alone.
"""

import itertools
import re
import threading
import uuid
from datetime import UTC, datetime
from typing import Any, NamedTuple

import jsonpatch

from sandbox.core.errors import CloudError
from sandbox.core.kube import Object
from sandbox.core.web import Request, Response


class _Kind(NamedTuple):
    name: str
    namespaced: bool

    @property
    def plural(self) -> str:
        return f"{self.name.lower()}s"


_KINDS = {
    "core.gardener.cloud/v1beta1": [
        *(_Kind(name, False) for name in ("ControllerDeployment", "ControllerRegistration", "Project", "Seed")),
        *(_Kind(name, True) for name in ("InternalSecret", "Shoot", "ShootState")),
    ],
    "operations.gardener.cloud/v1alpha1": [_Kind("Bastion", True)],
    "seedmanagement.gardener.cloud/v1alpha1": [_Kind("ManagedSeed", True)],
    "settings.gardener.cloud/v1alpha1": [_Kind("OpenIDConnectPreset", True)],
}
_VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update"]
_PATH = re.compile(r"/apis/([^/]+/[^/]+)(?:/namespaces/([^/]+))?(?:/([^/]+)(?:/([^/]+)(?:/status)?)?)?")
_REQUIREMENT = re.compile(r"(!?)([^!=]+)(?:(!=|==?)(.*))?")


class GardenerApi:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._objects: dict[tuple[str, str, str], Object] = {}
        self._versions = itertools.count(1)

    def handle(self, request: Request) -> Response:
        try:
            with self._lock:
                return Response(self._answer(request), 201 if request.method == "POST" else 200)
        except CloudError as error:
            failure = {"status": "Failure", "reason": error.code, "message": error.message, "code": error.status}
            return Response({"apiVersion": "v1", "kind": "Status", **failure}, error.status)

    def _answer(self, request: Request) -> Object:
        match = _PATH.fullmatch(request.path)
        version, namespace, plural, name = match.groups("") if match else ("",) * 4
        if version in _KINDS and not plural:
            return _discovery(version)
        kind = next((kind for kind in _KINDS.get(version, ()) if kind.plural == plural), None)
        if kind is None:
            raise CloudError("NotFound", "the server could not find the requested resource", 404)
        if request.method == "POST":
            return self._create(kind, namespace, request.json())
        if name:
            return self._answer_for_one((kind.name, namespace, name), request)
        selector = request.query.get("labelSelector", "")
        keys = [
            key
            for key, item in sorted(self._objects.items())
            if key[0] == kind.name and namespace in ("", key[1]) and _selects(selector, item)
        ]
        items = [self._objects.pop(key) if request.method == "DELETE" else self._objects[key] for key in keys]
        return {"apiVersion": version, "kind": f"{kind.name}List", "metadata": {}, "items": items}

    def _create(self, kind: _Kind, namespace: str, item: Object) -> Object:
        key = (kind.name, namespace, item["metadata"]["name"])
        if key in self._objects:
            raise CloudError("AlreadyExists", f'{kind.plural} "{key[2]}" already exists', 409)
        made = {"uid": str(uuid.uuid4()), "creationTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        return self._store(key, _merged(item, {"metadata": {**made, "namespace": namespace or None}}))

    def _answer_for_one(self, key: tuple[str, str, str], request: Request) -> Object:
        if key not in self._objects:
            raise CloudError("NotFound", f'{key[0]} "{key[2]}" not found', 404)
        old = self._objects[key]
        if request.method == "GET":
            return old
        if request.method == "DELETE":
            return self._objects.pop(key)
        new = request.json()
        if request.method == "PATCH":
            new = jsonpatch.apply_patch(old, new) if isinstance(new, list) else _merged(old, new)
        if new["metadata"].get("resourceVersion") not in (None, old["metadata"]["resourceVersion"]):
            raise CloudError("Conflict", "the object has been modified; please apply your changes again", 409)
        return self._store(key, new)

    def _store(self, key: tuple[str, str, str], item: Object) -> Object:
        self._objects[key] = _merged(item, {"metadata": {"resourceVersion": str(next(self._versions))}})
        return self._objects[key]


def _discovery(version: str) -> Object:
    resources = [
        {"name": kind.plural, "singularName": kind.name.lower(), "kind": kind.name}
        | {"namespaced": kind.namespaced, "verbs": _VERBS}
        for kind in _KINDS[version]
    ]
    return {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": resources}


def _merged(old: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    merged = {**old, **{key: _merged(old.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in merged.items() if value is not None}


def _selects(selector: str, item: Object) -> bool:
    if "(" in selector:
        raise CloudError("BadRequest", "The sandbox takes no set-based selector on Gardener's kinds.")
    labels = item["metadata"].get("labels", {})

    def is_met(negated: str, key: str, operator: str, value: str) -> bool:
        if not operator:
            return (key in labels) != bool(negated)
        return bool(labels.get(key) == value) != (operator == "!=")

    return all(is_met(*parts) for requirement in selector.split(",") for parts in _REQUIREMENT.findall(requirement))
