"""Reads a target as the cluster has it, and says whose it is."""

import base64
import hashlib

from stacks.errors import InputError, Problem
from stacks.kubernetes.adoption import written_by_stackwright
from stacks.manifests.document import Document, ObjectRef
from stacks.manifests.lookup import Lookup
from stacks.secret_sync.kinds import ADOPT_ANNOTATION, OWNED_LABEL, STACK_ANNOTATION, VERSION_ANNOTATION
from stacks.secret_sync.spec import StaticSource, Sync, Target

_OPERATORS_STATIC_VERSION = 'W/"'


def read_target(cluster: Lookup, ref: ObjectRef) -> Document | None:
    return cluster.get("v1", ref.kind, ref.name, ref.namespace)


def content_of(live: Document) -> dict[str, bytes]:
    if live.kind == "Secret":
        return {key: base64.b64decode(value or "") for key, value in live.get("data", default={}).items()}
    binary = {key: base64.b64decode(value or "") for key, value in live.get("binaryData", default={}).items()}
    return {key: value.encode() for key, value in live.get("data", default={}).items()} | binary


def version_of(live: Document | None) -> str | None:
    return live.annotations.get(VERSION_ANNOTATION) if live else None


def owner_label(stack: str) -> str:
    return hashlib.sha256(stack.encode()).hexdigest()[:32]


def is_marked(live: Document, stack: str) -> bool:
    return live.annotations.get(STACK_ANNOTATION) == stack


def owned_targets(cluster: Lookup, sync: Sync) -> list[Document]:
    """Another tool's copy of a target carries the marks too, but not our field manager."""
    labels = {OWNED_LABEL: owner_label(sync.stack)}
    listed = [
        live for kind in ("Secret", "ConfigMap") for live in cluster.list("v1", kind, sync.root.namespace, labels)
    ]
    return [live for live in listed if is_marked(live, sync.stack) and written_by_stackwright(live)]


def require_writable(sync: Sync, target: Target, live: Document, root: Document | None) -> None:
    """Refuses an object that is someone else's, or that could be changed only by deleting it."""
    if not _is_ours(sync, live, root):
        writer = live.annotations.get(STACK_ANNOTATION)
        message = f"{live.ref} is written by stack {writer}" if writer else f"{live.ref} exists and is not its own"
        fix = f"Name another target, or annotate that one with {ADOPT_ANNOTATION}={_selector(sync.root)}."
    elif live.get("immutable"):
        message, fix = f"{live.ref} is immutable", "Delete it, and it is made anew."
    elif target.secret_type != live.get("type"):
        message = f"{live.ref} has the type {live.get('type')}, which cannot change to {target.secret_type}"
        fix = "Delete it, and it is made anew."
    else:
        return
    raise InputError(Problem(subject=str(sync.root), message=message, fix=fix), code="TargetConflict")


def _is_ours(sync: Sync, live: Document, root: Document | None) -> bool:
    if is_marked(live, sync.stack) or live.annotations.get(ADOPT_ANNOTATION) == _selector(sync.root):
        return True
    return STACK_ANNOTATION not in live.annotations and root is not None and _was_the_operators(sync, live, root)


def _was_the_operators(sync: Sync, live: Document, root: Document) -> bool:
    """Whether Infisical's operator wrote the target for this very object, as far as its marks can tell."""
    owners = live.get("metadata", "ownerReferences", default=[])
    if controllers := [owner["uid"] for owner in owners if owner.get("controller")]:
        return controllers == [root.get("metadata", "uid")]
    version = version_of(live) or ""
    if isinstance(sync.source, StaticSource):
        return version.startswith(_OPERATORS_STATIC_VERSION)
    lease_id = root.get("status", "lease", "id")
    return lease_id is not None and version.startswith(f"{lease_id}-")


def _selector(root: ObjectRef) -> str:
    return f"{root.kind}/{root.namespace}/{root.name}"
