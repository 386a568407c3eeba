"""How a simulated cloud plugs in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from sandbox.core import caller
from sandbox.core.calls import Call, CallLog
from sandbox.core.clock import Clock
from sandbox.core.database import Database
from sandbox.core.errors import CallerGoneError, CloudError
from sandbox.core.faults import ArmedFault, Effect, Faults
from sandbox.core.properties import Properties
from sandbox.core.provider import Provider, ProviderError
from sandbox.core.store import Store
from sandbox.core.web import Request, Response

Manifest = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class World:
    """What the clouds of one sandbox share. The defaults give one in memory."""

    database: Database = field(default_factory=lambda: Database(":memory:"))
    clock: Clock = field(default_factory=Clock)
    faults: Faults = field(default_factory=Faults)
    kubeconfig: str | None = None
    """The path of the sandbox cluster's kubeconfig, for a cloud that reviews service account tokens."""

    @property
    def calls(self) -> CallLog:
        return CallLog(self.database)


class Cloud(ABC):
    """One simulated service. It has an HTTP port of its own at `url`, and is called from many threads."""

    name: ClassVar[str]
    pulumi_package: ClassVar[str | None] = None
    """The provider that the cloud stands in for, if any."""
    pulumi_version: ClassVar[str] = ""

    def __init__(self, world: World, url: str) -> None:
        self.world = world
        self.url = url
        self.clock = world.clock
        self.store = Store(world.database, self.name)

    @abstractmethod
    def handle(self, request: Request) -> Response:
        """Answers the cloud's HTTP API, and words a `CloudError` as that API does."""

    def configure(self, config: Properties) -> Provider:
        """A provider for one connection of the engine."""
        raise ProviderError(f"The simulated {self.name} has no Pulumi provider.")

    def environment(self) -> Mapping[str, str]:
        """The variables that point a client at this cloud."""
        return {}

    def install_demo(self) -> Sequence[Manifest]:
        """Makes what the examples need in the cloud, and returns what they need in the cluster. Runs at each start."""
        return ()

    def controls(self) -> Mapping[str, Callable[..., Any]]:
        """What tests may do behind the API's back. Each takes keyword arguments and returns JSON data.

        A control runs in a transaction. It is not logged, and no fault strikes it.
        """
        return {}

    def fault_error(self, code: str) -> CloudError:
        """The error that a fault with this code answers with."""
        return CloudError(code, "The sandbox was told to fail this call.", int(code) if code.isdigit() else 500)

    @contextmanager
    def call(self, account: str, action: str, id_: str = "", *, write: bool = False) -> Iterator[Call]:
        """Wraps one request to the cloud: it is logged, faults strike it, and its body is one transaction.

        Set the call's `id` inside when a create has chosen one. Calls do not nest, and must not sleep.
        """
        call = Call(cloud=self.name, account=account, action=action, id=id_, write=write)
        struck = self.world.faults.striking(call)
        try:
            self._strike_before(struck, call)
            caller.require_waiting()
            with self.world.database.transaction():
                yield call
                self.world.calls.add(call)
        except (CloudError, CallerGoneError) as error:
            call.error = error.code if isinstance(error, CloudError) else "CallerGone"
            self.world.calls.add(call)
            raise
        self._strike_after(struck, call)

    def _strike_before(self, struck: Sequence[ArmedFault], call: Call) -> None:
        for armed in struck:
            if armed.fault.effect is Effect.BLOCK_BEFORE:
                self.world.faults.hold(armed, call)
            elif armed.fault.effect is Effect.ERROR:
                self.world.faults.reach(armed, call)
                raise self.fault_error(armed.fault.code)

    def _strike_after(self, struck: Sequence[ArmedFault], call: Call) -> None:
        for armed in struck:
            if armed.fault.effect in (Effect.BLOCK_AFTER, Effect.DELAY):
                self.world.faults.hold(armed, call)
            elif armed.fault.effect is Effect.ERROR_AFTER:
                self.world.faults.reach(armed, call)
                error = self.fault_error(armed.fault.code)
                error.after_change = True
                raise error
