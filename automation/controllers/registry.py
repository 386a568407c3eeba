"""The controllers, by the name of their system. Each is imported only when it is asked for."""

import pkgutil

from automation.runtime.controller import Controller
from stacks.system import AnySystem

CONTROLLERS = {
    "alicloud": "automation.controllers.alicloud.controller:AlicloudController",
    "azure": "automation.controllers.azure.controller:AzureController",
    "garden": "automation.controllers.garden.controller:GardenController",
    "secret-sync": "automation.controllers.secret_sync.controller:SecretSyncController",
    "topology": "automation.controllers.topology.controller:TopologyController",
}


def load_controller(system: AnySystem) -> Controller:
    controller: Controller = pkgutil.resolve_name(CONTROLLERS[system.name])(system)
    return controller
