"""The simulated clouds, by name. A cloud's module must load its SDK only on first use."""

import logging
import pkgutil

from sandbox.core.cloud import Cloud, World

CLOUDS = {
    "alicloud": "sandbox.alicloud.cloud:AlibabaCloud",
    "azure": "sandbox.azure.cloud:AzureCloud",
    "etcd-backup": "sandbox.kubelet.backups:EtcdBackups",
    "infisical": "sandbox.infisical.cloud:InfisicalCloud",
}


def cloud_classes() -> dict[str, type[Cloud]]:
    classes = {}
    for name, target in CLOUDS.items():
        try:
            cloud_class = pkgutil.resolve_name(target)
            cloud_class(World(), "http://127.0.0.1:1").install_demo()
            classes[name] = cloud_class
        except Exception:
            logging.getLogger(__name__).exception("The simulated %s is left out", name)
    return classes
