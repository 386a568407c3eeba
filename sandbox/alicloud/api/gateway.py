"""Authenticates a request and hands it to its action. One endpoint serves every product."""

from sandbox.alicloud import errors
from sandbox.alicloud.accounts import Accounts
from sandbox.alicloud.api.action import Action, Answer, Parameters
from sandbox.alicloud.api.ecs import ECS
from sandbox.alicloud.api.identity import RESOURCE_MANAGER, STS
from sandbox.alicloud.api.ros import ROS
from sandbox.alicloud.api.signature import Signature
from sandbox.alicloud.api.slb import SLB
from sandbox.alicloud.api.vpc import VPC
from sandbox.alicloud.region import REGION_NAME, Region
from sandbox.core.cloud import Cloud
from sandbox.core.errors import CloudError
from sandbox.core.web import Request, Response

_PRODUCTS = {product.version: product for product in (VPC, ECS, SLB, ROS, STS, RESOURCE_MANAGER)}


def serve(cloud: Cloud, request: Request) -> Response:
    try:
        return Response({"RequestId": errors.request_id(), **_answer(cloud, request)})
    except CloudError as refusal:
        return Response(errors.api_body(refusal), refusal.status)


def _answer(cloud: Cloud, request: Request) -> Answer:
    signature, accounts = Signature.of(request), Accounts(cloud.store)
    name = request.headers["x-acs-action"]
    action = _action(name, request.headers["x-acs-version"])
    given = Parameters({**request.query, **request.form()})
    account = accounts.owner(signature.key_id)
    with cloud.call(account, name, given.get(action.subject) or "", write=action.write) as call:
        accounts.authenticate(signature.key_id, signature.was_made_with)
        answer = action.handler(Region(cloud.store, cloud.clock, account, _region_name(action, given)), given)
        if unread := given.unread():
            raise CloudError("InvalidParameter", f"The sandbox does not simulate {', '.join(unread)} of {name}.")
        call.id = call.id or answer.get(action.subject, "")
    return answer


def _action(name: str, version: str) -> Action:
    if version not in _PRODUCTS:
        raise CloudError("InvalidVersion", "Specified parameter Version is not valid.")
    if name not in _PRODUCTS[version].actions:
        raise CloudError("InvalidAction.NotFound", "Specified api is not found, please check your url and method.", 404)
    return _PRODUCTS[version].actions[name]


def _region_name(action: Action, given: Parameters) -> str:
    name = given.get("RegionId")
    if not action.regional:
        return ""
    if name is None:
        raise errors.missing("RegionId")
    if not REGION_NAME.fullmatch(name):
        raise errors.not_found("RegionId")
    return name
