"""The interface to a live cluster. `stacks.kubernetes.client` implements it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from components.values import FIELD_MANAGER
from stacks.errors import Remedy, StackwrightError
from stacks.manifests.document import Document
from stacks.manifests.lookup import Lookup

__all__ = ["FIELD_MANAGER", "Cluster", "ClusterError", "PatchType"]

PatchType = Literal["merge", "json", "strategic"]


class ClusterError(StackwrightError):
    """The API server refused a request or, with status 0, did not answer."""

    def __init__(self, message: str, *, status: int, reason: str = "ClusterError") -> None:
        super().__init__(message, code=reason, remedy=Remedy.PERSON if status in (400, 422) else Remedy.RETRY)
        self.status = status


class Cluster(Lookup, Protocol):
    """Safe to share between threads. Reading a kind that is not served finds nothing."""

    def identifier(self) -> str:
        """The UID of the kube-system namespace."""
        ...

    def served_versions(self, group: str, kind: str) -> Sequence[str]:
        """The API versions (`group/version`) that serve a kind, the preferred one first."""
        ...

    def create(self, body: Mapping[str, Any]) -> Document: ...

    def replace(self, body: Mapping[str, Any]) -> Document: ...

    def apply(
        self, body: Mapping[str, Any], *, manager: str = FIELD_MANAGER, force: bool = True, dry_run: bool = False
    ) -> Document: ...

    def patch(
        self,
        target: Document,
        patch: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        patch_type: PatchType = "merge",
        subresource: str | None = None,
    ) -> Document: ...

    def delete(self, target: Document, *, propagation: str = "Background") -> None:
        """Asks for deletion. An object that is already gone is no error."""
        ...

    def request(
        self, method: str, path: str, *, body: Any = None, params: Mapping[str, str] | None = None
    ) -> Mapping[str, Any]:
        """Any other JSON call, such as a TokenRequest or discovery."""
        ...
