"""`find` and `owned` for Kubernetes objects, whose name says where they are."""

from collections.abc import Callable, Sequence

from components.values import FIELD_MANAGER, kubernetes_token
from stacks.manifests.document import Document
from stacks.manifests.lookup import Lookup
from stacks.system import Found, Owned, Wanted


def written_by_stackwright(live: Document) -> bool:
    return any(entry.get("manager") == FIELD_MANAGER for entry in live.get("metadata", "managedFields", default=[]))


def find_object(
    cluster: Lookup, wanted: Wanted, is_ours: Callable[[Document], bool] = written_by_stackwright
) -> Sequence[Found]:
    """The live object of the wanted name, if `is_ours` claims it.

    The provider's create takes over an object that exists, so a system refuses foreign ones when it observes.
    """
    metadata = wanted.inputs.get("metadata")
    if not wanted.type.startswith("kubernetes:") or not isinstance(metadata, dict):
        return ()
    name, namespace = metadata.get("name"), metadata.get("namespace", "")
    if not isinstance(name, str) or not isinstance(namespace, str):
        return ()
    _, api_version, kind = wanted.type.split(":")
    live = cluster.get(api_version.removeprefix("core/"), kind, name, namespace)
    if live is None or not is_ours(live):
        return ()
    return (Found(id=_provider_id(live), outputs={"metadata": {**metadata, "uid": live.get("metadata", "uid")}}),)


def owned_object(live: Document, *, precious: bool = False, depends_on: Sequence[Document] = ()) -> Owned:
    metadata = {"name": live.name} | ({"namespace": live.namespace} if live.namespace else {})
    return Owned(
        type=kubernetes_token(live.api_version, live.kind),
        id=_provider_id(live),
        inputs={"apiVersion": live.api_version, "kind": live.kind, "metadata": metadata},
        depends_on=[_provider_id(dependency) for dependency in depends_on],
        precious=precious,
    )


def _provider_id(live: Document) -> str:
    return f"{live.namespace}/{live.name}" if live.namespace else live.name
