"""A handle on a running sandbox."""

import json
import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sandbox.core.calls import Call
from sandbox.core.description import Description
from sandbox.core.errors import SandboxError
from sandbox.core.faults import Effect

DIRECTORY_VARIABLE = "STACKWRIGHT_SANDBOX_DIR"
PASSPHRASE = "stackwright-sandbox"

_PING_SECONDS = 30
_ANSWER_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class Item:
    """One thing that exists in a simulated cloud."""

    cloud: str
    account: str
    type: str
    id: str
    properties: Mapping[str, Any]


class Sandbox:
    def __init__(self, directory: Path, description: Description) -> None:
        self.directory = directory
        self.description = description

    @classmethod
    def connect(cls, directory: Path) -> "Sandbox":
        directory = directory.resolve()
        description = Description.read(directory)
        if description is None:
            raise _not_running(directory)
        sandbox = cls(directory, description)
        sandbox.ask("ping")
        return sandbox

    def url(self, cloud: str) -> str:
        return self.description.urls[cloud]

    def environment(self, path: str | None = None) -> dict[str, str]:
        """The variables that aim kubectl, pulumi and stackwright at this sandbox."""
        folders = [
            self.description.bin_dir,
            *(os.environ.get("PATH", os.defpath) if path is None else path).split(os.pathsep),
            sysconfig.get_path("scripts"),
        ]
        return {
            DIRECTORY_VARIABLE: str(self.directory),
            "PATH": os.pathsep.join(dict.fromkeys(filter(None, folders))),
            "PULUMI_HOME": str(self.directory / "pulumi-home"),
            "PULUMI_BACKEND_URL": f"file://{self.directory / 'state'}",
            "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
            "PULUMI_PYTHON_CMD": sys.executable,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            **self.description.variables,
        }

    def install(self, crds: Sequence[Mapping[str, Any]]) -> None:
        """Puts the CRDs and each cloud's demo credentials in place."""
        self.ask("install", crds=crds)

    def inventory(self, cloud: str | None = None, account: str | None = None, type_: str | None = None) -> list[Item]:
        return [Item(**item) for item in self.ask("inventory", cloud=cloud, account=account, type_=type_)]

    def calls(self, cloud: str | None = None, account: str | None = None, *, after: int = 0) -> list[Call]:
        return [Call(**call) for call in self.ask("calls", cloud=cloud, account=account, after=after)]

    def writes(self, cloud: str | None = None, account: str | None = None, *, after: int = 0) -> list[Call]:
        """The calls that asked for a change, refused ones included."""
        return [call for call in self.calls(cloud, account, after=after) if call.write]

    def mark(self) -> int:
        """The present end of the call log, to pass as `after`."""
        return int(self.ask("last_call"))

    def control(self, cloud: str, name: str, /, **arguments: Any) -> Any:
        """Runs one of a cloud's `controls`."""
        return self.ask("control", cloud=cloud, name=name, arguments=arguments)

    def fault(self, cloud: str, effect: Effect | str, **fields: Any) -> "FaultHandle":
        """Arms a `Fault` with these fields."""
        return FaultHandle(self, self.ask("arm_fault", cloud=cloud, effect=effect, **fields))

    def fail(self, cloud: str, code: str, *, times: int | None = 1, **scope: Any) -> "FaultHandle":
        """Refuses the next calls. `scope` may give `account`, `action` and `writes_only`."""
        return self.fault(cloud, Effect.ERROR, code=code, times=times, **scope)

    def delay(self, cloud: str, seconds: float, **scope: Any) -> "FaultHandle":
        """Holds the reply to every write, or to every call of the given `action`."""
        writes_only = not scope.get("action")
        return self.fault(cloud, Effect.DELAY, seconds=seconds, times=None, writes_only=writes_only, **scope)

    def at_write(self, cloud: str, account: str | None, nth: int, effect: Effect | str, **fields: Any) -> "FaultHandle":
        """Strikes the account's nth write from now, counting from 1."""
        return self.fault(cloud, effect, account=account, nth=nth, writes_only=True, **fields)

    def clear_faults(self, cloud: str | None = None, account: str | None = None) -> None:
        self.ask("clear_faults", cloud=cloud, account=account)

    def now(self) -> datetime:
        """The clouds' time. It can be the `clock` of a pass."""
        return datetime.fromisoformat(self.ask("now"))

    def advance_clock(self, by: timedelta) -> None:
        self.ask("advance_clock", seconds=by.total_seconds())

    def freeze_clock(self, at: datetime) -> None:
        self.ask("freeze_clock", at=at.isoformat())

    def reset_clock(self) -> None:
        self.ask("reset_clock")

    def stop_api_server(self) -> None:
        self.ask("stop_api_server")

    def start_api_server(self) -> None:
        """Returns when it is ready, on the same port and with the same data."""
        self.ask("start_api_server")

    def ask(self, operation: str, /, **arguments: Any) -> Any:
        timeout = _PING_SECONDS if operation == "ping" else _ANSWER_SECONDS
        connection = HTTPConnection(urlsplit(self.description.control_url).netloc, timeout=timeout)
        try:
            headers = {"Authorization": f"Bearer {self.description.token}"}
            connection.request("POST", f"/{operation}", json.dumps(arguments).encode(), headers)
            answer = json.load(connection.getresponse())
        except (OSError, HTTPException, ValueError) as error:
            raise _not_running(self.directory) from error
        finally:
            connection.close()
        if "result" not in answer:
            raise SandboxError(answer.get("message"))
        return answer["result"]


@dataclass(frozen=True)
class FaultHandle:
    sandbox: Sandbox
    id: int

    def reached(self, seconds: float = 0) -> list[Call]:
        """The calls that have come to the fault's point, after waiting this long for the first."""
        return [Call(**call) for call in self.sandbox.ask("wait_for_fault", fault_id=self.id, seconds=seconds)]

    def wait(self, seconds: float = 180) -> Call:
        if calls := self.reached(seconds):
            return calls[0]
        raise SandboxError(f"No call reached fault {self.id} within {seconds:g} seconds.")

    def release(self) -> None:
        """Ends the fault. A write held before its change is now made, unless its caller is gone."""
        self.sandbox.ask("release_fault", fault_id=self.id)


def _not_running(directory: Path) -> SandboxError:
    return SandboxError(f"No sandbox is running in {directory}. Start one with `stackwright sandbox up`.")
