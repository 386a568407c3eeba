"""The API through which the command line and tests look into a sandbox and steer it."""

import hmac
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from sandbox.core.cloud import Cloud, World
from sandbox.core.control_plane import ControlPlane
from sandbox.core.errors import CloudError, SandboxError
from sandbox.core.faults import Effect, Fault
from sandbox.core.web import Request, Response


class Operations:
    """`POST /NAME` calls the method of that name, with the JSON body as its keyword arguments."""

    def __init__(self, world: World, clouds: Mapping[str, Cloud], control_plane: ControlPlane | None) -> None:
        self._world = world
        self._clouds = clouds
        self._control_plane = control_plane

    def ping(self) -> None:
        pass

    def install(self, crds: list[dict[str, Any]]) -> None:
        demo = [manifest for cloud in self._clouds.values() for manifest in cloud.install_demo()]
        if self._control_plane:
            self._control_plane.kube.install_crds(crds)
            self._control_plane.start_controllers()
            for manifest in demo:
                self._control_plane.kube.apply(manifest)

    def inventory(self, cloud: str | None, account: str | None, type_: str | None) -> list[dict[str, Any]]:
        clouds = [self._cloud(cloud)] if cloud else self._clouds.values()
        with self._world.database.transaction():
            records = [(each.name, record) for each in clouds for record in each.store.list(account, type_)]
        return [
            {"cloud": name, "account": each.account, "type": each.type, "id": each.id, "properties": each.properties}
            for name, each in records
            if not each.hidden
        ]

    def calls(self, cloud: str | None, account: str | None, after: int) -> list[dict[str, Any]]:
        return [asdict(call) for call in self._world.calls.list(cloud and self._cloud(cloud).name, account, after)]

    def last_call(self) -> int:
        return self._world.calls.last_sequence()

    def control(self, cloud: str, name: str, arguments: dict[str, Any]) -> Any:
        controls = self._cloud(cloud).controls()
        if name not in controls:
            raise SandboxError(f"The simulated {cloud} has no control {name!r}. It has: {', '.join(controls)}.")
        with self._world.database.transaction():
            return controls[name](**arguments)

    def arm_fault(self, cloud: str, effect: str, **fields: Any) -> int:
        return self._world.faults.arm(Fault(cloud=self._cloud(cloud).name, effect=Effect(effect), **fields))

    def wait_for_fault(self, fault_id: int, seconds: float) -> list[dict[str, Any]]:
        return [asdict(call) for call in self._world.faults.wait_until_reached(fault_id, seconds)]

    def release_fault(self, fault_id: int) -> None:
        self._world.faults.release(fault_id)

    def clear_faults(self, cloud: str | None, account: str | None) -> None:
        self._world.faults.clear(cloud and self._cloud(cloud).name, account)

    def now(self) -> str:
        return self._world.clock.now().isoformat()

    def advance_clock(self, seconds: float) -> None:
        self._world.clock.advance(timedelta(seconds=seconds))

    def freeze_clock(self, at: str) -> None:
        self._world.clock.freeze(datetime.fromisoformat(at))

    def reset_clock(self) -> None:
        self._world.clock.reset()

    def stop_api_server(self) -> None:
        self._cluster().stop_api_server()

    def start_api_server(self) -> None:
        self._cluster().start_api_server()

    def _cloud(self, name: str) -> Cloud:
        if name not in self._clouds:
            raise SandboxError(f"There is no simulated cloud named {name!r}. Use one of {', '.join(self._clouds)}.")
        return self._clouds[name]

    def _cluster(self) -> ControlPlane:
        if self._control_plane is None:
            raise SandboxError("This sandbox was started without a cluster.")
        return self._control_plane


def answer(operations: Operations, token: str, request: Request) -> Response:
    if not hmac.compare_digest(request.headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
        return Response({"message": "This is another sandbox."}, 401)
    name = request.path.removeprefix("/")
    if name.startswith("_") or not hasattr(operations, name):
        return Response({"message": f"The sandbox has no operation {name!r}."}, 404)
    try:
        return Response({"result": getattr(operations, name)(**request.json())})
    except (SandboxError, CloudError) as error:
        return Response({"message": str(error)}, 400)
