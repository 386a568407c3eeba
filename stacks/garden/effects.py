"""The work that the stack must not own, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from components.garden.names import NAMESPACE, OPERATION_ANNOTATION
from stacks.garden.record import GardenRecord
from stacks.garden.secrets.recipes import Request
from stacks.manifests.document import Document

GENERIC_KUBECONFIG_ANNOTATION = "generic-token-kubeconfig.secret.gardener.cloud/name"
OPERATION_REMOVAL = f"Remove the annotation {OPERATION_ANNOTATION}"
REWRITE_LABEL = "credentials.gardener.cloud/key-name"
TOKEN_RENEWAL_ANNOTATION = "serviceaccount.resources.gardener.cloud/token-renew-timestamp"


@dataclass(frozen=True)
class CreateNamespace:
    def describe(self) -> str:
        return f"Create the namespace {NAMESPACE}, which holds the keys"


@dataclass(frozen=True)
class Remember:
    """Writes the record. It fails if another pass has written it since this one looked."""

    what: str
    record: GardenRecord = field(repr=False)

    def describe(self) -> str:
        return self.what


@dataclass(frozen=True)
class RemoveOperation:
    operation: str
    refusal: str | None = None

    def describe(self) -> str:
        return f"{self.refusal} {OPERATION_REMOVAL}" if self.refusal else OPERATION_REMOVAL


@dataclass(frozen=True)
class CreateKey:
    request: Request

    def describe(self) -> str:
        origin = f" from Secret {self.request.donor}" if self.request.donor else ""
        return f"Generate Secret {NAMESPACE}/{self.request.name}{origin}"


@dataclass(frozen=True)
class DeleteKeys:
    names: tuple[str, ...]

    def describe(self) -> str:
        return f"Delete the key Secrets that are no longer used: {', '.join(self.names)}"


@dataclass(frozen=True)
class CopySecret:
    """A referenced Secret that is only in the files. The pods that use it need it in the cluster."""

    name: str

    def describe(self) -> str:
        return f"Write Secret {NAMESPACE}/{self.name} from the files to the cluster"


@dataclass(frozen=True)
class ClaimFields:
    workload: Document

    def describe(self) -> str:
        return f"Take over the fields of {self.workload.ref}"


@dataclass(frozen=True)
class Annotate:
    target: Document
    annotations: Mapping[str, str]

    def describe(self) -> str:
        return (
            f"Annotate {self.target.ref} with {', '.join(f'{key}={value}' for key, value in self.annotations.items())}"
        )


@dataclass(frozen=True)
class WriteAccess:
    secret: str
    server: str
    ca_bundle: bytes = field(repr=False)

    def describe(self) -> str:
        return f"Write the kubeconfig of Secret {NAMESPACE}/{self.secret}"


@dataclass(frozen=True)
class RenewTokens:
    def describe(self) -> str:
        return "Ask for new tokens for every component"


@dataclass(frozen=True)
class AskSeeds:
    operation: str

    def describe(self) -> str:
        return f"Annotate every Seed with {OPERATION_ANNOTATION}={self.operation}"


@dataclass(frozen=True)
class Relabel:
    """Changing a label makes the API server store an object anew. Without a key's name, the label is removed."""

    resources: tuple[str, ...]
    key_name: str | None

    def describe(self) -> str:
        verb = "Rewrite all" if self.key_name else "Remove the rewrite label from all"
        return f"{verb} {', '.join(self.resources)}"


@dataclass(frozen=True)
class SnapshotEtcd:
    ca_bundle: bytes = field(repr=False)

    def describe(self) -> str:
        return "Take a full snapshot of the main etcd"


@dataclass(frozen=True)
class RequireReady:
    """Comes after the engine, which may have repaired what was observed."""

    def describe(self) -> str:
        return "Check that every component is ready"


@dataclass(frozen=True)
class ReportHold:
    """Fails the pass after the engine has run, so that what holds a rotation never holds a repair."""

    code: str
    message: str

    def describe(self) -> str:
        return f"Report: {self.message}"


@dataclass(frozen=True)
class DeleteAllKeys:
    def describe(self) -> str:
        return "Delete every key Secret, the CAs and the etcd encryption keys included, and the record"


GardenEffect = (
    CreateNamespace
    | Remember
    | RemoveOperation
    | CreateKey
    | DeleteKeys
    | CopySecret
    | ClaimFields
    | Annotate
    | WriteAccess
    | RenewTokens
    | AskSeeds
    | Relabel
    | SnapshotEtcd
    | RequireReady
    | ReportHold
    | DeleteAllKeys
)
