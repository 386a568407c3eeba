"""Finds a cluster's objects when state lacks them: after a crash, or for a cluster that upstream manages."""

from collections.abc import Sequence
from dataclasses import replace

from components.topology.args import ManagedClusterArgs, Slot
from components.values import FIELD_MANAGER, kubernetes_token
from stacks.kubernetes.adoption import owned_object
from stacks.manifests.document import Document
from stacks.system import Context, Found, Owned, Wanted
from stacks.topology.api import UPSTREAM_MANAGER
from stacks.topology.decide import without_owners
from stacks.topology.live.applied import applied_manifest, applied_version
from stacks.topology.live.current import Current, belongs_to
from stacks.topology.trees import Manifest, dig


def find(context: Context, current: Current, args: ManagedClusterArgs | None, wanted: Wanted) -> Sequence[Found]:
    api_version, kind = wanted.inputs.get("apiVersion", ""), wanted.inputs.get("kind", "")
    name = dig(wanted.inputs, "metadata", "name")
    if context.cluster is None or not isinstance(name, str):
        return ()
    # Where a rotation is due, the former template stands in, so that the plan shows what changes in it.
    in_slot = (live for slot, live in current.objects.items() if str(slot) == wanted.name)
    former = next((live for live in in_slot if (live.api_version, live.kind) == (api_version, kind)), None)
    live = context.cluster.get(api_version, kind, name, context.root.namespace) or former
    if live is None or not belongs_to(live, context.root.name):
        return ()
    outputs: Manifest = {}
    if args and args.read_only:
        inputs = without_owners(applied_manifest(live, UPSTREAM_MANAGER))
        # Where the provider keeps its field manager. Under another, its dry runs would conflict with upstream.
        outputs["__fieldManager"] = UPSTREAM_MANAGER
    else:
        inputs = applied_manifest(live, FIELD_MANAGER)
    outputs["metadata"] = {**inputs["metadata"], "uid": live.get("metadata", "uid")}
    return (Found(id=owned_object(live).id, inputs=inputs, outputs=outputs),)


def undeclared(current: Current, args: ManagedClusterArgs) -> list[Owned]:
    """The workers and health checks that the topology no longer has."""
    declared = {member.slot for member in args.objects}
    return [
        _owned(current, slot, live)
        for slot, live in current.objects.items()
        if slot not in declared and not slot.is_referenced and not live.get("metadata", "deletionTimestamp")
    ]


def _owned(current: Current, slot: Slot, live: Document) -> Owned:
    # Under the type that state would have, so that an object in state is not taken for a second one.
    token = kubernetes_token(applied_version(live, current.manager), live.kind)
    return replace(owned_object(live, precious=slot.piece is None), type=token)
