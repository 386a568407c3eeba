"""The objects that a new sandbox's cluster holds."""

import base64
from collections.abc import Mapping

from sandbox.core.cloud import Manifest


def namespace(name: str) -> Manifest:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def secret(namespace: str, name: str, values: Mapping[str, str]) -> Manifest:
    # With `stringData`, a user's server-side apply of the same values would conflict: the server keeps none to compare.
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}, "data": data}
