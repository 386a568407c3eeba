"""Reads one object and all that it refers to."""

from contextlib import suppress

from stacks.azure import ids
from stacks.azure.annotations import RECONCILE_POLICY, Policy
from stacks.azure.credentials import Credential, Credentials, readable
from stacks.azure.exports.declaring import declared_exports
from stacks.azure.extensions.registry import extension_for
from stacks.azure.locator import Locator, Placement, saved_id
from stacks.azure.models import ARM_RESOURCE
from stacks.azure.payload import bare_payload, full_payload
from stacks.azure.settings import AzureSettings
from stacks.azure.sources import Sources
from stacks.azure.spec import Export, Spec, is_ready
from stacks.azure.table import ASO_VERSION, KindTable, Row
from stacks.errors import InputError, MissingInputError, Remedy, StackwrightError
from stacks.manifests.document import Document
from stacks.system import Context, Door, Mode


class Loader:
    def __init__(self, context: Context, settings: AzureSettings, table: KindTable) -> None:
        self._context = context
        self._root = context.root
        self._settings = settings
        self._credentials = Credentials(context, settings)
        self._locator = Locator(context, table, self._credentials)

    def load(self) -> Spec:
        context, root = self._context, self._root
        row = self._locator.row_of(root)
        self._check_version(row)
        in_cluster = self._locator.in_cluster(root)
        saved = saved_id(in_cluster or root)
        policy = self._policy(row)
        placement = self._place(saved)
        credential = self._credential(policy, in_cluster)
        subscription = credential.subscription_id if credential else self._offline_subscription(placement.id)
        if credential:
            _check_subscription(root, saved, placement.id, credential)

        if policy is not Policy.SKIP and not context.deleting:
            self._refuse_a_rival_in_files(placement.id)

        sources = Sources(context, self._locator, placement.id)
        if root.get("spec", "azureNameFromConfig") is not None:
            sources.config(("spec", "azureNameFromConfig"))
        payload = bare = bare_payload(root, row, placement.id)
        if policy is not Policy.SKIP or context.mode is Mode.OFFLINE:
            with sources.gathering():
                payload = full_payload(root, row, bare, sources, extension_for(row).extra_choices)
        exports: list[Export] = []
        with sources.gathering():
            exports = declared_exports(root, row)
        try:
            sources.check()
        except InputError:
            # What an object refers to is often deleted before it, and a bad spec must not make it undeletable.
            if not context.deleting:
                raise
            payload = bare
        if context.deleting and sources.awaited:
            payload = bare
        return Spec(
            root=root,
            in_cluster=in_cluster,
            row=row,
            id=placement.id,
            saved_id=saved,
            owner=placement.owner,
            policy=policy,
            deleting=context.deleting,
            credential=credential,
            subscription_id=subscription,
            payload=payload,
            exports=exports,
            dependencies=[*([placement.owner.ref] if placement.owner else []), *sources.dependencies],
            awaited=() if context.deleting else sources.awaited,
        )

    def _check_version(self, row: Row) -> None:
        version = self._root.api_version.rpartition("/")[2]
        if row.kind != ARM_RESOURCE.kind and version not in row.versions and not ASO_VERSION.fullmatch(version):
            fix = f"Did you mean '{row.group}/{row.versions[0]}'?"
            raise InputError(self._root.problem(("apiVersion",), f"{version!r} is not a version of ASO", fix))

    def _place(self, saved: str | None) -> Placement:
        context = self._context
        if context.deleting and saved:
            owner = None
            if context.door is not Door.CONTROLLER:
                with suppress(InputError):
                    owner = self._locator.place(self._root).owner
            return Placement(id=saved, owner=owner)
        placement = self._locator.place(self._root)
        # As in ASO, the owner must be Ready only for the object to be taken on.
        is_new = context.door is Door.CONTROLLER and not saved and not context.deleting
        if is_new and placement.owner and not is_ready(placement.owner):
            message = f"waiting for the owner {placement.owner.ref}, which is not Ready"
            raise MissingInputError(self._root.problem(("spec", "owner"), message), code="WaitingForOwner")
        return placement

    def _refuse_a_rival_in_files(self, id_: str) -> None:
        root, name = self._root, ids.name_of(id_)
        for other in self._context.documents:
            is_alike = other.kind == root.kind and other.ref != root.ref and other.ref.group == root.ref.group
            if not is_alike or other.annotations.get(RECONCILE_POLICY) == Policy.SKIP:
                continue
            if ids.same_id(str(other.get("spec", "azureName", default=other.name)), name):
                other_id = None
                with suppress(InputError):
                    other_id = self._locator.place(other).id
                # Offline, two namespaces may yet turn out to have subscriptions of their own.
                is_certain = other.namespace == root.namespace or ids.UNKNOWN_SEGMENT not in id_
                if other_id and ids.same_id(other_id, id_) and is_certain:
                    fix = "Remove one, or give it the reconcile policy skip."
                    raise InputError(root.problem((), f"{other.ref} manages the same resource", fix), code="Failed")

    def _policy(self, row: Row) -> Policy:
        default = self._settings.default_reconcile_policy
        if default is None:
            inherited = self._credentials.global_setting("DEFAULT_RECONCILE_POLICY")
            default = Policy(inherited) if inherited in list(Policy) else Policy.MANAGE
        holder: Document | None = self._root
        if RECONCILE_POLICY not in self._root.annotations:
            holder = readable(self._context, "Namespace", self._root.namespace)
        written = holder.annotations.get(RECONCILE_POLICY) if holder else None
        if holder and written is not None and written not in list(Policy):
            message = f"is not one of {', '.join(Policy)}, so the policy is {default}"
            self._context.warn(holder.problem(("metadata", "annotations", RECONCILE_POLICY), message))
        policy = Policy(written) if written is not None and written in list(Policy) else default
        return Policy.DETACH_ON_DELETE if policy is Policy.MANAGE and not row.deletable else policy

    def _credential(self, policy: Policy, in_cluster: Document | None) -> Credential | None:
        context = self._context
        if context.mode is Mode.OFFLINE or (context.deleting and policy is not Policy.MANAGE):
            return None
        try:
            return self._credentials.credential_for(self._root)
        except InputError:
            never_seen = context.door is Door.CONTROLLER and in_cluster and in_cluster.get("status", "id") is None
            if context.deleting and never_seen:
                return None
            raise

    def _offline_subscription(self, id_: str) -> str:
        if self._context.mode is Mode.OFFLINE:
            return self._credentials.subscription_for(self._root)
        return ids.subscription_of(id_) or ids.UNKNOWN_SEGMENT


def _check_subscription(root: Document, saved: str | None, id_: str, credential: Credential) -> None:
    """The provider deletes by the stored id but updates in its own subscription, and would notice nothing."""

    def is_elsewhere(candidate: str) -> bool:
        subscription = ids.subscription_of(candidate) if ids.resource_group_of(candidate) else None
        return subscription not in (None, ids.UNKNOWN_SEGMENT) and not ids.same_id(
            str(subscription), credential.subscription_id
        )

    ours = f"the subscription {credential.subscription_id} of {credential.source}"
    if saved and is_elsewhere(saved):
        message = f"{root.ref} is the resource {saved}, which is not in {ours}."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="SubscriptionMismatch")
    if is_elsewhere(id_):
        message = f"is in the subscription {ids.subscription_of(id_)}, not in {ours}"
        raise InputError(root.problem(("spec", "owner"), message), code="Failed")
