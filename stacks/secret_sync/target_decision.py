"""What one target should be, and how the live one differs."""

import base64
import hashlib
import hmac
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from components.secret_sync.args import TargetArgs
from components.values import FIELD_MANAGER, UNKNOWN, Unknown
from stacks.manifests.document import Document
from stacks.secret_sync.effects import TidyTarget
from stacks.secret_sync.kinds import OWNED_LABEL, ROOT_KINDS, STACK_ANNOTATION, VERSION_ANNOTATION
from stacks.secret_sync.live_targets import content_of, owner_label, version_of
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.spec import Sync, Target
from stacks.secret_sync.templates import Value, target_content

_API_VERSIONS = {kind.kind: kind.api_version for kind in ROOT_KINDS}


@dataclass(frozen=True, kw_only=True)
class TargetPlan:
    target: Target
    args: TargetArgs = field(repr=False)
    version: str | Unknown
    in_place: bool
    """The live object already has all that the arguments give."""
    tidying: TidyTarget | None = None


def plan_target(
    sync: Sync, target: Target, seen: Observed, values: Sequence[Value] | None, lease_revision: str | None = None
) -> TargetPlan:
    """`values` is None while they cannot be known: offline, or before a lease is made."""
    live = seen.targets.get(target.ref)
    content = None if values is None else target_content(target.ref, target.template, values)
    version = UNKNOWN if content is None else _version(target, content, live, seen, lease_revision)
    data, binary_data = (_unknown_data(target), {}) if content is None else _encoded(target, content)
    args = TargetArgs(
        kind=target.ref.kind,
        namespace=target.ref.namespace,
        name=target.ref.name,
        secret_type=target.secret_type,
        data=data,
        binary_data=binary_data,
        labels={**target.labels, **({OWNED_LABEL: owner_label(sync.stack)} if target.owned else {})},
        annotations={**target.annotations, STACK_ANNOTATION: sync.stack, VERSION_ANNOTATION: version},
        owner=_owner_reference(sync, seen.root_uid) if target.owned and seen.root_uid else None,
        keep_on_delete=not target.owned,
    )
    if live is None or content is None:
        return TargetPlan(target=target, args=args, version=version, in_place=False)
    in_place, tidying = _has(live, args, content), _tidying(target, live, content, seen.root_uid)
    return TargetPlan(target=target, args=args, version=version, in_place=in_place, tidying=tidying)


def _version(
    target: Target, content: Mapping[str, bytes], live: Document | None, seen: Observed, lease_revision: str | None
) -> str:
    """Workloads restart when this changes, so it changes only with the content."""
    held = version_of(live)
    if live and held and content_of(live) == content and held.startswith(lease_revision or ""):
        return held
    if lease_revision and target.template is None:
        return lease_revision
    assert seen.record
    listing = json.dumps({key: value.hex() for key, value in content.items()}, sort_keys=True)
    digest = hmac.new(seen.record.key.get_secret_value().encode(), listing.encode(), hashlib.sha256).hexdigest()[:20]
    return f"{lease_revision}-{digest}" if lease_revision else digest


def _unknown_data(target: Target) -> dict[str, Unknown] | Unknown:
    template = target.template
    if template is None or template.include_all or isinstance(template.data, str):
        return UNKNOWN
    return dict.fromkeys(template.data, UNKNOWN)


def _encoded(target: Target, content: Mapping[str, bytes]) -> tuple[dict[str, SecretStr], dict[str, SecretStr]]:
    encoded = {key: SecretStr(base64.b64encode(value).decode()) for key, value in content.items()}
    if target.ref.kind == "Secret":
        return encoded, {}
    texts = {key: SecretStr(value.decode()) for key, value in content.items() if _is_text(value)}
    return texts, {key: value for key, value in encoded.items() if key not in texts}


def _is_text(value: bytes) -> bool:
    return value.decode(errors="ignore").encode() == value


def _owner_reference(sync: Sync, uid: str) -> dict[str, Any]:
    root = sync.root
    return {
        "apiVersion": _API_VERSIONS[root.kind],
        "kind": root.kind,
        "name": root.name,
        "uid": uid,
        "controller": True,
    }


def _owner_uids(live: Document) -> list[str]:
    return [owner["uid"] for owner in live.get("metadata", "ownerReferences", default=[])]


def _has(live: Document, args: TargetArgs, content: Mapping[str, bytes]) -> bool:
    return (
        content.items() <= content_of(live).items()
        and args.labels.items() <= live.labels.items()
        and args.annotations.items() <= live.annotations.items()
        and (args.owner is None or args.owner["uid"] in _owner_uids(live))
    )


def _tidying(target: Target, live: Document, content: Mapping[str, bytes], root_uid: str | None) -> TidyTarget | None:
    """The apply drops what only we wrote. Whatever another manager also claims would outlast it."""
    entries = live.get("metadata", "managedFields", default=[])
    others = [Document(entry.get("fieldsV1", {})) for entry in entries if entry.get("manager") != FIELD_MANAGER]
    ours = [Document(entry.get("fieldsV1", {})) for entry in entries if entry.get("manager") == FIELD_MANAGER]

    def outlasts_apply(*path: str) -> bool:
        return any(claim.get(*path) is not None for claim in others) or all(claim.get(*path) is None for claim in ours)

    keys = tuple(
        key
        for section in ("data", "binaryData")
        for key in sorted(live.get(section, default={}))
        if key not in content and outlasts_apply(f"f:{section}", f"f:{key}")
    )
    is_disowned = not target.owned and root_uid in _owner_uids(live)
    drop_owner = is_disowned and outlasts_apply("f:metadata", "f:ownerReferences", f'k:{{"uid":"{root_uid}"}}')
    if not keys and not drop_owner:
        return None
    return TidyTarget(target=target.ref, keys=keys, owner_uid=root_uid if drop_owner else None)
