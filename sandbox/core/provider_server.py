"""Serves a simulated cloud over Pulumi's provider protocol, for `PULUMI_DEBUG_PROVIDERS`."""

# ruff: noqa: N802 (gRPC names the methods)

import functools
import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import grpc
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import plugin_pb2, provider_pb2, provider_pb2_grpc, status_pb2

from sandbox.core import caller
from sandbox.core.cloud import Cloud
from sandbox.core.errors import CallerGoneError, CloudError
from sandbox.core.properties import Properties, from_wire, to_wire
from sandbox.core.provider import CheckError, Provider, ProviderError, Resource
from sandbox.core.web import LOOPBACK

# Held and retried calls each occupy a thread.
_MOST_CALLS_AT_ONCE = 512
_MOST_SESSIONS = 4096
_LARGEST_MESSAGE = 400 * 1024 * 1024

_log = logging.getLogger(__name__)


@dataclass
class _Session:
    provider: Provider
    cancelled: bool = False


def serve_provider(cloud: Cloud, port: int) -> Any:
    """A running gRPC server."""
    options = [("grpc.max_receive_message_length", _LARGEST_MESSAGE), ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(_MOST_CALLS_AT_ONCE), options=options)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(_Servicer(cloud), server)
    server.add_insecure_port(f"{LOOPBACK}:{port}")
    server.start()
    return server


