"""The protocol that each system implements, and the data that passes through it.

One pass is load, observe, decide, perform, declare. Only `declare` runs beside the engine, perhaps in
another process, so only it may import a Pulumi SDK, and it does so when it is called.
"""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from stacks.errors import Problem, Remedy, StackwrightError
from stacks.kubernetes.cluster import Cluster
from stacks.manifests.document import Document, Kind, ObjectRef
from stacks.manifests.lookup import Lookup
from stacks.naming import DEFAULT_ENVIRONMENT, stack_name

SpecT = TypeVar("SpecT")
ObservedT = TypeVar("ObservedT")
ArgsT = TypeVar("ArgsT")


class Mode(enum.Enum):
    OFFLINE = "offline"  # files alone: no cluster, no cloud and no credentials
    PREVIEW = "preview"  # may read anything, writes nothing
    APPLY = "apply"


class Door(enum.Enum):
    PULUMI = "pulumi"
    COMMAND_LINE = "command line"
    CONTROLLER = "controller"


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True)
class Context:
    """What one pass over one root object may see and use."""

    root: Document
    lookup: Lookup
    mode: Mode
    door: Door = Door.COMMAND_LINE
    environment: str = DEFAULT_ENVIRONMENT
    cluster: Cluster | None = None
    named_for: ObjectRef | None = None
    """The system's `root_ref`, where that is not the root itself."""
    documents: Sequence[Document] = field(default=(), repr=False)
    """Everything in the user's files. The controller has none."""
    deleting: bool = False
    ambient_credentials: bool = False
    clock: Callable[[], datetime] = utc_now
    warnings: list[Problem] = field(default_factory=list)

    @property
    def stack(self) -> str:
        return stack_name(self.environment, self.named_for or self.root.ref)

    def warn(self, problem: Problem) -> None:
        if problem not in self.warnings:
            self.warnings.append(problem)

    def require_cluster(self) -> Cluster:
        if self.cluster is None:
            raise StackwrightError(
                f"{self.root.ref} needs a Kubernetes cluster, and no kubeconfig was found. Set KUBECONFIG.",
                remedy=Remedy.PERSON,
                code="NoCluster",
            )
        return self.cluster


class Effect(Protocol):
    """Work that a stack must not own, as frozen data. Performing it twice does no harm."""

    def describe(self) -> str:
        """One line for reports, with no secret. Within a pass, effects with the same text are the same effect.

        A final effect that only checks something has no text, and is never listed.
        """
        ...


@dataclass(frozen=True, kw_only=True)
class Decision(Generic[ArgsT]):
    """What a pass should do."""

    args: ArgsT | None
    """The argument of `declare`: frozen dataclasses and JSON data, with every secret a `SecretStr`.

    None leaves the stack as it is. In a deletion that holds the destroy back while anything is pending;
    with nothing pending, the stack is destroyed from its state alone.
    """
    effects: Sequence[Effect] = ()
    """Performed in order before the engine runs. The pass then observes and decides again."""
    final_effects: Sequence[Effect] = ()
    """Performed by the driver at the end of a pass that succeeded; in a deletion, once the stack is gone."""
    drifted: bool = False
    """Something was observed to differ from the arguments, so a matching fingerprint proves nothing."""
    rewrite: bool = False
    """The resources exist but are broken, so each is updated even if nothing differs."""
    unreachable: Sequence[str] = ()
    """Names of providers whose target does not answer. An update leaves their resources out; a destroy forgets them."""
    keep_resources: bool = False
    """In a deletion: forget the stack, and delete nothing that it holds."""
    pending: Sequence[str] = ()
    """Why another pass is needed after this one. Empty means settled."""
    look_again: timedelta | None = None
    identity: Mapping[str, str] = field(default_factory=dict)
    """Where the resources live, such as `cluster` or `account`. State remembers it and refuses another."""
    notes: Sequence[str] = ()
    """What the user should know about this pass, shown by every door."""

    @property
    def listed_effects(self) -> list[str]:
        return [text for effect in (*self.effects, *self.final_effects) if (text := effect.describe())]


