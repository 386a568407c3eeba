"""The HTTP API: sign-in and Resource Manager, on one port."""

from urllib.parse import unquote

from sandbox.azure.identities import Directory
from sandbox.azure.manager import Manager, OperationFailedError
from sandbox.azure.services import merged, short_type
from sandbox.core.cloud import Cloud
from sandbox.core.errors import CloudError
from sandbox.core.web import Request, Response

_OPERATION = "/operations/"
_PAGE_SIZE = 20


def handle(cloud: Cloud, request: Request) -> Response:
    if request.path.endswith("/oauth2/v2.0/token"):
        return _sign_in(cloud, request)
    try:
        manager = Manager(cloud, request.headers.get("authorization", "").removeprefix("Bearer "))
        if request.path.startswith(_OPERATION):
            return Response({"status": request.path.removeprefix(_OPERATION)})
        if not request.path.lower().startswith(("/subscriptions/", "/providers/")):
            raise CloudError("MissingSubscription", "The request did not have a subscription.", 404)
        if "api-version" not in request.query:
            raise CloudError("MissingApiVersionParameter", "The api-version query parameter is required.")
        return _manage(cloud.url, manager, request)
    except CloudError as error:
        headers = {"Retry-After": "1"} if error.status == 429 else {}
        return Response({"error": {"code": error.code, "message": error.message}}, error.status, headers)


def _sign_in(cloud: Cloud, request: Request) -> Response:
    form = request.form()
    try:
        token = Directory(cloud.store).sign_in(request.path.split("/")[1], form.get("client_id", ""), form)
    except CloudError as error:
        return Response({"error": error.code, "error_description": error.message}, error.status)
    return Response({"token_type": "Bearer", "expires_in": 3599, "access_token": token})


def _manage(url: str, manager: Manager, request: Request) -> Response:
    path, version = unquote(request.path), request.query["api-version"]
    match request.method:
        case "GET" if path.count("/") % 2:
            return _page(url, manager, request)
        case "GET":
            return Response(manager.get(path, version))
        case "HEAD":
            manager.head(path, version)
            return Response(status=204)
        case "PUT":
            return _put(url, manager, path, version, request)
        case "PATCH":
            return Response(manager.patch(path, version, request.json()))
        case "DELETE":
            manager.delete(path, version)
            if short_type(path) == "resources/resourcegroups":
                return Response(status=202, headers={"Location": f"{url}{_OPERATION}Succeeded", "Retry-After": "15"})
            return Response()
        case _:
            return Response(manager.post(path, version))


def _put(url: str, manager: Manager, path: str, version: str, request: Request) -> Response:
    try:
        body, outcome = manager.put(path, version, request.json()), "Succeeded"
    except OperationFailedError:
        body, outcome = manager.head(path, version), "Failed"
    if outcome == "Succeeded" and not short_type(path).startswith("network/"):
        return Response(body)
    headers = {"Azure-AsyncOperation": f"{url}{_OPERATION}{outcome}", "Retry-After": "3"}
    return Response(merged(body, {"properties": {"provisioningState": "Updating"}}), 201, headers)


def _page(url: str, manager: Manager, request: Request) -> Response:
    version, start = request.query["api-version"], int(request.query.get("$skiptoken", 0))
    items = manager.list(unquote(request.path), version, request.query.get("$filter", ""))
    end = start + _PAGE_SIZE
    more = {"nextLink": f"{url}{request.path}?api-version={version}&$skiptoken={end}"} if end < len(items) else {}
    return Response({"value": items[start:end], **more})
