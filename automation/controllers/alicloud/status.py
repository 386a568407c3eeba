"""The parts of the status that are Alicloud's own. Upstream decodes them strictly, so they hold nothing of ours."""

from collections.abc import Mapping, Sequence
from typing import Any

from automation.driver.results import EngineError
from automation.runtime.errors import HeldError
from stacks.alicloud.error_codes import CloudError, GardenerCode, codes_in, gardener_code
from stacks.alicloud.models import PROVIDER_API_VERSION, MachineImage
from stacks.errors import InputError, Remedy, StackwrightError


def vpc_status(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """The vSwitches keep the order of the config, since the cloud controller and the bastion take the first."""
    return {
        "id": outputs["vpcId"],
        "vswitches": [{"purpose": "nodes", "id": zone["vswitchId"], "zone": zone["name"]} for zone in outputs["zones"]],
        "securityGroups": [{"purpose": "nodes", "id": outputs["securityGroupId"]}],
        "routeTableID": outputs.get("routeTableId"),
    }


def egress_cidrs(outputs: Mapping[str, Any]) -> list[str]:
    return [f"{zone['egressAddress']}/32" for zone in outputs["zones"]]


def provider_status(vpc: Mapping[str, Any], images: Sequence[MachineImage]) -> dict[str, Any]:
    return {
        "apiVersion": PROVIDER_API_VERSION,
        "kind": "InfrastructureStatus",
        "vpc": vpc,
        "keyPairName": "",
        "machineImages": [image.model_dump(exclude_defaults=True) for image in images] or None,
    }


def error_codes(error: StackwrightError) -> list[str]:
    """A code that is not retryable fails the shoot, after which not even an approval would be acted on."""
    if isinstance(error, HeldError) or (isinstance(error, InputError) and error.remedy is Remedy.WAIT):
        return [GardenerCode.RETRYABLE_CONFIGURATION_PROBLEM.value]
    if isinstance(error, InputError):
        return [GardenerCode.CONFIGURATION_PROBLEM.value]
    cloud_codes = [error.code] if isinstance(error, CloudError) else []
    if isinstance(error, EngineError):
        cloud_codes = [code for failure in error.failures for code in codes_in(failure.message)]
    return sorted({code.value for code in map(gardener_code, cloud_codes) if code})
