"""Runs a program under a mock monitor, in a worker, to learn what it declares."""

import asyncio
import uuid
from typing import Any

import pulumi
from google.protobuf import json_format, struct_pb2
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import resource_pb2

from automation.driver import wire
from automation.driver.jobs import Rehearsal
from automation.driver.state import ROOT_TYPE, Entry, is_provider, is_real
from automation.driver.worker import Channel
from stacks.naming import PROJECT


def rehearse(job: Rehearsal, channel: Channel) -> list[Entry]:
    """The entries in dependency order. One has an `id` if it is known, was found, or is a usable provider."""
    asyncio.set_event_loop(asyncio.new_event_loop())
    monitor = _Monitor(job, channel)
    pulumi.runtime.set_mocks(monitor.mocks, PROJECT, job.stack, preview=True, monitor=monitor)
    pulumi.runtime.test(job.program.run)()  # type: ignore[no-untyped-call]
    return list(monitor.entries.values())


class _NoCalls(pulumi.runtime.Mocks):
    def call(self, args: pulumi.runtime.MockCallArgs) -> Any:
        raise RuntimeError(f"{args.token} is called while declaring; look things up in `observe`")

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> Any:
        raise RuntimeError(f"{args.typ} is read while declaring; look things up in `observe`")


class _Monitor(MockMonitor):
    def __init__(self, job: Rehearsal, channel: Channel) -> None:
        super().__init__(_NoCalls())
        self._job = job
        self._channel = channel
        self.entries: dict[str, Entry] = {}

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        # The mock's own URNs differ from the engine's, and these must match state.
        parent_type = parent.split("::")[2] if parent else ROOT_TYPE
        qualified_type = type_ if parent_type == ROOT_TYPE else f"{parent_type}${type_}"
        return f"urn:pulumi:{self._job.stack}::{PROJECT}::{qualified_type}::{name}"

    def RegisterResource(self, request: Any) -> Any:  # noqa: N802
        entry = self._entry(request)
        if entry["urn"] in self.entries:
            raise RuntimeError(f"{request.type} {request.name} is declared twice")
        outputs = self._resolve(entry)
        self.entries[entry["urn"]] = entry
        properties = json_format.ParseDict(outputs, struct_pb2.Struct())
        return resource_pb2.RegisterResourceResponse(urn=entry["urn"], id=entry.get("id", ""), object=properties)

    def _entry(self, request: Any) -> dict[str, Any]:
        inputs = json_format.MessageToDict(request.object)
        if is_provider(request.type) and request.version:
            inputs["version"] = request.version
        options = {
            "parent": request.parent,
            "provider": request.provider,
            "protect": request.protect,
            "retainOnDelete": request.retainOnDelete,
            "deletedWith": request.deletedWith,
            "dependencies": sorted(request.dependencies),
            "propertyDependencies": {
                key: sorted(of.urns) for key, of in request.propertyDependencies.items() if of.urns
            },
            "additionalSecretOutputs": list(request.additionalSecretOutputs),
        }
        # The engine, not the SDK, hands these two down from a parent.
        parent = self.entries.get(request.parent, {})
        options |= {key: parent.get(key) for key in ("protect", "retainOnDelete") if not request.HasField(key)}
        identity = {"urn": self._urn(request), "type": request.type, "custom": request.custom, "inputs": inputs}
        return identity | {key: value for key, value in options.items() if value}

    def _urn(self, request: Any) -> str:
        """The URN under which state knows the resource, which may be one of its aliases."""
        urns = [self.make_urn(request.parent, request.type, request.name)]
        for alias in request.aliases:
            parent = "" if alias.spec.noParent else alias.spec.parentUrn or request.parent
            urns.append(
                alias.urn or self.make_urn(parent, alias.spec.type or request.type, alias.spec.name or request.name)
            )
        return next((urn for urn in urns if urn in self._job.known), urns[0])

    def _resolve(self, entry: dict[str, Any]) -> dict[str, Any]:
        """Gives the entry its id, if it has one, and returns the outputs that the program gets."""
        # An output can have another shape than the input of its name, so only these are safe to echo.
        echoed = {k: v for k, v in entry["inputs"].items() if k == "metadata" or not isinstance(v, dict | list)}
        if isinstance(echoed.get("metadata"), dict):
            echoed["metadata"] = {"uid": wire.UNKNOWN_SIGNATURE, **echoed["metadata"]}
        if known := self._job.known.get(entry["urn"]):
            entry["id"] = known.get("id", "")
            return echoed | dict(wire.for_program(known.get("outputs") or {}))
        if is_provider(entry["type"]) and not wire.has_unknowns(entry["inputs"]):
            entry["id"] = str(uuid.uuid4())
        elif self._job.search and is_real(entry) and not wire.has_unknowns(entry.get("provider", "").split("::")):
            entry |= self._channel.ask(entry)
        return echoed | dict(entry.get("outputs", {}))
