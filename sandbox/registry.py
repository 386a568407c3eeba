"""The simulated clouds, by name. A cloud's module must load its SDK only on first use."""

import importlib.util
import pkgutil

from sandbox.core.cloud import Cloud

CLOUDS = {
    "alicloud": "sandbox.alicloud.cloud:AlibabaCloud",
    "azure": "sandbox.azure.cloud:AzureCloud",
    "infisical": "sandbox.infisical.cloud:InfisicalCloud",
}


def cloud_classes() -> dict[str, type[Cloud]]:
    return {name: pkgutil.resolve_name(target) for name, target in CLOUDS.items() if _exists(target)}


def _exists(target: str) -> bool:
    try:
        return importlib.util.find_spec(target.partition(":")[0]) is not None
    except ModuleNotFoundError:
        return False
