"""Work that a stack must not own, because it serves the whole account or was made by someone else."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass

from stacks.alicloud.client import ECS, RESOURCE_MANAGER, SLB, VPC, Client
from stacks.alicloud.error_codes import tolerating
from stacks.alicloud.network_reader import batches
from stacks.alicloud.resources import Route
from stacks.errors import Remedy, StackwrightError

_ROLE = "AliyunServiceRoleForNatgw"
_ROLE_SERVICE = "nat.aliyuncs.com"
_MOST_INSTANCES = 50


class CloudEffect(ABC):
    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def perform(self, client: Client) -> None: ...


def has_linked_role(client: Client) -> bool:
    with tolerating("EntityNotExist.Role"):
        role = client.call(RESOURCE_MANAGER, "GetRole", {"RoleName": _ROLE})["Role"]
        if not role.get("IsServiceLinkedRole"):
            message = f"The account's role {_ROLE} is not a service-linked role. Delete it, and it will be made anew."
            raise StackwrightError(message, remedy=Remedy.PERSON, code="InvalidLinkedRole")
        return True
    return False


@dataclass(frozen=True)
class CreateLinkedRole(CloudEffect):
    def describe(self) -> str:
        return f"create the service-linked role {_ROLE}"

    def perform(self, client: Client) -> None:
        with tolerating("EntityAlreadyExists"):
            client.call(RESOURCE_MANAGER, "CreateServiceLinkedRole", {"ServiceName": _ROLE_SERVICE})


def instances_with_key(client: Client, key_pair: str) -> tuple[str, ...]:
    instances = client.numbered_pages(ECS, "DescribeInstances", "Instances.Instance", {"KeyPairName": key_pair})
    return tuple(instance["InstanceId"] for instance in instances)


@dataclass(frozen=True, kw_only=True)
class DetachKeyPair(CloudEffect):
    key_pair: str
    instance_ids: tuple[str, ...]

    def describe(self) -> str:
        return f"detach the old SSH key pair {self.key_pair} from its instances"

    def perform(self, client: Client) -> None:
        for batch in batches(self.instance_ids, _MOST_INSTANCES):
            reply = client.call(ECS, "DetachKeyPair", {"KeyPairName": self.key_pair, "InstanceIds": json.dumps(batch)})
            if int(reply["FailCount"]):
                message = f"Key pair {self.key_pair} could not be detached from {reply['FailCount']} instances."
                raise StackwrightError(message, code="KeyPairNotDetached")


@dataclass(frozen=True)
class DeleteLoadBalancer(CloudEffect):
    id: str

    def describe(self) -> str:
        return f"delete the shoot's load balancer {self.id}"

    def perform(self, client: Client) -> None:
        with tolerating("InvalidLoadBalancerId.NotFound"):
            client.call(SLB, "SetLoadBalancerDeleteProtection", {"LoadBalancerId": self.id, "DeleteProtection": "off"})
            client.call(SLB, "DeleteLoadBalancer", {"LoadBalancerId": self.id})


@dataclass(frozen=True)
class DeletePodRoute(CloudEffect):
    """The cloud controller adds these to our route table, which cannot be deleted while it holds any."""

    route: Route

    def describe(self) -> str:
        return f"delete the pod route to {self.route.destination} from {self.route.table_id}"

    def perform(self, client: Client) -> None:
        with tolerating("InvalidRouteEntry.NotFound", "InvalidRouteEntryId.NotFound"):
            client.call(VPC, "DeleteRouteEntry", {"RouteEntryId": self.route.entry_id})
