"""The simulated clouds, by name. A cloud's module must load its SDK only on first use."""

import pkgutil

from sandbox.core.cloud import Cloud

CLOUDS = {
    "alicloud": "sandbox.alicloud.cloud:AlibabaCloud",
    "azure": "sandbox.azure.cloud:AzureCloud",
    "etcd-backup": "sandbox.kubelet.backups:EtcdBackups",
    "infisical": "sandbox.infisical.cloud:InfisicalCloud",
}


def cloud_classes() -> dict[str, type[Cloud]]:
    return {name: pkgutil.resolve_name(target) for name, target in CLOUDS.items()}