@dataclass(frozen=True, kw_only=True)
class Plan(Generic[SpecT, ObservedT, ArgsT]):
    """A decision with all that led to it."""

    context: Context
    spec: SpecT
    observed: ObservedT
    decision: Decision[ArgsT]


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """A resource that the program declares, or was creating, and that state lacks.

    Inputs have wire names. One that depends on a resource that does not exist yet is `UNKNOWN`.
    """

    type: str
    name: str
    inputs: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Found:
    """A resource that exists. `outputs` holds what dependants read, and is laid over the wanted inputs."""

    id: str
    outputs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    inputs: Mapping[str, Any] | None = field(default=None, repr=False)
    """What was last applied to it, where that is known. Otherwise state records the wanted inputs."""


@dataclass(frozen=True, kw_only=True)
class Owned:
    """A resource that carries this stack's mark, whether or not the program still wants it."""

    type: str
    id: str
    inputs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    depends_on: Sequence[str] = ()
    """The ids of the resources that must outlive it."""
    precious: bool = False


class System(ABC, Generic[SpecT, ObservedT, ArgsT]):
    """One upstream controller's work. An instance serves many objects, from several threads."""

    name: ClassVar[str]
    program_version: ClassVar[int] = 1
    """Raised when the same arguments come to declare other resources."""
    sdk_modules: ClassVar[tuple[str, ...]] = ()
    """What `declare` imports. Workers load these ahead of time."""
    ambient_variables: ClassVar[tuple[str, ...]] = ()
    """Prefixes of the variables that reach the provider under `--ambient-credentials`."""

    @abstractmethod
    def kinds(self) -> Sequence[Kind]:
        """Every kind that the system reads, roots included."""

    @abstractmethod
    def is_root(self, document: Document) -> bool:
        """Whether the document is an object that becomes a stack."""

    def root_ref(self, document: Document) -> ObjectRef:
        """The object that the stack is named for. Two forms of one thing share a stack by sharing this."""
        return document.ref

    def crds(self) -> Sequence[Mapping[str, Any]]:
        """The CustomResourceDefinitions that the controller needs."""
        return ()

    @abstractmethod
    def load(self, context: Context) -> SpecT:
        """Reads the root and what it refers to through `context.lookup`, and reports every problem at once."""

    def dependencies(self, spec: SpecT) -> Sequence[ObjectRef]:
        """The root objects that must be up before this one, and destroyed after it."""
        return ()

    @abstractmethod
    def observe(self, context: Context, spec: SpecT) -> ObservedT:
        """Reads the world and changes nothing. Offline it reads nothing either."""

    @abstractmethod
    def decide(self, spec: SpecT, observed: ObservedT, now: datetime) -> Decision[ArgsT]:
        """A pure function."""

    @abstractmethod
    def perform(self, plan: Plan[SpecT, ObservedT, ArgsT], effect: Any) -> None:
        """Carries out one of the decision's effects."""

    @staticmethod
    @abstractmethod
    def declare(args: ArgsT) -> Mapping[str, Any]:
        """Declares the components and returns the stack's outputs. Precious resources carry `protect`."""

    @abstractmethod
    def find(self, plan: Plan[SpecT, ObservedT, ArgsT], wanted: Wanted) -> Sequence[Found]:
        """The existing resources that could be the wanted one, best first. Read-only."""

    def owned(self, plan: Plan[SpecT, ObservedT, ArgsT]) -> Sequence[Owned]:
        """All that exists with this stack's mark. What is neither in state nor wanted gets deleted. Read-only."""
        return ()

    def needs_approval(self, resource_type: str, path: str, old: Any, new: Any) -> bool:
        """Whether this in-place change to a precious resource is held like a replacement."""
        return False

    def is_transient(self, message: str) -> bool:
        """Whether a provider's error passes by itself, as throttling does."""
        return False

    def explain(self, args: ArgsT, op: str, resource_type: str, name: str, paths: Sequence[str]) -> str | None:
        """What a step (`create`, `update`, `replace` or `delete`) means to a reviewer, in plain words."""
        return None


AnySystem = System[Any, Any, Any]
AnyPlan = Plan[Any, Any, Any]
