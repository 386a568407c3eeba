"""Direct calls to Alibaba Cloud's OpenAPI through its own client, with paging and retries."""

import os
import random
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.request import getproxies

from pydantic import SecretStr

from components.alicloud.args import AccessKey
from stacks.alicloud.error_codes import UNREACHABLE, CloudError, passes
from stacks.alicloud.settings import AlicloudSettings

Json = Mapping[str, Any]

_ATTEMPTS = 6
_PAGE_SIZE = 50
_CONNECT_TIMEOUT_MS = 5_000
_READ_TIMEOUT_MS = 30_000
# The names that the provider reads too, so that both act on one account.
_KEY_VARIABLES = (
    ("ALICLOUD_ACCESS_KEY", "ALICLOUD_SECRET_KEY", "ALICLOUD_SECURITY_TOKEN"),
    ("ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET", "ALIBABA_CLOUD_SECURITY_TOKEN"),
)


@dataclass(frozen=True)
class Product:
    host: str
    version: str


VPC = Product("vpc.{region}.aliyuncs.com", "2016-04-28")
ECS = Product("ecs.{region}.aliyuncs.com", "2014-05-26")
SLB = Product("slb.{region}.aliyuncs.com", "2014-05-15")
STS = Product("sts.{region}.aliyuncs.com", "2015-04-01")
ROS = Product("ros.aliyuncs.com", "2019-09-10")
RESOURCE_MANAGER = Product("resourcemanager.aliyuncs.com", "2020-03-31")


def items_at(body: Json, path: str) -> list[Any]:
    """The list at a dotted path such as `Vpcs.Vpc`. The cloud leaves out the empty ones."""
    value: Any = body
    for key in path.split("."):
        value = (value or {}).get(key)
    return list(value or ())


class Client:
    """Calls as one account in one region. Every call that we make is safe to repeat."""

    def __init__(self, settings: AlicloudSettings, region: str, access_key: AccessKey | None) -> None:
        self.region = region
        self._settings = settings
        self._access_key = access_key
        self._credentials: dict[str, Any] | None = None

    def call(self, product: Product, action: str, query: Json | None = None) -> Json:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._send(product, action, query or {})
            except CloudError as error:
                if not (passes(error.code) or error.code == UNREACHABLE or error.status >= 500):
                    raise
            time.sleep(self._settings.retry_seconds * 2**attempt * random.uniform(0.5, 1))
        return self._send(product, action, query or {})

    def numbered_pages(self, product: Product, action: str, path: str, query: Json) -> Iterator[Json]:
        seen = 0
        for number in count(1):
            body = self.call(product, action, {**query, "PageNumber": number, "PageSize": _PAGE_SIZE})
            page = items_at(body, path)
            yield from page
            seen += len(page)
            if not page or seen >= int(body["TotalCount"]):
                return

    def token_pages(self, product: Product, action: str, path: str, query: Json) -> Iterator[Json]:
        body = self.call(product, action, query)
        yield from items_at(body, path)
        while token := body.get("NextToken"):
            body = self.call(product, action, {**query, "NextToken": token})
            yield from items_at(body, path)

    def _send(self, product: Product, action: str, query: Json) -> Json:
        # Alibaba's client takes most of a second to import, and offline commands never need it.
        from alibabacloud_tea_openapi import client, models
        from alibabacloud_tea_util.models import RuntimeOptions

        endpoint = self._settings.endpoint
        host = f"{endpoint.host}:{endpoint.port}" if endpoint else product.host.format(region=self.region)
        protocol = endpoint.scheme if endpoint else "https"
        params = models.Params(
            action=action,
            version=product.version,
            protocol=protocol,
            pathname="/",
            method="POST",
            auth_type="AK",
            style="RPC",
            req_body_type="formData",
            body_type="json",
        )
        values = {"RegionId": self.region, **{name: str(value) for name, value in query.items()}}
        timeouts = RuntimeOptions(connect_timeout=_CONNECT_TIMEOUT_MS, read_timeout=_READ_TIMEOUT_MS)
        config = models.Config(endpoint=host, protocol=protocol, user_agent="stackwright", **self._login())
        if protocol == "http" and "http" in getproxies():
            # Plain HTTP is for local endpoints. The client ignores NO_PROXY, so the endpoint is made its own proxy.
            config.http_proxy = f"http://{host}"
        try:
            body: Json = client.Client(config).call_api(params, models.OpenApiRequest(query=values), timeouts)["body"]
            return body
        except Exception as error:  # The client wraps some failures and lets others through as they are.
            failure = self._explain(error, action, host)
        # Raised out here so that it keeps no link to the signed request.
        raise failure

    def _login(self) -> dict[str, Any]:
        if self._credentials is None:
            self._credentials = _ambient_login() if self._access_key is None else _key_login(self._access_key)
        return self._credentials

    def _explain(self, error: Exception, action: str, host: str) -> CloudError:
        reply = getattr(error, "data", None)
        if isinstance(reply, Mapping) and reply.get("Code"):
            code, status = str(reply["Code"]), int(reply.get("statusCode", 0))
            # A refused signature is followed by the whole signed request.
            detail = str(reply.get("Message", "")).partition("server string to sign")[0].strip()
            message = f"Alibaba Cloud refused {action} with {code}: {detail}"
        else:
            code, status = UNREACHABLE, 0
            message = f"Alibaba Cloud gave no usable answer to {action} at {host}. Check the region and the network."
        for name in ("access_key_id", "access_key_secret", "security_token"):
            if secret := self._login().get(name):
                message = message.replace(secret, "[secret]")
        return CloudError(message, code=code, status=status)


def _key_login(key: AccessKey) -> dict[str, Any]:
    if not (isinstance(key.id, SecretStr) and isinstance(key.secret, SecretStr)):
        raise CloudError("The access key is not known, so the cloud cannot be called.", code="InvalidCredentials")
    return {"access_key_id": key.id.get_secret_value(), "access_key_secret": key.secret.get_secret_value()}


def _ambient_login() -> dict[str, Any]:
    for names in _KEY_VARIABLES:
        key_id, secret, token = (os.environ.get(name) or None for name in names)
        if key_id and secret:
            return {"access_key_id": key_id, "access_key_secret": secret, "security_token": token}

    from alibabacloud_credentials.client import Client as CredentialChain

    try:
        found = CredentialChain().get_credential()
    except Exception:  # Each source in the chain fails in its own way.
        key_variable, secret_variable, _ = _KEY_VARIABLES[1]
        message = (
            f"No Alibaba Cloud login was found. Run `aliyun configure`, or set {key_variable} and {secret_variable}."
        )
        raise CloudError(message, code="InvalidCredentials") from None
    return {name: getattr(found, name) for name in ("access_key_id", "access_key_secret", "security_token")}
