"""The resource types that the simulation knows by name. ARM takes any other, and the generic resource reaches it."""

import importlib
import re
import threading
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

GENERIC = "azure-native:resources:Resource"

_GROUP_PREFIX = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}/providers/"
_PARAMETER = re.compile(r"\{(\w+)\}")

# The SDK's modules load on first use, and a second thread would find one half loaded.
_sdk_lock = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class ResourceType:
    token: str
    path: str
    implicit: bool
    head_only: bool

    @property
    def parameters(self) -> list[str]:
        return [name for name in _PARAMETER.findall(self.path) if name != "subscriptionId"]

    @property
    def resource_class(self) -> Any:
        _, module, name = self.token.split(":")
        with _sdk_lock:
            return getattr(importlib.import_module(f"pulumi_azure_native.{module}"), name)

    @property
    def args_class(self) -> Any:
        module, name = importlib.import_module(self.resource_class.__module__), self.resource_class.__name__
        return getattr(module, f"{name}InitArgs", None) or getattr(module, f"{name}Args")

    def id_for(self, inputs: dict[str, Any], subscription: str) -> str:
        values = {**inputs, "subscriptionId": subscription}
        return re.sub("/+", "/", _PARAMETER.sub(lambda match: str(values[match[1]]), self.path))

    def fits(self, id_: str) -> bool:
        pattern = _PARAMETER.sub(lambda match: ".+" if match[1] in ("scope", "resourceUri") else "[^/]+", self.path)
        return re.fullmatch(pattern, id_, re.IGNORECASE) is not None


@cache
def resource_types() -> dict[str, ResourceType]:
    table = tomllib.loads(Path(__file__).with_name("types.toml").read_text())
    return {
        f"azure-native:{name}": ResourceType(
            token=f"azure-native:{name}",
            path=path if path.startswith("/") else _GROUP_PREFIX + path,
            implicit=name in table["implicit"],
            head_only=name in table["head_only"],
        )
        for name, path in table["paths"].items()
    }


@cache
def type_at(id_: str) -> ResourceType:
    """The class whose path fits an id most closely."""
    namespace = arm_type(id_).partition("/")[0].lower()
    known = resource_types()
    near = [t for t in known.values() if namespace in t.path.lower() or t.token.endswith(":ResourceGroup")]
    fitting = [each for each in near if each.fits(id_)]
    return min(fitting, key=lambda each: len(each.parameters), default=known[GENERIC])


def arm_type(id_: str) -> str:
    _, found, rest = re.sub("/providers/", "/providers/", id_, flags=re.IGNORECASE).rpartition("/providers/")
    if not found:
        return "Microsoft.Resources/resourceGroups" if rest.count("/") > 2 else "Microsoft.Resources/subscriptions"
    namespace, *steps = rest.split("/")
    return "/".join([namespace, *steps[::2]])


def parent_id(id_: str) -> str:
    steps = id_.split("/")
    return "/".join(steps[:-4] if len(steps) > 4 and steps[-4].lower() == "providers" else steps[:-2])


def last_name(id_: str) -> str:
    return id_.rsplit("/", 1)[-1]
