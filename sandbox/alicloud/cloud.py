"""The simulated Alibaba Cloud, as the sandbox sees it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sandbox.alicloud import errors, gardener
from sandbox.alicloud.accounts import DEMO_KEY_ID, DEMO_KEY_SECRET, Accounts
from sandbox.alicloud.api import gateway
from sandbox.alicloud.controls import Controls
from sandbox.alicloud.provider import AlicloudProvider
from sandbox.core import seeds
from sandbox.core.cloud import Cloud, Manifest
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.provider import Provider
from sandbox.core.web import Request, Response

DEMO_NAMESPACE = "shoot--demo--sandbox"


class AlibabaCloud(Cloud):
    name = "alicloud"
    pulumi_package = "alicloud"
    pulumi_version = "4.0.0"

    def handle(self, request: Request) -> Response:
        return gateway.serve(self, request)

    def configure(self, config: Properties) -> Provider:
        return AlicloudProvider(self, config)

    def environment(self) -> Mapping[str, str]:
        return {
            "STACKWRIGHT_ALICLOUD_ENDPOINT": self.url,
            "ALIBABA_CLOUD_ACCESS_KEY_ID": DEMO_KEY_ID,
            "ALIBABA_CLOUD_ACCESS_KEY_SECRET": DEMO_KEY_SECRET,
        }

    def install_demo(self) -> Sequence[Manifest]:
        Accounts(self.store).issue_demo_key()
        key = {"accessKeyID": DEMO_KEY_ID, "accessKeySecret": DEMO_KEY_SECRET}
        return [seeds.namespace(DEMO_NAMESPACE), seeds.secret(DEMO_NAMESPACE, "cloudprovider", key)]

    def controls(self) -> Mapping[str, Callable[..., Any]]:
        accounts, controls = Accounts(self.store), Controls(self)
        return {
            "new_key": accounts.new_key,
            "revoke_key": accounts.revoke_key,
            "set_limits": accounts.set_limits,
            "create": controls.create,
            "update": controls.update,
            "tag": controls.tag,
            "delete": controls.delete,
            "add_image": controls.add_image,
            "add_role": controls.add_role,
            "add_instance": controls.add_instance,
            "add_load_balancer": controls.add_load_balancer,
            "build_like_gardener": self._build_like_gardener,
        }

    def fault_error(self, code: str) -> CloudError:
        return errors.error(code)

    def _build_like_gardener(
        self,
        account: str,
        region: str,
        namespace: str,
        networks: Mapping[str, Any],
        pods: str,
        flow: bool = False,
        charge_type: str = "PayByTraffic",
    ) -> Mapping[str, Any]:
        place = Controls(self).region(account, region)
        return gardener.build_network(place, namespace, networks, pods, flow=flow, charge_type=charge_type)
