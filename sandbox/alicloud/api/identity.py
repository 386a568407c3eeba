"""The Sts and ResourceManager products, which know no regions."""

from sandbox.alicloud import tokens
from sandbox.alicloud.api.action import Answer, Parameters, Product
from sandbox.alicloud.region import Region
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

STS = Product("2015-04-01", regional=False)
RESOURCE_MANAGER = Product("2020-03-31", regional=False)

_LINKED_ROLES = {"nat.aliyuncs.com": "AliyunServiceRoleForNatgw"}


def add_role(region: Region, name: str, *, linked: bool) -> Record:
    """A role serves the whole account and is never deleted, so the inventory leaves it out."""
    return region.add(tokens.ROLE, name, {"linked": linked}, hidden=True)


@STS.action("GetCallerIdentity")
def get_caller_identity(region: Region, given: Parameters) -> Answer:
    return {"AccountId": region.account, "IdentityType": "RAMUser", "Arn": f"acs:ram::{region.account}:user/sandbox"}


@RESOURCE_MANAGER.action("GetRole", "RoleName")
def get_role(region: Region, given: Parameters) -> Answer:
    if role := region.find(tokens.ROLE, given.required("RoleName")):
        return _role(role)
    raise CloudError("EntityNotExist.Role", "The role does not exist.", 404)


@RESOURCE_MANAGER.action("CreateServiceLinkedRole", "ServiceName", write=True)
def create_linked_role(region: Region, given: Parameters) -> Answer:
    name = _LINKED_ROLES.get(given.required("ServiceName"))
    if name is None:
        raise CloudError("EntityNotExist.ServiceName", "The service does not exist.", 404)
    if region.find(tokens.ROLE, name):
        raise CloudError("EntityAlreadyExists.Role", "The role already exists.", 409)
    return _role(add_role(region, name, linked=True))


def _role(role: Record) -> Answer:
    arn = f"acs:ram::{role.account}:role/{role.id.lower()}"
    return {"Role": {"RoleName": role.id, "Arn": arn, "IsServiceLinkedRole": role.properties["linked"]}}
