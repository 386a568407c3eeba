"""The component that writes fetched values to a cluster."""

from typing import Any

import pulumi

from components.kubernetes import KubernetesObject, cluster_provider
from components.secret_sync.args import SecretSyncArgs, TargetArgs


class SyncedTargets(pulumi.ComponentResource):
    """Secrets and ConfigMaps under the exact names that workloads mount, updated in place."""

    def __init__(self, name: str, args: SecretSyncArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:infisical:SyncedTargets", name, None, opts)
        provider = cluster_provider("cluster", args.cluster, opts=pulumi.ResourceOptions(parent=self))
        for target in args.targets:
            options = pulumi.ResourceOptions(
                parent=self,
                provider=provider,
                retain_on_delete=target.keep_on_delete,
                # A ConfigMap's values come from the secret store too, and so do not belong in state in clear.
                additional_secret_outputs=["data", "binaryData"],
            )
            KubernetesObject(f"{target.namespace}/{target.name}", _manifest(target), options)
        self.targets = [f"{target.kind} {target.namespace}/{target.name}" for target in args.targets]
        self.register_outputs({"targets": self.targets})


def _manifest(target: TargetArgs) -> dict[str, Any]:
    metadata = {
        "name": target.name,
        "namespace": target.namespace,
        "labels": target.labels,
        # A target has no dependants, so its deletion need not wait for the garbage collector.
        "annotations": {**target.annotations, "pulumi.com/deletionPropagationPolicy": "background"},
        "ownerReferences": [target.owner] if target.owner else None,
    }
    # Unlike stringData, data loses the keys that we stop declaring.
    content = {"type": target.secret_type, "data": target.data, "binaryData": target.binary_data}
    return {"apiVersion": "v1", "kind": target.kind, "metadata": _without_empty(metadata), **_without_empty(content)}


def _without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