def _with_provider(method: Callable[[Any, Provider, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Hands a method the provider that its own connection configured, and turns its errors into gRPC's."""

    @functools.wraps(method)
    def serve(servicer: "_Servicer", request: Any, context: Any) -> Any:
        session = servicer.sessions.get(context.peer())
        if session is None:
            return context.abort(grpc.StatusCode.FAILED_PRECONDITION, "the provider has not been configured")
        try:
            with caller.serving(lambda: context.is_active() and not session.cancelled):
                return method(servicer, session.provider, request)
        except Exception as error:
            return _abort(context, error)

    return serve


class _Servicer(provider_pb2_grpc.ResourceProviderServicer):
    """The engine opens one connection for each provider instance, so a peer's address names a session."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._lock = threading.Lock()
        self.sessions: OrderedDict[str, _Session] = OrderedDict()

    def Attach(self, request: Any, context: Any) -> Any:
        return Empty()

    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=self._cloud.pulumi_version)

    def GetSchema(self, request: Any, context: Any) -> Any:
        schema = {"name": self._cloud.pulumi_package, "version": self._cloud.pulumi_version}
        return provider_pb2.GetSchemaResponse(schema=json.dumps(schema))

    def CheckConfig(self, request: Any, context: Any) -> Any:
        return provider_pb2.CheckResponse(inputs=request.news)

    def DiffConfig(self, request: Any, context: Any) -> Any:
        return provider_pb2.DiffResponse(changes=provider_pb2.DiffResponse.DIFF_UNKNOWN)

    def Configure(self, request: Any, context: Any) -> Any:
        try:
            with caller.serving(context.is_active):
                session = _Session(self._cloud.configure(_plain(request.args)))
        except Exception as error:
            return _abort(context, error)
        with self._lock:
            self.sessions.pop(context.peer(), None)
            self.sessions[context.peer()] = session
            if len(self.sessions) > _MOST_SESSIONS:
                self.sessions.popitem(last=False)
        return provider_pb2.ConfigureResponse(supportsPreview=True)

    def Cancel(self, request: Any, context: Any) -> Any:
        if session := self.sessions.get(context.peer()):
            session.cancelled = True
        return Empty()

    @_with_provider
    def Check(self, provider: Provider, request: Any) -> Any:
        try:
            inputs = provider.check(_resource(request, inputs=request.news), _plain(request.olds))
        except CheckError as error:
            failures = [provider_pb2.CheckFailure(property=path, reason=why) for path, why in error.failures.items()]
            return provider_pb2.CheckResponse(inputs=request.news, failures=failures)
        return provider_pb2.CheckResponse(inputs=_struct(inputs))

    @_with_provider
    def Diff(self, provider: Provider, request: Any) -> Any:
        old = _resource(request, inputs=request.old_inputs, outputs=request.olds)
        diff = provider.diff(old, _plain(request.news), list(request.ignoreChanges))
        details = {
            change.path: provider_pb2.PropertyDiff(
                kind=provider_pb2.PropertyDiff.Kind.Value(change.kind.value + ("_REPLACE" if change.replaces else "")),
                inputDiff=diff.against_inputs,
            )
            for change in diff.changes
        }
        return provider_pb2.DiffResponse(
            changes=provider_pb2.DiffResponse.DIFF_SOME if details else provider_pb2.DiffResponse.DIFF_NONE,
            diffs=sorted({_top_level(change.path) for change in diff.changes}),
            replaces=sorted({_top_level(change.path) for change in diff.changes if change.replaces}),
            deleteBeforeReplace=diff.delete_before_replace,
            detailedDiff=details,
            hasDetailedDiff=True,
        )

    @_with_provider
    def Create(self, provider: Provider, request: Any) -> Any:
        made = provider.create(_resource(request, inputs=request.properties), preview=request.preview)
        return provider_pb2.CreateResponse(id=made.id, properties=_struct(made.outputs))

    @_with_provider
    def Read(self, provider: Provider, request: Any) -> Any:
        now = provider.read(_resource(request, inputs=request.inputs, outputs=request.properties))
        if now is None:
            return provider_pb2.ReadResponse()
        return provider_pb2.ReadResponse(id=now.id, properties=_struct(now.outputs), inputs=_struct(now.inputs))

    @_with_provider
    def Update(self, provider: Provider, request: Any) -> Any:
        old = _resource(request, inputs=request.old_inputs, outputs=request.olds)
        outputs = provider.update(old, _plain(request.news), list(request.ignoreChanges), preview=request.preview)
        return provider_pb2.UpdateResponse(properties=_struct(outputs))

    @_with_provider
    def Delete(self, provider: Provider, request: Any) -> Any:
        provider.delete(_resource(request, inputs=request.old_inputs, outputs=request.properties))
        return Empty()

    @_with_provider
    def Invoke(self, provider: Provider, request: Any) -> Any:
        result: dict[str, Any] = {"return": _struct(provider.invoke(request.tok, _plain(request.args)))}
        return provider_pb2.InvokeResponse(**result)


def _abort(context: Any, error: Exception) -> Any:
    if isinstance(error, CallerGoneError):
        return context.abort(grpc.StatusCode.UNKNOWN, "context canceled")
    if not isinstance(error, ProviderError | CloudError):
        _log.error("A simulated provider failed", exc_info=error)
        return context.abort(grpc.StatusCode.INTERNAL, f"The sandbox failed: {error!r}")
    if isinstance(error, ProviderError) and error.partial:
        context.set_trailing_metadata([("grpc-status-details-bin", _half_made(error.partial, str(error)))])
    return context.abort(grpc.StatusCode.UNKNOWN, str(error))


def _half_made(resource: Resource, reason: str) -> bytes:
    detail = AnyMessage()
    detail.Pack(
        provider_pb2.ErrorResourceInitFailed(
            id=resource.id, properties=_struct(resource.outputs), inputs=_struct(resource.inputs), reasons=[reason]
        )
    )
    status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=reason, details=[detail])
    return bytes(status.SerializeToString())


def _resource(request: Any, *, inputs: Any, outputs: Any = None) -> Resource:
    resource = Resource(type=request.type, name=request.name, id=getattr(request, "id", ""), inputs=_plain(inputs))
    return resource if outputs is None else replace(resource, outputs=_plain(outputs))


def _plain(struct: Any) -> Properties:
    return dict(from_wire(MessageToDict(struct)))


def _struct(properties: Mapping[str, Any]) -> Any:
    struct = Struct()
    struct.update(to_wire(properties))
    return struct


def _top_level(path: str) -> str:
    return path.partition(".")[0].partition("[")[0]
