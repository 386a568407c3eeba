"""The Kubernetes provider and a resource for any manifest, shared by the systems that write to a cluster."""

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from components.inputs import to_input
from components.values import FIELD_MANAGER, Unknown, kubernetes_token


def cluster_provider(
    name: str,
    identifier: str | Unknown,
    *,
    kubeconfig: pulumi.Input[str] = "",
    skip_unreachable: bool = False,
    opts: pulumi.ResourceOptions | None = None,
) -> k8s.Provider:
    """A provider that is replaced only when `identifier` changes.

    With no kubeconfig the plugin uses the one in its environment, so that no path or token enters state.
    """
    return k8s.Provider(
        name,
        cluster_identifier=to_input(identifier),
        kubeconfig=kubeconfig,
        # Otherwise new data deletes and recreates the object under its consumers.
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
        # The SDK would take these two from the environment; an outage must never empty the state.
        delete_unreachable=False,
        skip_update_unreachable=skip_unreachable,
        opts=opts,
    )


class KubernetesObject(pulumi.CustomResource):
    """Any object, applied as written under one fixed field manager. It may hold `SecretStr` and `UNKNOWN`.

    `await_ready` holds the run until the object is ready. Deletion always waits until it is gone.
    """

    metadata: pulumi.Output[Mapping[str, Any]]
    status: pulumi.Output[Mapping[str, Any] | None]

    def __init__(
        self,
        name: str,
        manifest: Mapping[str, Any],
        opts: pulumi.ResourceOptions | None = None,
        *,
        await_ready: bool = False,
        field_manager: str = FIELD_MANAGER,
    ) -> None:
        directions = {"pulumi.com/patchFieldManager": field_manager, "pulumi.com/patchForce": "true"}
        if not await_ready:
            directions["pulumi.com/skipAwait"] = "true"
        metadata = manifest["metadata"]
        annotations = {**directions, **(metadata.get("annotations") or {})}
        properties = to_input({"status": None, **manifest, "metadata": {**metadata, "annotations": annotations}})
        if (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret"):
            opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(additional_secret_outputs=["data"]))
        super().__init__(kubernetes_token(manifest["apiVersion"], manifest["kind"]), name, properties, opts)
