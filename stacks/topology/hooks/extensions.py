"""Calls Runtime SDK extensions over HTTPS."""

import base64
import json
import ssl
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from stacks.errors import InputError, MissingInputError, Remedy, StackwrightError
from stacks.manifests.document import Document
from stacks.manifests.lookup import Lookup
from stacks.manifests.models import parse
from stacks.topology.api import EXTENSION_CONFIG
from stacks.topology.hooks.names import HOOKS_API_VERSION, Hook
from stacks.topology.models.extensions import (
    CommonReply,
    DeclaredHandler,
    ExtensionConfigSpec,
    Handlers,
)

ModelT = TypeVar("ModelT", bound=BaseModel)

_INJECT_CA = f"{EXTENSION_CONFIG.group}/inject-ca-from-secret"
_DISCOVERY_SECONDS = 10
_LARGEST_REPLY = 16 * 2**20


class UnansweredError(StackwrightError):
    """The extension gave no usable reply, which `failurePolicy: Ignore` forgives."""


@dataclass(frozen=True, kw_only=True)
class Server:
    """The extension that one ExtensionConfig describes."""

    name: str
    url: str
    ca_bundle: str | None
    settings: Mapping[str, str]

    def post(self, hook: Hook, handler: str, request: Mapping[str, Any], seconds: int) -> Mapping[str, Any]:
        import httpx

        url = "/".join(
            part for part in (self.url.rstrip("/"), HOOKS_API_VERSION, hook.lower(), handler.lower()) if part
        )
        body = {"apiVersion": HOOKS_API_VERSION, "kind": f"{hook}Request", **request}
        try:
            verify = ssl.create_default_context(cadata=self.ca_bundle)
            with (
                httpx.Client(verify=verify, timeout=seconds, trust_env=False) as client,
                client.stream("POST", url, params={"timeout": f"{seconds}s"}, json=body) as response,
            ):
                if response.status_code != httpx.codes.OK:
                    raise self._unanswered(hook, f"it answered with HTTP {response.status_code}")
                reply = json.loads(self._bounded(hook, response.iter_bytes()))
            common = CommonReply.model_validate(reply)
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            raise self._unanswered(hook, str(error) or type(error).__name__) from None
        except (ValueError, RecursionError):
            raise self._unanswered(hook, "its reply is not a Runtime SDK response") from None
        if common.status != "Success":
            raise StackwrightError(f"Extension {self.name} failed {hook}: {common.message}", code="HookFailed")
        return dict(reply)

    def _bounded(self, hook: Hook, chunks: Iterator[bytes]) -> bytes:
        content = bytearray()
        for chunk in chunks:
            content += chunk
            if len(content) > _LARGEST_REPLY:
                raise self._unanswered(hook, f"its reply is larger than {_LARGEST_REPLY // 2**20} MiB")
        return bytes(content)

    def _unanswered(self, hook: Hook, reason: str) -> UnansweredError:
        return UnansweredError(f"Extension {self.name} did not answer {hook}: {reason}.", code="HookUnanswered")


@dataclass(frozen=True)
class Handler:
    server: Server
    declared: DeclaredHandler

    @property
    def short_name(self) -> str:
        return self.declared.name.removesuffix(f".{self.server.name}")

    @property
    def name(self) -> str:
        return f"{self.short_name}.{self.server.name}"

    def call(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        hook, settings = Hook(self.declared.request_hook.hook), {**self.server.settings, **request.get("settings", {})}
        seconds = self.declared.timeout_seconds or _DISCOVERY_SECONDS
        try:
            return self.server.post(hook, self.short_name, {**request, "settings": settings}, seconds)
        except UnansweredError:
            if self.declared.failure_policy != "Ignore":
                raise
            return {"status": "Success"}


@dataclass(frozen=True)
class Extensions:
    """The handlers that serve one namespace."""

    handlers: Sequence[Handler] = ()

    @property
    def hooks(self) -> frozenset[str]:
        return frozenset(handler.declared.request_hook.hook for handler in self.handlers)

    def call(self, hook: Hook, name: str, request: Mapping[str, Any]) -> Mapping[str, Any]:
        for handler in self._serving(hook):
            if handler.name == name:
                return handler.call(request)
        message = f"No ExtensionConfig that selects this namespace has a {hook} handler named {name}."
        raise StackwrightError(message, remedy=Remedy.WAIT, code="HandlerNotFound")

    def call_all(self, hook: Hook, request: Mapping[str, Any]) -> tuple[int, str]:
        """The seconds after which to ask again, which are 0 if no handler blocks, and the reasons given."""
        replies = [CommonReply.model_validate(handler.call(request)) for handler in self._serving(hook)]
        blocking = [reply for reply in replies if reply.retry_after_seconds]
        seconds = min((reply.retry_after_seconds for reply in blocking), default=0)
        return seconds, "; ".join(reply.message for reply in blocking if reply.message)

    def _serving(self, hook: Hook) -> list[Handler]:
        return [handler for handler in self.handlers if handler.declared.request_hook.hook == hook]


def read_reply(model: type[ModelT], reply: Mapping[str, Any], sender: str) -> ModelT:
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        fields = ", ".join(".".join(map(str, detail["loc"])) for detail in error.errors()[:3])
        raise StackwrightError(f"The reply of {sender} is malformed at {fields}.", code="HookFailed") from None


def find_extensions(lookup: Lookup, namespace: str) -> Extensions:
    configs: dict[str, Document] = {}
    for version in EXTENSION_CONFIG.versions:
        listed = lookup.list(f"{EXTENSION_CONFIG.group}/{version}", EXTENSION_CONFIG.kind)
        configs = {config.name: config for config in listed} | configs
    if not configs:
        return Extensions()
    found = lookup.get("v1", "Namespace", namespace)
    labels = {"kubernetes.io/metadata.name": namespace, **(found.labels if found else {})}
    return Extensions([handler for name in sorted(configs) for handler in _handlers(lookup, configs[name], labels)])


def _handlers(lookup: Lookup, config: Document, namespace_labels: Mapping[str, str]) -> list[Handler]:
    spec = parse(config, ExtensionConfigSpec, at=("spec",))
    if not spec.namespace_selector.selects(namespace_labels):
        return []
    server = Server(
        name=config.name, url=spec.client_config.base_url, ca_bundle=_ca(lookup, config, spec), settings=spec.settings
    )
    # Upstream's controller fills the status only while its RuntimeSDK gate is on.
    listed = parse(config, Handlers, at=("status",))
    if not listed.handlers:
        listed = read_reply(Handlers, server.post(Hook.DISCOVERY, "", {}, _DISCOVERY_SECONDS), config.name)
    return [Handler(server, declared) for declared in listed.handlers]


def _ca(lookup: Lookup, config: Document, spec: ExtensionConfigSpec) -> str | None:
    encoded = spec.client_config.ca_bundle
    if not encoded and _INJECT_CA in config.annotations:
        namespace, _, name = config.annotations[_INJECT_CA].partition("/")
        secret = lookup.get("v1", "Secret", name, namespace)
        encoded = secret.get("data", "ca.crt") if secret else None
        if not encoded:
            path = ("metadata", "annotations", _INJECT_CA)
            raise MissingInputError(config.problem(path, "names no Secret with a ca.crt"))
    try:
        return base64.b64decode(encoded).decode("ascii") if encoded else None
    except ValueError:
        raise InputError(config.problem(("spec", "clientConfig", "caBundle"), "must be PEM in base64")) from None
